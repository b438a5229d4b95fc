/* SPDX-License-Identifier: GPL-2.0 */
/* The arithmetic of sampling. It depends on nothing but its arguments. */
#ifndef DPUSCOPE_ARITH_H
#define DPUSCOPE_ARITH_H

#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>

#define DPUSCOPE_NR_BUCKETS	9

/* Drivers do not say how wide a counter is. One that falls from this near its end has wrapped. */
#define DPUSCOPE_MAX_WRAP	SZ_16M

/**
 * struct dpuscope_track - what is known of a counter. Starts as all zero
 * @value: the last reading
 * @fell_from: the reading before a fall, until the counter rises again; or 0
 * @valid: @value may be subtracted from the next reading
 */
struct dpuscope_track {
	u64 value;
	u64 fell_from;
	bool valid;
};

/* Takes a reading. Returns false, and leaves @delta alone, if the gain cannot be known. */
static inline bool dpuscope_track_step(struct dpuscope_track *track, u64 value, u64 *delta)
{
	u64 before = track->value, gain = value - before;
	bool known = track->valid;

	track->value = value;
	track->valid = true;
	if (value < before) {
		if (before <= U32_MAX)
			gain = (u32)gain;
		if (gain >= DPUSCOPE_MAX_WRAP) {
			track->fell_from = max(track->fell_from, before);
			return false;
		}
	} else if (gain && track->fell_from) {
		/* Some drivers report zeros during a reset, and then their old totals. */
		known &= value < track->fell_from;
		track->fell_from = 0;
	}
	if (known)
		*delta = gain;
	return known;
}

/* The first of @deadline_ns plus whole periods that lies after @now_ns. */
static inline u64 dpuscope_deadline_next(u64 deadline_ns, u64 period_ns, u64 now_ns)
{
	u64 missed = now_ns > deadline_ns ? (now_ns - deadline_ns) / period_ns : 0;

	return deadline_ns + (missed + 1) * period_ns;
}

/* These two round so that any number of ticks reads back as it was written. */
static inline u64 dpuscope_ticks_to_us(u32 ticks, u32 hz)
{
	return DIV_ROUND_CLOSEST((u64)ticks * USEC_PER_SEC, (u64)hz);
}

static inline u64 dpuscope_us_to_ticks(u64 us, u32 hz)
{
	return DIV_ROUND_CLOSEST(us * hz, (u64)USEC_PER_SEC) ?: 1;
}

/* libfabric's buckets, whose upper edges are inclusive. */
static inline unsigned int dpuscope_bucket_of(u64 bytes)
{
	return (bytes > 64) + (bytes > 512) + (bytes > SZ_1K) + (bytes > SZ_4K) + (bytes > SZ_64K) +
	       (bytes > SZ_256K) + (bytes > SZ_1M) + (bytes > SZ_4M);
}

#endif
