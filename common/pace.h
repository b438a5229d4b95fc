/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When each transfer of a job with a rate is due. Both loops follow this.
 *
 * A run's lanes share one origin, which is the start of the run's time. The schedule does not
 * depend on the device. A transfer that is posted late keeps its due time, and its latency
 * counts from there. A run's last transfer is due count / rate after the origin, so every
 * run offers exactly the rate.
 */
#ifndef DPUSCOPE_COMMON_PACE_H
#define DPUSCOPE_COMMON_PACE_H

#include "loop.h"
#include "params.h"

/* The longest schedule. With DPUSCOPE_MAX_RATE, it keeps the arithmetic within 64 bits. */
#define DPUSCOPE_PACE_MAX_S	1000000ULL

/* A worker that polls wakes this long before a transfer is due, so that it is not late. */
#define DPUSCOPE_PACE_EARLY_NS	2000000ULL

/**
 * struct dpuscope_pace - one lane's schedule
 * @due_ns: when its next transfer is due, from the origin
 * @left: the transfers that remain, with that one
 * @last_ns: when the last of them is due
 * @gap_ns: with fixed arrivals, the whole nanoseconds between two of them
 * @gap_parts: the rest of that time, in units of 1 / @rate nanoseconds
 * @parts: the rest of @due_ns, in the same units
 * @rate: the job's rate
 * @random: the state of the random numbers
 * @poisson: the arrivals are random
 */
struct dpuscope_pace {
	__u64 due_ns;
	__u64 left;
	__u64 last_ns;
	__u64 gap_ns;
	__u64 gap_parts;
	__u64 parts;
	__u64 rate;
	__u64 random;
	bool poisson;
};

static inline bool dpuscope_pace_fits(const struct dpuscope_params *params, __u64 count)
{
	return !params->rate || count <= params->rate * DPUSCOPE_PACE_MAX_S;
}

/*
 * Returns the schedule of queue @queue in a run of @count transfers, which must fit. All lanes
 * of a direction take the same @seed, and each run should have another.
 */
struct dpuscope_pace dpuscope_pace_of(const struct dpuscope_params *params, __u64 count,
				      __u32 queue, __u64 seed);

/* Moves on to the next transfer. */
void dpuscope_pace_advance(struct dpuscope_pace *pace);

/* Returns a time within which some transfer of the job becomes due, or 0 without a rate. */
__u64 dpuscope_pace_longest_gap_ms(const struct dpuscope_params *params);

/**
 * struct dpuscope_wait - what the lanes of one worker are waiting for
 * @due_ns: the earliest time at which one needs a step even without a completion
 * @idle: none of them can get a completion before that
 */
struct dpuscope_wait {
	__u64 due_ns;
	bool idle;
};

#define DPUSCOPE_WAIT_INIT	((struct dpuscope_wait){ DPUSCOPE_NEVER, true })

static inline void dpuscope_wait_add(struct dpuscope_wait *wait, __u64 due_ns, bool idle)
{
	if (due_ns < wait->due_ns)
		wait->due_ns = due_ns;
	wait->idle &= idle;
}

/* Returns the time until which a worker that polls may sleep, or 0 if it must keep polling. */
static inline __u64 dpuscope_wait_pause_ns(const struct dpuscope_wait *wait, __u64 now_ns)
{
	if (!wait->idle || wait->due_ns < now_ns + 2 * DPUSCOPE_PACE_EARLY_NS)
		return 0;
	return wait->due_ns - DPUSCOPE_PACE_EARLY_NS;
}

#endif
