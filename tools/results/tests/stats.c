// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "base/tests/unit.h"
#include "results/stats.h"

/* From exact binomial sums. */
TEST(ranks_are_the_binomial_ones)
{
	static const size_t ranks[][2] = {
		{ 0, 0 }, { 5, 0 }, { 6, 1 }, { 8, 1 }, { 9, 2 }, { 10, 2 }, { 20, 6 }, { 100, 40 },
		{ 10000, 4902 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranks); i++)
		assert_int_equal(stats_median_rank(ranks[i][0]), ranks[i][1]);
}

TEST(too_few_values_have_no_interval)
{
	double values[] = { 50, 10, 30, 20, 1000, 40 };
	struct stats_median m = stats_median(values, 5);

	assert_true(m.median == 30 && isnan(m.low) && isnan(m.high));
	m = stats_median(values, 6);
	assert_true(m.median == 35 && m.low == 10 && m.high == 1000);
	assert_true(isnan(stats_median(values, 0).median));
}

TEST(the_interval_covers_a_skewed_distributions_median)
{
	unsigned short seed[3] = { 1, 2, 3 };
	double values[25];
	int covered = 0;

	for (int trial = 0; trial < 10000; trial++) {
		struct stats_median m;

		for (size_t i = 0; i < ARRAY_SIZE(values); i++)
			values[i] = -log(1 - erand48(seed));
		m = stats_median(values, ARRAY_SIZE(values));
		covered += m.low <= M_LN2 && m.high >= M_LN2;
	}
	assert_in_range(covered, 9500, 9650);
}

TEST(a_long_array_is_sorted_too)
{
	static double values[1000000];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = i * 7919 % 1000;
	assert_true(stats_median(values, ARRAY_SIZE(values)).median == 499.5);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		assert_int_equal(values[i], i / 1000);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranks_are_the_binomial_ones),
		cmocka_unit_test(a_long_array_is_sorted_too),
		cmocka_unit_test(too_few_values_have_no_interval),
		cmocka_unit_test(the_interval_covers_a_skewed_distributions_median),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
