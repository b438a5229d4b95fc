// SPDX-License-Identifier: GPL-2.0
#include "agent/job/memory.h"
#include "agent/tests/support.h"

TEST(memory_is_the_least_of_machine_and_cgroups)
{
	assert_true(memory_available_bytes(".") == UINT64_MAX);
	scratch_put("proc/meminfo", "MemFree: 1 kB\nMemAvailable:   8388608 kB\n");
	scratch_put("proc/self/cgroup", "1:cpu:/x\n0::/a/b\n");
	scratch_put("sys/fs/cgroup/a/b/memory.max", "max\n");
	assert_int_equal(memory_available_bytes("."), 8ULL << 30);
	scratch_put("sys/fs/cgroup/a/memory.max", "5000\n");
	scratch_put("sys/fs/cgroup/a/memory.stat", "anon 1000\nfile 3000\n");
	assert_int_equal(memory_available_bytes("."), 4000);
	assert_refused(memory_check(1ULL << 46), "available");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(memory_is_the_least_of_machine_and_cgroups),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
