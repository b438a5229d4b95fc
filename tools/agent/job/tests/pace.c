// SPDX-License-Identifier: GPL-2.0
/* The schedules of common/pace.h. The suite "loops" checks the queues that they lead to. */
#include "agent/tests/support.h"
#include "common/pace.h"

TEST(fixed_arrivals_take_the_queues_in_turn_and_do_not_drift)
{
	static const uint64_t rates[] = { 1, 3, 7001, 999999937, DPUSCOPE_MAX_RATE };

	for (unsigned int i = 0; i < ARRAY_SIZE(rates) * 3; i++) {
		struct dpuscope_params params = { .rate = rates[i / 3], .queues = 3 };
		struct dpuscope_pace pace = dpuscope_pace_of(&params, 10000, i % 3, 0);

		for (uint64_t number = i % 3 + 1; number <= 10000; number += 3) {
			assert_true(pace.left);
			assert_int_equal(pace.due_ns, number * NSEC_PER_SEC / params.rate);
			dpuscope_pace_advance(&pace);
		}
		assert_false(pace.left);
	}
}

TEST(random_gaps_are_exponential_and_add_up_to_the_schedule)
{
	/* exp(-x) for x = 1/8, 1/4 ... 4, in millionths. */
	static const int64_t wanted[] = { 882497, 778801, 606531, 367879, 135335, 18316 };
	struct dpuscope_params params = {
		.rate = 1000, .queues = 1, .arrival = DPUSCOPE_ARRIVAL_POISSON,
	};
	struct dpuscope_pace pace = dpuscope_pace_of(&params, 1000000, 0, 1);
	uint64_t longer[ARRAY_SIZE(wanted)] = {}, last_ns = 0;

	for (; pace.left; dpuscope_pace_advance(&pace)) {
		assert_true(pace.due_ns >= last_ns);
		for (unsigned int i = 0; i < ARRAY_SIZE(wanted); i++)
			longer[i] += pace.due_ns - last_ns > NSEC_PER_MSEC / 8 << i;
		last_ns = pace.due_ns;
	}
	assert_int_equal(last_ns, 1000 * NSEC_PER_SEC);
	for (unsigned int i = 0; i < ARRAY_SIZE(wanted); i++)
		assert_in_range(longer[i], wanted[i] - 1500, wanted[i] + 1500);
}

TEST(only_stripes_share_their_random_arrivals)
{
	struct dpuscope_params params = {
		.rate = 10, .queues = 8, .arrival = DPUSCOPE_ARRIVAL_POISSON,
	};

	assert_int_equal(dpuscope_pace_of(&params, 7, 0, 5).due_ns,
			 dpuscope_pace_of(&params, 7, 7, 5).due_ns);
	assert_int_not_equal(dpuscope_pace_of(&params, 7, 0, 5).due_ns,
			     dpuscope_pace_of(&params, 7, 0, 6).due_ns);
	assert_int_not_equal(dpuscope_pace_of(&params, 800, 0, 5).random,
			     dpuscope_pace_of(&params, 800, 1, 5).random);
}

TEST(the_longest_schedule_does_not_overflow)
{
	struct dpuscope_params params = {
		.rate = DPUSCOPE_MAX_RATE, .queues = 1, .arrival = DPUSCOPE_ARRIVAL_POISSON,
	};
	uint64_t count = DPUSCOPE_MAX_RATE * DPUSCOPE_PACE_MAX_S;

	assert_true(dpuscope_pace_fits(&params, count));
	assert_false(dpuscope_pace_fits(&params, count + 1));
	assert_int_equal(dpuscope_pace_of(&params, count, 0, 1).last_ns, count);
	assert_in_range(dpuscope_pace_of(&params, count, 0, 1).due_ns, 0, 45);
}

UNIT_MAIN(cmocka_unit_test(fixed_arrivals_take_the_queues_in_turn_and_do_not_drift),
	  cmocka_unit_test(random_gaps_are_exponential_and_add_up_to_the_schedule),
	  cmocka_unit_test(only_stripes_share_their_random_arrivals),
	  cmocka_unit_test(the_longest_schedule_does_not_overflow))
