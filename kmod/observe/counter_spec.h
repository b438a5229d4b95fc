/* SPDX-License-Identifier: GPL-2.0 */
/* The specification of one counter to sample: a named counter, or a perf event. */
#ifndef DPUSCOPE_COUNTER_SPEC_H
#define DPUSCOPE_COUNTER_SPEC_H

#include "core/error.h"
#include "core/text.h"
#include "uapi/dpuscope_netlink.h"

/* How many counters a sampler reads. Netlink's released names call them slots. */
#define DPUSCOPE_NR_COUNTERS	DPUSCOPE_NR_SLOTS
#define DPUSCOPE_CPU_LIST_LEN	256

/* An unset counter is all zero. So is every unused byte, since these are compared by memcmp(). */
struct dpuscope_counter_spec {
	/* A counter's name or event code, or a perf label. */
	char name[DPUSCOPE_COUNTER_NAME_LEN];
	bool perf;			/* the counter is a perf event */
	u32 perf_type;			/* the type of the event's PMU */
	u64 perf_config[3];		/* config, config1 and config2 */
	char perf_cpus[DPUSCOPE_CPU_LIST_LEN];	/* a CPU list, or empty for all online CPUs */
};

/* These refuse a text that is too long. */
int dpuscope_spec_set_name(struct dpuscope_counter_spec *spec, const char *name,
			   struct dpuscope_error *err);
int dpuscope_spec_set_cpus(struct dpuscope_counter_spec *spec, const char *cpus,
			   struct dpuscope_error *err);

/* Checks that a perf event's label is usable as a key in a sample. */
int dpuscope_spec_check_label(const struct dpuscope_counter_spec *spec, struct dpuscope_error *err);

/* The text is "none", NAME, or LABEL type=N [config=N] [config1=N] [config2=N] [cpus=LIST]. */
int dpuscope_spec_parse(char *line, struct dpuscope_counter_spec *spec, struct dpuscope_error *err);
void dpuscope_spec_print(const struct dpuscope_counter_spec *spec, struct dpuscope_text *out);

#endif
