/* SPDX-License-Identifier: GPL-2.0 */
/* The arithmetic of sampling: deltas, deadlines, periods and size buckets. It keeps no state. */
#ifndef DPUSCOPE_ARITH_H
#define DPUSCOPE_ARITH_H

#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>

#define DPUSCOPE_NR_BUCKETS	9

/* A counter's width is unknown, so a decrease is a wrap only if the delta is then below this. */
#define DPUSCOPE_MAX_WRAP	SZ_16M

/* The history of one counter, from which its deltas are computed. It starts zeroed. */
struct dpuscope_track {
	u64 value;	/* the last reading */
	u64 fell_from;	/* the reading before a reset, until the counter rises again; or 0 */
	bool valid;	/* @value may be subtracted from the next reading */
};

/* Records a reading. Returns false, and leaves @delta alone, if the delta cannot be known. */
static inline bool dpuscope_track_step(struct dpuscope_track *track, u64 value, u64 *delta)
{
	u64 before = track->value, rise = value - before;
	bool known = track->valid;

	track->value = value;
	track->valid = true;
	if (value < before) {
		if (before <= U32_MAX)
			rise = (u32)rise;
		if (rise >= DPUSCOPE_MAX_WRAP) {
			track->fell_from = max(track->fell_from, before);
			return false;
		}
	} else if (rise && track->fell_from) {
		/* Some drivers report zeros during a reset, and then their old totals. */
		known &= value < track->fell_from;
		track->fell_from = 0;
	}
	if (known)
		*delta = rise;
	return known;
}

/* Returns the first time after @now_ns that is a whole number of periods after @deadline_ns. */
static inline u64 dpuscope_deadline_next(u64 deadline_ns, u64 period_ns, u64 now_ns)
{
	u64 missed = now_ns > deadline_ns ? (now_ns - deadline_ns) / period_ns : 0;

	return deadline_ns + (missed + 1) * period_ns;
}

/* Both conversions round so that any number of ticks reads back as it was written. */
static inline u64 dpuscope_ticks_to_us(u32 ticks, u32 hz)
{
	return DIV_ROUND_CLOSEST((u64)ticks * USEC_PER_SEC, (u64)hz);
}

static inline u64 dpuscope_us_to_ticks(u64 us, u32 hz)
{
	return DIV_ROUND_CLOSEST(us * hz, (u64)USEC_PER_SEC) ?: 1;
}

/* Returns the size bucket. The buckets are libfabric's, and each includes its upper edge. */
static inline unsigned int dpuscope_bucket_of(u64 bytes)
{
	return (bytes > 64) + (bytes > 512) + (bytes > SZ_1K) + (bytes > SZ_4K) + (bytes > SZ_64K) +
	       (bytes > SZ_256K) + (bytes > SZ_1M) + (bytes > SZ_4M);
}

#endif
