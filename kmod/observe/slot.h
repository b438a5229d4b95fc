/* SPDX-License-Identifier: GPL-2.0 */
/* What a user asks a sampler to count. */
#ifndef DPUSCOPE_SLOT_H
#define DPUSCOPE_SLOT_H

#include "core/error.h"
#include "core/text.h"
#include "uapi/dpuscope_netlink.h"

#define DPUSCOPE_CPU_LIST_LEN	256

/**
 * struct dpuscope_slot - all zero if it is empty, and zero wherever it is unused
 * @name: a counter's name or event code, or a perf event's label
 * @perf: it is a perf event
 * @perf_type: its PMU
 * @perf_config: config, config1 and config2
 * @perf_cpus: a list, or empty for all that are online
 */
struct dpuscope_slot {
	char name[DPUSCOPE_COUNTER_NAME_LEN];
	bool perf;
	u32 perf_type;
	u64 perf_config[3];
	char perf_cpus[DPUSCOPE_CPU_LIST_LEN];
};

/* These refuse a text that is too long. */
int dpuscope_slot_set_name(struct dpuscope_slot *slot, const char *name,
			   struct dpuscope_error *err);
int dpuscope_slot_set_cpus(struct dpuscope_slot *slot, const char *cpus,
			   struct dpuscope_error *err);

/* Whether a perf event's label can stand in a sample. */
int dpuscope_slot_check_label(const struct dpuscope_slot *slot, struct dpuscope_error *err);

/* "none", NAME, or LABEL type=N [config=N] [config1=N] [config2=N] [cpus=LIST] */
int dpuscope_slot_parse(char *line, struct dpuscope_slot *slot, struct dpuscope_error *err);
void dpuscope_slot_print(const struct dpuscope_slot *slot, struct dpuscope_text *out);

#endif
