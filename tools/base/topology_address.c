// SPDX-License-Identifier: GPL-2.0
/*
 * Lists an RDMA device's IP addresses. RoCE has them in its table of GIDs. InfiniBand and
 * iWARP have them only on their netdevs.
 */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdint.h>
#include <stdio.h>

#include "base/array.h"
#include "base/netdev.h"
#include "base/topology.h"

/* This is the first position for the addresses that only a table of GIDs shows. */
#define ONLY_A_GID	(SIZE_MAX / 2)

struct search {
	const struct topology_device *device;
	unsigned int port;
	struct topology_address *machine;
	size_t nr_machine;
	struct topology_address *found;
	size_t nr_found;
};

/* Fills in the text and the kind. A GID holds an IPv4 address as a mapped one. */
static void describe(const struct in6_addr *ip, struct topology_address *address)
{
	bool four = IN6_IS_ADDR_V4MAPPED(ip);

	address->kind = four ? DPUSCOPE_ADDRESS_IPV4 :
			IN6_IS_ADDR_LINKLOCAL(ip) ? DPUSCOPE_ADDRESS_LINK_LOCAL :
			DPUSCOPE_ADDRESS_IPV6;
	inet_ntop(four ? AF_INET : AF_INET6, ip->s6_addr + (four ? 12 : 0), address->text,
		  sizeof(address->text));
}

static int add_of_machine(struct search *search, const struct ifaddrs *one)
{
	struct in6_addr ip = { .s6_addr = { [10] = 0xff, [11] = 0xff } };
	struct topology_address *address;

	if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET)
		memcpy(ip.s6_addr + 12, &((struct sockaddr_in *)one->ifa_addr)->sin_addr, 4);
	else if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET6)
		ip = ((struct sockaddr_in6 *)one->ifa_addr)->sin6_addr;
	else
		return 0;
	address = array_append(&search->machine, &search->nr_machine, sizeof(*address));
	if (!address)
		return -ENOMEM;
	describe(&ip, address);
	address->position = search->nr_machine;
	/* An IPv4 address may carry a label, such as "eth0:1". */
	snprintf(address->netdev, sizeof(address->netdev), "%.*s",
		 (int)strcspn(one->ifa_name, ":"), one->ifa_name);
	return 0;
}

static int read_machine(struct search *search)
{
	struct ifaddrs *all;
	int err = 0;

	if (getifaddrs(&all))
		return error_errno(errno, "cannot list the IP addresses");
	for (struct ifaddrs *one = all; one && !err; one = one->ifa_next)
		err = add_of_machine(search, one);
	freeifaddrs(all);
	return err;
}

static const struct topology_address *find_same(const struct topology_address *address,
						const struct topology_address *list, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		if (!strcmp(list[i].text, address->text) &&
		    !strcmp(list[i].netdev, address->netdev))
			return &list[i];
	return NULL;
}

/* An address has a GID for each version of RoCE, and is listed once. */
static int add(struct search *search, const struct topology_address *address)
{
	struct topology_address *copy;

	if (find_same(address, search->found, search->nr_found))
		return 0;
	copy = array_append(&search->found, &search->nr_found, sizeof(*copy));
	if (!copy)
		return -ENOMEM;
	*copy = *address;
	copy->port = search->port;
	copy->is_up = netdev_is_up(copy->netdev);
	sysfs_read_number(&copy->ifindex, "class/net/%s/ifindex", copy->netdev);
	return 0;
}

/* An empty entry reads as zeros. A port has a link-local GID even if it has no such address. */
static int add_gid(struct search *search, const char *index)
{
	const char *name = search->device->name;
	struct topology_address address = {};
	const struct topology_address *same;
	struct in6_addr ip;
	char gid[64];

	sysfs_read(gid, sizeof(gid), TOPOLOGY_PORT "gids/%s", name, search->port, index);
	if (inet_pton(AF_INET6, gid, &ip) <= 0 || IN6_IS_ADDR_UNSPECIFIED(&ip) ||
	    !sysfs_read(address.netdev, sizeof(address.netdev), TOPOLOGY_PORT "gid_attrs/ndevs/%s",
			name, search->port, index))
		return 0;
	describe(&ip, &address);
	same = find_same(&address, search->machine, search->nr_machine);
	if (!same && address.kind == DPUSCOPE_ADDRESS_LINK_LOCAL)
		return 0;
	address.position = same ? same->position : ONLY_A_GID + search->nr_found;
	return add(search, &address);
}

static int add_port(struct search *search)
{
	const struct topology_device *device = search->device;
	int err = 0;

	if (device->link == TOPOLOGY_ROCE) {
		sysfs_for_each(gid, TOPOLOGY_PORT "gids", device->name, search->port)
			err = err ?: add_gid(search, gid.name);
		return err;
	}
	for (size_t i = 0; i < search->nr_machine && !err; i++)
		if (topology_port_carries(device, search->port, search->machine[i].netdev))
			err = add(search, &search->machine[i]);
	return err;
}

static int compare(const void *one, const void *other)
{
	const struct topology_address *a = one, *b = other;

	return b->is_up - a->is_up ?: (int)a->kind - (int)b->kind ?:
	       (a->ifindex > b->ifindex) - (a->ifindex < b->ifindex) ?:
	       (a->position > b->position) - (a->position < b->position);
}

int topology_list_addresses(const struct topology_device *device,
			    struct topology_address **addresses, size_t *nr)
{
	struct search search = { .device = device };
	int err = 0;

	if (device->link != TOPOLOGY_RAW) {
		err = read_machine(&search);
		sysfs_for_each(port, "class/infiniband/%s/ports", device->name) {
			search.port = atoi(port.name);
			err = err ?: add_port(&search);
		}
	}
	free(search.machine);
	if (search.nr_found)
		qsort(search.found, search.nr_found, sizeof(*search.found), compare);
	*addresses = search.found;
	*nr = search.nr_found;
	return err;
}
