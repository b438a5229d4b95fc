// SPDX-License-Identifier: GPL-2.0
/* Handles sets of CPUs and their NUMA nodes. */
#include <numa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "base/units.h"
#include "host/placement.h"

static bool has(const struct placement_cpus *cpus, unsigned int cpu)
{
	return CPU_ISSET_S(cpu, sizeof(*cpus), cpus->sets);
}

static int parse_range(const char *what, char *range, struct placement_cpus *cpus)
{
	const char *start = strsep(&range, "-");
	uint32_t first, last;
	int err;

	err = units_parse_u32(what, start, 0, PLACEMENT_MAX_CPUS - 1, &first) ?:
	      units_parse_u32(what, range ?: start, 0, PLACEMENT_MAX_CPUS - 1, &last);
	if (!err && last < first)
		return error_usage("%s: the range %u-%u runs backwards", what, first, last);
	for (; !err && first <= last; first++)
		CPU_SET_S(first, sizeof(*cpus), cpus->sets);
	return err;
}

int placement_parse(const char *what, const char *text, struct placement_cpus *cpus)
{
	char *copy = strdup(text), *rest = copy;
	int err = copy ? 0 : error_errno(ENOMEM, "%s", what);

	*cpus = (struct placement_cpus){};
	while (!err && rest)
		err = parse_range(what, strsep(&rest, ","), cpus);
	free(copy);
	return err;
}

void placement_format(const struct placement_cpus *cpus, char *text, size_t size)
{
	size_t len = 0;

	text[0] = '\0';
	for (unsigned int cpu = 0; cpu < PLACEMENT_MAX_CPUS && len < size; cpu++) {
		if (!has(cpus, cpu))
			continue;
		if (!cpu || !has(cpus, cpu - 1))
			len += snprintf(text + len, size - len, "%s%u", len ? "," : "", cpu);
		else if (!has(cpus, cpu + 1))
			len += snprintf(text + len, size - len, "-%u", cpu);
	}
}

bool placement_is_empty(const struct placement_cpus *cpus)
{
	return !CPU_COUNT_S(sizeof(*cpus), cpus->sets);
}

void placement_get(struct placement_cpus *cpus)
{
	*cpus = (struct placement_cpus){};
	sched_getaffinity(0, sizeof(*cpus), cpus->sets);
}

int placement_set(const struct placement_cpus *cpus)
{
	if (sched_setaffinity(0, sizeof(*cpus), cpus->sets))
		return error_errno(errno, "cannot move to the chosen CPUs");
	return 0;
}

/* Asking for all CPUs is the only way to learn which are both online and in our cpuset. */
static void find_usable(struct placement_cpus *usable)
{
	struct placement_cpus before;

	placement_get(&before);
	memset(usable, 0xff, sizeof(*usable));
	sched_setaffinity(0, sizeof(*usable), usable->sets);
	placement_get(usable);
	sched_setaffinity(0, sizeof(before), before.sets);
}

int placement_check_cpus(const struct placement_cpus *cpus)
{
	struct placement_cpus usable;
	char text[256];

	find_usable(&usable);
	placement_format(&usable, text, sizeof(text));
	for (unsigned int cpu = 0; cpu < PLACEMENT_MAX_CPUS; cpu++)
		if (has(cpus, cpu) && !has(&usable, cpu))
			return error_set(ENODEV, "there is no CPU %u%s; choose from %s", cpu,
					 sysfs_exists("devices/system/cpu/cpu%u", cpu) ?
					 " that is online and in this cpuset" : "", text);
	return 0;
}

int placement_check_node(int node)
{
	char nodes[256] = "0";

	if (numa_available() < 0 ? !node : numa_node_size64(node, NULL) > 0)
		return 0;
	if (sysfs_exists("devices/system/node/has_memory"))
		sysfs_read(nodes, sizeof(nodes), "devices/system/node/has_memory");
	return error_set(ENODEV, "there is no NUMA node %d with memory; choose from %s", node,
			 nodes);
}

static void read_node(int node, struct placement_cpus *cpus)
{
	struct bitmask *mask;

	*cpus = (struct placement_cpus){};
	if (node < 0 || numa_available() < 0)
		return;
	mask = numa_allocate_cpumask();
	if (!numa_node_to_cpus(node, mask))
		for (unsigned int cpu = 0; cpu < mask->size; cpu++)
			if (numa_bitmask_isbitset(mask, cpu))
				CPU_SET_S(cpu, sizeof(*cpus), cpus->sets);
	numa_free_cpumask(mask);
}

void placement_of_node(int node, struct placement_cpus *cpus)
{
	struct placement_cpus usable;

	find_usable(&usable);
	read_node(node, cpus);
	CPU_AND_S(sizeof(*cpus), cpus->sets, cpus->sets, usable.sets);
}

bool placement_narrow(struct placement_cpus *cpus, int node)
{
	struct placement_cpus near;

	read_node(node, &near);
	if (placement_is_empty(&near))
		return true;
	CPU_AND_S(sizeof(near), near.sets, near.sets, cpus->sets);
	if (placement_is_empty(&near))
		return false;
	*cpus = near;
	return true;
}
