// SPDX-License-Identifier: GPL-2.0
/* The text of --load, and the rules by which a load is placed and stopped. */
#include "base/tests/unit.h"
#include "cli/bench/bench.h"
#include "common/load.h"

#define MAX_SLOTS	64

static struct bench_load_spec parsed(const char *text)
{
	struct bench_load_spec spec = {};

	assert_ok(bench_load_parse(&spec, text));
	return spec;
}

TEST(equal_loads_get_the_same_text)
{
	static const char *const texts[] = {
		"to-dpu size=1M depth=16", " size=1024K\tto-dpu\r\n",
		"direction=to-dpu size_bytes=1MiB queues=1 op=rma",
	};
	struct bench_load_spec spec = parsed("to-host dpu-window=1M completion=irq size=4k");

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_string_equal(parsed(texts[i]).text, texts[0]);
	assert_string_equal(spec.text, "to-host size=4K depth=16 completion=irq dpu_window=1M");
	assert_memory_equal(parsed(spec.text).text, spec.text, sizeof(spec.text));
	assert_int_equal(spec.params.dpu_window_bytes, 1 << 20);
	assert_error(bench_load_parse(&spec, texts[0]), EUSAGE, "once");
}

TEST(a_bad_text_is_refused_with_its_cause)
{
	static const char *const cases[][2] = {
		{ "", "a direction and a size" },
		{ "to-dpu", "a direction and a size" },
		{ "size=1M", "a direction and a size" },
		{ "to-dpu 1M", "'1M' is neither" },
		{ "to-gpu size=1M", "to-gpu" },
		{ "both size=1M", "one direction" },
		{ "to-dpu to-host size=1M", "direction twice" },
		{ "to-dpu size=1M size=2M", "size twice" },
		{ "to-dpu size=1M dept=2", "'dept' is not one of size, " },
		{ "to-dpu size=1M first_block=7", "'first_block' is not" },
		{ "to-dpu size=1M check=0", "'check' is not" },
		{ "to-dpu size=0", "--load: size" },
		{ "to-dpu size=", "--load: size" },
		{ "to-dpu size=1M depth=1,2", "--load: depth" },
		{ "to-dpu size=1M op=send", "only the op rma" },
		{ "to-dpu size=1M rate=0", "rate" },
		{ "to-dpu size=1M rate=70%", "not a percentage" },
		{ "to-dpu size=1M arrival=poisson", "needs a rate" },
		{ "to-dpu size=1M window=4K", "window is smaller" },
		{ "to-dpu size=1M queues=2 dpu_window=1M", "2 MiB" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bench_load_spec spec = {};

		assert_error(bench_load_parse(&spec, cases[i][0]), EUSAGE, cases[i][1]);
	}
}

TEST(a_rate_too_low_for_the_window_is_refused)
{
	static const char *const cases[][2] = {
		{ "to-dpu size=4K window=1G rate=10", "window, which takes 26214.4 s" },
		{ "to-dpu size=4K dpu_window=1M rate=127", "a rate of at least 128" },
		{ "to-dpu size=4K queues=64 rate=1", "fewer queues, or a rate of at least 32" },
		{ "to-dpu size=4K window=1M rate=128" },
		{ "to-dpu size=1M rate=1" },
		{ "to-dpu size=64 window=1T" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bench_load_spec spec = parsed(cases[i][0]);

		if (cases[i][1])
			assert_error(bench_load_check_rate(&spec, 0), EUSAGE, cases[i][1]);
		else
			assert_ok(bench_load_check_rate(&spec, 0));
		assert_ok(bench_load_check_rate(&spec, 26215 * NSEC_PER_SEC));
	}
}

TEST(a_load_lies_after_the_guard_of_the_measured_job)
{
	struct bench_load_spec spec = parsed("to-host size=100");
	struct bench_request request = { .params.size_bytes = 4096 - DPUSCOPE_GUARD_BYTES };

	assert_int_equal(bench_load_buffer_bytes(&request), request.params.size_bytes);
	request.load = &spec;
	assert_int_equal(bench_load_buffer_bytes(&request), 4096 + 100);
	request.params.size_bytes++;
	assert_int_equal(bench_load_buffer_bytes(&request), 8192 + 100);
}

/* Stops each queue after @before transfers, and checks that every slot was used all the same. */
static void stop_after(uint64_t slots, uint32_t queues, uint64_t before)
{
	struct dpuscope_dpu_window window = { .per_queue = 2 };
	struct dpuscope_split split = { .max_op = 4096 };
	bool used[MAX_SLOTS] = {};
	struct dpuscope_load_quota quota;
	struct dpuscope_layout layout;

	dpuscope_layout_init(&layout, 4096, slots * 4096, 0, DPUSCOPE_TO_HOST,
			     DPUSCOPE_PATTERN_RANDOM);
	quota = dpuscope_load_quota_of(&layout, &window, &(struct dpuscope_params){
		.queues = queues,
	});
	for (uint32_t queue = 0; queue < queues; queue++) {
		struct dpuscope_cursor cursor;
		struct dpuscope_step step;
		uint64_t taken;

		dpuscope_cursor_init(&cursor, &layout, &split, DPUSCOPE_TO_HOST,
				     quota.most * queues, queue, queues, 4096);
		for (taken = 0; cursor.left; taken++) {
			assert_in_range(taken, 0, MAX_SLOTS + before);
			if (taken >= before)
				dpuscope_load_shorten(&cursor, &quota);
			dpuscope_cursor_peek(&cursor, &step);
			dpuscope_cursor_take(&cursor, &step);
			used[step.host_offset / 4096] = true;
		}
		assert_int_equal(taken, before < quota.least ? quota.least : before + 1);
		assert_true(taken >= window.per_queue);
	}
	assert_null(memchr(used, false, slots));
}

TEST(a_load_that_is_stopped_has_used_every_slot)
{
	for (uint64_t slots = 1; slots <= MAX_SLOTS; slots++)
		for (uint32_t queues = 1; queues <= 7; queues++)
			for (uint64_t before = 0; before < 100; before += 9)
				stop_after(slots, queues, before);
}

UNIT_MAIN(cmocka_unit_test(equal_loads_get_the_same_text),
	  cmocka_unit_test(a_bad_text_is_refused_with_its_cause),
	  cmocka_unit_test(a_rate_too_low_for_the_window_is_refused),
	  cmocka_unit_test(a_load_lies_after_the_guard_of_the_measured_job),
	  cmocka_unit_test(a_load_that_is_stopped_has_used_every_slot))
