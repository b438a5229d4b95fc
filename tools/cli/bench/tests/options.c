// SPDX-License-Identifier: GPL-2.0
/* Tests bench's command line, and the plan that follows from it. */
#include "base/tests/unit.h"
#include "cli/bench/schedule.h"

static struct bench_options options;
static const struct list *const sizes = &options.grid.axes[GRID_SIZE_AXIS];

/* The words of @line are separated by spaces. */
static int parse(const char *line)
{
	static char text[512], *argv[32];
	char *rest = text;
	struct args args;
	int argc = 0;

	snprintf(text, sizeof(text), "dpuscope bench -p dev%s%s", *line ? " " : "", line);
	while (rest)
		argv[argc++] = strsep(&rest, " ");
	argv[argc] = NULL;
	grid_free(&options.grid);
	args_init(&args, command_bench.options, argc, argv, 2);
	return bench_options_parse(&options, &args);
}

TEST(the_defaults)
{
	assert_ok(parse("--window 0"));
	assert_ok(parse(""));
	assert_int_equal(sizes->nr, 18);
	assert_int_equal(sizes->values[0].number, 64);
	assert_int_equal(sizes->values[17].number, 8 << 20);
	assert_int_equal(options.runs, 10);
	assert_int_equal(options.count, 0);
	assert_int_equal(options.duration_ns, 100000000);
	assert_int_equal(options.params.depth, 16);
	assert_int_equal(options.params.queues, 1);
	assert_int_equal(options.params.direction, DPUSCOPE_TO_HOST);
	assert_true(options.params.check);
	assert_false(options.params.fill || options.params.write_blocks || options.params.any_node);
	assert_null(options.remote);
}

TEST(a_file_or_a_tag_means_one_transfer_a_run)
{
	static const char *const lines[] = { "--input f", "-s 1 -o f", "--expect f", "--tag t" };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		assert_ok(parse(lines[i]));
		assert_int_equal(options.count, 1);
	}
	assert_ok(parse("--tag t --duration 2s"));
	assert_int_equal(options.count, 0);
	assert_int_equal(options.duration_ns, 2000000000);
}

TEST(lists_and_ranges_mix)
{
	assert_ok(parse("--size=4294967297,3:13,010K"));
	assert_int_equal(sizes->nr, 5);
	assert_int_equal(sizes->values[0].number, 4294967297);
	assert_false(sizes->values[0].from_range);
	assert_int_equal(sizes->values[3].number, 12);
	assert_true(sizes->values[3].from_range);
	assert_int_equal(sizes->values[4].number, 10240);
}

TEST(a_range_may_have_a_step)
{
	assert_ok(parse("--size 250:262+1"));
	assert_int_equal(sizes->nr, 13);
	assert_int_equal(sizes->values[12].number, 262);
	assert_ok(parse("--size 4K:13K+4K"));
	assert_int_equal(sizes->nr, 3);
	assert_int_equal(sizes->values[2].number, 12288);
	assert_ok(parse("--size 1:100000+1"));
	assert_int_equal(grid_count(&options.grid), GRID_MAX_JOBS);
}

TEST(the_size_changes_fastest_and_the_engine_slowest)
{
	struct bench_request job;

	assert_ok(parse("--offset 0:8+8 -s 1,2 --engine dma,rdma --depth 4,auto,1:2"));
	assert_int_equal(grid_count(&options.grid), 32);
	assert_false(grid_is_sweep(&options.grid));
	job = grid_request(&options, 1);
	assert_true(job.params.size_bytes == 2 && !job.params.offset_bytes);
	assert_true(job.params.depth == 4 && !job.auto_depth);
	assert_string_equal(job.engine->name, "dma");
	job = grid_request(&options, 6);
	assert_true(job.params.size_bytes == 1 && job.params.offset_bytes == 8 && job.auto_depth);
	job = grid_request(&options, 31);
	assert_true(job.params.depth == 2 && !job.auto_depth);
	assert_string_equal(job.engine->name, "rdma");
}

TEST(a_rate_is_a_number_or_a_percentage)
{
	struct dpuscope_params first, last;

	assert_ok(parse("-s 1 --rate 1000,10%:90%+10%"));
	assert_int_equal(grid_count(&options.grid), 10);
	first = grid_request(&options, 0).params;
	last = grid_request(&options, 9).params;
	assert_true(first.rate == 1000 && !first.rate_percent);
	assert_true(!last.rate && last.rate_percent == 90);
}

TEST(consent_to_write_has_several_spellings)
{
	static const char *const lines[] = {
		"--allow-write 8:16", "--allow-write=8:16", "--allow-write --blocks 8:16",
		"--blocks=8:16 --allow-write", "--first-block 8 --allow-write 8:16",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		assert_ok(parse(lines[i]));
		assert_int_equal(options.params.first_block, 8);
		assert_int_equal(options.params.write_blocks, 16);
	}
}

