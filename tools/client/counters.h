/* SPDX-License-Identifier: GPL-2.0 */
/* The counters that the module has for bound devices. */
#ifndef DPUSCOPE_CLIENT_COUNTERS_H
#define DPUSCOPE_CLIENT_COUNTERS_H

#include "base/traffic.h"
#include "client/netlink.h"
#include "uapi/dpuscope_netlink.h"

/* @meaning is an enum dpuscope_meaning, or 0. @unknown says why there is no @total, or is empty. */
struct counter {
	struct bdf bdf;
	char source[DPUSCOPE_NAME_LEN];
	char name[DPUSCOPE_COUNTER_NAME_LEN];
	char unit[DPUSCOPE_NAME_LEN];
	uint32_t meaning;
	/* The module leaves this 0, for the caller to fill in from traffic_seen_by(). */
	unsigned int sees;
	uint64_t min_period_us;
	uint64_t total;
	char unknown[TRAFFIC_REASON_LEN];
};

struct counters {
	struct counter *items;
	size_t nr;
};

/* Appends the counters of @bdf, the preferred source first. The caller frees counters->items. */
int counters_read(struct counters *counters, const char *bdf);

/* Returns NULL if there is no such counter. */
struct counter *counters_find(const struct counters *counters, const char *bdf, const char *name);

#endif
