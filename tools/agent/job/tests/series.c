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

#define WINDOW_LINES	(1 << 15)

/* Follows one queue through the DPU's window, and marks the lines and the slots that it uses. */
static void walk_window(struct dpuscope_cursor cursor, const struct dpuscope_dpu_window *window,
			struct dpuscope_dpu_cursor dpu, uint8_t mark, uint8_t *lines, bool *slots)
{
	struct dpuscope_signaller signaller = dpuscope_signaller_for(PICK(1, 16, 1024));
	uint32_t uniform_len = dpuscope_dpu_uniform_len(&dpu, &cursor);
	struct dpuscope_cursor each = cursor;
	struct dpuscope_series series;
	struct dpuscope_step step;
	uint64_t transfer = 0;

	while (cursor.left) {
		dpuscope_series_peek(&cursor, &signaller, uniform_len, PICK(1, 7, 64), false,
				     &series);
		dpuscope_dpu_place(&dpu, &series);
		dpuscope_dpu_take(&dpu, &series);
		dpuscope_series_take(&cursor, &signaller, &series);
		assert_true(cursor.left || series.signal);
		for (uint32_t i = 0; i < series.nr; i++) {
			uint64_t at = series.step.dpu_offset + i * series.dpu_stride;
			uint64_t slot = dpu.first + transfer % (dpu.end - dpu.first);
			uint64_t last = at + series.step.len - 1;

			dpuscope_cursor_peek(&each, &step);
			dpuscope_cursor_take(&each, &step);
			transfer += step.last;
			assert_int_equal(series.step.host_offset + i * series.stride,
					 step.host_offset);
			assert_int_equal(series.step.len, step.len);
			assert_int_equal(at, slot * window->stride + step.dpu_offset);
			assert_true(last < window->bytes);
			assert_false(dpuscope_spans_differ(series.step.dpu_offset, last,
							   cursor.split->dpu_span));
			slots[slot] = true;
			for (uint64_t line = at / 64; line <= last / 64; line++) {
				assert_true(!lines[line] || lines[line] == mark);
				lines[line] = mark;
			}
		}
	}
	assert_false(each.left);
}

TEST(queues_share_no_line_of_the_dpu_window)
{
	for (int i = 0; i < 500; i++) {
		struct dpuscope_split split = { PICK(6000, 1 << 30), 0, PICK(16384, 1 << 30) };
		struct dpuscope_params p = {
			.size_bytes = PICK(1, 64, 100, 4096, 9000, 40000), .queues = PICK(1, 3, 8),
		};
		uint64_t count = PICK(1, 2, 7, 100);
		struct dpuscope_dpu_window window;
		uint8_t lines[WINDOW_LINES] = {};
		bool slots[WINDOW_LINES] = {};
		struct dpuscope_layout layout;
		struct dpuscope_cursor cursor;

		p.dpu_window_bytes = dpuscope_dpu_window_least(p.size_bytes, p.queues) +
				     PICK(0, 1000, 300000);
		window = dpuscope_dpu_window_of(&p, split.dpu_span);
		assert_true(window.bytes <= p.dpu_window_bytes ||
			    (window.per_queue == 1 && p.dpu_window_bytes > split.dpu_span));
		dpuscope_layout_init(&layout, p.size_bytes, PICK(0, 640, 1 << 20), 0,
				     DPUSCOPE_TO_DPU, DPUSCOPE_PATTERN_SEQ);
		for (uint32_t q = 0; q < p.queues; q++) {
			dpuscope_cursor_init(&cursor, &layout, &split, DPUSCOPE_TO_DPU, count, q,
					     p.queues, DPUSCOPE_PLAN_ALIGN);
			walk_window(cursor, &window,
				    dpuscope_dpu_cursor_of(&window, count, q, p.queues), q + 1,
				    lines, slots);
		}
		for (uint64_t slot = 0; slot < window.slots; slot++)
			assert_int_equal(slots[slot],
					 dpuscope_dpu_slot_used(&window, slot, count, p.queues));
	}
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

TEST(batches_are_long_only_while_the_cpu_sets_the_pace)
{
	struct dpuscope_signaller signaller = dpuscope_signaller_for(500);

	assert_int_equal(dpuscope_batch_next(&signaller, 500, dpuscope_batch_for(0)), 64);
	for (int i = 0; i < DPUSCOPE_DRAINED_POLLS; i++)
		dpuscope_signal_reaped(&signaller, true);
	assert_int_equal(dpuscope_batch_next(&signaller, 500, dpuscope_batch_for(0)), 128);
	assert_int_equal(dpuscope_batch_next(&signaller, 500, dpuscope_batch_for(100)), 100);
	assert_int_equal(dpuscope_batch_next(&signaller, 70, dpuscope_batch_for(1000)), 70);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(series_are_the_operations_of_the_cursor),
		cmocka_unit_test(queues_share_no_line_of_the_dpu_window),
		cmocka_unit_test(completions_are_rare_only_while_the_cpu_sets_the_pace),
		cmocka_unit_test(batches_are_long_only_while_the_cpu_sets_the_pace),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
