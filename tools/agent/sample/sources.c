// SPDX-License-Identifier: GPL-2.0
/* Finds the DPU's counters in sysfs and /proc, and keeps their files open. */
#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "base/sysfs.h"
#include "base/traffic.h"
#include "sources.h"

/* A BlueField has a block for each of its PCIe root complexes, and three of those at most. */
#define MAX_PCIE_BLOCKS	3

static const char *const figure_names[TRAFFIC_NR_FIGURES] = {
	"rx_bytes", "tx_bytes", "rx_packets", "tx_packets",
};

/*
 * The registers of a block "pcieN" of mlxbf-pmc always count, and only a write clears them. The
 * driver's other blocks must be programmed, and are left alone. P is posted, NP is non-posted and
 * C is completion. The hardware does not count the bytes of non-posted packets.
 */
static const struct {
	const char *name;
	const char *files[4];
} pcie_counters[] = {
	{ "in_bytes", { "IN_P_BYTE_CNT", "IN_C_BYTE_CNT" } },
	{ "out_bytes", { "OUT_P_BYTE_CNT", "OUT_C_BYTE_CNT" } },
	{ "in_packets", { "IN_P_PKT_CNT", "IN_NP_PKT_CNT", "IN_C_PKT_CNT" } },
	{ "out_packets", { "OUT_P_PKT_CNT", "OUT_NP_PKT_CNT", "OUT_C_PKT_CNT" } },
};

/* The first line of /proc/stat sums all CPUs. The fourth and fifth numbers are idle time. */
static bool parse_busy_ticks(const char *text, uint64_t *ticks)
{
	uint64_t user, niced, kernel, irq, softirq;

	if (sscanf(text, "cpu %" SCNu64 " %" SCNu64 " %" SCNu64 " %*u %*u %" SCNu64 " %" SCNu64,
		   &user, &niced, &kernel, &irq, &softirq) != 5)
		return false;
	*ticks = user + niced + kernel + irq + softirq;
	return true;
}

