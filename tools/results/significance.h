/* SPDX-License-Identifier: GPL-2.0 */
/* How much one set of runs differs from another. */
#ifndef DPUSCOPE_RESULTS_SIGNIFICANCE_H
#define DPUSCOPE_RESULTS_SIGNIFICANCE_H

#include <stddef.h>

enum change_verdict {
	/* There are too few runs for an interval. */
	CHANGE_UNKNOWN,
	CHANGE_NONE,
	CHANGE_GAIN,
	CHANGE_SMALL_LOSS,
	CHANGE_LOSS,
};

/* -0.1 is a tenth slower. With no interval, its ends are NaN and @method is NULL. */
struct change {
	double estimate;
	double low;
	double high;
	const char *method;
};

/* Natural logarithms of the runs' rates, in ascending order. There is at least one. */
struct change_sample {
	const double *logs;
	size_t nr;
};

/* Turns positive @rates into a sample, in place. */
struct change_sample change_prepare(double *rates, size_t nr);

/* With 95% confidence, the intervals of all @nr_sizes comparisons hold at once. */
struct change change_measure(struct change_sample old, struct change_sample new, size_t nr_sizes);

/* A loss is significant if its interval excludes 0, and small if it is within @threshold. */
enum change_verdict change_judge(const struct change *change, double threshold);

#endif
