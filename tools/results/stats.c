// SPDX-License-Identifier: GPL-2.0
/* Finds a median and its interval, with no assumption about the distribution. */
#include <math.h>
#include <stdlib.h>

#include "results/stats.h"

#define EACH_TAIL	0.025
#define MAX_QSORT	(1 << 18)

/*
 * Each value lies below the true median with probability 1/2. The Nth lowest is
 * above it if fewer than N do, which is the tail of a binomial distribution.
 * Logarithms keep 2^-nr from underflowing.
 */
size_t stats_median_rank(size_t nr)
{
	double log_term = -(double)nr * M_LN2, tail = exp(log_term);
	size_t rank = 0;

	while (tail <= EACH_TAIL) {
		log_term += log((double)(nr - rank) / (rank + 1));
		tail += exp(log_term);
		rank++;
	}
	return rank;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static void swap(double *a, double *b)
{
	double was = *a;

	*a = *b;
	*b = was;
}

/* glibc's qsort() allocates a copy of its array, so a long one is first split as in quicksort. */
static void sort(double *values, size_t nr)
{
	static unsigned int seed;

	while (nr > MAX_QSORT) {
		double pivot = values[rand_r(&seed) % nr];
		size_t below = 0, above = nr;

		for (size_t i = 0; i < above;)
			if (values[i] > pivot)
				swap(&values[i], &values[--above]);
			else if (values[i++] < pivot)
				swap(&values[i - 1], &values[below++]);
		sort(values + above, nr - above);
		nr = below;
	}
	qsort(values, nr, sizeof(*values), compare_doubles);
}

struct stats_median stats_median(double *values, size_t nr)
{
	struct stats_median result = { NAN, NAN, NAN };
	size_t rank = stats_median_rank(nr);

	if (!nr)
		return result;
	sort(values, nr);
	result.median = (values[(nr - 1) / 2] + values[nr / 2]) / 2;
	if (rank) {
		result.low = values[rank - 1];
		result.high = values[nr - rank];
	}
	return result;
}
