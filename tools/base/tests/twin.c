// SPDX-License-Identifier: GPL-2.0
/* Tests the output that changes often. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/tests/scratch.h"
#include "base/twin.h"

static struct twin twin;

#define assert_holds(name, wanted)	assert_string_equal(scratch_get(name), wanted)

static void begin(void)
{
	scratch_put("out", "old");
	assert_ok(twin_open(&twin, "out"));
	assert_ok(twin_write(&twin, "[a]", 3));
	assert_holds("out", "old");
	assert_ok(twin_publish(&twin));
	assert_holds("out", "[a]");
}

static int change(uint64_t offset, const char *text, uint64_t blank_offset, uint64_t blank_len)
{
	return twin_change(&twin, &(struct twin_change){ strdup(text), strlen(text), offset,
							 blank_offset, blank_len });
}

TEST(each_change_reaches_both_copies)
{
	begin();
	assert_ok(change(2, ",b]", 0, 0));
	assert_holds("out", "[a,b]");
	assert_ok(change(4, ",A]", 1, 2));
	assert_holds("out", "[  b,A]");
	assert_ok(change(6, ",c]", 0, 0));
	assert_holds("out", "[  b,A,c]");
	twin_close(&twin);
	assert_holds("out", "[  b,A,c]");
	assert_int_equal(scratch_count(), 1);
}

TEST(a_write_that_is_cut_short_does_not_show)
{
	begin();
	scratch_limit_files(5);
	assert_error(change(2, ",long]", 0, 0), EFBIG, "cannot write out");
	twin_close(&twin);
	assert_holds("out", "[a]");
	assert_int_equal(scratch_count(), 1);
}

TEST(a_file_that_the_user_has_moved_or_linked_is_left_alone)
{
	for (int moves = 0; moves < 2; moves++) {
		begin();
		assert_ok(moves ? rename("out", "kept") : link("out", "kept"));
		assert_int_equal(change(2, ",b]", 0, 0), -ESTALE);
		twin_close(&twin);
		assert_holds("kept", "[a]");
	}
}

TEST(what_a_killed_command_left_is_removed)
{
	scratch_put(".out.dpuscope-next", "[");
	scratch_put(".out.dpuscope-last", "[");
	twin_clean("out");
	assert_int_equal(scratch_count(), 0);
}

UNIT_MAIN(scratch_test(each_change_reaches_both_copies),
	  scratch_test(a_write_that_is_cut_short_does_not_show),
	  scratch_test(a_file_that_the_user_has_moved_or_linked_is_left_alone),
	  scratch_test(what_a_killed_command_left_is_removed))
