/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes and the CPU use of all a trace's devices, in columns of one axis of time. */
#ifndef DPUSCOPE_TRACE_OVERVIEW_H
#define DPUSCOPE_TRACE_OVERVIEW_H

#include <math.h>

#include "trace/timeline.h"

#define OVERVIEW_MAX_LANES	32
#define OVERVIEW_MAX_COLUMNS	400

/* One counter that moved. A column holds its share of each sample that overlaps it. */
struct overview_lane {
	const struct timeline_device *device;
	unsigned int counter;
	double totals[OVERVIEW_MAX_COLUMNS];
	double times_ns[OVERVIEW_MAX_COLUMNS];
	/* This scales the lane. It is no peak, since a column may be too short for a true rate. */
	double top_per_s;
};

struct overview {
	uint64_t start_ns;
	uint64_t end_ns;
	double column_ns;
	unsigned int nr_columns;
	struct overview_lane lanes[OVERVIEW_MAX_LANES];
	size_t nr_lanes;
	size_t nr_left_out;
};

/* The caller frees *@result, which is NULL after a failure. */
int overview_build(struct timeline *timeline, unsigned int nr_columns, struct overview **result);

static inline const struct timeline_counter *overview_counter(const struct overview_lane *lane)
{
	return &lane->device->counters[lane->counter];
}

/* Returns NaN for a column in which the counter was not sampled. */
static inline double overview_rate(const struct overview_lane *lane, unsigned int column)
{
	return lane->times_ns[column] > 0 ? 1e9 * lane->totals[column] / lane->times_ns[column] :
					    NAN;
}

#endif
