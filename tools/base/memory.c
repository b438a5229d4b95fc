// SPDX-License-Identifier: GPL-2.0
/* Reads what the machine and our control groups can spare. */
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/units.h"
#include "common/reserve.h"

/* A request leaves this much for the program's small allocations, stacks and libraries. */
#define HEADROOM_BYTES		(4 << 20)
/* A page table takes 8 bytes for each page of 4 KiB. */
#define PAGE_TABLE_SHARE	512

/**
 * struct hierarchy - the names that one version of control groups uses
 * @controller: what /proc/self/cgroup calls the hierarchy
 * @mount: where it is mounted
 * @limits: the files with limits. Past memory.high, the kernel stalls the program
 * @usage: the file with what a group uses
 * @cache: the lines of memory.stat with the part of that usage which can be reclaimed
 */
struct hierarchy {
	const char *controller;
	const char *mount;
	const char *limits[2];
	const char *usage;
	const char *cache[3];
};

static const struct hierarchy hierarchies[] = {
	{ "", "sys/fs/cgroup", { "memory.max", "memory.high" }, "memory.current",
	  { "active_file ", "inactive_file ", "slab_reclaimable " } },
	{ "memory", "sys/fs/cgroup/memory", { "memory.limit_in_bytes" }, "memory.usage_in_bytes",
	  { "total_active_file ", "total_inactive_file " } },
};

static FILE *open_in(const char *directory, const char *name)
{
	char path[3 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	return fopen(path, "re");
}

/* Returns the number after @label, on the first line that starts with it, or else @fallback. */
static uint64_t read_number(const char *directory, const char *name, const char *label,
			    uint64_t fallback)
{
	FILE *file = name && label ? open_in(directory, name) : NULL;
	uint64_t number = fallback;
	char line[128];

	if (!file)
		return fallback;
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, label, strlen(label)) &&
		    sscanf(line + strlen(label), "%" SCNu64, &number) == 1)
			break;
	fclose(file);
	return number;
}

static uint64_t group_spare_bytes(const char *directory, const struct hierarchy *hierarchy)
{
	uint64_t limit = UINT64_MAX, used;

	for (size_t i = 0; i < ARRAY_SIZE(hierarchy->limits); i++)
		limit = MIN(limit, read_number(directory, hierarchy->limits[i], "", UINT64_MAX));
	if (limit == UINT64_MAX)
		return limit;
	used = read_number(directory, hierarchy->usage, "", 0);
	for (size_t i = 0; i < ARRAY_SIZE(hierarchy->cache); i++) {
		uint64_t cache = read_number(directory, "memory.stat", hierarchy->cache[i], 0);

		used -= MIN(used, cache);
	}
	return limit - MIN(used, limit);
}

/* Returns the least that is left in @group or in any group above it. It shortens @group. */
static uint64_t branch_spare_bytes(const char *root, const struct hierarchy *hierarchy, char *group)
{
	char directory[2 * PATH_MAX], *slash;
	uint64_t least = UINT64_MAX, bytes;

	do {
		snprintf(directory, sizeof(directory), "%s/%s%s", root, hierarchy->mount, group);
		bytes = group_spare_bytes(directory, hierarchy);
		least = MIN(least, bytes);
		slash = strrchr(group, '/');
		if (slash)
			*slash = '\0';
	} while (slash);
	return least;
}

/* Each line of the file is NUMBER:CONTROLLER:GROUP. */
static uint64_t cgroups_spare_bytes(const char *root)
{
	FILE *file = open_in(root, "proc/self/cgroup");
	uint64_t least = UINT64_MAX, bytes;
	char line[PATH_MAX];

	if (!file)
		return least;
	while (fgets(line, sizeof(line), file)) {
		char *group = line, *controller;

		line[strcspn(line, "\n")] = '\0';
		strsep(&group, ":");
		controller = strsep(&group, ":");
		for (size_t i = 0; group && i < ARRAY_SIZE(hierarchies); i++) {
			if (strcmp(controller, hierarchies[i].controller))
				continue;
			bytes = branch_spare_bytes(root, &hierarchies[i], group);
			least = MIN(least, bytes);
		}
	}
	fclose(file);
	return least;
}

struct memory_spare memory_spare(const char *root)
{
	uint64_t available_kib = read_number(root, "proc/meminfo", "MemAvailable:", UINT64_MAX);
	uint64_t total_kib = read_number(root, "proc/meminfo", "MemTotal:", 0);
	uint64_t machine = UINT64_MAX, cgroup = cgroups_spare_bytes(root);

	if (available_kib != UINT64_MAX)
		machine = dpuscope_beyond_reserve(available_kib * 1024, total_kib * 1024);
	return (struct memory_spare){ MIN(machine, cgroup), cgroup < machine };
}

int memory_check(uint64_t bytes, const char *fmt, ...)
{
	struct memory_spare spare = memory_spare("");
	char what[ERROR_TEXT_LEN];
	va_list args;

	bytes += bytes / PAGE_TABLE_SHARE + HEADROOM_BYTES;
	if (bytes <= spare.bytes)
		return 0;
	va_start(args, fmt);
	vsnprintf(what, sizeof(what), fmt, args);
	va_end(args);
	return error_set(ENOMEM, "%s needs %s of memory, and %s can spare %s", what,
			 units_bytes(bytes).text, spare.by_cgroup ? "its cgroup" : "the machine",
			 units_bytes(spare.bytes).text);
}
