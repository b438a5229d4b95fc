// SPDX-License-Identifier: GPL-2.0
/* Fits a curve to a sweep of sizes, and finds steps that stand out from the noise. */
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "results/sweep.h"

#define FIT_MIN_POINTS		4
#define FIT_MAX_RESIDUAL	0.15
/* The knee is sought this many doublings beyond the sweep, where it no longer matters. */
#define KNEE_MARGIN		8
#define STEP_MIN		0.1
#define STEP_SCATTER_FACTOR	5
#define STEP_SCATTER_POINTS	8

void sweep_add(struct sweep *sweep, const struct sweep_point *point)
{
	size_t i = 0;

	while (i < sweep->nr && sweep->points[i].size_bytes < point->size_bytes)
		i++;
	if (!(point->rate.median > 0) || sweep->nr == SWEEP_MAX_POINTS ||
	    (i < sweep->nr && sweep->points[i].size_bytes == point->size_bytes))
		return;
	memmove(&sweep->points[i + 1], &sweep->points[i], (sweep->nr++ - i) * sizeof(*point));
	sweep->points[i] = *point;
}

/*
 * rate = peak / (1 + (knee / size)^p)^(1/p). With p = 1 the fixed cost adds to
 * the bytes' time. Hardware overlaps the two, which is a large p; fitting that
 * with 1 would give a peak above anything that was measured.
 */
struct curve {
	double p;
	double log2_knee;
	double log_peak;
	double variance;
};

static void try_curve(const struct sweep *sweep, double p, double log2_knee, struct curve *best)
{
	double knee = exp2(log2_knee), sum = 0, squares = 0, mean, variance;

	for (const struct sweep_point *at = sweep->points; at < sweep->points + sweep->nr; at++) {
		double log_peak = log(at->rate.median) + log1p(pow(knee / at->size_bytes, p)) / p;

		sum += log_peak;
		squares += log_peak * log_peak;
	}
	mean = sum / sweep->nr;
	variance = fmax(squares / sweep->nr - mean * mean, 0);
	if (variance < best->variance)
		*best = (struct curve){ p, log2_knee, mean, variance };
}

static struct curve find_knee(const struct sweep *sweep, double p)
{
	double last = log2(sweep->points[sweep->nr - 1].size_bytes) + KNEE_MARGIN;
	struct curve best = { .variance = INFINITY };

	for (double at = log2(sweep->points[0].size_bytes) - KNEE_MARGIN; at <= last; at++)
		try_curve(sweep, p, at, &best);
	for (double step = 0.5; step > 0.001; step /= 2) {
		double centre = best.log2_knee;

		try_curve(sweep, p, centre - step, &best);
		try_curve(sweep, p, centre + step, &best);
	}
	return best;
}

struct sweep_fit sweep_fit(const struct sweep *sweep)
{
	static const double sharpness[] = { 1, 1.5, 2, 4, 16 };
	struct sweep_fit fit = { NAN, NAN, NAN, NAN };
	struct curve best = { .variance = INFINITY };
	double knee, peak;

	if (sweep->nr < FIT_MIN_POINTS)
		return fit;
	for (size_t i = 0; i < ARRAY_SIZE(sharpness); i++) {
		struct curve curve = find_knee(sweep, sharpness[i]);

		if (curve.variance < best.variance)
			best = curve;
	}
	fit.residual = sqrt(best.variance * sweep->nr / (sweep->nr - 2));
	if (fit.residual > FIT_MAX_RESIDUAL)
		return fit;
	knee = exp2(best.log2_knee);
	peak = exp(best.log_peak);
	if (knee >= 2.0 * sweep->points[0].size_bytes)
		fit.fixed_ns = 1e9 * knee / peak;
	if (2 * knee <= sweep->points[sweep->nr - 1].size_bytes)
		fit.peak_bytes_per_s = peak;
	if (!isnan(fit.fixed_ns) && !isnan(fit.peak_bytes_per_s))
		fit.half_size_bytes = knee / pow(exp2(best.p) - 1, 1 / best.p);
	return fit;
}

static double span(const struct sweep *sweep, size_t i)
{
	return log((double)sweep->points[i + 1].size_bytes / sweep->points[i].size_bytes);
}

/* Returns the slope of log rate against log size. On a smooth curve it falls from 1 to 0. */
static double slope(const struct sweep *sweep, size_t i)
{
	return log(sweep->points[i + 1].rate.median / sweep->points[i].rate.median) /
	       span(sweep, i);
}

static double width(const struct sweep_point *point)
{
	return log(point->rate.high / point->rate.low);
}

/* The runs of one size are close in time, so sizes may scatter more than runs do. */
static double typical_noise(const struct sweep *sweep)
{
	double values[SWEEP_MAX_POINTS], noise;
	size_t nr = 0;

	for (size_t i = 0; i < sweep->nr; i++)
		if (!isnan(width(&sweep->points[i])))
			values[nr++] = width(&sweep->points[i]);
	noise = 2 * stats_median(values, nr).median;
	if (sweep->nr < STEP_SCATTER_POINTS)
		return noise;
	for (nr = 0; nr + 2 < sweep->nr; nr++)
		values[nr] = fabs(slope(sweep, nr + 1) - slope(sweep, nr)) *
			     fmin(span(sweep, nr), span(sweep, nr + 1));
	return fmax(noise, STEP_SCATTER_FACTOR * stats_median(values, nr).median);
}

static double clamp_slope(double value)
{
	return fmin(fmax(value, 0), 1);
}

double sweep_step(const struct sweep *sweep, size_t i)
{
	double before = i ? clamp_slope(slope(sweep, i - 1)) : 1;
	double after = i + 2 < sweep->nr ? clamp_slope(slope(sweep, i + 1)) : 0;
	double noise = width(&sweep->points[i]) + width(&sweep->points[i + 1]);
	double own = slope(sweep, i), expected, excess;

	if (isnan(noise))
		return 1;
	expected = fmin(fmax(own, fmin(before, after)), fmax(before, after));
	excess = (own - expected) * span(sweep, i);
	return fabs(excess) > fmax(STEP_MIN, fmax(noise, typical_noise(sweep))) ? exp(excess) : 1;
}
