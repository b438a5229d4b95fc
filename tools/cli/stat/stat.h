/* SPDX-License-Identifier: GPL-2.0 */
/* What "dpuscope stat" has gathered. */
#ifndef DPUSCOPE_CLI_STAT_STAT_H
#define DPUSCOPE_CLI_STAT_STAT_H

#include "client/netlink.h"
#include "output/emit.h"
#include "uapi/dpuscope_netlink.h"

struct stat_counter {
	struct bdf bdf;
	char source[DPUSCOPE_NAME_LEN];
	char name[DPUSCOPE_COUNTER_NAME_LEN];
	char unit[DPUSCOPE_NAME_LEN];
	uint64_t total;
};

struct stat_totals {
	enum emit_format format;
	struct device_info *devices;
	size_t nr_devices;
	struct stat_counter *counters;
	size_t nr_counters;
};

/* This suits stream_write(). @totals is a struct stat_totals. */
int stat_print_prometheus(FILE *out, void *totals);

#endif
