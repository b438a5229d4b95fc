// SPDX-License-Identifier: GPL-2.0
/* The rules of common/series.h and common/loop.h, which the kernel's loop follows too. */
#include "agent/job/lane.h"
#include "agent/tests/support.h"

#define PICK(...) ({ \
	static const uint64_t values[] = { __VA_ARGS__ }; \
	values[rand_r(&seed) % ARRAY_SIZE(values)]; \
})

static unsigned int seed;

/* Returns the longest series. */
static uint32_t walk(struct dpuscope_cursor cursor, uint32_t depth, bool timing)
{
	struct dpuscope_signaller signaller = dpuscope_signaller_for(depth), single = signaller;
	uint32_t uniform_len = cursor.left ? dpuscope_uniform_len(&cursor) : 0, longest = 0;
	struct dpuscope_cursor each = cursor;
	struct dpuscope_series series;
	struct dpuscope_step step;

	while (cursor.left) {
		uint32_t room = PICK(1, 2, 7, 64);

		dpuscope_series_peek(&cursor, &signaller, uniform_len, room, timing, &series);
		dpuscope_series_take(&cursor, &signaller, &series);
		assert_in_range(series.nr, 1, room);
		longest = series.nr > longest ? series.nr : longest;
		for (uint32_t i = 0; i < series.nr; i++) {
			bool signal = series.signal && i == series.nr - 1, needed;

			assert_true(each.left);
			dpuscope_cursor_peek(&each, &step);
			dpuscope_cursor_take(&each, &step);
			assert_int_equal(series.step.host_offset + i * series.stride,
					 step.host_offset);
			assert_int_equal(series.step.dpu_offset, step.dpu_offset);
			assert_int_equal(series.step.len, step.len);
			assert_int_equal(series.step.first, step.first);
			assert_int_equal(series.step.last, step.last);
			assert_false(dpuscope_spans_differ(series.step.host_offset,
							   step.host_offset,
							   cursor.split->host_span));
			needed = !each.left || (timing && step.last);
			assert_int_equal(signal, dpuscope_signal_due(&single, step.len, needed));
			dpuscope_signal_count(&single, 1, step.len, signal);
		}
	}
	assert_false(each.left);
	return longest;
}

TEST(series_are_the_operations_of_the_cursor)
{
	uint32_t nr_long = 0;

	for (int i = 0; i < 3000; i++) {
		struct dpuscope_split split = {
			PICK(6000, 1 << 30), PICK(0, 8192, 1 << 20), PICK(0, 16384, 1 << 30)
		};
		uint32_t queues = PICK(1, 3, 8);
		struct dpuscope_layout layout;
		struct dpuscope_cursor cursor;

		dpuscope_layout_init(&layout, PICK(1, 64, 4096, 5000, 8192, 30000, 70000),
				     PICK(0, 640, 8192, 1 << 20), PICK(0, 5), DPUSCOPE_BOTH,
				     PICK(DPUSCOPE_PATTERN_SEQ, DPUSCOPE_PATTERN_RANDOM));
		dpuscope_cursor_init(&cursor, &layout, &split, i % 2, PICK(1, 2, 7, 300),
				     i % queues, queues, DPUSCOPE_PLAN_ALIGN);
		nr_long += walk(cursor, PICK(1, 16, 100, 1024), PICK(0, 0, 1)) > 1;
	}
	assert_true(nr_long > 100);
}

TEST(completions_are_rare_only_while_the_cpu_sets_the_pace)
{
	struct dpuscope_signaller signaller = dpuscope_signaller_for(16);

	assert_int_equal(dpuscope_signal_gap(&signaller, 64), 2);
	for (int i = 1; i < 2 * DPUSCOPE_DRAINED_POLLS; i++) {
		dpuscope_signal_reaped(&signaller, i != DPUSCOPE_DRAINED_POLLS);
		assert_int_equal(dpuscope_signal_gap(&signaller, 64), 2);
	}
	dpuscope_signal_reaped(&signaller, true);
	assert_int_equal(dpuscope_signal_gap(&signaller, 64), 16);
	assert_int_equal(dpuscope_signal_gap(&signaller, 30000), 3);
	dpuscope_signal_waited(&signaller);
	dpuscope_signal_reaped(&signaller, true);
	assert_int_equal(dpuscope_signal_gap(&signaller, 64), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(series_are_the_operations_of_the_cursor),
		cmocka_unit_test(completions_are_rare_only_while_the_cpu_sets_the_pace),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
