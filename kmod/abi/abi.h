/* SPDX-License-Identifier: GPL-2.0 */
/* The interfaces, for main.c. Each turns requests into calls on the core, and no more. */
#ifndef DPUSCOPE_ABI_H
#define DPUSCOPE_ABI_H

#include "core/device.h"

/* /sys/class/dpuscope/dpuscopeN and /dev/dpuscopeN. Init comes before any bind. */
int dpuscope_class_init(void);
void dpuscope_class_exit(void);
extern const struct dpuscope_interface dpuscope_class_interface;

/* Init comes before any bind, and open lets users bind. Without debugfs, these do nothing. */
void dpuscope_debugfs_init(void);
void dpuscope_debugfs_open(void);
void dpuscope_debugfs_exit(void);
extern const struct dpuscope_interface dpuscope_debugfs_interface;

int dpuscope_netlink_init(void);
void dpuscope_netlink_exit(void);

#endif
