// SPDX-License-Identifier: GPL-2.0
/* Tests that an output appears whole or not at all. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/tests/scratch.h"

static mode_t mode_of(const char *name)
{
	struct stat st;

	assert_int_equal(lstat(name, &st), 0);
	return st.st_mode;
}

TEST(a_file_is_replaced_and_keeps_its_mode)
{
	scratch_put("out", "something longer");
	chmod("out", 0640);
	assert_ok(file_write("out", "new", 3, 0));
	assert_string_equal(scratch_get("out"), "new");
	assert_int_equal(mode_of("out"), S_IFREG | 0640);
	assert_int_equal(scratch_count(), 1);
}

TEST(a_failed_write_leaves_the_old_file_and_nothing_else)
{
	static const char data[8192];

	scratch_put("out", "old");
	scratch_limit_files(4096);
	assert_error(file_write("out", data, sizeof(data), 0), EFBIG, "cannot write out");
	assert_error(file_write("other", data, sizeof(data), 0), EFBIG, "cannot write other");
	assert_string_equal(scratch_get("out"), "old");
	assert_int_equal(scratch_count(), 1);
}

TEST(links_are_followed_even_if_they_dangle)
{
	scratch_link("first", "dir/second");
	scratch_link("dir/second", "data");
	assert_ok(file_write("first", "new", 3, 0));
	assert_string_equal(scratch_get("dir/data"), "new");
	assert_true(S_ISLNK(mode_of("first")));
	scratch_link("loop", "loop");
	assert_error(file_write("loop", "new", 3, 0), ELOOP, "loop");
}

TEST(a_secret_replaces_a_link)
{
	scratch_put("public", "old");
	scratch_link("secret", "public");
	assert_ok(file_write("secret", "new", 3, FILE_PRIVATE));
	assert_int_equal(mode_of("secret"), S_IFREG | 0600);
	assert_string_equal(scratch_get("public"), "old");
}

TEST(fifos_and_open_files_are_written_in_place)
{
	char got[8] = "", name[32];
	int fd;

	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_ok(file_check_writable("fifo"));
	fd = open("fifo", O_RDWR);
	assert_ok(file_write("fifo", "new", 3, 0));
	assert_int_equal(read(fd, got, sizeof(got)), 3);
	close(fd);

	scratch_put("log", "old ");
	fd = open("log", O_WRONLY | O_APPEND);
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	assert_ok(file_write(name, "new", 3, 0));
	close(fd);
	assert_string_equal(scratch_get("log"), "old new");
}

TEST(checking_leaves_nothing)
{
	assert_ok(file_check_writable("out"));
	assert_error(file_check_writable("no/out"), ENOENT, "cannot write no/out");
	assert_error(file_check_writable("."), EISDIR, "directory");
	assert_error(file_check_writable(""), ENOENT, "empty name");
	assert_int_equal(scratch_count(), 0);
}

TEST(an_input_must_have_a_length)
{
	uint64_t bytes;

	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_error(file_open_input("fifo", &bytes), ESPIPE, "fifo has no length");
	assert_error(file_open_input(".", &bytes), EISDIR, "directory");
	assert_error(file_open_input("absent", &bytes), ENOENT, "cannot read absent");
}

TEST(a_whole_file_is_read_up_to_the_limit)
{
	static char text[3 * 65536 + 1];
	size_t len;
	char *data;
	int fd;

	for (size_t i = 0; i < sizeof(text) - 1; i++)
		text[i] = 'a' + i % 23;
	assert_ok(file_write("long", text, strlen(text), 0));
	fd = file_open("long", O_RDONLY, 0);
	assert_ok(file_read_all(fd, "long", strlen(text), &data, &len));
	assert_int_equal(len, strlen(text));
	assert_string_equal(data, text);
	free(data);
	lseek(fd, 0, SEEK_SET);
	assert_error(file_read_all(fd, "long", strlen(text) - 1, &data, &len), EFBIG, "too long");
	free(data);
	close(fd);
}

UNIT_MAIN(scratch_test(a_file_is_replaced_and_keeps_its_mode),
	  scratch_test(a_failed_write_leaves_the_old_file_and_nothing_else),
	  scratch_test(links_are_followed_even_if_they_dangle),
	  scratch_test(a_secret_replaces_a_link),
	  scratch_test(fifos_and_open_files_are_written_in_place),
	  scratch_test(checking_leaves_nothing),
	  scratch_test(an_input_must_have_a_length),
	  scratch_test(a_whole_file_is_read_up_to_the_limit))