static uint64_t planned_seconds(const char *line)
{
	static struct bench bench;
	struct schedule schedule;

	assert_ok(parse(line));
	bench.options = options;
	assert_ok(schedule_plan(&schedule, &bench));
	schedule_free(&schedule);
	return schedule.estimated_ns / NSEC_PER_SEC;
}

/* Each job has 10 runs, and one more for latency. */
TEST(the_estimate_allows_for_low_rates)
{
	assert_in_range(planned_seconds("-s 4K --window 4M --rate 1000000"), 1, 2);
	assert_in_range(planned_seconds("-s 4K --window 4M --rate 8"), 11 * 128, 12 * 128);
	assert_in_range(planned_seconds("-s 4K,8K --rate 1"), 2 * 11, 2 * 13);
	assert_in_range(planned_seconds("-s 4K --load to-dpu\tsize=4K\twindow=1M\trate=128"),
			22, 28);
}

TEST(a_window_is_planned_before_the_dpu_gives_the_size)
{
	assert_in_range(planned_seconds("--remote r --input f --window 1M --duration 1s --rate 9"),
			11, 12);
}

TEST(mistakes_are_named)
{
	static const char *const lines[][2] = {
		{ "--size 0", "size of 0" }, { "--size 17T", "more memory" },
		{ "--size 4K,", "empty item" }, { "--size 8K:4K", "backwards" },
		{ "--size 1:2:3", "not a size" }, { "--size", "needs a value" },
		{ "-s 1:1T+1", "at most 100000" }, { "-s 1:9091+1 --depth 1:11+1", "100001 jobs" },
		{ "--depth 1,,2", "empty item" }, { "--depth 8:2", "8:2 runs backwards" },
		{ "--depth 1:", "not a whole number" }, { "--depth 1:8+0", "step of 0" },
		{ "--depth 1:8+", "the step" }, { "--depth 1+2", "no range" },
		{ "--depth 1:65537", "1 to 65536" }, { "--offset 0:64", "double from 0" },
		{ "--op rma:send", "is not rma" }, { "--engine rdma,x", "'x' is not" },
		{ "--engine dma,dma", "twice" }, { "--namespace 1,2", "not a whole number" },
		{ "--rate 5,0", "rate of 0" }, { "--rate 0%", "rate of 0" },
		{ "--rate 10:90%", "mixes" }, { "--arrival poisson", "needs --rate" },
		{ "--load to-dpu\tsize=4K\twindow=1G\trate=10", "a smaller window" },
		{ "--rounds 0", "1 to 1000" }, { "--resume", "needs --save" },
		{ "--save a --resume b", "is a and not b" },
		{ "--tag t --depth 1,2", "only --size" },
		{ "--input f --queues 1,2", "one job" },
		{ "--record f --engine rdma,dma", "one engine" },
		{ "--siz 4K", "no option '--siz'" }, { "-x", "no option '-x'" },
		{ "--json=1", "takes no value" }, { "other", "second device" },
		{ "--runs 0", "--runs" }, { "--depth 65537", "1 to 65536" },
		{ "--queues 65", "1 to 64" }, { "--port 65536", "--port" },
		{ "--addr dpu", "not an IPv4" }, { "--addr 192.0.2.1%x", "not an IPv4" },
		{ "--direction read", "to-host, to-dpu or both" },
		{ "--window 17T", "more than 16T" }, { "--offset 2G", "more than 1G" },
		{ "--initiator default", "not dpu or host" }, { "--engine x", "not rdma" },
		{ "--count 1 --duration 1", "not both" }, { "--tag a/b", "slash" },
		{ "--input f -s 1,2", "one size" }, { "--output f", "one size" },
		{ "--input f --direction both", "one direction" },
		{ "--tag t --direction both", "one direction" },
		{ "--expect f --direction to-dpu", "needs to-host" },
		{ "--expect f --no-verify", "contradict" }, { "--remote=", "empty" },
		{ "--allow-write", "needs the blocks" }, { "--allow-write 8", "FIRST:COUNT" },
		{ "--allow-write 8:0", "count" }, { "--blocks 0:1", "for --allow-write" },
		{ "--allow-write 8:1 --first-block 9", "not the start" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_error(parse(lines[i][0]), EUSAGE, lines[i][1]);
}

UNIT_MAIN(cmocka_unit_test(the_defaults),
	  cmocka_unit_test(a_file_or_a_tag_means_one_transfer_a_run),
	  cmocka_unit_test(lists_and_ranges_mix),
	  cmocka_unit_test(a_range_may_have_a_step),
	  cmocka_unit_test(the_size_changes_fastest_and_the_engine_slowest),
	  cmocka_unit_test(a_rate_is_a_number_or_a_percentage),
	  cmocka_unit_test(consent_to_write_has_several_spellings),
	  cmocka_unit_test(the_estimate_allows_for_low_rates),
	  cmocka_unit_test(a_window_is_planned_before_the_dpu_gives_the_size),
	  cmocka_unit_test(mistakes_are_named))
