// SPDX-License-Identifier: GPL-2.0
/* Searches model devices whose least sufficient depth is known. */
#include <errno.h>

#include "base/tests/unit.h"
#include "results/depth.h"

/* The rate grows with the depth up to @knee. A trial at depth @dip gives half the rate. */
struct model {
	uint32_t knee;
	uint32_t grants;
	uint32_t dip;
	uint32_t fails_at;
	unsigned int trials;
};

static int measure(void *context, uint32_t *depth, double *rate)
{
	struct model *model = context;

	model->trials++;
	if (*depth == model->fails_at)
		return -EIO;
	if (model->grants && *depth > model->grants)
		*depth = model->grants;
	*rate = (*depth < model->knee ? *depth : model->knee) / (*depth == model->dip ? 2.0 : 1);
	return 0;
}

static uint32_t search(struct model *model)
{
	uint32_t least = 0;

	assert_int_equal(depth_search(measure, model, &least), 0);
	return least;
}

TEST(it_finds_the_knee_in_few_trials)
{
	for (uint32_t knee = 1; knee <= DEPTH_SEARCH_MAX; knee++) {
		struct model model = { .knee = knee };
		uint32_t least = search(&model);

		assert_in_range(least, knee < 33 ? knee : knee * 0.94, knee * 1.01);
		assert_in_range(model.trials, 3, 19);
	}
}

TEST(one_slow_trial_does_not_end_the_search)
{
	assert_int_equal(search(&(struct model){ .knee = 24, .dip = 4 }), 24);
}

TEST(it_keeps_within_what_the_device_grants)
{
	assert_int_equal(search(&(struct model){ .knee = 100, .grants = 31 }), 31);
	assert_in_range(search(&(struct model){ .knee = 100000 }), 3973, DEPTH_SEARCH_MAX);
}

TEST(a_failed_trial_ends_it)
{
	struct model doubling = { .knee = 24, .fails_at = 8 };
	struct model bisecting = { .knee = 24, .fails_at = 24 };
	uint32_t least;

	assert_int_equal(depth_search(measure, &doubling, &least), -EIO);
	assert_int_equal(depth_search(measure, &bisecting, &least), -EIO);
}

UNIT_MAIN(cmocka_unit_test(it_finds_the_knee_in_few_trials),
	  cmocka_unit_test(one_slow_trial_does_not_end_the_search),
	  cmocka_unit_test(it_keeps_within_what_the_device_grants),
	  cmocka_unit_test(a_failed_trial_ends_it))
