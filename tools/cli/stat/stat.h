/* SPDX-License-Identifier: GPL-2.0 */
/* What "dpuscope stat" has gathered. */
#ifndef DPUSCOPE_CLI_STAT_STAT_H
#define DPUSCOPE_CLI_STAT_STAT_H

#include "client/counters.h"
#include "output/emit.h"

/* The first @nr_bound devices are bound. @blind says why traffic of a device is unseen. */
struct stat_totals {
	enum emit_format format;
	struct device_info *devices;
	size_t nr_devices;
	size_t nr_bound;
	struct counters counters;
	struct counters blind;
};

/* With no @name, this takes each bound function, and each that has an RDMA device. */
int stat_gather(struct stat_totals *totals, const char *name);
void stat_free(struct stat_totals *totals);

/* This suits stream_write(). @totals is a struct stat_totals. */
int stat_print_prometheus(FILE *out, void *totals);

#endif
