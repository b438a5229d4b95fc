// SPDX-License-Identifier: GPL-2.0
/* The arithmetic that both sides share, on seeded random inputs. */
#include <stdlib.h>

#include "base/tests/unit.h"
#include "hook/hook.h"
#include "uapi/dpuscope_histogram.h"
#include "uapi/dpuscope_plan.h"

#define MAX_SIZE	20000

static uint64_t below(uint64_t end)
{
	return lrand48() % end;
}

/* Of any magnitude. */
static uint64_t any_value(void)
{
	return ((uint64_t)mrand48() << 32 | (uint32_t)mrand48()) >> below(64);
}

static uint64_t any_span(void)
{
	return below(3) ? 64ULL << below(9) : 0;
}

static void assert_within_span(uint64_t start, uint64_t len, uint64_t span)
{
	if (span)
		assert_int_equal(start / span, (start + len - 1) / span);
}

/* Counts in @moved how often the queue moves each byte of the DPU's data. */
static void walk_queue(struct dpuscope_cursor *cursor, unsigned int *moved)
{
	const struct dpuscope_layout *layout = cursor->layout;
	uint64_t start = layout->base[cursor->direction] + layout->offset;
	struct dpuscope_step step;

	for (bool first = true; cursor->left; first = step.last) {
		dpuscope_cursor_peek(cursor, &step);
		assert_int_equal(step.first, first);
		assert_in_range(step.len, 1, cursor->split->max_op);
		assert_within_span(step.host_offset, step.len, cursor->split->host_span);
		assert_within_span(step.dpu_offset, step.len, cursor->split->dpu_span);
		assert_in_range(step.dpu_offset + step.len, 1, layout->size);
		assert_in_range(step.host_offset + step.len, start + 1,
				layout->base[cursor->direction] + layout->extent);
		assert_int_equal((step.host_offset - start) % layout->stride, step.dpu_offset);
		for (uint32_t i = 0; i < step.len; i++)
			moved[step.dpu_offset + i]++;
		dpuscope_cursor_take(cursor, &step);
	}
}

static void check_random_run(void)
{
	uint64_t size = 1 + (below(MAX_SIZE) >> below(8)), count = 1 + below(12);
	struct dpuscope_split split = { 1 + (below(MAX_SIZE) >> below(8)), any_span(), any_span() };
	uint32_t queues = 1 + below(8), direction = below(DPUSCOPE_NR_DIRECTIONS);
	unsigned int moved[MAX_SIZE] = {};
	struct dpuscope_layout layout;
	struct dpuscope_cursor cursor;

	dpuscope_layout_init(&layout, size, below(10 * size), below(5000),
			     below(2) ? direction : DPUSCOPE_BOTH, below(2));
	assert_true(layout.base[direction] + layout.extent <= layout.bytes);
	for (uint32_t queue = 0; queue < queues; queue++) {
		dpuscope_cursor_init(&cursor, &layout, &split, direction, count, queue, queues,
				     DPUSCOPE_PLAN_ALIGN);
		walk_queue(&cursor, moved);
	}
	for (uint64_t i = 0; i < size; i++)
		assert_int_equal(moved[i], count);
}

TEST(each_transfer_moves_each_byte_once_within_the_limits)
{
	srand48(1);
	for (int i = 0; i < 2000; i++)
		check_random_run();
}

TEST(the_random_order_of_slots_is_a_permutation)
{
	struct dpuscope_layout layout;
	bool seen[1100];

	for (size_t slots = 1; slots <= ARRAY_SIZE(seen); slots++) {
		dpuscope_layout_init(&layout, 64, 64 * slots, 0, DPUSCOPE_TO_HOST,
				     DPUSCOPE_PATTERN_RANDOM);
		assert_int_equal(layout.slots, slots);
		memset(seen, 0, sizeof(seen));
		for (size_t turn = 0; turn < slots; turn++) {
			uint64_t slot = dpuscope_layout_slot(&layout, turn);

			assert_true(slot < slots && !seen[slot]);
			seen[slot] = true;
		}
	}
}

TEST(latency_buckets_are_ordered_and_within_their_error)
{
	srand48(2);
	assert_int_equal(dpuscope_histogram_bucket(UINT64_MAX), DPUSCOPE_HISTOGRAM_BUCKETS - 1);
	for (uint32_t i = 0; i < DPUSCOPE_HISTOGRAM_BUCKETS; i++)
		assert_int_equal(dpuscope_histogram_bucket(dpuscope_histogram_middle(i)), i);
	for (int i = 0; i < 200000; i++) {
		uint64_t value = any_value() ?: 1;
		uint32_t bucket = dpuscope_histogram_bucket(value);
		uint64_t middle = dpuscope_histogram_middle(bucket);

		assert_true((middle > value ? middle - value : value - middle) <= value / 128);
		assert_in_range(bucket - dpuscope_histogram_bucket(value - 1), 0, 1);
	}
}

TEST(merged_histograms_equal_one_of_all_the_values)
{
	static struct dpuscope_histogram whole, merged, part, empty;

	srand48(3);
	for (int round = 0; round < 200; round++) {
		for (uint64_t left = below(20); left; left--) {
			uint64_t value = any_value();

			dpuscope_histogram_add(&whole, value);
			dpuscope_histogram_add(&part, value);
		}
		dpuscope_histogram_move(&merged, &part);
		assert_memory_equal(&merged, &whole, sizeof(whole));
		assert_memory_equal(&part, &empty, sizeof(empty));
	}
}

static void check_size_bucket(uint64_t bytes)
{
	static const uint64_t edges[] = {
		64, 512, 1 << 10, 4 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20,
	};
	static struct ledger_counts counts;
	size_t bucket = 0;

	while (bucket < ARRAY_SIZE(edges) && bytes > edges[bucket])
		bucket++;
	assert_ptr_equal(hook_cell(&counts, HOOK_ROW(HOOK_POST_SEND), bytes),
			 &counts.cells[HOOK_POST_SEND][bucket]);
}

TEST(size_buckets_include_their_upper_edges)
{
	srand48(4);
	for (int order = 0; order < 62; order++)
		for (int step = -1; step <= 1; step++)
			check_size_bucket((1ULL << order) + step);
	for (int i = 0; i < 100000; i++)
		check_size_bucket(any_value() >> 2);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_transfer_moves_each_byte_once_within_the_limits),
		cmocka_unit_test(the_random_order_of_slots_is_a_permutation),
		cmocka_unit_test(latency_buckets_are_ordered_and_within_their_error),
		cmocka_unit_test(merged_histograms_equal_one_of_all_the_values),
		cmocka_unit_test(size_buckets_include_their_upper_edges),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
