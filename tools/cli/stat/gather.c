// SPDX-License-Identifier: GPL-2.0
/* Gathers the devices, their traffic counters from sysfs, and the rest from the module. */
#include <stdio.h>

#include "base/array.h"
#include "cli/stat/stat.h"

static int add_blind(struct stat_totals *totals, const struct bdf *bdf, const char *reason)
{
	struct counter *entry = array_append(&totals->blind.items, &totals->blind.nr,
					     sizeof(*entry));

	if (!entry)
		return -ENOMEM;
	entry->bdf = *bdf;
	snprintf(entry->unknown, sizeof(entry->unknown), "%s", reason);
	return 0;
}

/* The meters' sum replaces the module's counter, which is of only one port or netdev. */
static int add_figure(struct counters *counters, const struct bdf *bdf,
		      const struct traffic_meter *meter, enum traffic_figure figure)
{
	const struct traffic_counter *read = &meter->counters[figure];
	struct counter *counter = counters_find(counters, bdf->text, read->name);

	counter = counter ?: array_append(&counters->items, &counters->nr, sizeof(*counter));
	if (!counter)
		return -ENOMEM;
	if (!counter->sees)
		*counter = (struct counter){ .bdf = *bdf };
	counter->sees |= meter->sees;
	snprintf(counter->source, sizeof(counter->source), "%s",
		 traffic_source_group(meter->source));
	snprintf(counter->name, sizeof(counter->name), "%s", read->name);
	snprintf(counter->unit, sizeof(counter->unit), "%s",
		 figure <= TRAFFIC_BYTES_OUT ? "bytes" : "count");
	counter->total += read->total;
	if (read->trouble)
		snprintf(counter->unknown, sizeof(counter->unknown), "the counter of %s %s",
			 meter->place, read->trouble);
	return 0;
}

static int add_traffic(struct stat_totals *totals, const struct bdf *bdf,
		       const struct traffic *traffic)
{
	int err = *traffic->blind ? add_blind(totals, bdf, traffic->blind) : 0;

	for (size_t i = 0; i < traffic->nr_meters; i++)
		for (int figure = 0; !err && figure < TRAFFIC_NR_FIGURES; figure++)
			if (traffic->meters[i].counters[figure].name)
				err = add_figure(&totals->counters, bdf, &traffic->meters[i],
						 figure);
	return err;
}

static int add_counters(struct stat_totals *totals, const struct traffic_map *map,
			const struct device_info *info)
{
	size_t first = totals->counters.nr;
	struct traffic traffic = {};
	int err = info->state[0] ? counters_read(&totals->counters, info->bdf.text) : 0;

	/* Another command may have unbound the device since it was listed. */
	if (err == -ENODEV || err == -ENOPKG)
		err = 0;
	err = err ?: traffic_read(&traffic, map, info->bdf.text, TRAFFIC_NR_FIGURES) ?:
	      add_traffic(totals, &info->bdf, &traffic);
	for (size_t i = first; i < totals->counters.nr; i++) {
		struct counter *counter = &totals->counters.items[i];

		counter->sees = traffic_seen_by(&traffic, counter->name);
	}
	free(traffic.meters);
	return err;
}

static int add_device(struct stat_totals *totals, const struct device_info *info)
{
	struct device_info *added;

	for (size_t i = 0; i < totals->nr_devices; i++)
		if (!strcmp(totals->devices[i].bdf.text, info->bdf.text))
			return 0;
	added = array_append(&totals->devices, &totals->nr_devices, sizeof(*added));
	if (!added)
		return -ENOMEM;
	*added = *info;
	totals->nr_bound += !!info->state[0];
	return 0;
}

static int list_named(struct stat_totals *totals, const struct traffic_map *map, const char *name)
{
	struct device_info info;
	struct bdf bdf;
	int err = device_resolve(name, &bdf);

	if (err)
		return err;
	err = netlink_get(bdf.text, &info);
	if (err == -ENODEV && traffic_map_has(map, bdf.text))
		return add_device(totals, &(struct device_info){ .bdf = bdf });
	return err ?: add_device(totals, &info);
}

static int list_all(struct stat_totals *totals, const struct traffic_map *map)
{
	struct device_info *infos, unbound = {};
	size_t nr;
	int err = netlink_list(&infos, &nr);

	for (size_t i = 0; !err && i < nr; i++)
		err = add_device(totals, &infos[i]);
	free(infos);
	for (size_t i = 0; !err && i < map->nr; i++)
		if (map->members[i].is_rdma &&
		    device_parse_bdf(map->members[i].device, &unbound.bdf))
			err = add_device(totals, &unbound);
	return err;
}

int stat_gather(struct stat_totals *totals, const char *name)
{
	struct traffic_map map;
	int err = traffic_map_read(&map);

	if (!err)
		err = name ? list_named(totals, &map, name) : list_all(totals, &map);
	for (size_t i = 0; !err && i < totals->nr_devices; i++)
		err = add_counters(totals, &map, &totals->devices[i]);
	free(map.members);
	return err;
}

void stat_free(struct stat_totals *totals)
{
	free(totals->devices);
	free(totals->counters.items);
	free(totals->blind.items);
}
