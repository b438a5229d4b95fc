/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives each sample of the main device what the tracks counted during its interval. A track's
 * sample is divided among the intervals that it overlaps, in proportion to time, and no count is
 * lost to rounding.
 */
#ifndef DPUSCOPE_TRACE_JOIN_H
#define DPUSCOPE_TRACE_JOIN_H

#include "trace/timeline.h"

/* @present has a bit for each of @deltas that is known. */
struct join_cells {
	uint64_t present;
	uint64_t deltas[TIMELINE_MAX_COUNTERS];
};

/* @cells has an entry for each device. */
typedef int (*join_handler)(void *arg, uint64_t time_ns, uint64_t cycles,
			    const struct join_cells *cells);

/* The timeline must have one main device. */
int join_replay(struct timeline *timeline, join_handler handler, void *arg);

#endif
