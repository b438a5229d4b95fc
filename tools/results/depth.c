// SPDX-License-Identifier: GPL-2.0
#include "results/depth.h"

/* A rate within this share of the best is the full rate. */
#define FULL_SHARE	0.97
/* One doubling with no gain may be noise, so the search goes on until there are this many. */
#define FLAT_DOUBLINGS	2
#define MAX_DOUBLINGS	13

_Static_assert(DEPTH_SEARCH_MAX == 1 << (MAX_DOUBLINGS - 1), "each depth needs a trial");

struct trial {
	uint32_t depth;
	double rate;
};

/* Doubles the depth until the rate stops rising. Returns the number of trials, or -errno. */
static int climb(depth_measure_fn *measure, void *context, struct trial *trials, double *best)
{
	int nr = 0, flat = 0;
	double risen_to = 0;

	for (uint32_t asked = 1; asked <= DEPTH_SEARCH_MAX && flat < FLAT_DOUBLINGS; asked *= 2) {
		struct trial *trial = &trials[nr++];
		int err;

		trial->depth = asked;
		err = measure(context, &trial->depth, &trial->rate);
		if (err)
			return err;
		flat = FULL_SHARE * trial->rate > risen_to ? 0 : flat + 1;
		if (!flat)
			risen_to = trial->rate;
		if (trial->rate > *best)
			*best = trial->rate;
		if (trial->depth < asked)
			break;
	}
	return nr;
}

int depth_search(depth_measure_fn *measure, void *context, uint32_t *least)
{
	struct trial trials[MAX_DOUBLINGS], *enough = trials;
	uint32_t too_low = 0;
	double best = 0;
	int ret = climb(measure, context, trials, &best);

	if (ret < 0)
		return ret;
	while (enough->rate < FULL_SHARE * best)
		too_low = enough++->depth;
	*least = enough->depth;
	/* Bisection ends where a step in depth would change the rate by less than the margin. */
	while (too_low + 1 < *least && too_low < FULL_SHARE * *least) {
		uint32_t depth = (too_low + *least) / 2, granted = depth;
		double rate;

		ret = measure(context, &granted, &rate);
		if (ret)
			return ret;
		if (rate < FULL_SHARE * best)
			too_low = depth;
		else
			*least = depth;
	}
	return 0;
}
