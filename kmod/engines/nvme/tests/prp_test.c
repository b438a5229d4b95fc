// SPDX-License-Identifier: GPL-2.0
/* Follows PRPs as the specification tells a controller to, and checks each address. */
#include <linux/dma-direct.h>

#include "../prp.h"
#include "fake.h"

/* Enough for an operation of the greatest length to start at any place in a list page. */
#define NR_PAGES	(DNVME_MAX_OP_PAGES + 2 * DNVME_PRP_PER_LIST)
#define NR_BYTES	(NR_PAGES * DNVME_PAGE_BYTES)
#define RUN_PAGES	16

/* The buffer's runs of pages lie in reverse order, with gaps. */
static u64 expected_addr(u64 offset)
{
	u64 run_bytes = RUN_PAGES * DNVME_PAGE_BYTES;

	return BIT_ULL(40) - (offset / run_bytes) * 2 * run_bytes + offset % run_bytes;
}

static struct dpuscope_buffer *make_buffer(struct kunit *test)
{
	struct dpuscope_buffer *buf = kunit_kzalloc(test, sizeof(*buf), GFP_KERNEL);
	u64 i, len = RUN_PAGES * DNVME_PAGE_BYTES;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, buf);
	buf->nr_segments = DIV_ROUND_UP(NR_PAGES, RUN_PAGES);
	buf->segments = kunit_kzalloc(test, buf->nr_segments * sizeof(*buf->segments), GFP_KERNEL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, buf->segments);
	for (i = 0; i < buf->nr_segments; i++)
		buf->segments[i] = (struct dpuscope_segment){
			.offset = i * len,
			.len = len,
			.addr = expected_addr(i * len),
		};
	return buf;
}

static u64 fetch(struct device *dev, u64 addr)
{
	return le64_to_cpup(phys_to_virt(dma_to_phys(dev, addr)));
}

/* Returns the number of links followed, or -1 if an address is wrong. */
static int follow(struct device *dev, const struct dnvme_prp *prp, u64 offset, u32 len)
{
	u64 at = round_down(offset, DNVME_PAGE_BYTES) + DNVME_PAGE_BYTES, end = offset + len, entry;
	struct dnvme_command cmd;
	int links = 0;

	dnvme_prp_point(prp, offset, len, &cmd);
	entry = le64_to_cpu(cmd.prp2);
	if (le64_to_cpu(cmd.prp1) != expected_addr(offset))
		return -1;
	if (end <= at + DNVME_PAGE_BYTES)
		return entry == (end <= at ? 0 : expected_addr(at)) ? 0 : -1;

	for (; at < end; at += DNVME_PAGE_BYTES, entry += 8) {
		if (IS_ALIGNED(entry + 8, DNVME_PAGE_BYTES) && end - at > DNVME_PAGE_BYTES) {
			entry = fetch(dev, entry);
			if (!entry || !IS_ALIGNED(entry, DNVME_PAGE_BYTES))
				return -1;
			links++;
		}
		if (fetch(dev, entry) != expected_addr(at))
			return -1;
	}
	return links;
}

/* Tries @len bytes from every page. Returns the most links that one needed, or -1. */
static int sweep(struct kunit *test, const struct dnvme_prp *prp, u32 skew, u32 len)
{
	struct fake *fake = test->priv;
	int most = 0;
	u64 offset;

	for (offset = skew; offset + len <= NR_BYTES; offset += DNVME_PAGE_BYTES) {
		int links = follow(fake->ctrl.dev, prp, offset, len);

		if (links < 0) {
			KUNIT_FAIL(test, "%u bytes from offset %llu go astray", len, offset);
			return -1;
		}
		most = max(most, links);
	}
	return most;
}

static void test_every_start(struct kunit *test)
{
	static const u32 unlinked[] = { 512, 4096, 4608, 8192, 8704, SZ_32K, SZ_1M };
	static const u32 linked[] = { 258, 511, 512, 513, 514, 1022, 1023 };
	struct fake *fake = test->priv;
	struct dnvme_prp prp = {};
	int i, ret;

	ret = dnvme_prp_build(&prp, fake->ctrl.dev, make_buffer(test), NR_BYTES, SZ_4M);
	KUNIT_EXPECT_EQ(test, ret, 0);
	for (i = 0; !ret && i < ARRAY_SIZE(unlinked); i++) {
		KUNIT_EXPECT_EQ(test, sweep(test, &prp, 0, unlinked[i]), 0);
		KUNIT_EXPECT_EQ(test, sweep(test, &prp, 4092, unlinked[i]), 0);
	}
	for (i = 0; !ret && i < ARRAY_SIZE(linked); i++)
		KUNIT_EXPECT_GT(test, sweep(test, &prp, 4, linked[i] * DNVME_PAGE_BYTES), 0);
	dnvme_prp_free(&prp);
}

static void test_small_operations_need_no_lists(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct dnvme_prp prp = {};

	KUNIT_ASSERT_EQ(test, dnvme_prp_build(&prp, fake->ctrl.dev, make_buffer(test),
					      NR_BYTES, 4096), 0);
	KUNIT_EXPECT_EQ(test, prp.nr_lists, 0UL);
	KUNIT_EXPECT_EQ(test, sweep(test, &prp, 4092, 4096), 0);
	dnvme_prp_free(&prp);
}

static struct kunit_case prp_cases[] = {
	KUNIT_CASE(test_every_start),
	KUNIT_CASE(test_small_operations_need_no_lists),
	{}
};

static struct kunit_suite prp_suite = {
	.name = "dpuscope-nvme-prp",
	.init = fake_init,
	.exit = fake_exit,
	.test_cases = prp_cases,
};

kunit_test_suite(prp_suite);
