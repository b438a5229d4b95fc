/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Knows which traffic each source of counters can see, and reads the sources that sysfs has.
 * None of this needs the module, or root.
 */
#ifndef DPUSCOPE_BASE_TRAFFIC_H
#define DPUSCOPE_BASE_TRAFFIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRAFFIC_NAME_LEN	64
#define TRAFFIC_REASON_LEN	256

/* The kinds of traffic. Ethernet stands for all that passes a netdev, which may be IPoIB. */
#define TRAFFIC_RDMA		0x1
#define TRAFFIC_ETHERNET	0x2
/* These are dpuscope's own jobs. Those of the engine rdma are RDMA traffic as well. */
#define TRAFFIC_JOBS		0x4

/* These are in the module's order of preference. */
enum traffic_source {
	TRAFFIC_PORT,
	TRAFFIC_DRIVER,
	TRAFFIC_NETDEV,
	TRAFFIC_NR_SOURCES
};

/* These are in the order of enum dpuscope_meaning. A device receives what comes in. */
enum traffic_figure {
	TRAFFIC_BYTES_IN,
	TRAFFIC_BYTES_OUT,
	TRAFFIC_PACKETS_IN,
	TRAFFIC_PACKETS_OUT,
	TRAFFIC_NR_FIGURES
};

/* @name is as the module has it, or NULL if there is no such counter. */
struct traffic_counter {
	const char *name;
	uint64_t total;
	/* This says why @total is unknown, and follows the name in a sentence. Else it is NULL. */
	const char *trouble;
	/* This is in its meter's directory, and one step of its number stands for @unit. */
	const char *file;
	unsigned int unit;
};

/* The counters of one port or one netdev. @place is as in "mlx5_0/1" or "eth0". */
struct traffic_meter {
	enum traffic_source source;
	char place[2 * TRAFFIC_NAME_LEN];
	/* This is for sysfs_path(). */
	char directory[5 * TRAFFIC_NAME_LEN];
	unsigned int sees;
	struct traffic_counter counters[TRAFFIC_NR_FIGURES];
};

/* One device's meters. No two of one source count the same packet. */
struct traffic {
	struct traffic_meter *meters;
	size_t nr_meters;
	/* These are the kinds of traffic that the device can carry. */
	unsigned int carried;
	/* This says why no meter counts the bytes of one of those kinds, or is empty. */
	char blind[TRAFFIC_REASON_LEN];
};

/**
 * struct traffic_total - the sum of as many of a device's meters as count no packet twice
 * @of: by enum traffic_figure
 * @has: every one of those meters has that figure
 * @sees: the kinds of traffic that they see
 * @unknown: a constant text that says why the bytes are not known, or NULL
 */
struct traffic_total {
	uint64_t of[TRAFFIC_NR_FIGURES];
	bool has[TRAFFIC_NR_FIGURES];
	unsigned int sees;
	const char *unknown;
};

/* A netdev or an RDMA device. @device is its function, or else an RDMA device's own name. */
struct traffic_member {
	char name[TRAFFIC_NAME_LEN];
	char device[TRAFFIC_NAME_LEN];
	bool is_rdma;
};

/* The machine's RDMA devices, and then its netdevs. */
struct traffic_map {
	struct traffic_member *members;
	size_t nr;
};

/* The caller frees map->members and traffic->meters, even after a failure. */
int traffic_map_read(struct traffic_map *map);
bool traffic_map_has(const struct traffic_map *map, const char *device);

/* Reads the first @nr_figures counters of each meter, since each may cost a firmware command. */
int traffic_read(struct traffic *traffic, const struct traffic_map *map, const char *device,
		 int nr_figures);

struct traffic_total traffic_total_of(const struct traffic *traffic);

/* Says what the counter with this name sees, which is nothing if it counts no traffic. */
unsigned int traffic_seen_by(const struct traffic *traffic, const char *counter);

/* Returns a text such as "rdma+ethernet", or NULL if @kinds is 0. */
const char *traffic_kinds_name(unsigned int kinds);

/* The second is the name that the module gives to the source. */
const char *traffic_source_name(enum traffic_source source);
const char *traffic_source_group(enum traffic_source source);

/* Says whether this machine is a DPU, so that what a device receives goes to the DPU. */
bool traffic_on_dpu(void);

#endif
