/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The facts about one side of a connection that doctor judges. The command reads the host's
 * itself. "dpuscope-agent describe" reads the DPU's, and prints them as KEY=VALUE lines.
 * Text is empty and a number is 0 where nothing is known.
 */
#ifndef DPUSCOPE_BASE_SIDE_H
#define DPUSCOPE_BASE_SIDE_H

#include <stdio.h>

#include "base/topology.h"

/* The line that comes before the facts. A login script may have printed anything before it. */
#define SIDE_GREETING	"dpuscope-agent: description"

/* @bridge is the bridge that it is a port of, or else its master, such as ovs-system. */
struct side_netdev {
	char name[IF_NAMESIZE];
	uint64_t mtu;
	uint64_t up;
	char bridge[IF_NAMESIZE];
};

/**
 * struct side_port - an RDMA port
 * @rdma: its device
 * @function: that device's function
 * @card: the sys_image_guid, which all functions of a card share
 * @link: "roce", "infiniband", "iwarp", or "raw" for a port that makes no connections
 * @number: its number
 * @state: such as "ACTIVE" or "INIT"
 * @physical_state: such as "LinkUp" or "Polling"
 * @rate: as sysfs gives it
 * @guid: its GUID, as opensm takes it
 * @manager_lid: the LID of its subnet manager, as sysfs gives it
 * @netdev: the netdev that has its address, or should get one
 * @below: the netdev below that one, if that one is a VLAN
 * @address: its IP address
 */
struct side_port {
	char rdma[TOPOLOGY_NAME_LEN];
	struct bdf function;
	char card[24];
	char link[16];
	uint64_t number;
	char state[24];
	char physical_state[40];
	char rate[40];
	char guid[24];
	char manager_lid[16];
	struct side_netdev netdev;
	char below[IF_NAMESIZE];
	char address[INET6_ADDRSTRLEN];
};

/**
 * struct side - the DPU
 * @version: the agent's release
 * @protocol_min: the oldest version of the wire protocol that it speaks
 * @protocol_max: the newest
 * @uid: the user that it runs as
 * @memlock_kib: how much that user may pin, or "unlimited"
 * @governor: the CPUs' governor
 * @route: "rdma", "representor", "other" (it takes no RDMA port), "local" or "none"
 * @route_netdev: the netdev that the route to the host takes
 * @port: the port on that route, or else the one that is the most likely to be meant
 * @switch_function: the function of a switch that has no subfunction, if there is no @port
 * @switched: @port is a subfunction's, so its traffic crosses the card's switch
 * @own_representor: that subfunction's representor
 * @host_representor: the representor of the host's function
 * @uplink: the switch's uplink
 * @ovs: "offloads", "forwards" (in software), "absent", or "silent" if it did not answer
 */
struct side {
	char version[32];
	uint64_t protocol_min;
	uint64_t protocol_max;
	char uid[16];
	char memlock_kib[24];
	char governor[32];
	char route[16];
	struct side_netdev route_netdev;
	struct side_port port;
	struct bdf switch_function;
	uint64_t switched;
	struct side_netdev own_representor;
	struct side_netdev host_representor;
	struct side_netdev uplink;
	char ovs[16];
};

void side_read_netdev(const char *name, struct side_netdev *netdev);
void side_read_port(const struct topology_path *path, struct side_port *port);

/* Finds the first governor that is not "performance". It is empty if the CPUs have none. */
void side_read_governor(char *governor, size_t size);

void side_print(const struct side *side, FILE *out);

/* Takes one line of side_print(). Returns false for a line that is not one of those. */
bool side_take(struct side *side, const char *line);

#endif
