// SPDX-License-Identifier: GPL-2.0
/* Tests the sampler's arithmetic. */
#include <kunit/test.h>
#include <linux/module.h>

#include "../arith.h"

#define UNKNOWN	U64_MAX

static u64 step(struct dpuscope_track *track, u64 value)
{
	u64 delta = UNKNOWN;

	dpuscope_track_step(track, value, &delta);
	return delta;
}

static u64 gain(u64 from, u64 to)
{
	struct dpuscope_track track = {};

	step(&track, from);
	return step(&track, to);
}

static void deltas_add_up(struct kunit *test)
{
	struct dpuscope_track track = {};
	u64 value = 12345, sum = 0;
	int i;

	KUNIT_EXPECT_EQ(test, step(&track, value), UNKNOWN);
	for (i = 0; i < 60; i++) {
		value += i % 3 ? BIT_ULL(i) : 0;
		sum += step(&track, value);
	}
	KUNIT_EXPECT_EQ(test, sum, value - 12345);
}

static void a_wrap_gives_the_true_gain(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, gain(U32_MAX - 9, 5), 15ULL);
	KUNIT_EXPECT_EQ(test, gain(U64_MAX - 9, 5), 15ULL);
	KUNIT_EXPECT_EQ(test, gain(U32_MAX - 9, BIT_ULL(32) + 5), 15ULL);
}

static void a_fall_gives_no_delta(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, gain(1, 0), UNKNOWN);
	KUNIT_EXPECT_EQ(test, gain(3000000000ULL, 7), UNKNOWN);
	KUNIT_EXPECT_EQ(test, gain(BIT_ULL(40) - 1, 0), UNKNOWN);
	KUNIT_EXPECT_EQ(test, gain(BIT_ULL(40), BIT_ULL(40) - 1), UNKNOWN);
	KUNIT_EXPECT_EQ(test, gain(U32_MAX - 9, SZ_1G), UNKNOWN);
}

static void counting_goes_on_after_a_reset(struct kunit *test)
{
	struct dpuscope_track track = {};

	step(&track, 1000);
	step(&track, 0);
	KUNIT_EXPECT_EQ(test, step(&track, 40), 40ULL);
	KUNIT_EXPECT_EQ(test, step(&track, 5040), 5000ULL);
}

static void a_total_that_comes_back_is_no_gain(struct kunit *test)
{
	struct dpuscope_track track = {};

	step(&track, BIT_ULL(40));
	step(&track, 0);
	KUNIT_EXPECT_EQ(test, step(&track, 0), 0ULL);
	KUNIT_EXPECT_EQ(test, step(&track, BIT_ULL(40) + 3), UNKNOWN);
	KUNIT_EXPECT_EQ(test, step(&track, BIT_ULL(40) + 10), 7ULL);
}

static void lateness_does_not_move_later_deadlines(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, dpuscope_deadline_next(1003, 100, 1003), 1103ULL);
	KUNIT_EXPECT_EQ(test, dpuscope_deadline_next(1003, 100, 1102), 1103ULL);
	KUNIT_EXPECT_EQ(test, dpuscope_deadline_next(1003, 100, 1103), 1203ULL);
	KUNIT_EXPECT_EQ(test, dpuscope_deadline_next(1003, 100, 9950), 10003ULL);
	KUNIT_EXPECT_EQ(test, dpuscope_deadline_next(1003, 100, 1000), 1103ULL);
}

static void jiffies_read_back_as_written(struct kunit *test)
{
	static const u32 rates[] = { 100, 250, 300, 1000, 1024 };
	u32 ticks;
	size_t i;
	u64 us;

	for (i = 0; i < ARRAY_SIZE(rates); i++) {
		for (ticks = 1; ticks <= 60 * rates[i]; ticks += 1 + ticks / 64) {
			us = dpuscope_ticks_to_us(ticks, rates[i]);
			KUNIT_ASSERT_EQ(test, dpuscope_us_to_ticks(us, rates[i]), (u64)ticks);
		}
	}
	KUNIT_EXPECT_EQ(test, dpuscope_us_to_ticks(100, 250), 1ULL);
}

static void a_bucket_includes_its_upper_edge(struct kunit *test)
{
	static const u64 edges[] = { 64, 512, 1024, 4096, 65536, 262144, 1048576, 4194304 };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(edges); i++) {
		KUNIT_EXPECT_EQ(test, dpuscope_bucket_of(edges[i]), i);
		KUNIT_EXPECT_EQ(test, dpuscope_bucket_of(edges[i] + 1), i + 1);
	}
	KUNIT_EXPECT_EQ(test, dpuscope_bucket_of(0), 0U);
	KUNIT_EXPECT_EQ(test, dpuscope_bucket_of(U64_MAX), DPUSCOPE_NR_BUCKETS - 1U);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(deltas_add_up),
	KUNIT_CASE(a_wrap_gives_the_true_gain),
	KUNIT_CASE(a_fall_gives_no_delta),
	KUNIT_CASE(counting_goes_on_after_a_reset),
	KUNIT_CASE(a_total_that_comes_back_is_no_gain),
	KUNIT_CASE(lateness_does_not_move_later_deadlines),
	KUNIT_CASE(jiffies_read_back_as_written),
	KUNIT_CASE(a_bucket_includes_its_upper_edge),
	{}
};

static struct kunit_suite suite = {
	.name = "dpuscope-observe-arith",
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of the sampler's arithmetic");
MODULE_LICENSE("GPL");
