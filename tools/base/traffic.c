// SPDX-License-Identifier: GPL-2.0
/* Finds and reads a device's traffic counters in sysfs, and says what each of them can see. */
#include <fnmatch.h>
#include <stdio.h>

#include "base/array.h"
#include "base/netdev.h"
#include "base/topology.h"
#include "base/traffic.h"

#define MAX_FILES	8

/* @unit is what one step of the counter stands for. */
struct counter_file {
	enum traffic_figure figure;
	const char *file;
	const char *name;
	unsigned int unit;
};

/*
 * @sees is true of every device. The functions that add a meter widen it where a source sees
 * more. mlx5 fills a port's counters from its RDMA packets alone, and a netdev's from the queues
 * of the network stack, which RDMA hardware does not use.
 */
static const struct {
	const char *name;
	const char *group;
	const char *directory;
	unsigned int sees;
	struct counter_file files[MAX_FILES + 1];
} sources[TRAFFIC_NR_SOURCES] = {
	[TRAFFIC_PORT] = { "port", "rdma", "counters", TRAFFIC_RDMA, {
		{ TRAFFIC_BYTES_IN, "port_rcv_data", "port_rcv_bytes", 4 },
		{ TRAFFIC_BYTES_OUT, "port_xmit_data", "port_xmit_bytes", 4 },
		{ TRAFFIC_PACKETS_IN, "port_rcv_packets", "port_rcv_packets", 1 },
		{ TRAFFIC_PACKETS_OUT, "port_xmit_packets", "port_xmit_packets", 1 },
	} },
	/* The first four are rxe's, and the rest are those of bnxt_re and efa. */
	[TRAFFIC_DRIVER] = { "driver", "rdma", "hw_counters", TRAFFIC_RDMA, {
		{ TRAFFIC_BYTES_IN, "rcvd_bytes", "rcvd_bytes", 1 },
		{ TRAFFIC_BYTES_OUT, "sent_bytes", "sent_bytes", 1 },
		{ TRAFFIC_PACKETS_IN, "rcvd_pkts", "rcvd_pkts", 1 },
		{ TRAFFIC_PACKETS_OUT, "sent_pkts", "sent_pkts", 1 },
		{ TRAFFIC_BYTES_IN, "rx_bytes", "rdma_rx_bytes", 1 },
		{ TRAFFIC_BYTES_OUT, "tx_bytes", "rdma_tx_bytes", 1 },
		{ TRAFFIC_PACKETS_IN, "rx_pkts", "rx_pkts", 1 },
		{ TRAFFIC_PACKETS_OUT, "tx_pkts", "tx_pkts", 1 },
	} },
	[TRAFFIC_NETDEV] = { "netdev", "netdev", "statistics", TRAFFIC_ETHERNET, {
		{ TRAFFIC_BYTES_IN, "rx_bytes", "rx_bytes", 1 },
		{ TRAFFIC_BYTES_OUT, "tx_bytes", "tx_bytes", 1 },
		{ TRAFFIC_PACKETS_IN, "rx_packets", "rx_packets", 1 },
		{ TRAFFIC_PACKETS_OUT, "tx_packets", "tx_packets", 1 },
	} },
};

/* These count only the jobs that dpuscope runs. */
static const char *const engine_counters[] = {
	"bytes_to_host", "bytes_to_dpu", "ops_to_host", "ops_to_dpu",
};

struct scan {
	struct traffic *traffic;
	const struct traffic_map *map;
	const char *device;
	int nr_figures;
	bool has_software_rdma;
	/* This is an RDMA device in hardware that counts no bytes, or NULL. */
	const char *uncounted;
};

const char *traffic_source_name(enum traffic_source source)
{
	return sources[source].name;
}

const char *traffic_source_group(enum traffic_source source)
{
	return sources[source].group;
}

const char *traffic_kinds_name(unsigned int kinds)
{
	static const char *const names[] = { NULL, "rdma", "ethernet", "rdma+ethernet" };

	return kinds == TRAFFIC_JOBS ? "jobs" : names[kinds & ~TRAFFIC_JOBS];
}

