// SPDX-License-Identifier: GPL-2.0
/* The arithmetic on limits, with those of a card that the lab does not have. */
#include <kunit/test.h>

#include "../limits.c"
#include "../send_queue.h"
#include "common/credit.h"

static const struct dpuscope_rdma_limits mlx5 = {
	.max_op_bytes = SZ_1G, .max_mr_bytes = U64_MAX, .max_mr_pages = 65536, .max_mrs = 1 << 24,
	.max_wrs = 32768, .max_cqes = 4194303, .reads_in = 16, .reads_out = 16, .page_bytes = SZ_4K,
	.large_pages = ~(SZ_4K - 1),
};

static const struct dpuscope_rdma_limits rxe = {
	.max_op_bytes = SZ_2G, .max_mr_bytes = U64_MAX, .max_mr_pages = 512, .max_mrs = 1 << 19,
	.max_wrs = 1 << 20, .max_cqes = 32767, .reads_in = 128, .reads_out = 128,
	.page_bytes = SZ_4K,
};

static const struct dpuscope_rdma_limits siw = {
	.max_op_bytes = U32_MAX, .max_mr_bytes = U64_MAX, .max_mr_pages = 256, .max_mrs = 1024000,
	.max_wrs = 32768, .max_cqes = 3276800, .reads_in = 128, .reads_out = 128,
	.page_bytes = SZ_4K, .iwarp = true,
};

static void spans_follow_the_page_list(struct kunit *test)
{
	struct dpuscope_rdma_limits odd = mlx5;

	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_span(&mlx5), SZ_64M);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_span(&rxe), SZ_2M);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_span(&siw), SZ_1M);
	odd.page_bytes = SZ_256K;
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_span(&odd), SZ_1G);
	odd.page_bytes = SZ_64K;
	odd.max_mr_pages = 511;
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_span(&odd), SZ_16M);
	odd.max_mr_bytes = SZ_1M + 1;
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_span(&odd), SZ_1M);
	odd.max_mr_pages = 0;
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_span(&odd), 0);
}

static void spans_halve_until_the_list_fits_a_page(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_span_retry(&mlx5, SZ_64M), SZ_32M);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_span_retry(&mlx5, SZ_4M), SZ_2M);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_span_retry(&mlx5, SZ_2M), 0);
}

static void the_deepest_shapes_fit(struct kunit *test)
{
	const struct dpuscope_rdma_limits *all[] = { &mlx5, &rxe, &siw };
	struct dpuscope_rdma_limits tiny = { .max_wrs = 16, .max_cqes = 1024 };
	enum dpuscope_role role;
	int i;

	for (i = 0; i < ARRAY_SIZE(all); i++) {
		u32 depth = dpuscope_rdma_limits_depth(all[i]);

		KUNIT_EXPECT_GT(test, depth, 32000);
		for (role = DPUSCOPE_ROLE_INITIATOR; role <= DPUSCOPE_ROLE_TARGET; role++) {
			struct dpuscope_rdma_shape s = dpuscope_rdma_shape_lane(role, depth, depth);

			KUNIT_EXPECT_LE(test, max(s.sends, s.receives), all[i]->max_wrs);
			KUNIT_EXPECT_LE(test, s.cqes, all[i]->max_cqes);
			KUNIT_EXPECT_GT(test, s.cqes, s.sends + s.receives);
		}
	}
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_depth(&tiny), 0);
}

/* A kernel WQE takes up to four blocks of 64 bytes, and a queue has at most 32768. */
static bool mlx5_grants(u32 depth)
{
	u32 sends = dpuscope_rdma_shape_lane(DPUSCOPE_ROLE_INITIATOR, depth, 0).sends;

	return roundup_pow_of_two(sends * 4) <= 32768;
}

static void retries_find_the_real_ceiling_of_mlx5(struct kunit *test)
{
	u32 depth = dpuscope_rdma_limits_depth(&mlx5), tries = 0;

	for (; !mlx5_grants(depth); tries++)
		depth = dpuscope_rdma_limits_retry(depth);
	KUNIT_EXPECT_EQ(test, depth, 8191);
	KUNIT_EXPECT_EQ(test, tries, 2);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_retry(8192), 8191);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_retry(DPUSCOPE_RDMA_MIN_SENDS - 1), 0);
}

static void rings_are_whole_parts(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_ring(1, 32767), 256);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_ring(1000, 32767), 4000);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_ring(DPUSCOPE_MAX_DEPTH, 8191), 8188);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_ring(16, 3), 0);
}

