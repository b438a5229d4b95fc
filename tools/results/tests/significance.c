// SPDX-License-Identifier: GPL-2.0
/* Tests the intervals against published tables, and their false alarms on simulated runs. */
#include <stdbool.h>

#include "base/tests/unit.h"
#include "results/significance.h"
#include "results/tests/noise.h"

#define SIZES		18
#define SWEEPS		1000
#define MAX_RUNS	60

static double quiet(void)
{
	return noise_factor(0.05);
}

/* One run in five is disturbed, and up to ten times slower. */
static double disturbed(void)
{
	return noise_factor(0.01) * (drand48() < 0.2 ? 0.1 + 0.9 * drand48() : 1);
}

static double coarse_clock(void)
{
	return 1 / round(10 * noise_factor(0.1));
}

/* Counts how many of SWEEPS comparisons fail. Only the first size is scaled by @factor. */
static int count_alarms(double (*draw)(void), size_t runs, double factor, double threshold)
{
	double old[MAX_RUNS], new[MAX_RUNS];
	int alarms = 0;

	srand48(1);
	for (int sweep = 0; sweep < SWEEPS; sweep++) {
		bool alarm = false;

		for (int size = 0; size < SIZES && !alarm; size++) {
			struct rate_change change;

			for (size_t i = 0; i < runs; i++) {
				old[i] = draw();
				new[i] = draw() * (size ? 1 : factor);
			}
			change = significance_measure(significance_prepare(old, runs),
						      significance_prepare(new, runs), SIZES);
			alarm = significance_judge(&change, threshold) == VERDICT_LOSS;
		}
		alarms += alarm;
	}
	print_message("# %zu runs, factor %g: %d alarms in %d\n", runs, factor, alarms, SWEEPS);
	return alarms;
}

TEST(equal_inputs_raise_an_alarm_in_at_most_5_percent_of_sweeps)
{
	static const size_t runs[] = { 3, 5, 10, MAX_RUNS };

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		assert_in_range(count_alarms(quiet, runs[i], 1, 0), 0, SWEEPS / 20);
		assert_in_range(count_alarms(disturbed, runs[i], 1, 0), 0, SWEEPS / 20);
		assert_in_range(count_alarms(coarse_clock, runs[i], 1, 0), 0, SWEEPS / 20);
	}
}

TEST(a_loss_at_one_size_is_found)
{
	assert_in_range(count_alarms(quiet, 10, 0.85, 0.05), SWEEPS * 95 / 100, SWEEPS);
	assert_in_range(count_alarms(quiet, 5, 0.7, 0.05), SWEEPS * 95 / 100, SWEEPS);
}

/* The differences are 0 to 99 thousandths, and U's critical value for 10 and 10 is 23. */
TEST(the_interval_has_the_tabled_rank)
{
	double old[10], new[10];
	struct rate_change change;

	for (int i = 0; i < 10; i++) {
		old[i] = exp(-0.001 * i);
		new[i] = exp(0.01 * i);
	}
	change = significance_measure(significance_prepare(old, 10),
				      significance_prepare(new, 10), 1);
	assert_float_equal(log1p(change.low), 0.023, 0.000001);
	assert_float_equal(log1p(change.estimate), 0.0495, 0.000001);
	assert_float_equal(log1p(change.high), 0.076, 0.000001);
}

static double upper_end(struct log_rates old, struct log_rates new, size_t nr_sizes)
{
	return log1p(significance_measure(old, new, nr_sizes).high);
}

/* t is 12.706 for one degree of freedom and 4.303 for two; and 5.841 for three, at 99%. */
TEST(few_runs_get_students_interval)
{
	static const double logs[] = { -1, 0, 1, 1, 1, 1, 1 };
	const struct log_rates two = { logs, 2 }, three = { logs, 3 }, four = { logs + 1, 4 };
	const struct log_rates flat = { logs + 3, 4 };

	assert_float_equal(upper_end(two, flat, 1), 1.5 + 12.706 / 2, 0.001);
	assert_float_equal(upper_end(three, flat, 1), 1 + 4.303 / sqrt(3), 0.001);
	assert_float_equal(upper_end(four, flat, 5), 0.25 + 5.841 / 4, 0.001);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_inputs_raise_an_alarm_in_at_most_5_percent_of_sweeps),
		cmocka_unit_test(a_loss_at_one_size_is_found),
		cmocka_unit_test(the_interval_has_the_tabled_rank),
		cmocka_unit_test(few_runs_get_students_interval),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
