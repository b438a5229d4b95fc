// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/units.h"
#include "memory.h"

#define SPARE_BYTES	(16ULL << 20)
/* Page tables and the device's list of pages each take 8 bytes a page, and rxe twice that. */
#define PIN_OVERHEAD	128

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

/* The least that is left in any of our control groups. Their page cache can be reclaimed. */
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

	if (need_bytes + need_bytes / PIN_OVERHEAD + SPARE_BYTES <= available_bytes)
		return 0;
	return error_set(ENOMEM,
			 "the job needs %s of memory on the DPU, which has %s available; use a smaller size",
			 units_bytes(need_bytes + need_bytes / PIN_OVERHEAD + SPARE_BYTES).text,
			 units_bytes(available_bytes).text);
}

void memory_raise_lock_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);
}

int memory_pin_error(int errnum, const char *action, uint64_t need_bytes)
{
	uint64_t need_kib = howmany(need_bytes, 1024);
	struct rlimit limit;

	if ((errnum != ENOMEM && errnum != EPERM) || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur >= need_bytes)
		return error_errno(errnum, "cannot %s", action);
	return error_set(ENOMEM,
			 "cannot %s: the memlock limit is %ju KiB and the agent needs %ju KiB; raise it with \"ulimit -l\" or in /etc/security/limits.conf",
			 action, (uint64_t)limit.rlim_cur / 1024, need_kib);
}
