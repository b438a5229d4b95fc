// SPDX-License-Identifier: GPL-2.0
/* Finds RDMA devices and ports in sysfs. topology_address.c finds their addresses. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/netdev.h"
#include "base/topology.h"

/* The RDMA core allows this much for a RoCE packet's headers, in iboe_get_mtu(). */
#define ROCE_HEADER_BYTES	96

#define for_each_port(entry, device)	sysfs_for_each(entry, "class/infiniband/%s/ports", \
						       (device)->name)

static bool is_in_class(const char *class, const char *name)
{
	return *name && *name != '.' && !strchr(name, '/') &&
	       sysfs_exists("class/%s/%s", class, name);
}

static bool has_gid_table(const char *name, unsigned int port)
{
	if (sysfs_exists(TOPOLOGY_PORT "gids/0", name, port))
		return true;
	sysfs_for_each(gid, TOPOLOGY_PORT "gids", name, port)
		return true;
	return false;
}

static enum topology_link read_link(const struct topology_device *device)
{
	char text[32];

	sysfs_read(text, sizeof(text), "class/infiniband/%s/node_type", device->name);
	if (strstr(text, "RNIC"))
		return TOPOLOGY_IWARP;
	for_each_port(port, device) {
		sysfs_read(text, sizeof(text), TOPOLOGY_PORT "link_layer", device->name,
			   atoi(port.name));
		if (!strcmp(text, "InfiniBand"))
			return TOPOLOGY_INFINIBAND;
		if (has_gid_table(device->name, atoi(port.name)))
			return TOPOLOGY_ROCE;
	}
	return device->software ? TOPOLOGY_ROCE : TOPOLOGY_RAW;
}

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool topology_read_device(const char *name, struct topology_device *device)
{
	char parent[PATH_MAX];
	struct bdf bdf;

	*device = (struct topology_device){};
	if (!is_in_class("infiniband", name))
		return false;
	snprintf(device->name, sizeof(device->name), "%s", name);
	if (device_of_rdma(name, &bdf))
		device->function = bdf;
	device->software = device_rdma_is_software(name);
	if (!device->software &&
	    realpath(sysfs_path("class/infiniband/%s/device", name).text, parent))
		device->subfunction = !device_parse_bdf(basename(parent), &bdf);
	device->link = read_link(device);
	return true;
}

static enum dpuscope_rdma_match rank(const struct topology_device *device)
{
	if (!device->name[0])
		return DPUSCOPE_RDMA_MATCH_NONE;
	return dpuscope_rdma_rank(device->link != TOPOLOGY_RAW, device->software,
				  device->subfunction);
}

static bool is_better(const struct topology_device *device, const struct topology_device *best)
{
	return dpuscope_rdma_is_better(rank(device), device->name, rank(best), best->name);
}

bool topology_choose_device(const char *bdf, struct topology_device *best)
{
	struct topology_device device;
	struct bdf function;

	*best = (struct topology_device){};
	sysfs_for_each(entry, "class/infiniband")
		if (device_of_rdma(entry.name, &function) && !strcmp(function.text, bdf) &&
		    topology_read_device(entry.name, &device) && is_better(&device, best))
			*best = device;
	return best->name[0];
}

/* A netdev and its RDMA device have one parent, and the netdev counts ports from 0. */
static bool is_ports_own(const struct topology_device *device, unsigned int port,
			 const char *netdev)
{
	long long dev_port = 0;

	if (device->software ||
	    !is_same_file(sysfs_path("class/net/%s/device", netdev).text,
			  sysfs_path("class/infiniband/%s/device", device->name).text))
		return false;
	sysfs_read_number(&dev_port, "class/net/%s/dev_port", netdev);
	return dev_port + 1 == port && !netdev_is_representor(netdev);
}

static bool is_on_ports_own(const struct topology_device *device, unsigned int port,
			    const char *netdev, int levels)
{
	if (is_ports_own(device, port, netdev))
		return true;
	if (!levels)
		return false;
	sysfs_for_each(entry, "class/net/%s", netdev)
		if (netdev_lower(entry.name) &&
		    is_on_ports_own(device, port, netdev_lower(entry.name), levels - 1))
			return true;
	return false;
}

/*
 * Finds the netdev that the RDMA core has for the port. It is the bond if there is one, and it
 * may be on another function. The first GIDs are the default ones, which are that netdev's.
 */
static bool find_gid_netdev(const struct topology_device *device, unsigned int port,
			    char netdev[IF_NAMESIZE])
{
	if (sysfs_read(netdev, IF_NAMESIZE, "class/infiniband/%s/parent", device->name))
		return true;
	sysfs_for_each(gid, TOPOLOGY_PORT "gid_attrs/ndevs", device->name, port)
		if (sysfs_read(netdev, IF_NAMESIZE, TOPOLOGY_PORT "gid_attrs/ndevs/%s",
			       device->name, port, gid.name) && *netdev)
			return true;
	return false;
}

bool topology_port_carries(const struct topology_device *device, unsigned int port,
			   const char *netdev)
{
	char own[IF_NAMESIZE];

	if (netdev_is_representor(netdev))
		return false;
	return is_on_ports_own(device, port, netdev, NETDEV_MAX_NESTING) ||
	       (find_gid_netdev(device, port, own) &&
		(netdev_is_on(netdev, own) || netdev_is_on(own, netdev)));
}

