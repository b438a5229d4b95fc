/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the kernel's observer of DMA mappings on for as long as a command wants it. */
#ifndef DPUSCOPE_CLIENT_OBSERVER_H
#define DPUSCOPE_CLIENT_OBSERVER_H

#include "client/netlink.h"

/*
 * The observer slows every device's mappings a little. So it is turned on only
 * if @asked, or for a device that was bound just to be watched, and only in the
 * first case is failure an error. Pass *@held to netlink_release().
 */
int observer_hold(const struct device_info *info, bool asked, struct nl_sock **held);

#endif
