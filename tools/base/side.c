// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/netdev.h"
#include "base/side.h"
#include "base/text.h"

#define TEXT(member) \
	{ #member, offsetof(struct side, member), sizeof(((struct side *)0)->member) }
#define NUMBER(member)	{ #member, offsetof(struct side, member), 0 }

/* A key is its member's name. @size is 0 for a number. */
static const struct key {
	const char *name;
	size_t offset;
	size_t size;
} keys[] = {
	TEXT(version), NUMBER(protocol_min), NUMBER(protocol_max), TEXT(uid), TEXT(memlock_kib),
	TEXT(governor), TEXT(route), TEXT(route_netdev.name), NUMBER(route_netdev.mtu),
	TEXT(port.rdma), TEXT(port.function), TEXT(port.card), TEXT(port.link), NUMBER(port.number),
	TEXT(port.state), TEXT(port.physical_state), TEXT(port.rate), TEXT(port.guid),
	TEXT(port.manager_lid), TEXT(port.netdev.name), NUMBER(port.netdev.mtu),
	NUMBER(port.netdev.up), TEXT(port.below), TEXT(port.address), TEXT(switch_function),
	NUMBER(switched), TEXT(own_representor.name), NUMBER(own_representor.mtu),
	NUMBER(own_representor.up), TEXT(own_representor.bridge), TEXT(host_representor.name),
	NUMBER(host_representor.mtu), NUMBER(host_representor.up), TEXT(host_representor.bridge),
	TEXT(uplink.name), NUMBER(uplink.mtu), TEXT(ovs),
};

void side_read_netdev(const char *name, struct side_netdev *netdev)
{
	*netdev = (struct side_netdev){};
	if (!*name)
		return;
	snprintf(netdev->name, sizeof(netdev->name), "%s", name);
	netdev->mtu = netdev_mtu(name);
	netdev->up = netdev_is_up(name);
	sysfs_link_name(netdev->bridge, sizeof(netdev->bridge), "class/net/%s/master", name);
}

/* A state reads as its number and its name, as in "4: ACTIVE". */
static void read_state(const struct topology_path *path, const char *file, char *state, size_t size)
{
	char text[64];
	const char *name;

	sysfs_read(text, sizeof(text), TOPOLOGY_PORT "%s", path->device.name, path->port, file);
	name = strstr(text, ": ");
	snprintf(state, size, "%.*s", (int)size - 1, name ? name + 2 : text);
}

/* On InfiniBand, the lower half of the first GID is the port's GUID. */
static void read_subnet(const struct topology_path *path, struct side_port *port)
{
	uint64_t gid[2];
	char text[64];

	sysfs_read(port->manager_lid, sizeof(port->manager_lid), TOPOLOGY_PORT "sm_lid",
		   path->device.name, path->port);
	sysfs_read(text, sizeof(text), TOPOLOGY_PORT "gids/0", path->device.name, path->port);
	if (inet_pton(AF_INET6, text, gid) > 0 && gid[1])
		snprintf(port->guid, sizeof(port->guid), "0x%016" PRIx64,
			 (uint64_t)be64toh(gid[1]));
}

void side_read_port(const struct topology_path *path, struct side_port *port)
{
	static const char *const links[] = {
		[TOPOLOGY_RAW] = "raw", [TOPOLOGY_ROCE] = "roce",
		[TOPOLOGY_INFINIBAND] = "infiniband", [TOPOLOGY_IWARP] = "iwarp",
	};
	const struct topology_device *device = &path->device;

	*port = (struct side_port){ .function = device->function, .number = path->port };
	memcpy(port->rdma, device->name, sizeof(port->rdma));
	memcpy(port->address, path->address.text, sizeof(port->address));
	snprintf(port->link, sizeof(port->link), "%s", links[device->link]);
	sysfs_read(port->card, sizeof(port->card), "class/infiniband/%s/sys_image_guid",
		   device->name);
	sysfs_read(port->rate, sizeof(port->rate), TOPOLOGY_PORT "rate", device->name, path->port);
	read_state(path, "state", port->state, sizeof(port->state));
	read_state(path, "phys_state", port->physical_state, sizeof(port->physical_state));
	if (device->link == TOPOLOGY_INFINIBAND)
		read_subnet(path, port);
	side_read_netdev(path->netdev, &port->netdev);
	if (!path->netdev[0] || sysfs_exists("class/net/%s/bonding", path->netdev))
		return;
	sysfs_for_each(entry, "class/net/%s", path->netdev)
		if (netdev_lower(entry.name) &&
		    topology_port_carries(device, path->port, netdev_lower(entry.name)))
			snprintf(port->below, sizeof(port->below), "%s", netdev_lower(entry.name));
}

void side_read_governor(char *governor, size_t size)
{
	char own[32];

	*governor = '\0';
	sysfs_for_each(cpu, "devices/system/cpu")
		if ((!*governor || !strcmp(governor, "performance")) &&
		    sysfs_read(own, sizeof(own), "devices/system/cpu/%s/cpufreq/scaling_governor",
			       cpu.name))
			snprintf(governor, size, "%s", own);
}

void side_print(const struct side *side, FILE *out)
{
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		const void *member = (const char *)side + key->offset;
		char *printable = key->size ? text_to_printable(member) : NULL;

		if (printable && *printable)
			fprintf(out, "%s=%s\n", key->name, printable);
		else if (!key->size && *(const uint64_t *)member)
			fprintf(out, "%s=%" PRIu64 "\n", key->name, *(const uint64_t *)member);
		free(printable);
	}
}

bool side_take(struct side *side, const char *line)
{
	size_t len = strcspn(line, "=");

	for (const struct key *key = keys; line[len] && key < keys + ARRAY_SIZE(keys); key++) {
		void *member = (char *)side + key->offset;

		if (strlen(key->name) != len || strncmp(line, key->name, len))
			continue;
		if (key->size)
			snprintf(member, key->size, "%s", line + len + 1);
		else
			*(uint64_t *)member = strtoull(line + len + 1, NULL, 10);
		return true;
	}
	return false;
}