/* Only a BlueField's own firmware describes devices with this vendor prefix. */
bool traffic_on_dpu(void)
{
	sysfs_for_each(entry, "bus/acpi/devices")
		if (!fnmatch("MLNXBF*", entry.name, 0))
			return true;
	return false;
}

static int add_member(struct traffic_map *map, const char *name, const char *device, bool is_rdma)
{
	struct traffic_member *member = array_append(&map->members, &map->nr, sizeof(*member));

	if (!member)
		return -ENOMEM;
	snprintf(member->name, sizeof(member->name), "%.*s", TRAFFIC_NAME_LEN - 1, name);
	snprintf(member->device, sizeof(member->device), "%.*s", TRAFFIC_NAME_LEN - 1, device);
	member->is_rdma = is_rdma;
	return 0;
}

/* Software RDMA on a veth or the like has no function, and its netdev goes with it. */
static int add_rdma_member(struct traffic_map *map, const char *rdma)
{
	char netdev[TRAFFIC_NAME_LEN];
	struct bdf bdf;

	if (device_of_rdma(rdma, &bdf))
		return add_member(map, rdma, bdf.text, true);
	if (!sysfs_read(netdev, sizeof(netdev), "class/infiniband/%s/parent", rdma) &&
	    !sysfs_read(netdev, sizeof(netdev), "class/infiniband/%s/ports/1/gid_attrs/ndevs/0",
			rdma))
		return add_member(map, rdma, rdma, true);
	return add_member(map, rdma, rdma, true) ?: add_member(map, netdev, rdma, false);
}

int traffic_map_read(struct traffic_map *map)
{
	struct bdf bdf;
	int err = 0;

	*map = (struct traffic_map){};
	sysfs_for_each(entry, "class/infiniband")
		err = err ?: add_rdma_member(map, entry.name);
	sysfs_for_each(entry, "class/net")
		if (!err && device_of_class("net", entry.name, &bdf))
			err = add_member(map, entry.name, bdf.text, false);
	return err;
}

bool traffic_map_has(const struct traffic_map *map, const char *device)
{
	for (size_t i = 0; i < map->nr; i++)
		if (!strcmp(map->members[i].device, device))
			return true;
	return false;
}

/* A port's counter has 32 or 64 bits, and stops at its maximum instead of wrapping. */
static void read_counter(struct traffic_meter *meter, const struct counter_file *file)
{
	struct traffic_counter *counter = &meter->counters[file->figure];
	struct sysfs_path path = sysfs_path("%s/%s", meter->directory, file->file);
	char text[32], *end;
	uint64_t value;

	if (counter->name || access(path.text, F_OK))
		return;
	counter->name = file->name;
	counter->file = file->file;
	counter->unit = file->unit;
	path_read(path.text, text, sizeof(text));
	value = strtoull(text, &end, 10);
	if (end == text || *end)
		counter->trouble = "cannot be read";
	else if (meter->source == TRAFFIC_PORT && (value == UINT32_MAX || value == UINT64_MAX))
		counter->trouble = "has stopped at its maximum; 'perfquery -R' resets it";
	else
		counter->total = value * file->unit;
}

/* Returns 1 if the meter counts bytes, 0 if it does not, or an error. */
static int add_meter(struct scan *scan, enum traffic_source source, const char *place,
		     const char *directory, unsigned int also_sees)
{
	struct traffic_meter meter = { .source = source, .sees = sources[source].sees | also_sees };
	struct traffic *traffic = scan->traffic;
	struct traffic_meter *added;

	snprintf(meter.place, sizeof(meter.place), "%s", place);
	snprintf(meter.directory, sizeof(meter.directory), "%s/%s", directory,
		 sources[source].directory);
	for (const struct counter_file *file = sources[source].files; file->file; file++)
		if ((int)file->figure < scan->nr_figures)
			read_counter(&meter, file);
	if (!meter.counters[TRAFFIC_BYTES_IN].name && !meter.counters[TRAFFIC_PACKETS_IN].name)
		return 0;
	added = array_append(&traffic->meters, &traffic->nr_meters, sizeof(*added));
	if (!added)
		return -ENOMEM;
	*added = meter;
	return !!meter.counters[TRAFFIC_BYTES_IN].name;
}

