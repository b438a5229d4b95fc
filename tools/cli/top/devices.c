// SPDX-License-Identifier: GPL-2.0
/* Lists the devices that top shows, and reads their own counters. */
#include "base/array.h"
#include "base/sysfs.h"
#include "cli/top/top.h"

/* InfiniBand counts data in words of four bytes. */
#define PORT_DATA_UNIT	4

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

static int add_rdma(struct top *top, const char *rdma)
{
	struct top_device *device;
	struct top_rdma *entry;
	const char *name;
	struct bdf bdf;

	name = device_of_rdma(rdma, &bdf) ? bdf.text : rdma;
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

int top_list_devices(struct top *top)
{
	struct device_info *infos;
	struct sysfs_list list;
	int err = 0;
	size_t nr;

	/* The module may be loaded and unloaded meanwhile, as when bench needs it for one job. */
	if (netlink_list(&infos, &nr))
		top_warn(top);
	sysfs_list(&list, "class/infiniband");
	for (int i = 0; !err && i < list.nr; i++)
		err = add_rdma(top, list.entries[i]->d_name);
	for (size_t i = 0; !err && i < nr; i++)
		err = add_bound(top, &infos[i]);
	sysfs_list_free(&list);
	free(infos);
	return err;
}

/* Bytes that the device receives go to the host, and bytes that it sends come from there. */
static bool add_pair(struct top_figures *totals, const char *directory, const char *received,
		     const char *sent, unsigned int unit)
{
	long long in, out;

	if (!sysfs_read_number(&in, "%s/%s", directory, received) ||
	    !sysfs_read_number(&out, "%s/%s", directory, sent))
		return false;
	totals->of[TOP_BYTES_TO_HOST] += (uint64_t)in * unit;
	totals->of[TOP_BYTES_TO_DPU] += (uint64_t)out * unit;
	return true;
}

static bool add_ports(struct top_figures *totals, const char *rdma)
{
	char directory[PATH_MAX];
	struct sysfs_list ports;
	bool found = false;

	sysfs_list(&ports, "class/infiniband/%s/ports", rdma);
	for (int i = 0; i < ports.nr; i++) {
		snprintf(directory, sizeof(directory), "class/infiniband/%s/ports/%s/counters",
			 rdma, ports.entries[i]->d_name);
		found |= add_pair(totals, directory, "port_rcv_data", "port_xmit_data",
				  PORT_DATA_UNIT);
	}
	sysfs_list_free(&ports);
	return found;
}

static bool add_netdev(struct top_figures *totals, const struct top_device *device)
{
	char netdev[TOP_NAME_LEN], directory[2 * TOP_NAME_LEN];

	if (!sysfs_read(netdev, sizeof(netdev), "class/infiniband/%s/parent", device->rdma) &&
	    !device_find_netdev(device->name, netdev, sizeof(netdev)))
		return false;
	snprintf(directory, sizeof(directory), "class/net/%s/statistics", netdev);
	return add_pair(totals, directory, "rx_bytes", "tx_bytes", 1);
}

/* Returns the name of the best counters that there are, or NULL. */
static const char *read_totals(const struct top *top, const struct top_device *device,
			       struct top_figures *totals)
{
	bool has_ports = false;

	for (size_t i = 0; i < top->nr_rdmas; i++)
		if (&top->devices[top->rdmas[i].device] == device)
			has_ports |= add_ports(totals, top->rdmas[i].name);
	if (has_ports)
		return "port";
	if (add_netdev(totals, device))
		return "netdev";
	if (!device->bound || engine_find(device->info.engine)->only_watches)
		return NULL;
	totals->of[TOP_BYTES_TO_HOST] = device->info.bytes[DPUSCOPE_TO_HOST];
	totals->of[TOP_BYTES_TO_DPU] = device->info.bytes[DPUSCOPE_TO_DPU];
	return "engine";
}

int top_read_own_counters(struct top *top, struct top_device *device)
{
	struct top_row *own = &device->own;
	int known;

	own->source = read_totals(top, device, &own->change);
	if (!own->source)
		return 0;
	known = top_subtract(top, &own->change, "%s %s", own->source, device->name);
	own->has = known > 0 ? TOP_HAS_BYTES : 0;
	return known < 0 ? known : 0;
}
