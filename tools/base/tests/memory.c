// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/tests/scratch.h"
#include "base/tests/unit.h"

static void expect_spare(uint64_t bytes, bool by_cgroup)
{
	struct memory_spare spare = memory_spare(".");

	assert_true(spare.bytes == bytes);
	assert_int_equal(spare.by_cgroup, by_cgroup);
}

TEST(the_machine_keeps_a_reserve)
{
	expect_spare(UINT64_MAX, false);
	scratch_put("proc/meminfo", "MemTotal: 33554432 kB\nMemAvailable:   8388608 kB\n");
	expect_spare(7ULL << 30, false);
	scratch_put("proc/meminfo", "MemTotal: 1048576 kB\nMemAvailable: 65000 kB\n");
	expect_spare(0, false);
}

TEST(only_a_cgroups_cache_can_be_reclaimed)
{
	scratch_put("proc/self/cgroup", "1:cpu:/x\n0::/a/b\n");
	scratch_put("sys/fs/cgroup/a/b/memory.max", "max\n");
	expect_spare(UINT64_MAX, false);
	scratch_put("sys/fs/cgroup/a/memory.max", "10000\n");
	scratch_put("sys/fs/cgroup/a/memory.current", "9000\n");
	scratch_put("sys/fs/cgroup/a/memory.stat",
		    "anon 1000\nfile 3000\nkernel 5000\nshmem 2700\ninactive_file 200\nactive_file 100\n");
	expect_spare(1300, true);
	scratch_put("sys/fs/cgroup/a/b/memory.high", "700\n");
	expect_spare(700, true);
}

/* In a container, the group's own files are at the top of the mount. */
TEST(the_first_version_of_cgroups_counts_too)
{
	scratch_put("proc/self/cgroup", "4:memory:/docker/a:b\n0::/\n");
	scratch_put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
	scratch_put("sys/fs/cgroup/memory/memory.usage_in_bytes", "4000\n");
	scratch_put("sys/fs/cgroup/memory/memory.stat", "active_file 9\ntotal_active_file 500\n");
	expect_spare(1500, true);
}

TEST(a_refusal_gives_both_figures)
{
	assert_int_equal(memory_check(1ULL << 46, "run %d", 7), -ENOMEM);
	assert_non_null(strstr(error_text(), "run 7 needs 64.1"));
	assert_non_null(strstr(error_text(), " can spare "));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_machine_keeps_a_reserve),
		scratch_test(only_a_cgroups_cache_can_be_reclaimed),
		scratch_test(the_first_version_of_cgroups_counts_too),
		scratch_test(a_refusal_gives_both_figures),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
