// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/resource.h>

#include "agent/job/memory.h"
#include "agent/movers/dma/probe.h"
#include "base/netdev.h"
#include "describe.h"
#include "uapi/dpuscope_wire.h"

static void describe_agent(struct side *side)
{
	struct rlimit limit = {};

	snprintf(side->version, sizeof(side->version), DPUSCOPE_VERSION);
	side->protocol_min = DPUSCOPE_WIRE_VERSION_MIN;
	side->protocol_max = DPUSCOPE_WIRE_VERSION_MAX;
	snprintf(side->uid, sizeof(side->uid), "%u", geteuid());
	memory_raise_lock_limit();
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY)
		snprintf(side->memlock_kib, sizeof(side->memlock_kib), "unlimited");
	else
		snprintf(side->memlock_kib, sizeof(side->memlock_kib), "%ju",
			 (uintmax_t)limit.rlim_cur / 1024);
	side_read_governor(side->governor, sizeof(side->governor));
}

/* A higher score is a likelier choice. Each condition counts for more than all that follow. */
static int score(const struct topology_path *path, const char *host_port)
{
	const char *number = strchr(path->device.function.text, '.');
	bool same_function = host_port && number && atoi(number + 1) == atoi(host_port + 2);
	bool addressed = path->address.text[0] && path->address.kind != DPUSCOPE_ADDRESS_LINK_LOCAL;

	return 1 + 4 * same_function + 2 * addressed +
	       topology_port_is_active(&path->device, path->port);
}

/* Without a route over RDMA, this finds the port that a remedy should name. */
static int guess_path(const char *host_port, struct side *side, struct topology_path *best)
{
	struct topology_device device;
	struct topology_path path;
	int best_score = 0, ret;

	*best = (struct topology_path){};
	sysfs_for_each(entry, "class/infiniband") {
		topology_read_device(entry.name, &device);
		if (device.link == TOPOLOGY_RAW) {
			if (!side->switch_function.text[0])
				side->switch_function = device.function;
			continue;
		}
		ret = topology_find(entry.name, device.function.text, &path);
		if (ret)
			return ret;
		if (score(&path, host_port) > best_score) {
			best_score = score(&path, host_port);
			*best = path;
		}
	}
	return 0;
}

static int find_path(const struct options *options, struct side *side,
		     struct topology_path *path)
{
	const char *netdev = side->route_netdev.name;
	char source[INET6_ADDRSTRLEN] = "";
	int ret = 0;

	if (options->host.ss_family)
		ret = describe_route(&options->host, side, source);
	if (ret || strcmp(side->route, "rdma"))
		return ret ?: guess_path(options->host_port, side, path);
	ret = topology_find(netdev, "", path);
	snprintf(path->netdev, sizeof(path->netdev), "%s", netdev);
	if (path->address.text[0] && source[0])
		memcpy(path->address.text, source, sizeof(source));
	return ret;
}

int describe_print(const struct options *options)
{
	struct side side = {};
	struct topology_path path;
	int ret;

	describe_agent(&side);
	ret = find_path(options, &side, &path);
	if (ret)
		return ret;
	if (path.device.name[0])
		side_read_port(&path, &side.port);
	if (path.device.subfunction && path.device.link == TOPOLOGY_ROCE)
		describe_switch(&path.device, options->host_port, &side);
	puts(SIDE_GREETING);
	side_print(&side, stdout);
	/* The firmware may keep the probe waiting, and the facts above should not wait too. */
	fflush(stdout);
	if (options->probe)
		probe_print(NULL);
	puts("end=1");
	return 0;
}
