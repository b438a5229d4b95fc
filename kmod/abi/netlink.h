/* SPDX-License-Identifier: GPL-2.0 */
/* The helpers that the netlink handlers share. Handlers run in parallel, and may sleep. */
#ifndef DPUSCOPE_NETLINK_H
#define DPUSCOPE_NETLINK_H

#include <net/genetlink.h>

#include "core/device.h"
#include "uapi/dpuscope_netlink.h"

extern struct genl_family dpuscope_genl_family;

/* Ends a doit handler, and gives its return value. Unless @ret is 0, @err is the extack text. */
int dpuscope_netlink_finish(struct sk_buff *skb, struct genl_info *info, int ret,
			    const struct dpuscope_error *err);

int dpuscope_netlink_check_admin(struct sk_buff *skb, struct dpuscope_error *err);

/* Returns a reference to the device that the request names, or an ERR_PTR. */
struct dpuscope_device *dpuscope_netlink_device(struct genl_info *info, struct dpuscope_error *err);

/* Implements a doit handler: finds the request's device, runs @call on it and reports any error. */
int dpuscope_netlink_on_device(struct sk_buff *skb, struct genl_info *info, bool needs_admin,
			       int (*call)(struct dpuscope_device *dev, struct genl_info *info,
					   struct dpuscope_error *err));

/* Sends @msg as the reply, or frees it if @ret says that it could not be made. */
int dpuscope_netlink_send(struct sk_buff *msg, struct genl_info *info, int ret,
			  struct dpuscope_error *err);

/* netlink_sampler.c */
int dpuscope_netlink_sampler_get(struct sk_buff *skb, struct genl_info *info);
int dpuscope_netlink_sampler_set(struct sk_buff *skb, struct genl_info *info);
int dpuscope_netlink_profile_reset(struct sk_buff *skb, struct genl_info *info);

/* netlink_observe.c. Call init before the family is registered, and exit after it has gone. */
int dpuscope_netlink_observe(struct sk_buff *skb, struct genl_info *info);
int dpuscope_netlink_holds_init(void);
void dpuscope_netlink_holds_exit(void);

/* netlink_dump.c */
int dpuscope_netlink_dump_start(struct netlink_callback *cb);
int dpuscope_netlink_dump_counters(struct sk_buff *msg, struct netlink_callback *cb);
int dpuscope_netlink_dump_profile(struct sk_buff *msg, struct netlink_callback *cb);
int dpuscope_netlink_dump_processes(struct sk_buff *msg, struct netlink_callback *cb);

int dpuscope_nla_put_totals(struct sk_buff *msg, const struct dpuscope_totals *totals);

/* The text and flag helpers add no attribute for an empty text or a false flag. */
static inline int dpuscope_nla_put_text(struct sk_buff *msg, int attr, const char *text)
{
	return *text ? nla_put_string(msg, attr, text) : 0;
}

static inline int dpuscope_nla_put_flag(struct sk_buff *msg, int attr, bool set)
{
	return set ? nla_put_flag(msg, attr) : 0;
}

static inline int dpuscope_nla_put_u64(struct sk_buff *msg, int attr, u64 value)
{
	return nla_put_u64_64bit(msg, attr, value, DPUSCOPE_A_PAD);
}

#endif
