// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "base/tests/scratch.h"
#include "results/tag.h"

static const struct tag_row rows[] = { { 4096, 2000 }, { 1ULL << 33, 1234567891 } };

TEST(the_header_goes_only_into_a_new_file)
{
	assert_ok(tag_check_files("t"));
	assert_ok(tag_append("t", rows, 0));
	assert_int_equal(scratch_count(), 0);
	assert_ok(tag_append("t", rows, 1));
	assert_ok(tag_append("t", rows + 1, 1));
	assert_string_equal(scratch_get("times_t.csv"),
			    "bytes,time_usec\n4096,2.000\n8589934592,1234567.891\n");
	assert_string_equal(scratch_get("bw_t.csv"),
			    "bytes,bw_KiBps\n4096,2000000.000\n8589934592,6794772.536\n");
}

TEST(rows_fit_a_file_that_a_spreadsheet_saved)
{
	scratch_put("times_t.csv", "\xef\xbb\xbf\"bytes\",\"time_usec\"\r\n1,2");
	scratch_put("bw_t.csv", "1,2\n");
	assert_ok(tag_append("t", rows, 1));
	assert_contains(scratch_get("times_t.csv"), "\r\n1,2\r\n4096,2.000\r\n");
	assert_string_equal(scratch_get("bw_t.csv"), "1,2\n4096,2000000.000\n");
}

TEST(a_file_of_another_shape_is_left_alone)
{
	scratch_put("bw_t.csv", "bytes;bw_KiBps\n1;2,5\n");
	assert_error(tag_check_files("t"), EINVAL, "bw_t.csv does not start with");
	assert_error(tag_append("t", rows, 1), EINVAL, "bw_t.csv");
	assert_string_equal(scratch_get("bw_t.csv"), "bytes;bw_KiBps\n1;2,5\n");
	assert_int_equal(scratch_count(), 1);
}

TEST(a_full_disk_leaves_both_files_as_they_were)
{
	static char long_file[4091] = "bytes,bw_KiBps\n";

	memset(strchr(long_file, '\0'), '\n', sizeof(long_file) - 1 - strlen(long_file));
	scratch_put("times_t.csv", "bytes,time_usec\n");
	scratch_put("bw_t.csv", long_file);
	scratch_put("bw_new.csv", long_file);
	scratch_limit_files(4096);
	assert_error(tag_append("t", rows, 2), EFBIG, "cannot write bw_t.csv");
	assert_string_equal(scratch_get("times_t.csv"), "bytes,time_usec\n");
	assert_string_equal(scratch_get("bw_t.csv"), long_file);
	assert_error(tag_append("new", rows, 2), EFBIG, "cannot write bw_new.csv");
	assert_int_equal(scratch_count(), 3);
}

TEST(a_tag_is_part_of_a_name)
{
	char tag[247] = "";

	assert_ok(tag_check_name("it's a \"tag\""));
	assert_error(tag_check_name("a/b"), EUSAGE, "slash");
	assert_error(tag_check_name(""), EUSAGE, "1 to 245");
	memset(tag, 'x', 245);
	assert_ok(tag_check_name(tag) ?: tag_append(tag, rows, 1));
	tag[245] = 'x';
	assert_error(tag_check_name(tag), EUSAGE, "1 to 245");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		scratch_test(the_header_goes_only_into_a_new_file),
		scratch_test(rows_fit_a_file_that_a_spreadsheet_saved),
		scratch_test(a_file_of_another_shape_is_left_alone),
		scratch_test(a_full_disk_leaves_both_files_as_they_were),
		scratch_test(a_tag_is_part_of_a_name),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