/* mlx5 answers for each port of a switchdev function with the counters of the first. */
static bool repeats_first_port(const struct topology_device *device, const char *directory)
{
	char netdev[TRAFFIC_NAME_LEN];

	return device->link == TOPOLOGY_RAW ||
	       (sysfs_read(netdev, sizeof(netdev), "%s/gid_attrs/ndevs/0", directory) &&
		netdev_is_representor(netdev));
}

static int add_ports(struct scan *scan, const char *rdma)
{
	char directory[4 * TRAFFIC_NAME_LEN], place[2 * TRAFFIC_NAME_LEN], link_layer[32];
	bool first = true, counted = false;
	struct topology_device device;
	int ret;

	topology_read_device(rdma, &device);
	sysfs_for_each(port, "class/infiniband/%s/ports", rdma) {
		snprintf(place, sizeof(place), "%s/%.16s", rdma, port.name);
		snprintf(directory, sizeof(directory), "class/infiniband/%s/ports/%.16s", rdma,
			 port.name);
		if (!first && repeats_first_port(&device, directory))
			continue;
		first = false;
		sysfs_read(link_layer, sizeof(link_layer), "%s/link_layer", directory);
		/* IPoIB sends InfiniBand packets, which the port counts. */
		ret = add_meter(scan, TRAFFIC_PORT, place, directory,
				strcmp(link_layer, "InfiniBand") ? 0 : TRAFFIC_ETHERNET) ?:
		      add_meter(scan, TRAFFIC_DRIVER, place, directory, 0);
		if (ret < 0)
			return ret;
		counted |= ret;
	}
	scan->traffic->carried |= TRAFFIC_RDMA;
	if (device.software)
		scan->has_software_rdma = true;
	else if (!counted)
		scan->uncounted = rdma;
	return 0;
}

/* Returns the next RDMA device or netdev of the device from *@position on, or NULL. */
static const char *next_member(const struct scan *scan, bool is_rdma, size_t *position)
{
	while (*position < scan->map->nr) {
		const struct traffic_member *member = &scan->map->members[(*position)++];

		if (member->is_rdma == is_rdma && !strcmp(member->device, scan->device))
			return member->name;
	}
	return NULL;
}

/*
 * Representors count the traffic of other functions, and are left out. Beside them, the uplink
 * counts all that is on the wire, so it is used only if the function has no other netdev.
 */
static int add_netdevs(struct scan *scan)
{
	bool is_switchdev = false, has_plain = false;
	char directory[2 * TRAFFIC_NAME_LEN], port[IF_NAMESIZE];
	const char *netdev;
	int ret = 0;

	for (size_t i = 0; (netdev = next_member(scan, false, &i));) {
		if (netdev_is_representor(netdev))
			is_switchdev = true;
		else if (!netdev_switch_port(netdev, port, sizeof(port)))
			has_plain = true;
	}
	for (size_t i = 0; (netdev = next_member(scan, false, &i));) {
		bool is_uplink = is_switchdev && netdev_switch_port(netdev, port, sizeof(port));

		if (ret < 0 || netdev_is_representor(netdev) || (is_uplink && has_plain))
			continue;
		scan->traffic->carried |= TRAFFIC_ETHERNET;
		snprintf(directory, sizeof(directory), "class/net/%s", netdev);
		/* Software RDMA sends its packets through the netdev. */
		ret = add_meter(scan, TRAFFIC_NETDEV, netdev, directory,
				is_uplink || scan->has_software_rdma ? TRAFFIC_RDMA : 0);
	}
	return ret < 0 ? ret : 0;
}