static bool read_file(struct source_file *file)
{
	char text[256], *end;
	ssize_t len = pread(file->fd, text, sizeof(text) - 1, 0);

	if (len <= 0)
		return false;
	text[len] = '\0';
	if (file->form == SOURCE_PROC_STAT)
		return parse_busy_ticks(text, &file->fresh);
	errno = 0;
	file->fresh = strtoull(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
	if (file->form == SOURCE_PORT_NUMBER &&
	    (file->fresh == UINT32_MAX || file->fresh == UINT64_MAX))
		return false;
	return isdigit((unsigned char)*text) && !errno && *end == '\n';
}

bool source_read(struct source *source, uint64_t *delta)
{
	struct source_file *file, *end = source->files + source->nr_files;
	bool known = true;

	/* After a failure the totals stay, so that the next delta covers both intervals. */
	for (file = source->files; file < end; file++)
		if (!read_file(file))
			return false;
	*delta = 0;
	for (file = source->files; file < end; file++) {
		uint64_t steps = file->fresh - file->total;

		known &= file->has_total && file->fresh >= file->total &&
			 steps < SAMPLING_MAX_DELTA / file->unit;
		*delta += steps * file->unit;
		file->total = file->fresh;
		file->has_total = true;
	}
	return known && *delta < SAMPLING_MAX_DELTA;
}

/* A file that cannot be opened is kept, so that its counter is unknown and not too small. */
static int add_file(struct sources *sources, const char *prefix, const char *name,
		    const char *path, enum source_form form, uint64_t unit)
{
	struct source *source = sources->items;
	char whole[SAMPLING_NAME_LEN];
	struct source_file *file;

	snprintf(whole, sizeof(whole), "%s%s", prefix, name);
	while (source < sources->items + sources->nr && strcmp(source->name, whole))
		source++;
	if (source == sources->items + ARRAY_SIZE(sources->items))
		return error_set(E2BIG, "the DPU has too many counters");
	file = array_append(&source->files, &source->nr_files, sizeof(*file));
	if (!file)
		return -ENOMEM;
	sources->nr += source == sources->items + sources->nr;
	memcpy(source->name, whole, sizeof(whole));
	*file = (struct source_file){
		.fd = open(path, O_RDONLY | O_CLOEXEC), .form = form, .unit = unit,
	};
	if (file->fd < 0)
		error_note("warning: %s is unknown: cannot open %s: %s", whole, path,
			   strerror(errno));
	else if (!read_file(file))
		error_note("warning: %s is unknown: %s cannot be read, or is at its maximum", whole,
			   path);
	return 0;
}

static int add_meter(struct sources *sources, const struct traffic_meter *meter)
{
	int ret = 0;

	for (int figure = 0; figure < TRAFFIC_NR_FIGURES && !ret; figure++) {
		const struct traffic_counter *counter = &meter->counters[figure];

		if (!counter->name)
			continue;
		ret = add_file(sources, meter->source == TRAFFIC_NETDEV ? "" : "rdma_",
			       figure_names[figure],
			       sysfs_path("%s/%s", meter->directory, counter->file).text,
			       meter->source == TRAFFIC_PORT ? SOURCE_PORT_NUMBER : SOURCE_NUMBER,
			       counter->unit);
	}
	return ret;
}

static int add_function(struct sources *sources, const struct traffic_map *map, const char *device)
{
	struct traffic traffic;
	int ret = traffic_read(&traffic, map, device, TRAFFIC_NR_FIGURES);

	for (size_t i = 0; i < traffic.nr_meters && !ret; i++)
		ret = add_meter(sources, &traffic.meters[i]);
	if (!ret && *traffic.blind)
		error_note("warning: some of the DPU's traffic is unknown: %s", traffic.blind);
	free(traffic.meters);
	return ret;
}

static bool is_first_of_function(const struct traffic_map *map, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (!strcmp(map->members[i].device, map->members[index].device))
			return false;
	return true;
}

/* The map lists RDMA devices first. If there is none, the functions with a netdev are taken. */
static int add_traffic(struct sources *sources, const char *bdf)
{
	struct traffic_map map;
	int ret = traffic_map_read(&map);

	for (size_t i = 0; i < map.nr && !ret; i++) {
		const struct traffic_member *member = &map.members[i];

		if (is_first_of_function(&map, i) &&
		    (*bdf ? !strcmp(member->device, bdf) : member->is_rdma == map.members->is_rdma))
			ret = add_function(sources, &map, member->device);
	}
	if (!ret && !sources->nr)
		error_note("warning: no netdev or RDMA device of the DPU counts its traffic");
	free(map.members);
	return ret;
}

static int add_pcie_block(struct sources *sources, const char *hwmon, const char *block)
{
	char prefix[sizeof("pcie0_")];
	int ret = 0;

	snprintf(prefix, sizeof(prefix), "%.5s_", block);
	for (size_t i = 0; i < ARRAY_SIZE(pcie_counters); i++)
		for (const char *const *file = pcie_counters[i].files; *file && !ret; file++)
			ret = add_file(sources, prefix, pcie_counters[i].name,
				       sysfs_path("class/hwmon/%s/%s/%s", hwmon, block, *file).text,
				       SOURCE_NUMBER, 1);
	return ret;
}

static int add_pcie(struct sources *sources)
{
	int nr_blocks = 0, ret = 0;
	char name[16];

	sysfs_for_each(hwmon, "class/hwmon") {
		if (!sysfs_read(name, sizeof(name), "class/hwmon/%s/name", hwmon.name) ||
		    strcmp(name, "bfperf"))
			continue;
		sysfs_for_each(block, "class/hwmon/%s", hwmon.name)
			if (!ret && !fnmatch("pcie[0-9]", block.name, 0) &&
			    nr_blocks++ < MAX_PCIE_BLOCKS)
				ret = add_pcie_block(sources, hwmon.name, block.name);
	}
	return ret;
}

int sources_open(struct sources *sources, const char *bdf)
{
	*sources = (struct sources){};
	return add_traffic(sources, bdf) ?:
	       add_file(sources, "", "cpu_busy_ns", "/proc/stat", SOURCE_PROC_STAT,
			NSEC_PER_SEC / sysconf(_SC_CLK_TCK)) ?:
	       add_pcie(sources);
}

void sources_close(struct sources *sources)
{
	while (sources->nr) {
		struct source *source = &sources->items[--sources->nr];

		for (size_t i = 0; i < source->nr_files; i++)
			if (source->files[i].fd >= 0)
				close(source->files[i].fd);
		free(source->files);
	}
}
