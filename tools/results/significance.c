// SPDX-License-Identifier: GPL-2.0
/* Compares two sets of runs or rounds by ranks, or by Student's t where they are too few. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "results/significance.h"
#include "results/stats.h"

#define BOTH_TAILS	0.05
#define EXACT_MAX_PAIRS	2500
#define BISECTIONS	64
/* Beyond this, Student's t hardly changes, and fewer degrees only widen an interval. */
#define MAX_DEGREES	200

struct log_rates significance_prepare(double *rates, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		rates[i] = log(rates[i]);
	stats_median(rates, nr);
	return (struct log_rates){ rates, nr };
}

/*
 * Counts the pairs of runs that differ by at most @limit, and finds the greatest such
 * difference.
 */
static uint64_t count_up_to(struct log_rates old, struct log_rates new, double limit,
			    double *greatest)
{
	uint64_t count = 0;
	size_t j = 0;

	*greatest = -INFINITY;
	for (size_t i = 0; i < old.nr; i++) {
		while (j < new.nr && new.logs[j] - old.logs[i] <= limit)
			j++;
		if (j)
			*greatest = fmax(*greatest, new.logs[j - 1] - old.logs[i]);
		count += j;
	}
	return count;
}

/* Finds the @rank lowest difference, from 1, by bisection: there may be too many to list. */
static double difference(struct log_rates old, struct log_rates new, uint64_t rank)
{
	double low = new.logs[0] - old.logs[old.nr - 1], high = new.logs[new.nr - 1] - old.logs[0];
	double found = high, greatest;

	for (int i = 0; i < BISECTIONS && low < found; i++) {
		double middle = (low + high) / 2;

		if (count_up_to(old, new, middle, &greatest) >= rank) {
			high = middle;
			found = greatest;
		} else {
			low = middle;
		}
	}
	return found;
}

/* Mann and Whitney's U is distributed as the coefficients of a Gaussian binomial. */
static uint64_t exact_rank(size_t few, size_t many, double tail)
{
	double ways[EXACT_MAX_PAIRS / 2 + 1] = { 1 }, total = 1, sum = 0;
	size_t half = few * many / 2, rank = 0;

	for (size_t i = 1; i <= few; i++) {
		for (size_t u = half; u >= many + i; u--)
			ways[u] -= ways[u - many - i];
		for (size_t u = i; u <= half; u++)
			ways[u] += ways[u - i];
		total = total * (many + i) / i;
	}
	while (rank < half && (sum += ways[rank]) <= tail * total)
		rank++;
	return rank;
}

/* With whole degrees of freedom, the tail of Student's t is a finite series. */
static double student_tail(double t, unsigned int degrees)
{
	double angle = atan(t / sqrt(degrees)), term = degrees % 2 ? cos(angle) : 1, sum = 0;

	for (unsigned int k = degrees % 2; k + 2 <= degrees; k += 2) {
		sum += term;
		term *= pow(cos(angle), 2) * (k + 1) / (k + 2);
	}
	sum *= sin(angle);
	return (1 - (degrees % 2 ? M_2_PI * (angle + sum) : sum)) / 2;
}

/* Returns the quantile of Student's t, or of the normal distribution if @degrees is 0. */
static double quantile(unsigned int degrees, double tail)
{
	/* A grid asks the same question for each of its jobs. */
	static struct {
		double tail;
		double quantile;
	} known[MAX_DEGREES + 1];
	double low = 0, high = 1e9;

	if (known[degrees].tail == tail)
		return known[degrees].quantile;
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;

		if ((degrees ? student_tail(middle, degrees) : erfc(middle / M_SQRT2) / 2) > tail)
			low = middle;
		else
			high = middle;
	}
	known[degrees].tail = tail;
	known[degrees].quantile = high;
	return high;
}

/* Returns N for an interval from the Nth lowest to the Nth highest difference, or 0 for none. */
static uint64_t interval_rank(size_t a, size_t b, double tail)
{
	double pairs = (double)a * b, deviation = sqrt(pairs * (a + b + 1) / 12);

	if (pairs <= EXACT_MAX_PAIRS)
		return exact_rank(a < b ? a : b, a < b ? b : a, tail);
	return fmax(floor(pairs / 2 - quantile(0, tail) * deviation), 0);
}

/* Sums differences from the first value, so that equal values have exactly that mean. */
static double mean_of(struct log_rates sample, double *squares)
{
	double mean = 0;

	for (size_t i = 0; i < sample.nr; i++)
		mean += (sample.logs[i] - sample.logs[0]) / sample.nr;
	mean += sample.logs[0];
	*squares = 0;
	for (size_t i = 0; i < sample.nr; i++)
		*squares += pow(sample.logs[i] - mean, 2);
	return mean;
}

/*
 * Rounds are few, so both sides' variance is pooled. That is exact if nothing has changed, and
 * works when one side has a single round. For runs, the smaller sample's degrees of freedom err
 * on the safe side.
 */
static struct rate_change by_means(struct log_rates old, struct log_rates new, double tail,
				   enum significance_unit unit)
{
	double a, b, shift = mean_of(new, &b) - mean_of(old, &a), m = old.nr, n = new.nr;
	double degrees, variance, margin;

	if (unit == SIGNIFICANCE_ROUNDS) {
		degrees = m + n - 2;
		variance = (a + b) / degrees * (1 / m + 1 / n);
	} else {
		degrees = fmin(m, n) - 1;
		variance = a / (m - 1) / m + b / (n - 1) / n;
	}
	margin = sqrt(variance) * quantile(fmin(degrees, MAX_DEGREES), tail);
	return (struct rate_change){
		expm1(shift), expm1(shift - margin), expm1(shift + margin), "t",
	};
}

struct rate_change significance_measure(struct log_rates old, struct log_rates new,
					size_t nr_jobs, enum significance_unit unit)
{
	double tail = BOTH_TAILS / 2 / nr_jobs;
	uint64_t pairs = (uint64_t)old.nr * new.nr, rank = interval_rank(old.nr, new.nr, tail);
	bool has_variance = unit == SIGNIFICANCE_ROUNDS ? pairs > 1 : old.nr > 1 && new.nr > 1;
	struct rate_change change = { .low = NAN, .high = NAN };

	if (!rank && has_variance)
		return by_means(old, new, tail, unit);
	change.estimate = expm1((difference(old, new, (pairs + 1) / 2) +
				 difference(old, new, pairs / 2 + 1)) / 2);
	if (rank) {
		change.low = expm1(difference(old, new, rank));
		change.high = expm1(difference(old, new, pairs + 1 - rank));
		change.method = "ranks";
	}
	return change;
}

enum verdict significance_judge(const struct rate_change *change, double threshold)
{
	if (!change->method)
		return VERDICT_UNKNOWN;
	if (change->high < 0)
		return change->estimate < -threshold ? VERDICT_LOSS : VERDICT_SMALL_LOSS;
	return change->low > 0 ? VERDICT_GAIN : VERDICT_NONE;
}
