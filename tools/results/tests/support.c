// SPDX-License-Identifier: GPL-2.0
/* Checks the counts against the operations that the plan's cursors really give. */
#include "base/tests/unit.h"
#include "results/support.h"
#include "uapi/dpuscope_plan.h"

#define MAX_OP	4096

static bool fills(const struct dpuscope_params *params, uint64_t count)
{
	struct dpuscope_split split = { .max_op = MAX_OP };
	struct dpuscope_layout layout;

	dpuscope_layout_init(&layout, params->size_bytes, 0, 0, DPUSCOPE_TO_HOST, 0);
	for (uint32_t queue = 0; queue < params->queues; queue++) {
		struct dpuscope_cursor cursor;
		struct dpuscope_step step;
		uint32_t ops;

		dpuscope_cursor_init(&cursor, &layout, &split, DPUSCOPE_TO_HOST, count, queue,
				     params->queues, MAX_OP);
		for (ops = 0; cursor.left; ops++) {
			dpuscope_cursor_peek(&cursor, &step);
			dpuscope_cursor_take(&cursor, &step);
		}
		if (ops < params->depth)
			return false;
	}
	return true;
}

TEST(the_count_is_the_least_that_fills_every_queue)
{
	struct dpuscope_params params = {};

	for (params.size_bytes = 64; params.size_bytes <= 256 * MAX_OP; params.size_bytes *= 2) {
		for (unsigned int i = 0; i < 4 * 20; i++) {
			uint64_t count;

			params.queues = 1 << i % 4;
			params.depth = 1 + i / 4;
			count = support_depth_count(&params, MAX_OP);
			assert_true(fills(&params, count) && fills(&params, count + 1));
			assert_false(fills(&params, count - 1));
		}
	}
}

TEST(a_window_needs_a_transfer_for_each_slot)
{
	struct dpuscope_params params = { .size_bytes = 4096 };

	assert_int_equal(support_window_count(&params), 1);
	params.window_bytes = 64 << 20;
	assert_int_equal(support_window_count(&params), 16384);
	params.offset_bytes = 1;
	assert_int_equal(support_window_count(&params), 8192);
}

UNIT_MAIN(cmocka_unit_test(the_count_is_the_least_that_fills_every_queue),
	  cmocka_unit_test(a_window_needs_a_transfer_for_each_slot))
