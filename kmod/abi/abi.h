/* SPDX-License-Identifier: GPL-2.0 */
/* Lets main.c start and stop the user interfaces. Each only turns requests into calls. */
#ifndef DPUSCOPE_ABI_H
#define DPUSCOPE_ABI_H

#include "core/device.h"

/* /sys/class/dpuscope/dpuscopeN and /dev/dpuscopeN. Call init before any bind. */
int dpuscope_class_init(void);
void dpuscope_class_exit(void);
extern const struct dpuscope_interface dpuscope_class_interface;

/* Call init before any bind. open then adds the top files. Without debugfs, they do nothing. */
int dpuscope_debugfs_init(void);
void dpuscope_debugfs_open(void);
void dpuscope_debugfs_exit(void);
extern const struct dpuscope_interface dpuscope_debugfs_interface;

/* The perf PMUs. Call init before any bind, and exit after the last unbind. */
#ifdef CONFIG_PERF_EVENTS
int dpuscope_pmu_init(void);
void dpuscope_pmu_exit(void);
extern const struct dpuscope_interface dpuscope_pmu_interface;
#else
static inline int dpuscope_pmu_init(void) { return 0; }
static inline void dpuscope_pmu_exit(void) {}
#endif

int dpuscope_netlink_init(void);
void dpuscope_netlink_exit(void);

#endif