/* An IPoIB child has the same parent as the port's netdev, and a longer name. */
bool topology_port_netdev(const struct topology_device *device, unsigned int port,
			  char netdev[IF_NAMESIZE])
{
	*netdev = '\0';
	sysfs_for_each(entry, "class/net")
		if ((!*netdev || strlen(entry.name) < strlen(netdev)) &&
		    is_ports_own(device, port, entry.name))
			snprintf(netdev, IF_NAMESIZE, "%s", entry.name);
	return *netdev || find_gid_netdev(device, port, netdev);
}

bool topology_port_is_active(const struct topology_device *device, unsigned int port)
{
	char state[32];

	sysfs_read(state, sizeof(state), TOPOLOGY_PORT "state", device->name, port);
	return !strcmp(state, "4: ACTIVE");
}

static bool has_gid_on(const struct topology_device *device, unsigned int port, const char *netdev)
{
	char own[IF_NAMESIZE];

	sysfs_for_each(gid, TOPOLOGY_PORT "gid_attrs/ndevs", device->name, port)
		if (sysfs_read(own, sizeof(own), TOPOLOGY_PORT "gid_attrs/ndevs/%s", device->name,
			       port, gid.name) && !strcmp(own, netdev))
			return true;
	return false;
}

/*
 * The ports of a bond may keep an RDMA device each. Then a port's netdev goes with the device
 * of its own function, and the bond with the active port's, which alone has the bond's GIDs.
 */
static int closeness(const struct topology_device *device, unsigned int port, const char *netdev)
{
	struct bdf function;

	if (!topology_port_carries(device, port, netdev))
		return 0;
	if (device_of_class("net", netdev, &function))
		return 1 + !strcmp(function.text, device->function.text);
	return 1 + has_gid_on(device, port, netdev);
}

bool topology_device_of_netdev(const char *netdev, struct topology_device *best,
			       unsigned int *best_port)
{
	struct topology_device device;
	int closest = 1;

	*best = (struct topology_device){};
	*best_port = 0;
	if (!is_in_class("net", netdev))
		return false;
	sysfs_for_each(entry, "class/infiniband") {
		topology_read_device(entry.name, &device);
		for_each_port(port, &device) {
			int close = closeness(&device, atoi(port.name), netdev);

			if (close > closest || (close == closest && is_better(&device, best))) {
				closest = close;
				*best = device;
				*best_port = atoi(port.name);
			}
		}
	}
	return best->name[0];
}

/* A bond's second function has no RDMA device, and its traffic takes that of the first. */
static void choose_for_function(const char *bdf, struct topology_path *path)
{
	struct bdf function;

	path->port = 0;
	if (topology_choose_device(bdf, &path->device))
		return;
	sysfs_for_each(entry, "class/net")
		if (device_of_class("net", entry.name, &function) && !strcmp(function.text, bdf) &&
		    topology_device_of_netdev(entry.name, &path->device, &path->port))
			return;
}

/* Takes the first address that is on @netdev, if that is not NULL, and on the path's port. */
static int choose_address(const char *netdev, struct topology_path *path)
{
	struct topology_address *all;
	size_t nr;
	int err;

	err = topology_list_addresses(&path->device, &all, &nr);
	for (size_t i = 0; !err && i < nr && !path->address.text[0]; i++)
		if ((!netdev || netdev_is_on(all[i].netdev, netdev)) &&
		    (!path->port || all[i].port == path->port))
			path->address = all[i];
	free(all);
	return err;
}

static unsigned int first_active_port(const struct topology_device *device)
{
	unsigned int first = 0;

	for_each_port(port, device) {
		if (topology_port_is_active(device, atoi(port.name)))
			return atoi(port.name);
		first = first ?: (unsigned int)atoi(port.name);
	}
	return first;
}

int topology_find(const char *name, const char *bdf, struct topology_path *path)
{
	const char *netdev = is_in_class("net", name) ? name : NULL;
	bool named = netdev || is_in_class("infiniband", name);
	int err;

	*path = (struct topology_path){};
	if (netdev)
		topology_device_of_netdev(netdev, &path->device, &path->port);
	else
		topology_read_device(name, &path->device);
	if (path->device.link == TOPOLOGY_RAW) {
		choose_for_function(bdf, path);
		path->passed_over = named && path->device.link != TOPOLOGY_RAW;
		netdev = NULL;
	}
	if (!path->device.name[0])
		return 0;
	err = choose_address(netdev, path);
	path->port = path->address.port ?: path->port ?: first_active_port(&path->device);
	if (path->address.text[0])
		memcpy(path->netdev, path->address.netdev, sizeof(path->netdev));
	else if (netdev && !sysfs_exists("class/net/%s/bonding_slave", netdev))
		snprintf(path->netdev, sizeof(path->netdev), "%s", netdev);
	else if (!find_gid_netdev(&path->device, path->port, path->netdev))
		topology_port_netdev(&path->device, path->port, path->netdev);
	return err;
}

unsigned int topology_roce_mtu(unsigned int netdev_mtu)
{
	for (unsigned int bytes = 4096; bytes >= 256; bytes /= 2)
		if (bytes + ROCE_HEADER_BYTES <= netdev_mtu)
			return bytes;
	return 0;
}
