// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "memory.h"

#define SPARE_BYTES	(16ULL << 20)
/* Page tables and the device's list of pages each take 8 bytes a page, and rxe twice that. */
#define PIN_OVERHEAD	128
/* mlx5's largest request of ours and a completion, in rings rounded up to a power of two. */
#define ENTRY_BYTES	(2 * (320 + 64))
#define SPARE_ENTRIES	16
#define QUEUE_PAGES	4
/* No transport pins more than these messages and a queue of this depth. */
#define TRANSPORT_BYTES	(160 << 10)
#define TRANSPORT_DEPTH	32

/* All that the process has pinned or is about to pin. */
static uint64_t planned_bytes;

/* Copies what follows @label on the first line that starts with it. */
static bool read_line(const char *directory, const char *name, const char *label,
		      char value[PATH_MAX])
{
	char path[3 * PATH_MAX], line[PATH_MAX];
	bool found = false;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = !strncmp(line, label, strlen(label));
	fclose(file);
	if (found) {
		line[strcspn(line, "\n")] = '\0';
		snprintf(value, PATH_MAX, "%s", line + strlen(label));
	}
	return found;
}

static bool read_number(const char *directory, const char *name, const char *label,
			uint64_t *number)
{
	char value[PATH_MAX];

	return read_line(directory, name, label, value) && sscanf(value, "%" SCNu64, number) == 1;
}

/* Returns the least that is left in any of our cgroups. Their page cache can be reclaimed. */
static uint64_t cgroup_available_bytes(const char *root)
{
	char group[PATH_MAX], directory[2 * PATH_MAX], *slash;
	uint64_t least = UINT64_MAX;

	if (!read_line(root, "proc/self/cgroup", "0::", group))
		return least;
	do {
		uint64_t limit, used = 0;

		snprintf(directory, sizeof(directory), "%s/sys/fs/cgroup%s", root, group);
		if (read_number(directory, "memory.max", "", &limit)) {
			read_number(directory, "memory.stat", "anon ", &used);
			least = MIN(least, limit - MIN(used, limit));
		}
		slash = strrchr(group, '/');
		if (slash)
			*slash = '\0';
	} while (slash);
	return least;
}

uint64_t memory_available_bytes(const char *root)
{
	uint64_t bytes = cgroup_available_bytes(root), kib;

	if (read_number(root, "proc/meminfo", "MemAvailable:", &kib))
		bytes = MIN(bytes, kib * 1024);
	return bytes;
}

int memory_check(uint64_t need_bytes)
{
	uint64_t available_bytes = memory_available_bytes("");

	need_bytes += need_bytes / PIN_OVERHEAD + SPARE_BYTES;
	if (need_bytes <= available_bytes)
		return 0;
	return error_set(ENOMEM,
			 "the job needs %s of memory on the DPU, which has %s available; use a smaller size",
			 units_bytes(need_bytes).text, units_bytes(available_bytes).text);
}

void memory_raise_lock_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);
}

uint64_t memory_queue_bytes(uint32_t depth)
{
	return (depth + SPARE_ENTRIES) * ENTRY_BYTES + QUEUE_PAGES * sysconf(_SC_PAGESIZE);
}

uint64_t memory_plan_pinning(uint32_t flows, uint64_t size_bytes, uint32_t queues, uint32_t depth)
{
	uint64_t bytes = flows * (roundup(size_bytes, sysconf(_SC_PAGESIZE)) +
				  queues * memory_queue_bytes(depth));

	planned_bytes = bytes + TRANSPORT_BYTES + memory_queue_bytes(TRANSPORT_DEPTH);
	return bytes;
}

int memory_pin_error(int errnum, const char *action)
{
	struct rlimit limit;

	if ((errnum != ENOMEM && errnum != EPERM) || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur >= planned_bytes)
		return error_errno(errnum, "cannot %s", action);
	return error_set(ENOMEM,
			 "cannot %s: the memlock limit is %ju KiB and the agent needs %ju KiB; raise it with \"ulimit -l\" or in /etc/security/limits.conf",
			 action, (uint64_t)limit.rlim_cur / 1024, howmany(planned_bytes, 1024));
}
