// SPDX-License-Identifier: GPL-2.0
/* Tests the intervals against published tables, and their false alarms on simulated runs. */
#include <stdbool.h>

#include "base/tests/unit.h"
#include "results/significance.h"
#include "results/tests/noise.h"

#define SIZES		18
#define GRID_JOBS	96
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

/* Two sides that are drawn alike, but that the first job of the new one is scaled by @factor. */
struct experiment {
	enum significance_unit unit;
	size_t nr_jobs;
	size_t nr_old;
	size_t nr_new;
	double factor;
	double threshold;
};

static bool job_is_lost(const struct experiment *x, double (*draw)(void), double factor)
{
	double old[MAX_RUNS], new[MAX_RUNS];
	struct rate_change change;

	for (size_t i = 0; i < x->nr_old; i++)
		old[i] = draw();
	for (size_t i = 0; i < x->nr_new; i++)
		new[i] = draw() * factor;
	change = significance_measure(significance_prepare(old, x->nr_old),
				      significance_prepare(new, x->nr_new), x->nr_jobs, x->unit);
	return significance_judge(&change, x->threshold) == VERDICT_LOSS;
}

/* Counts how many of SWEEPS comparisons fail. */
static int count_alarms(struct experiment x, double (*draw)(void))
{
	int alarms = 0;

	srand48(1);
	for (int sweep = 0; sweep < SWEEPS; sweep++) {
		bool alarm = false;

		for (size_t job = 0; job < x.nr_jobs && !alarm; job++)
			alarm = job_is_lost(&x, draw, job ? 1 : x.factor);
		alarms += alarm;
	}
	print_message("# %zu jobs, %zu against %zu, factor %g: %d alarms in %d\n", x.nr_jobs,
		      x.nr_old, x.nr_new, x.factor, alarms, SWEEPS);
	return alarms;
}

static void expect_few_alarms(enum significance_unit unit, size_t nr_jobs, size_t nr)
{
	struct experiment x = { unit, nr_jobs, nr, nr, 1, 0 };

	assert_in_range(count_alarms(x, quiet), 0, SWEEPS / 20);
	assert_in_range(count_alarms(x, disturbed), 0, SWEEPS / 20);
	assert_in_range(count_alarms(x, coarse_clock), 0, SWEEPS / 20);
}

static void expect_found(struct experiment x, double (*draw)(void))
{
	assert_in_range(count_alarms(x, draw), SWEEPS * 95 / 100, SWEEPS);
}

TEST(equal_inputs_raise_an_alarm_in_at_most_5_percent_of_sweeps)
{
	static const size_t runs[] = { 3, 5, 10, MAX_RUNS };

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		expect_few_alarms(SIGNIFICANCE_RUNS, SIZES, runs[i]);
}

/* Six rounds are enough for ranks up to 23 jobs. */
TEST(equal_rounds_raise_an_alarm_in_at_most_5_percent_of_grids)
{
	struct experiment one = { SIGNIFICANCE_ROUNDS, SIZES, 6, 1, 1, 0 };

	expect_few_alarms(SIGNIFICANCE_ROUNDS, 1, 6);
	expect_few_alarms(SIGNIFICANCE_ROUNDS, SIZES, 6);
	expect_few_alarms(SIGNIFICANCE_ROUNDS, GRID_JOBS, 6);
	assert_in_range(count_alarms(one, quiet), 0, SWEEPS / 20);
}

TEST(a_loss_at_one_size_is_found)
{
	expect_found((struct experiment){ SIGNIFICANCE_RUNS, SIZES, 10, 10, 0.85, 0.05 }, quiet);
	expect_found((struct experiment){ SIGNIFICANCE_RUNS, SIZES, 5, 5, 0.7, 0.05 }, quiet);
}

TEST(six_rounds_find_a_loss_of_a_fifth_in_one_job_of_a_grid)
{
	expect_found((struct experiment){ SIGNIFICANCE_ROUNDS, SIZES, 6, 6, 0.8, 0.05 }, quiet);
	expect_found((struct experiment){ SIGNIFICANCE_ROUNDS, GRID_JOBS, 6, 6, 0.8, 0.05 }, quiet);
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
				      significance_prepare(new, 10), 1, SIGNIFICANCE_RUNS);
	assert_float_equal(log1p(change.low), 0.023, 0.000001);
	assert_float_equal(log1p(change.estimate), 0.0495, 0.000001);
	assert_float_equal(log1p(change.high), 0.076, 0.000001);
}

static double upper_end(struct log_rates old, struct log_rates new, size_t nr_sizes)
{
	return log1p(significance_measure(old, new, nr_sizes, SIGNIFICANCE_RUNS).high);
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

/* Three rounds with a deviation of 1 predict a fourth within t for two degrees, times 1.155. */
TEST(one_round_is_held_against_the_spread_of_the_others)
{
	static const double logs[] = { -1, 0, 1 };
	const struct log_rates three = { logs, 3 }, one = { logs + 1, 1 };

	assert_float_equal(log1p(significance_measure(three, one, 1, SIGNIFICANCE_ROUNDS).high),
			   4.303 * sqrt(4.0 / 3), 0.001);
	assert_null(significance_measure(one, one, 1, SIGNIFICANCE_ROUNDS).method);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_inputs_raise_an_alarm_in_at_most_5_percent_of_sweeps),
		cmocka_unit_test(equal_rounds_raise_an_alarm_in_at_most_5_percent_of_grids),
		cmocka_unit_test(a_loss_at_one_size_is_found),
		cmocka_unit_test(six_rounds_find_a_loss_of_a_fifth_in_one_job_of_a_grid),
		cmocka_unit_test(one_round_is_held_against_the_spread_of_the_others),
		cmocka_unit_test(the_interval_has_the_tabled_rank),
		cmocka_unit_test(few_runs_get_students_interval),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
