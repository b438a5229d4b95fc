/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The log-linear latency histogram. The agent sends its buckets to the host, so both use this
 * definition.
 *
 * Values below 128 have a bucket each. Above that, each power of two is cut into 64 buckets. A
 * bucket is thus at most 1/64 as wide as its lowest value, and its middle is within 1/128 (0.79%)
 * of every value in it.
 */
#ifndef _UAPI_DPUSCOPE_HISTOGRAM_H
#define _UAPI_DPUSCOPE_HISTOGRAM_H

#include <linux/types.h>

#define DPUSCOPE_HISTOGRAM_BITS		6
#define DPUSCOPE_HISTOGRAM_BUCKETS	((65 - DPUSCOPE_HISTOGRAM_BITS) << DPUSCOPE_HISTOGRAM_BITS)

/* A zeroed histogram is empty. */
struct dpuscope_histogram {
	__u64 samples;
	__u64 min;
	__u64 max;
	__u64 counts[DPUSCOPE_HISTOGRAM_BUCKETS];
};

static inline __u32 dpuscope_histogram_bucket(__u64 value)
{
	__u32 top = 63 - __builtin_clzll(value | (1U << DPUSCOPE_HISTOGRAM_BITS));
	__u32 shift = top - DPUSCOPE_HISTOGRAM_BITS;

	return (shift << DPUSCOPE_HISTOGRAM_BITS) + (__u32)(value >> shift);
}

static inline __u64 dpuscope_histogram_middle(__u32 bucket)
{
	__u32 group = bucket >> DPUSCOPE_HISTOGRAM_BITS;
	__u32 shift = group ? group - 1 : 0;
	__u64 low = (__u64)(bucket - (shift << DPUSCOPE_HISTOGRAM_BITS)) << shift;

	return low + ((1ULL << shift) >> 1);
}

/* Returns the highest value that falls into @bucket. */
static inline __u64 dpuscope_histogram_upper(__u32 bucket)
{
	__u32 group = bucket >> DPUSCOPE_HISTOGRAM_BITS;
	__u32 shift = group ? group - 1 : 0;

	return ((__u64)(bucket + 1 - (shift << DPUSCOPE_HISTOGRAM_BITS)) << shift) - 1;
}

static inline void dpuscope_histogram_add(struct dpuscope_histogram *h, __u64 value)
{
	if (!h->samples++ || value < h->min)
		h->min = value;
	if (value > h->max)
		h->max = value;
	h->counts[dpuscope_histogram_bucket(value)]++;
}

/* Adds @from to @to, and leaves @from empty. */
static inline void dpuscope_histogram_move(struct dpuscope_histogram *to,
					   struct dpuscope_histogram *from)
{
	__u32 last = dpuscope_histogram_bucket(from->max);
	__u32 i;

	if (!from->samples)
		return;
	for (i = dpuscope_histogram_bucket(from->min); i <= last; i++) {
		to->counts[i] += from->counts[i];
		from->counts[i] = 0;
	}
	if (!to->samples || from->min < to->min)
		to->min = from->min;
	if (from->max > to->max)
		to->max = from->max;
	to->samples += from->samples;
	from->samples = 0;
	from->min = 0;
	from->max = 0;
}

#endif
