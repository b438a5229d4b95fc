/* SPDX-License-Identifier: GPL-2.0 */
/* Estimates how much one set of runs differs from another, and whether that is significant. */
#ifndef DPUSCOPE_RESULTS_SIGNIFICANCE_H
#define DPUSCOPE_RESULTS_SIGNIFICANCE_H

#include <stddef.h>

enum verdict {
	/* There are too few runs for an interval. */
	VERDICT_UNKNOWN,
	VERDICT_NONE,
	VERDICT_GAIN,
	VERDICT_SMALL_LOSS,
	VERDICT_LOSS,
};

/* What each value of a sample is the figure of. */
enum significance_unit {
	SIGNIFICANCE_RUNS,
	SIGNIFICANCE_ROUNDS,
};

/* -0.1 means a tenth slower. If there is no interval, its ends are NaN and @method is NULL. */
struct rate_change {
	double estimate;
	double low;
	double high;
	const char *method;
};

/* Natural logarithms of the runs' rates, in ascending order. There is at least one. */
struct log_rates {
	const double *logs;
	size_t nr;
};

/* Replaces positive @rates with their sorted logarithms. */
struct log_rates significance_prepare(double *rates, size_t nr);

/* With 95% confidence, the intervals of all @nr_jobs comparisons hold at once. */
struct rate_change significance_measure(struct log_rates old, struct log_rates new,
					size_t nr_jobs, enum significance_unit unit);

/* A loss is significant if its interval excludes 0, and small if it is within @threshold. */
enum verdict significance_judge(const struct rate_change *change, double threshold);

#endif
