// SPDX-License-Identifier: GPL-2.0
/* Finds the middle one of all the lines that fit the round trips, and bounds its error. */
#include <math.h>

#include "base/util.h"
#include "trace/sync.h"

/* A trace's times are rounded to microseconds. */
#define ROUNDING_NS	NSEC_PER_USEC
#define MIN_SPAN_NS	NSEC_PER_MSEC
#define MAX_PPB		1e15

static double since(uint64_t ns, uint64_t earlier_ns)
{
	return (int64_t)(ns - earlier_ns);
}

static double radius(const struct sync_trip *trip)
{
	return since(trip->received_ns, trip->sent_ns) / 2;
}

static uint64_t middle(const struct sync_trip *trip)
{
	return trip->sent_ns + (trip->received_ns - trip->sent_ns) / 2;
}

static struct sync_trip shorter(const struct sync_trip *one, const struct sync_trip *other)
{
	return radius(one) < radius(other) ? *one : *other;
}

void sync_add(struct sync *sync, const struct sync_trip *trip)
{
	if (sync->total >> sync->shift == SYNC_MAX_TRIPS) {
		for (size_t i = 0; i < SYNC_MAX_TRIPS / 2; i++)
			sync->trips[i] = shorter(&sync->trips[2 * i], &sync->trips[2 * i + 1]);
		sync->nr = SYNC_MAX_TRIPS / 2;
		sync->shift++;
	}
	if (sync->total++ >> sync->shift == sync->nr)
		sync->trips[sync->nr++] = *trip;
	else
		sync->trips[sync->nr - 1] = shorter(&sync->trips[sync->nr - 1], trip);
}

uint64_t sync_convert(const struct trace_sync *line, uint64_t far_ns)
{
	double ns = since(far_ns, line->far_ns) / (1 + line->drift_ppb / 1e9);

	return line->near_ns + llround(fmax(fmin(ns, INT64_MAX / 2), INT64_MIN / 2));
}

void sync_guess(const struct sync *sync, struct trace_sync *result)
{
	struct sync_trip best = sync->trips[0];

	for (size_t i = 1; i < sync->nr; i++)
		best = shorter(&best, &sync->trips[i]);
	*result = (struct trace_sync){
		.far_ns = best.far_ns, .near_ns = middle(&best), .round_trips = sync->total,
	};
}

/* What our clock can have read at some moment. @middle counts from the first trip. */
struct range {
	double middle;
	double radius;
};

/*
 * Any two trips bound our time at @far_ns, between them and beyond them. The best lower bound and
 * the best upper bound may come from different pairs. They cross if the drift has changed.
 */
static struct range range_at(const struct sync *sync, uint64_t far_ns)
{
	const struct sync_trip *end = sync->trips + sync->nr;
	double low = -INFINITY, high = INFINITY;

	for (const struct sync_trip *a = sync->trips; a < end; a++) {
		for (const struct sync_trip *b = a + 1; b < end; b++) {
			double share = since(far_ns, a->far_ns) / since(b->far_ns, a->far_ns);
			double error = fabs(1 - share) * radius(a) + fabs(share) * radius(b);
			double time = since(middle(a), middle(sync->trips)) +
				      share * since(middle(b), middle(a));

			low = fmax(low, time - error);
			high = fmin(high, time + error);
		}
	}
	return (struct range){ (low + high) / 2, fabs(high - low) / 2 };
}

/* A line that misses a trip shows that the drift has changed. That trip bounds the error there. */
static double error_of_misses(const struct sync *sync, const struct trace_sync *line)
{
	double error = 0;

	for (const struct sync_trip *trip = sync->trips; trip < sync->trips + sync->nr; trip++) {
		double distance = fabs(since(sync_convert(line, trip->far_ns), middle(trip)));

		if (distance > radius(trip) + ROUNDING_NS)
			error = fmax(error, distance + radius(trip));
	}
	return error;
}

void sync_fit(const struct sync *sync, uint64_t first_ns, uint64_t last_ns,
	      struct trace_sync *result)
{
	uint64_t far_ns = MAX(last_ns - first_ns, MIN_SPAN_NS);
	struct range from, to;
	double near_ns, error;

	sync_guess(sync, result);
	if (sync->nr < 2)
		return;
	from = range_at(sync, first_ns);
	to = range_at(sync, first_ns + far_ns);
	near_ns = fmax(to.middle - from.middle, 1);
	result->far_ns = first_ns;
	result->near_ns = middle(sync->trips) + llround(from.middle);
	result->drift_ppb = fmin(fmax(round(1e9 * (far_ns / near_ns - 1)), TRACE_MIN_DRIFT_PPB),
				 MAX_PPB);
	result->drift_error_ppb = fmin(ceil(1e9 * (from.radius + to.radius) / near_ns), MAX_PPB);
	/* The drift is rounded too, so the line may pass the end of the span at some distance. */
	error = to.radius + fabs(since(sync_convert(result, first_ns + far_ns), result->near_ns) -
				 (to.middle - from.middle));
	result->error_ns = ceil(fmax(fmax(from.radius, error), error_of_misses(sync, result))) +
			   ROUNDING_NS;
}
