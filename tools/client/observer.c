// SPDX-License-Identifier: GPL-2.0
/* Turns on the observer of DMA mappings. */
#include "client/observer.h"
#include "uapi/dpuscope_netlink.h"

int observer_hold(const struct device_info *info, bool asked, struct nl_sock **held)
{
	struct netlink_request request = { .cmd = DPUSCOPE_CMD_OBSERVE, .bdf = info->bdf.text };
	int err = 0;

	*held = NULL;
	if (asked || engine_find(info->engine)->only_watches)
		err = netlink_hold(&request, held);
	return asked ? err : 0;
}