static void the_smaller_side_sets_messages_and_reads(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_op(&mlx5, SZ_8M), SZ_8M);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_op(&mlx5, U64_MAX), SZ_1G);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_op(&siw, U64_MAX), SZ_1G);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_reads(mlx5.reads_in, rxe.reads_out), 16);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_reads(rxe.reads_in, mlx5.reads_out), 16);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_reads(256, 256), 255);
}

static void access_is_the_least_that_works(struct kunit *test)
{
	const int local = IB_ACCESS_LOCAL_WRITE, remote = local | IB_ACCESS_REMOTE_WRITE;
	const struct {
		u32 direction;
		enum dpuscope_role role;
		u32 op;
		int roce;
		int iwarp;
	} rows[] = {
		{ DPUSCOPE_TO_HOST, DPUSCOPE_ROLE_TARGET, DPUSCOPE_OP_RMA, remote, remote },
		{ DPUSCOPE_TO_HOST, DPUSCOPE_ROLE_INITIATOR, DPUSCOPE_OP_RMA, local, remote },
		{ DPUSCOPE_TO_HOST, DPUSCOPE_ROLE_RECEIVER, DPUSCOPE_OP_SEND, local, local },
		{ DPUSCOPE_TO_HOST, DPUSCOPE_ROLE_RECEIVER, DPUSCOPE_OP_WRITE_IMM, remote, remote },
		{ DPUSCOPE_TO_DPU, DPUSCOPE_ROLE_TARGET, DPUSCOPE_OP_RMA,
		  IB_ACCESS_REMOTE_READ, IB_ACCESS_REMOTE_READ },
		{ DPUSCOPE_TO_DPU, DPUSCOPE_ROLE_INITIATOR, DPUSCOPE_OP_RMA, 0, 0 },
		{ DPUSCOPE_TO_DPU, DPUSCOPE_ROLE_INITIATOR, DPUSCOPE_OP_SEND, 0, 0 },
	}, *r;

	for (r = rows; r < rows + ARRAY_SIZE(rows); r++) {
		KUNIT_EXPECT_EQ(test, r->roce,
				dpuscope_rdma_limits_access(&mlx5, r->direction, r->role, r->op));
		KUNIT_EXPECT_EQ(test, r->iwarp,
				dpuscope_rdma_limits_access(&siw, r->direction, r->role, r->op));
	}
}

static struct dpuscope_rdma_extent extent(u64 size, u32 job_direction, u32 direction, u64 span)
{
	struct dpuscope_layout layout;

	dpuscope_layout_init(&layout, size, 0, 0, job_direction, DPUSCOPE_PATTERN_SEQ);
	return dpuscope_rdma_extent_of(&layout, direction, span);
}

static void extents_cover_their_region_alone(struct kunit *test)
{
	struct dpuscope_rdma_extent e;

	e = extent(SZ_4G + 1, DPUSCOPE_TO_HOST, DPUSCOPE_TO_HOST, SZ_64M);
	KUNIT_EXPECT_EQ(test, e.nr, 65);
	KUNIT_EXPECT_EQ(test, e.end, SZ_4G + 1 + DPUSCOPE_GUARD_BYTES);
	e = extent(SZ_4G, DPUSCOPE_TO_HOST, DPUSCOPE_TO_HOST, SZ_1M);
	KUNIT_EXPECT_EQ(test, e.nr, 4096);
	KUNIT_EXPECT_EQ(test, e.end, SZ_4G);
	e = extent(SZ_2M + 1, DPUSCOPE_BOTH, DPUSCOPE_TO_DPU, SZ_2M);
	KUNIT_EXPECT_EQ(test, e.start, 0);
	KUNIT_EXPECT_EQ(test, e.end, SZ_2M + 1);
	e = extent(SZ_2M + 1, DPUSCOPE_BOTH, DPUSCOPE_TO_HOST, SZ_2M);
	KUNIT_EXPECT_EQ(test, e.start, SZ_2M + SZ_4K);
	KUNIT_EXPECT_EQ(test, e.first, 1);
	KUNIT_EXPECT_EQ(test, e.nr, 2);
}

