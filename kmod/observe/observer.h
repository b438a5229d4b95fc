/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the DMA mappings that any driver makes for a bound function. */
#ifndef DPUSCOPE_OBSERVER_H
#define DPUSCOPE_OBSERVER_H

#include <linux/dma-direction.h>
#include <linux/list.h>

#include "arith.h"
#include "core/device.h"

/* Mappings are indexed by enum dpuscope_direction, including DPUSCOPE_BOTH. */
#define DPUSCOPE_NR_MAP_DIRECTIONS	3

struct dpuscope_tally {
	u64 count;
	u64 bytes;
};

/* @unowned is the part of @totals that could not be charged to a process. */
struct dpuscope_mappings {
	struct dpuscope_tally totals[DPUSCOPE_NR_MAP_DIRECTIONS];
	struct dpuscope_tally unowned[DPUSCOPE_NR_MAP_DIRECTIONS];
	struct dpuscope_tally buckets[DPUSCOPE_NR_MAP_DIRECTIONS][DPUSCOPE_NR_BUCKETS];
};

/* It is on the probes' list while @holds is above 0. observers_lock protects both. */
struct dpuscope_observer {
	struct dpuscope_device *dev;
	const struct device *function;
	struct dpuscope_mappings __percpu *counts;
	struct list_head entry;
	unsigned int holds;
	bool unbound;
};

int dpuscope_observer_init(struct dpuscope_observer *observer, struct dpuscope_device *dev);

/* The observer is on while anyone holds it and the device is bound. These calls sleep. */
int dpuscope_observer_hold(struct dpuscope_device *dev, struct dpuscope_error *err);
void dpuscope_observer_release(struct dpuscope_device *dev);
void dpuscope_observer_unbind(struct dpuscope_device *dev);

/* This and dpuscope_observer_sum() are safe in any context. */
bool dpuscope_observer_is_on(const struct dpuscope_device *dev);
/* Adds up @nr tallies over all CPUs, from @first, which points into observer->counts. */
void dpuscope_observer_sum(const struct dpuscope_tally __percpu *first, unsigned int nr,
			   struct dpuscope_tally *sums);

/* The probes call these under rcu_read_lock(). The result is NULL if @function is not observed. */
struct dpuscope_observer *dpuscope_observer_find(const struct device *function);
void dpuscope_observer_count(struct dpuscope_observer *observer, enum dma_data_direction dir,
			     u64 bytes);

/* These are in probes.c. Attach and detach must alternate. After detach, no probe is running. */
int dpuscope_probes_attach(struct dpuscope_error *err);
void dpuscope_probes_detach(void);
/* Returns "tracepoints" or "kprobes", or NULL if neither works on this kernel. */
const char *dpuscope_probes_method(void);
/* Returns how many calls kprobes could not report, for any device, since the last attach. */
unsigned long dpuscope_probes_missed(void);
void dpuscope_probes_init(void);

#endif
