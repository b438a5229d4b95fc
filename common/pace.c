// SPDX-License-Identifier: GPL-2.0
#include "pace.h"
#include "uapi/dpuscope_plan.h"

#define SECOND_NS	1000000000ULL
#define SECOND_MS	1000ULL

/* A random gap is a multiple of the mean, with this many bits of fraction. */
#define GAP_BITS	12
/* ln 2, with 32 bits of fraction. */
#define LN_2		0xb17217f8ULL
#define LN_TERMS	10
/* One random gap in 10^13 is more than this many times the mean. */
#define LONGEST_GAP	30

/* This is the generator SplitMix64. */
static __u64 next_random(__u64 *state)
{
	__u64 bits = *state += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebULL;
	return bits ^ (bits >> 31);
}

/*
 * Returns -ln u, with GAP_BITS of fraction, where u is @bits / 2^64. For random bits this is
 * exponential with a mean of 1. With u = (1 - y) / 2^k it is k ln 2 + y + y^2 / 2 + y^3 / 3...
 */
static __u64 exponential(__u64 bits)
{
	static const __u32 inverses[LN_TERMS] = {
		~0U / 10, ~0U / 9, ~0U / 8, ~0U / 7, ~0U / 6,
		~0U / 5, ~0U / 4, ~0U / 3, ~0U / 2, ~0U,
	};
	__u32 k = __builtin_clzll(bits | 1), i;
	__u64 y = ~((bits | 1) << k) >> 32, sum = 0;

	for (i = 0; i < LN_TERMS; i++)
		sum = (sum + inverses[i]) * y >> 32;
	return (k * LN_2 + sum) >> (32 - GAP_BITS);
}

/*
 * Once the time of its last arrival is given, the n others of a Poisson process are spread
 * uniformly before it. The first of them comes after the share 1 - exp(-x) of the remaining
 * time, where x is exponential with a mean of 1 / n. x / (1 + x / 2) is close to that share.
 */
static __u64 random_gap_ns(struct dpuscope_pace *pace)
{
	__u64 remaining_ns = pace->last_ns - pace->due_ns, others = pace->left - 1;
	__u64 gap = exponential(next_random(&pace->random));
	__u64 whole = (others << GAP_BITS) + gap / 2;

	return gap < whole ? mul_u64_u64_div_u64(remaining_ns, gap, whole) : remaining_ns;
}

void dpuscope_pace_advance(struct dpuscope_pace *pace)
{
	if (!--pace->left)
		return;
	if (pace->poisson) {
		pace->due_ns += random_gap_ns(pace);
		return;
	}
	pace->due_ns += pace->gap_ns;
	pace->parts += pace->gap_parts;
	if (pace->parts >= pace->rate) {
		pace->parts -= pace->rate;
		pace->due_ns++;
	}
}

/* The queues take the transfers in turn. With stripes, each has a part of every transfer. */
struct dpuscope_pace dpuscope_pace_of(const struct dpuscope_params *params, __u64 count,
				      __u32 queue, __u64 seed)
{
	bool striped = dpuscope_plan_striped(count, params->queues);
	__u64 every = striped ? 1 : params->queues, first = striped ? 1 : queue + 1;
	__u64 later = (count - first) / every, rate = params->rate;
	struct dpuscope_pace pace = {
		.due_ns = first * SECOND_NS / rate,
		.parts = first * SECOND_NS % rate,
		.left = later + 1,
		.last_ns = mul_u64_u64_div_u64(first + later * every, SECOND_NS, rate),
		.gap_ns = every * SECOND_NS / rate,
		.gap_parts = every * SECOND_NS % rate,
		.rate = rate,
		.random = next_random(&seed) + first,
		.poisson = params->arrival == DPUSCOPE_ARRIVAL_POISSON,
	};

	if (pace.poisson) {
		pace.random = next_random(&pace.random);
		pace.due_ns = 0;
		pace.due_ns = random_gap_ns(&pace);
	}
	return pace;
}

__u64 dpuscope_pace_longest_gap_ms(const struct dpuscope_params *params)
{
	__u64 gaps = params->arrival == DPUSCOPE_ARRIVAL_POISSON ? LONGEST_GAP : 1;

	return params->rate ? gaps * SECOND_MS / params->rate : 0;
}