static void entries_come_back_only_with_a_completion(struct kunit *test)
{
	const u32 start = U32_MAX - 2;
	struct dpuscope_rdma_sq sq = { 8, start, start, start };
	int i;

	for (i = 0; i < 7; i++)
		KUNIT_EXPECT_FALSE(test, dpuscope_rdma_sq_take(&sq, 1, false));
	/* Without this one's completion, mlx5 would never free an entry. */
	KUNIT_EXPECT_TRUE(test, dpuscope_rdma_sq_take(&sq, 1, false));
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_sq_room(&sq), 0);

	KUNIT_EXPECT_EQ(test, dpuscope_rdma_sq_free(&sq, start + 9), 0);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_sq_free(&sq, start + 5), 5);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_sq_free(&sq, start + 4), 0);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_sq_room(&sq), 5);
	KUNIT_EXPECT_TRUE(test, dpuscope_rdma_sq_take(&sq, 1, true));
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_sq_free(&sq, sq.taken), 4);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_sq_used(&sq), 0);
}

/* The receiver refills its ring after each operation, and its notices arrive at once. */
static void run_on_credit(struct kunit *test, u32 ring, u64 total)
{
	struct dpuscope_credit sender, receiver;

	dpuscope_credit_init(&sender, ring);
	dpuscope_credit_init(&receiver, ring);
	for (; sender.posted < total; sender.posted++) {
		receiver.posted = min(sender.posted + ring, total);
		while (dpuscope_credit_due(&receiver, receiver.posted == total)) {
			KUNIT_ASSERT_TRUE(test, dpuscope_credit_expected(&sender));
			dpuscope_credit_grant(&receiver);
			dpuscope_credit_grant(&sender);
		}
		KUNIT_ASSERT_TRUE(test, dpuscope_credit_left(&sender) > 0);
		KUNIT_ASSERT_LE(test, min(sender.granted, total), receiver.posted);
	}
	/* A spare notice would be taken for the answer that ends the run. */
	if (total > ring)
		KUNIT_EXPECT_LT(test, sender.granted - total, ring / DPUSCOPE_WIRE_CREDIT_PARTS);
	else
		KUNIT_EXPECT_EQ(test, sender.granted, ring);
}

static void credit_never_outruns_the_receives(struct kunit *test)
{
	struct dpuscope_credit fresh;
	u32 ring, total;

	for (ring = 4; ring <= 20; ring += 4)
		for (total = 0; total < 70; total++)
			run_on_credit(test, ring, total);
	dpuscope_credit_init(&fresh, 256);
	KUNIT_EXPECT_FALSE(test, dpuscope_credit_expected(&fresh));
}

static void pages_are_the_largest_that_fit(struct kunit *test)
{
	static const struct dpuscope_segment runs[] = {
		{ 0, SZ_4M, SZ_1G + SZ_2M }, { SZ_4M, SZ_2M, SZ_16M },
		{ SZ_4M + SZ_2M, SZ_64K, SZ_32M }, { SZ_4M + SZ_2M + SZ_64K, SZ_4K, SZ_64M },
	};
	static const struct dpuscope_segment whole = { 0, SZ_1G, SZ_2G };
	static const struct dpuscope_segment shifted = { 0, SZ_1G, SZ_2G + SZ_8K };
	struct dpuscope_rdma_limits some = mlx5;
	const u64 third = runs[2].offset;

	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_page(&mlx5, runs, 0, third + 64), SZ_2M);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_page(&mlx5, runs, 100, third + SZ_64K), SZ_2M);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_page(&mlx5, runs, 0, runs[3].offset + 1),
			SZ_64K);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_page(&mlx5, &whole, 0, SZ_64M), SZ_64M);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_page(&mlx5, &whole, 0, 64), SZ_4K);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_page(&mlx5, &shifted, 0, SZ_64M), SZ_8K);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_page(&rxe, &whole, 0, SZ_2M), SZ_4K);
	some.large_pages = SZ_2M;
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_page(&some, &whole, 0, SZ_64M), SZ_2M);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_limits_page(&some, &shifted, 0, SZ_64M), SZ_4K);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(pages_are_the_largest_that_fit),
	KUNIT_CASE(spans_follow_the_page_list),
	KUNIT_CASE(spans_halve_until_the_list_fits_a_page),
	KUNIT_CASE(the_deepest_shapes_fit),
	KUNIT_CASE(retries_find_the_real_ceiling_of_mlx5),
	KUNIT_CASE(rings_are_whole_parts),
	KUNIT_CASE(the_smaller_side_sets_messages_and_reads),
	KUNIT_CASE(access_is_the_least_that_works),
	KUNIT_CASE(extents_cover_their_region_alone),
	KUNIT_CASE(entries_come_back_only_with_a_completion),
	KUNIT_CASE(credit_never_outruns_the_receives),
	{}
};

static struct kunit_suite suite = { .name = "dpuscope-rdma-limits", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of dpuscope's rdma engine");
MODULE_LICENSE("GPL");
