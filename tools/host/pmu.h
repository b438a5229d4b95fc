/* SPDX-License-Identifier: GPL-2.0 */
/* Events of the kernel's perf PMUs, by the names that perf gives them. */
#ifndef DPUSCOPE_HOST_PMU_H
#define DPUSCOPE_HOST_PMU_H

#include <stdbool.h>
#include <stdint.h>

#include "uapi/dpuscope_netlink.h"

#define PMU_NR_CONFIGS	3

/**
 * struct pmu_event - as in struct perf_event_attr
 * @type: the PMU
 * @config: config, config1 and config2
 * @cpus: where to count it, as a list such as "0,28"; empty for every CPU
 * @pmu: the name of its PMU, or empty for a generic event
 * @cpus_given: the user chose @cpus, with cpu=LIST
 * @label: its name in a trace: what name=LABEL gives, or else made from the text
 */
struct pmu_event {
	uint32_t type;
	uint64_t config[PMU_NR_CONFIGS];
	char cpus[256];
	char pmu[64];
	bool cpus_given;
	char label[DPUSCOPE_COUNTER_NAME_LEN];
};

/*
 * @text is a generic name such as "cycles", or "PMU/TERM,.../" where a term is an
 * event's name, FIELD=VALUE or a FIELD to set to 1. Returns 1, or 0 if it has
 * neither form, or an error.
 */
int pmu_resolve(const char *text, struct pmu_event *event);

/*
 * An IIO PMU stands for another root bus on each socket. This narrows such an event to the socket
 * of the function @bdf, and warns if the PMU is not that of the function's root bus.
 */
int pmu_aim(struct pmu_event *event, const char *bdf);

#endif
