// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/sizes.h>

#include "core/parse.h"

static void sizes(struct kunit *test)
{
	static const struct {
		const char *text;
		int ret;
		u64 bytes;
	} cases[] = {
		{ "0", 0, 0 }, { "1", 0, 1 }, { "4097", 0, 4097 }, { "010K", 0, 10240 },
		{ "256m", 0, SZ_256M }, { "256MiB", 0, SZ_256M }, { "2G", 0, 2ULL << 30 },
		{ "4g", 0, 4ULL << 30 }, { "4294967297", 0, 4294967297ULL },
		{ "1T", 0, 1ULL << 40 },
		{ "18446744073709551615", 0, U64_MAX }, { "18446744073709551616", -ERANGE },
		{ "16777216T", -ERANGE }, { "", -EINVAL }, { "K", -EINVAL }, { "-1", -EINVAL },
		{ "0x10", -EINVAL }, { "1.5G", -EINVAL }, { "1MB", -EINVAL }, { "1KK", -EINVAL },
	};
	struct dpuscope_error err;
	u64 bytes;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		bytes = 0;
		KUNIT_EXPECT_EQ_MSG(test, dpuscope_parse_size("size", cases[i].text, &bytes, &err),
				    cases[i].ret, "%s", cases[i].text);
		KUNIT_EXPECT_EQ_MSG(test, bytes, cases[i].bytes, "%s", cases[i].text);
	}
}

static void addresses(struct kunit *test)
{
	static const char *const bad[] = {
		"", "5e", "5e:00", "5e:00.", "5e:00.8", "5e:20.0", "15e:00.0", "5e:00.0x",
		":5e:00.0", "0:0:5e:00.0", "zz:00.0", "0x5e:00.0", "ffffffff:00:00.0", "5e:00.0 ",
	};
	struct dpuscope_error err;
	struct dpuscope_bdf bdf;
	size_t i;

	KUNIT_ASSERT_EQ(test, dpuscope_parse_bdf("10000:5E:1f.7", &bdf, &err), 0);
	KUNIT_EXPECT_TRUE(test, bdf.domain == 0x10000 && bdf.bus == 0x5e && bdf.device == 0x1f &&
			  bdf.function == 7);
	KUNIT_ASSERT_EQ(test, dpuscope_parse_bdf("03:00.1", &bdf, &err), 0);
	KUNIT_EXPECT_TRUE(test, !bdf.domain && bdf.bus == 3 && !bdf.device && bdf.function == 1);
	for (i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ_MSG(test, dpuscope_parse_bdf(bad[i], &bdf, &err), -EINVAL, "%s",
				    bad[i]);
}

static void bind_lines(struct kunit *test)
{
	char whole[] = " 5e:00.0\texport dma_bits=28", bare[] = "5e:00.0";
	char extra[] = "5e:00.0 rdma nvme", path[] = "5e:00.0 ../x";
	struct dpuscope_bind_line bind;
	struct dpuscope_error err;

	KUNIT_ASSERT_EQ(test, dpuscope_parse_bind(whole, &bind, &err), 0);
	KUNIT_EXPECT_STREQ(test, bind.bdf, "5e:00.0");
	KUNIT_EXPECT_STREQ(test, bind.engine, "export");
	KUNIT_EXPECT_EQ(test, bind.dma_bits, 28);
	KUNIT_ASSERT_EQ(test, dpuscope_parse_bind(bare, &bind, &err), 0);
	KUNIT_EXPECT_NULL(test, bind.engine);
	KUNIT_EXPECT_EQ(test, dpuscope_parse_bind(extra, &bind, &err), -EINVAL);
	KUNIT_EXPECT_EQ(test, dpuscope_parse_bind(path, &bind, &err), -EINVAL);
}

static void transfer_line(struct kunit *test)
{
	char line[] =
		"to-dpu size=1M count=5000000000 depth=8 op=send latency=0 check=0 allow_write=7:9";
	struct dpuscope_params p;
	struct dpuscope_error err;
	struct dpuscope_run_figures run;

	KUNIT_ASSERT_EQ(test, dpuscope_parse_transfer(line, &p, &run, &err), 0);
	KUNIT_EXPECT_EQ(test, p.direction, DPUSCOPE_TO_DPU);
	KUNIT_EXPECT_EQ(test, p.size_bytes, SZ_1M);
	KUNIT_EXPECT_EQ(test, p.depth, 8);
	KUNIT_EXPECT_EQ(test, p.op, DPUSCOPE_OP_SEND);
	KUNIT_EXPECT_TRUE(test, !p.check && !p.fill && !p.any_node && p.queues == 1);
	KUNIT_EXPECT_TRUE(test, p.first_block == 7 && p.write_blocks == 9);
	KUNIT_EXPECT_EQ(test, run.count, 5000000000ULL);
	KUNIT_EXPECT_TRUE(test, !run.latency && !run.warmup);
}

static void transfer_duration(struct kunit *test)
{
	char line[] = "to-host duration=1.5ms";
	struct dpuscope_run_figures run;
	struct dpuscope_error err;
	struct dpuscope_params p;

	KUNIT_ASSERT_EQ(test, dpuscope_parse_transfer(line, &p, &run, &err), 0);
	KUNIT_EXPECT_EQ(test, run.duration_ns, 1500000);
}

static void bad_transfer_lines(struct kunit *test)
{
	static const char *const cases[][2] = {
		{ "", "to-host, to-dpu, both" },
		{ "read size=1", "\"read\"" },
		{ "to-host size", "KEY=VALUE" },
		{ "to-host size=0", "at least 1" },
		{ "to-host count=0", "count 0" },
		{ "to-host depth=65537", "1 to 65536" },
		{ "to-host colour=red", "\"colour\"; the keys are: size initiator op " },
		{ "to-host a_key_that_is_much_longer_than_any_of_ours=1",
		  " count latency duration allow_write" },
		{ "to-host duration=1d", "not a time" },
		{ "to-host duration=0.1ns", "too short" },
		{ "to-host duration=9999999h", "too long" },
		{ "to-host count=1 duration=1s", "not both" },
		{ "to-dpu write_blocks=1", "no key \"write_blocks\"" },
		{ "to-host offset=2G", "0 to 1073741824" },
		{ "to-dpu allow_write=1", "FIRST:COUNT" },
		{ "to-dpu allow_write=8:8 first_block=0", "only one" },
	};
	struct dpuscope_params p;
	struct dpuscope_error err;
	struct dpuscope_run_figures run;
	char line[64];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		strscpy(line, cases[i][0], sizeof(line));
		KUNIT_ASSERT_LT(test, dpuscope_parse_transfer(line, &p, &run, &err), 0);
		KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(err.text, cases[i][1]), "%s", err.text);
	}
}

static struct kunit_case parse_cases[] = {
	KUNIT_CASE(sizes),
	KUNIT_CASE(addresses),
	KUNIT_CASE(bind_lines),
	KUNIT_CASE(transfer_line),
	KUNIT_CASE(transfer_duration),
	KUNIT_CASE(bad_transfer_lines),
	{}
};

static struct kunit_suite parse_suite = { .name = "dpuscope-parse", .test_cases = parse_cases };
kunit_test_suite(parse_suite);
