// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/tests/unit.h"
#include "results/histogram.h"

TEST(an_upper_bound_is_the_last_value_of_its_bucket)
{
	for (uint32_t i = 0; i < DPUSCOPE_HISTOGRAM_BUCKETS - 1; i++) {
		assert_int_equal(dpuscope_histogram_bucket(dpuscope_histogram_upper(i)), i);
		assert_int_equal(dpuscope_histogram_bucket(dpuscope_histogram_upper(i) + 1), i + 1);
	}
}

TEST(merged_parts_give_the_percentiles_of_the_whole)
{
	static struct dpuscope_histogram whole, parts[2];
	struct histogram first = {}, second = {};
	struct dpuscope_percentiles wanted, got = { .min_ns = 7, .max_ns = 35000 };

	for (uint64_t ns = 7; ns <= 35000; ns += 7) {
		dpuscope_histogram_add(&whole, ns);
		dpuscope_histogram_add(&parts[ns > 9000], ns);
	}
	assert_ok(histogram_add(&first, &parts[0]) ?: histogram_add(&second, &parts[1]) ?:
		  histogram_merge(&second, &first));
	dpuscope_latency_summarise(&whole, &wanted);
	histogram_summarise(&second, &got);
	assert_memory_equal(&got, &wanted, sizeof(got));
	histogram_free(&first);
	histogram_free(&second);
}

static int read_text(struct histogram *to, const char *json)
{
	const struct member *root;
	char *text = strdup(json);
	int err = member_parse(&text, "test", &root) ?: histogram_read(to, member_of(root, "h"));

	free(text);
	return err;
}

TEST(only_pairs_of_numbers_are_read)
{
	struct histogram got = {};

	assert_ok(read_text(&got, "{\"h\": null}"));
	assert_ok(read_text(&got, "{\"h\": [[1007, 2], [5, 1], [1007, 3]]}"));
	assert_error(read_text(&got, "{\"h\": [[5, 1], [5]]}"), EINVAL, "pairs of numbers");
	assert_error(read_text(&got, "{\"h\": [5]}"), EINVAL, "pairs of numbers");
	assert_int_equal(got.nr, 2);
	assert_memory_equal(got.bins, ((uint64_t[]){ 5, 1, 1007, 5 }), 2 * sizeof(*got.bins));
	histogram_free(&got);
}

UNIT_MAIN(cmocka_unit_test(an_upper_bound_is_the_last_value_of_its_bucket),
	  cmocka_unit_test(merged_parts_give_the_percentiles_of_the_whole),
	  cmocka_unit_test(only_pairs_of_numbers_are_read))
