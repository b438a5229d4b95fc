// SPDX-License-Identifier: GPL-2.0
#include "base/tests/unit.h"
#include "results/offered.h"

/* Judges three runs at 1000 transfers a second. Times are in microseconds. */
static enum offered_verdict judge(uint64_t count, uint64_t least, uint64_t median, uint64_t a,
				  uint64_t b, uint64_t c)
{
	struct tag_row runs[] = { { 1, a * 1000 }, { 1, b * 1000 }, { 1, c * 1000 } };
	struct dpuscope_percentiles latency = { .min_ns = least * 1000, .p50_ns = median * 1000 };

	return offered_judge(1000, count, runs, 3, &latency);
}

TEST(a_backlog_in_most_runs_is_a_miss)
{
	assert_int_equal(judge(1000, 10, 10, 1000010, 1000010, 2000000), OFFERED_HELD);
	assert_int_equal(judge(1000, 10, 15000, 1000010, 1030000, 1030000), OFFERED_MISSED);
	assert_int_equal(judge(16, 10, 30000, 46000, 46000, 46000), OFFERED_MISSED);
}

TEST(a_long_or_uneven_path_is_no_backlog)
{
	assert_int_equal(judge(100, 40000, 40000, 140000, 140100, 140200), OFFERED_HELD);
	assert_int_equal(judge(100, 1000, 9000, 105000, 110000, 115000), OFFERED_HELD);
}

TEST(few_transfers_tell_only_what_is_clear)
{
	assert_int_equal(judge(1, 10, 10, 1010, 1010, 1010), OFFERED_HELD);
	assert_int_equal(judge(1, 5000, 8000, 6000, 9000, 9000), OFFERED_UNKNOWN);
	assert_int_equal(judge(2, 1500, 1500, 4000, 4000, 4000), OFFERED_UNKNOWN);
	assert_int_equal(judge(2, 5000, 5000, 11000, 11000, 11000), OFFERED_MISSED);
	assert_int_equal(judge(16, 90000, 90000, 106000, 106000, 106000), OFFERED_UNKNOWN);
}

UNIT_MAIN(cmocka_unit_test(a_backlog_in_most_runs_is_a_miss),
	  cmocka_unit_test(a_long_or_uneven_path_is_no_backlog),
	  cmocka_unit_test(few_transfers_tell_only_what_is_clear))
