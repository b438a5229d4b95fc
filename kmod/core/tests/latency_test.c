// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "core/internal.h"

static struct dpuscope_histogram *new_histogram(struct kunit *test)
{
	struct dpuscope_histogram *h = kunit_kzalloc(test, sizeof(*h), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, h);
	return h;
}

static void expect_close(struct kunit *test, u64 got, u64 exact)
{
	KUNIT_EXPECT_LE_MSG(test, got > exact ? got - exact : exact - got, exact / 128,
			    "%llu for %llu", got, exact);
}

static void error_is_under_one_percent(struct kunit *test)
{
	u32 bucket, last = 0;
	u64 value;

	for (value = 0; value < U64_MAX / 2; value += value / 301 + 1) {
		bucket = dpuscope_histogram_bucket(value);
		KUNIT_ASSERT_TRUE(test, bucket == last || bucket == last + 1);
		expect_close(test, dpuscope_histogram_middle(bucket), value);
		last = bucket;
	}
	KUNIT_EXPECT_EQ(test, dpuscope_histogram_bucket(U64_MAX), DPUSCOPE_HISTOGRAM_BUCKETS - 1);
}

static void percentiles_of_a_ramp(struct kunit *test)
{
	struct dpuscope_histogram *odd = new_histogram(test), *all = new_histogram(test);
	struct dpuscope_percentiles l;
	u64 i;

	for (i = 1; i <= 10000; i++)
		dpuscope_histogram_add(i & 1 ? odd : all, i * NSEC_PER_MSEC);
	dpuscope_histogram_move(all, odd);
	KUNIT_EXPECT_NULL(test, memchr_inv(odd, 0, sizeof(*odd)));

	dpuscope_latency_summarise(all, &l);
	KUNIT_EXPECT_EQ(test, l.samples, 10000);
	KUNIT_EXPECT_EQ(test, l.min_ns, NSEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, l.max_ns, 10000 * NSEC_PER_MSEC);
	expect_close(test, l.p50_ns, 5000 * NSEC_PER_MSEC);
	expect_close(test, l.p99_ns, 9900 * NSEC_PER_MSEC);
	expect_close(test, l.p999_ns, 9990 * NSEC_PER_MSEC);
}

static void few_samples_are_exact(struct kunit *test)
{
	struct dpuscope_histogram *h = new_histogram(test);
	struct dpuscope_percentiles l;

	dpuscope_latency_summarise(h, &l);
	KUNIT_EXPECT_EQ(test, l.samples, 0);
	dpuscope_histogram_add(h, 123457);
	dpuscope_histogram_add(h, 7654321);
	dpuscope_latency_summarise(h, &l);
	KUNIT_EXPECT_EQ(test, l.p50_ns, 123457);
	KUNIT_EXPECT_EQ(test, l.p99_ns, 7654321);
}

static void counts_pass_32_bits(struct kunit *test)
{
	struct dpuscope_histogram *h = new_histogram(test);
	struct dpuscope_percentiles l;

	h->counts[10] = 98ULL << 55;
	h->counts[20] = 2ULL << 55;
	h->samples = 100ULL << 55;
	h->min = 10;
	h->max = 20;
	dpuscope_latency_summarise(h, &l);
	KUNIT_EXPECT_EQ(test, l.p50_ns, 10);
	KUNIT_EXPECT_EQ(test, l.p99_ns, 20);
}

static struct kunit_case latency_cases[] = {
	KUNIT_CASE(error_is_under_one_percent),
	KUNIT_CASE(percentiles_of_a_ramp),
	KUNIT_CASE(few_samples_are_exact),
	KUNIT_CASE(counts_pass_32_bits),
	{}
};

static struct kunit_suite latency_suite = {
	.name = "dpuscope-latency",
	.test_cases = latency_cases,
};

kunit_test_suite(latency_suite);
