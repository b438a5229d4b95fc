/* SPDX-License-Identifier: GPL-2.0 */
/* The median of some runs, with its confidence interval. */
#ifndef DPUSCOPE_RESULTS_STATS_H
#define DPUSCOPE_RESULTS_STATS_H

#include <stddef.h>

/* What cannot be known is NaN: the median of nothing, and the interval of fewer than 6. */
struct stats_median {
	double median;
	double low;
	double high;
};

/*
 * Returns the median, and two of the values that enclose the true median with at
 * least 95% confidence, whatever their distribution is. Sorts @values.
 */
struct stats_median stats_median(double *values, size_t nr);

/* Returns N if that interval is from the Nth lowest value to the Nth highest, or 0 for none. */
size_t stats_median_rank(size_t nr);

#endif
