/* SPDX-License-Identifier: GPL-2.0 */
/* What the netlink handlers share. They run in parallel, and may sleep. */
#ifndef DPUSCOPE_NETLINK_H
#define DPUSCOPE_NETLINK_H

#include <net/genetlink.h>

#include "core/device.h"
#include "uapi/dpuscope_netlink.h"

extern struct genl_family dpuscope_genl_family;

/* What a doit returns: unless @ret is 0, it answers with @err as the extack text. */
int dpuscope_netlink_finish(struct sk_buff *skb, struct genl_info *info, int ret,
			    const struct dpuscope_error *err);

int dpuscope_netlink_check_admin(struct sk_buff *skb, struct dpuscope_error *err);

/* The device that the request names, referenced; or an ERR_PTR. */
struct dpuscope_device *dpuscope_netlink_device(struct genl_info *info, struct dpuscope_error *err);

/* Replies as DPUSCOPE_CMD_GET does. */
int dpuscope_netlink_reply_device(struct genl_info *info, struct dpuscope_error *err);

static inline int dpuscope_nla_put_u64(struct sk_buff *msg, int attr, u64 value)
{
	return nla_put_u64_64bit(msg, attr, value, DPUSCOPE_A_PAD);
}

#endif
