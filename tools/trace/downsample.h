/* SPDX-License-Identifier: GPL-2.0 */
/* Reduces a device's timeline to what a chart can show, and keeps its peaks and gaps. */
#ifndef DPUSCOPE_TRACE_DOWNSAMPLE_H
#define DPUSCOPE_TRACE_DOWNSAMPLE_H

#include "trace/timeline.h"

/* No step and no space between bands is shorter than this fraction of the whole time. */
#define DOWNSAMPLE_RESOLUTION	800
#define DOWNSAMPLE_MAX_ITEMS	(2 * DOWNSAMPLE_RESOLUTION)

/* The figures of one counter in one step. They are unknown if @time_ns is 0. */
struct downsample_value {
	double total;
	double time_ns;
	double lowest_per_s;
	double peak_per_s;
};

/* @follows is true if no gap lies before the step. @values has one for each counter. */
struct downsample_step {
	uint64_t start_ns;
	uint64_t end_ns;
	bool follows;
	struct downsample_value *values;
};

/* A stretch of time. @size_bytes is 0 unless it holds runs that all have that size. */
struct downsample_band {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t size_bytes;
};

struct downsample_bands {
	struct downsample_band items[DOWNSAMPLE_MAX_ITEMS];
	size_t nr;
};

/* @merged is true if some step has several samples, so that its peak and its mean can differ. */
struct downsampled {
	const struct timeline_device *device;
	/* This is the device's own time, or in a trace with tracks, that of all its devices. */
	struct timeline_span axis;
	uint64_t step_ns;
	bool merged;
	struct downsample_step steps[DOWNSAMPLE_MAX_ITEMS];
	size_t nr_steps;
	struct downsample_bands runs;
	struct downsample_bands failed_runs;
	struct downsample_bands losses;
};

/* Makes an array with an entry for each device. Free it even after a failure. */
int downsample_build(struct timeline *timeline, struct downsampled **result);
void downsample_free(const struct timeline *timeline, struct downsampled *all);

#endif
