/* SPDX-License-Identifier: GPL-2.0 */
/* A device's timeline, reduced to what a chart can show. Peaks and gaps survive. */
#ifndef DPUSCOPE_TRACE_DOWNSAMPLE_H
#define DPUSCOPE_TRACE_DOWNSAMPLE_H

#include "trace/timeline.h"

/* No step and no space between bands is shorter than this fraction of the whole time. */
#define ENVELOPE_RESOLUTION	800
#define ENVELOPE_MAX_ITEMS	(2 * ENVELOPE_RESOLUTION)

/* One counter in one step. It is unknown if @time_ns is 0. */
struct envelope_value {
	double total;
	double time_ns;
	double lowest_per_s;
	double peak_per_s;
};

/* @follows if it joins the step before it. @values are by the device's counters. */
struct envelope_step {
	uint64_t start_ns;
	uint64_t end_ns;
	bool follows;
	struct envelope_value *values;
};

/* @size_bytes is 0 unless it is runs of one size. */
struct envelope_band {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t size_bytes;
};

struct envelope_bands {
	struct envelope_band items[ENVELOPE_MAX_ITEMS];
	size_t nr;
};

/* @merged if a step has several samples, so that its peak and its mean can differ. */
struct envelope {
	const struct timeline_device *device;
	uint64_t step_ns;
	bool merged;
	struct envelope_step steps[ENVELOPE_MAX_ITEMS];
	size_t nr_steps;
	struct envelope_bands runs;
	struct envelope_bands failed_runs;
	struct envelope_bands losses;
};

/* One for each of a scanned timeline's devices. Free *@envelopes even after a failure. */
int envelope_build(struct timeline *timeline, struct envelope **envelopes);
void envelope_free(const struct timeline *timeline, struct envelope *envelopes);

#endif
