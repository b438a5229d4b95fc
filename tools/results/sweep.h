/* SPDX-License-Identifier: GPL-2.0 */
/* The shape of one direction's rate against the size. What is unknown is NaN. */
#ifndef DPUSCOPE_RESULTS_SWEEP_H
#define DPUSCOPE_RESULTS_SWEEP_H

#include <stdint.h>

#include "results/stats.h"

#define SWEEP_MAX_POINTS	256

/**
 * struct sweep_point - one size
 * @size_bytes: of a transfer
 * @rate: of the runs, in bytes a second
 * @ceiling_bytes_per_s: of the link
 * @in_flight: the most operations that were, on all queues
 * @min_latency_ns: of a transfer that is one operation
 */
struct sweep_point {
	uint64_t size_bytes;
	struct stats_median rate;
	double ceiling_bytes_per_s;
	uint64_t in_flight;
	double min_latency_ns;
};

/* All zero is empty. The sizes ascend. */
struct sweep {
	struct sweep_point points[SWEEP_MAX_POINTS];
	size_t nr;
};

/* A figure is unknown unless the sweep has sizes at which it decides the rate. */
struct sweep_fit {
	double fixed_ns;
	double peak_bytes_per_s;
	double half_size_bytes;
	/* Root mean square, as a share of the rate. */
	double residual;
};

/* Leaves out a size that is there already, and a point with no rate. */
void sweep_add(struct sweep *sweep, const struct sweep_point *point);

struct sweep_fit sweep_fit(const struct sweep *sweep);

/*
 * The rate of point @i + 1 as a multiple of what its neighbours lead one to
 * expect; or exactly 1, if noise could account for the difference.
 */
double sweep_step(const struct sweep *sweep, size_t i);

#endif
