// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "base/file.h"
#include "base/tests/scratch.h"
#include "results/reference.h"

TEST(a_reference_gives_the_first_wrong_offset)
{
	static unsigned char data[300001];
	uint64_t bytes;
	int fd;

	assert_ok(file_write("zeros", data, sizeof(data) - 1, 0));
	fd = file_open_input("zeros", &bytes);
	assert_int_equal(bytes, 300000);
	assert_ok(reference_compare(fd, "zeros", data, bytes));
	assert_error(reference_compare(fd, "zeros", data, bytes + 1), ENODATA, "after 300000");
	data[299999] = 1;
	assert_error(reference_compare(fd, "zeros", data, bytes), EILSEQ, "offset 299999:");
	data[131072] = 0xa5;
	assert_error(reference_compare(fd, "zeros", data, bytes), EILSEQ, "offset 131072: 0xa5");
	close(fd);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		scratch_test(a_reference_gives_the_first_wrong_offset),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
