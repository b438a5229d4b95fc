/* SPDX-License-Identifier: GPL-2.0 */
/* Gives one figure for each round of a job. A file that names no rounds is one round. */
#ifndef DPUSCOPE_RESULTS_ROUNDS_H
#define DPUSCOPE_RESULTS_ROUNDS_H

#include "results/results.h"

enum metric {
	METRIC_RATE,
	METRIC_P50,
	METRIC_P99,
	NR_METRICS,
};

/* Each value is positive and finite. The caller frees @values. */
struct rounds {
	double *values;
	size_t nr;
};

/* Appends @value, unless it is unknown or 0. */
int rounds_add(struct rounds *rounds, double value);

/*
 * Appends the figure of each round that has one. A round's rate is the median of its runs.
 * This may sort the rates of @group, which is one of @results.
 */
int rounds_add_group(struct rounds *rounds, const struct results *results,
		     const struct results_group *group, enum metric metric);

#endif
