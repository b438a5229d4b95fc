/* SPDX-License-Identifier: GPL-2.0 */
/* Describes how one direction's rate depends on the size. What is unknown is NaN. */
#ifndef DPUSCOPE_RESULTS_SWEEP_H
#define DPUSCOPE_RESULTS_SWEEP_H

#include <stdbool.h>
#include <stdint.h>

#include "results/stats.h"

#define SWEEP_MAX_POINTS	256

/* The figures of one size. @rate is in bytes a second, and the ceiling is the link's. */
struct sweep_point {
	uint64_t size_bytes;
	struct stats_median rate;
	double ceiling_bytes_per_s;
	/* The most operations in flight on all queues, and the least and the median time of one. */
	uint64_t in_flight;
	double min_latency_ns;
	double median_latency_ns;
	/* A greater depth would be granted and used, and the user has not chosen this one. */
	bool may_deepen;
};

/* The sizes ascend. A sweep that is all zeros is empty. */
struct sweep {
	struct sweep_point points[SWEEP_MAX_POINTS];
	size_t nr;
};

/* A figure is unknown unless the sweep has sizes at which it decides the rate. */
struct sweep_fit {
	double fixed_ns;
	double peak_bytes_per_s;
	double half_size_bytes;
	/* This is the root mean square of the errors, as a share of the rate. */
	double residual;
};

/* Leaves out a size that is there already, and a point with no rate. */
void sweep_add(struct sweep *sweep, const struct sweep_point *point);

struct sweep_fit sweep_fit(const struct sweep *sweep);

/*
 * Returns the rate of point @i + 1 as a multiple of what its neighbours lead one
 * to expect. Returns exactly 1 if noise could account for the difference.
 */
double sweep_step(const struct sweep *sweep, size_t i);

#endif
