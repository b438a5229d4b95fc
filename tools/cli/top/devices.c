// SPDX-License-Identifier: GPL-2.0
/* Lists the devices that top shows. */
#include "base/array.h"
#include "base/sysfs.h"
#include "cli/top/top.h"

int top_want_device(struct top *top, const char *name)
{
	char (*wanted)[TOP_NAME_LEN];
	struct bdf bdf;
	int err = device_resolve(name, &bdf);

	/* Software RDMA on a veth or the like has no function, and goes by its own name. */
	if (err && !(err == -ENODEV && sysfs_exists("class/infiniband/%s", name)))
		return err;
	wanted = array_append(&top->wanted, &top->nr_wanted, sizeof(*wanted));
	if (!wanted)
		return -ENOMEM;
	snprintf(*wanted, sizeof(*wanted), "%s", err ? name : bdf.text);
	return 0;
}

static bool is_wanted(const struct top *top, const char *name)
{
	for (size_t i = 0; i < top->nr_wanted; i++)
		if (!strcmp(top->wanted[i], name))
			return true;
	return !top->nr_wanted;
}

struct top_device *top_find_device(const struct top *top, const char *name)
{
	for (size_t i = 0; i < top->nr_devices; i++)
		if (!strcmp(top->devices[i].name, name))
			return &top->devices[i];
	return NULL;
}

struct top_device *top_find_rdma(const struct top *top, const char *rdma)
{
	for (size_t i = 0; i < top->nr_rdmas; i++)
		if (!strcmp(top->rdmas[i].name, rdma))
			return &top->devices[top->rdmas[i].device];
	return NULL;
}

static struct top_device *add_device(struct top *top, const char *name)
{
	struct top_device *device = top_find_device(top, name) ?:
				    array_append(&top->devices, &top->nr_devices, sizeof(*device));

	if (device)
		snprintf(device->name, sizeof(device->name), "%.*s", TOP_NAME_LEN - 1, name);
	return device;
}

static int add_rdma(struct top *top, const char *rdma, const char *name)
{
	struct top_device *device;
	struct top_rdma *entry;

	if (!is_wanted(top, name))
		return 0;
	device = add_device(top, name);
	entry = device ? array_append(&top->rdmas, &top->nr_rdmas, sizeof(*entry)) : NULL;
	if (!entry)
		return -ENOMEM;
	snprintf(entry->name, sizeof(entry->name), "%.*s", TOP_NAME_LEN - 1, rdma);
	entry->device = device - top->devices;
	if (!*device->rdma)
		memcpy(device->rdma, entry->name, sizeof(device->rdma));
	device->emulated |= device_is_emulated(name) || device_rdma_is_software(rdma);
	return 0;
}

static int add_bound(struct top *top, const struct device_info *info)
{
	struct top_device *device;

	if (!is_wanted(top, info->bdf.text))
		return 0;
	device = add_device(top, info->bdf.text);
	if (!device)
		return -ENOMEM;
	device->bound = true;
	device->info = *info;
	device->emulated |= info->emulated || device_is_emulated(info->bdf.text);
	return 0;
}

/* A function that has only a netdev is shown if it is named. */
static int add_wanted(struct top *top, const char *name)
{
	struct top_device *device;

	if (!traffic_map_has(&top->map, name))
		return 0;
	device = add_device(top, name);
	if (!device)
		return -ENOMEM;
	device->emulated |= device_is_emulated(name);
	return 0;
}

int top_list_devices(struct top *top)
{
	struct device_info *infos;
	size_t nr;
	int err;

	free(top->map.members);
	err = traffic_map_read(&top->map);
	/* The module may be loaded and unloaded meanwhile, as when bench needs it for one job. */
	if (netlink_list(&infos, &nr))
		top_warn(top);
	for (size_t i = 0; !err && i < top->map.nr; i++)
		if (top->map.members[i].is_rdma)
			err = add_rdma(top, top->map.members[i].name, top->map.members[i].device);
	for (size_t i = 0; !err && i < nr; i++)
		err = add_bound(top, &infos[i]);
	for (size_t i = 0; !err && i < top->nr_wanted; i++)
		err = add_wanted(top, top->wanted[i]);
	free(infos);
	return err;
}