static void find_blindness(const struct scan *scan)
{
	struct traffic *traffic = scan->traffic;
	unsigned int unseen = traffic->carried;

	for (size_t i = 0; i < traffic->nr_meters; i++)
		if (traffic->meters[i].counters[TRAFFIC_BYTES_IN].name)
			unseen &= ~traffic->meters[i].sees;
	if (scan->uncounted)
		snprintf(traffic->blind, sizeof(traffic->blind),
			 "%s counts no bytes, and a netdev's statistics leave RDMA out",
			 scan->uncounted);
	else if (unseen)
		snprintf(traffic->blind, sizeof(traffic->blind),
			 "%s has no netdev with statistics in this network namespace",
			 scan->device);
}

int traffic_read(struct traffic *traffic, const struct traffic_map *map, const char *device,
		 int nr_figures)
{
	struct scan scan = {
		.traffic = traffic, .map = map, .device = device, .nr_figures = nr_figures,
	};
	const char *rdma;
	int err = 0;

	*traffic = (struct traffic){};
	for (size_t i = 0; (rdma = next_member(&scan, true, &i));)
		err = err ?: add_ports(&scan, rdma);
	err = err ?: add_netdevs(&scan);
	find_blindness(&scan);
	return err;
}

static bool counts_bytes(const struct traffic_meter *meter)
{
	return meter->counters[TRAFFIC_BYTES_IN].name;
}

static unsigned int seen_by_group(const struct traffic *traffic, bool netdevs)
{
	unsigned int sees = 0;

	for (size_t i = 0; i < traffic->nr_meters; i++) {
		bool is_netdev = traffic->meters[i].source == TRAFFIC_NETDEV;

		if (is_netdev == netdevs && counts_bytes(&traffic->meters[i]))
			sees |= traffic->meters[i].sees;
	}
	return sees;
}

/* The RDMA ports or the netdevs are left out if the others see all that they see. */
struct traffic_total traffic_total_of(const struct traffic *traffic)
{
	unsigned int ports = seen_by_group(traffic, false), netdevs = seen_by_group(traffic, true);
	bool uses_ports = ports & ~netdevs, uses_netdevs = !uses_ports || (netdevs & ~ports);
	struct traffic_total total = { .has = { true, true, true, true }, .sees = ports | netdevs };

	for (size_t i = 0; i < traffic->nr_meters; i++) {
		const struct traffic_meter *meter = &traffic->meters[i];

		if (!counts_bytes(meter) ||
		    !(meter->source == TRAFFIC_NETDEV ? uses_netdevs : uses_ports))
			continue;
		for (int figure = 0; figure < TRAFFIC_NR_FIGURES; figure++) {
			const struct traffic_counter *counter = &meter->counters[figure];

			total.of[figure] += counter->total;
			total.has[figure] &= counter->name && !counter->trouble;
		}
	}
	if (!traffic->carried)
		total.unknown = "the device has no netdev or RDMA port that counts its bytes";
	else if (*traffic->blind)
		total.unknown = "no counter sees all of the traffic; 'dpuscope top' says why";
	else if (!total.has[TRAFFIC_BYTES_IN] || !total.has[TRAFFIC_BYTES_OUT])
		total.unknown = "a counter is unreadable or has stopped; see 'dpuscope top'";
	return total;
}

unsigned int traffic_seen_by(const struct traffic *traffic, const char *counter)
{
	unsigned int sees = 0;

	for (size_t i = 0; i < ARRAY_SIZE(engine_counters); i++)
		if (!strcmp(engine_counters[i], counter))
			return TRAFFIC_JOBS;
	for (size_t i = 0; i < traffic->nr_meters; i++)
		for (int figure = 0; figure < TRAFFIC_NR_FIGURES; figure++)
			if (!strcmp(traffic->meters[i].counters[figure].name ?: "", counter))
				sees |= traffic->meters[i].sees;
	return sees;
}
