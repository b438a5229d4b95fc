/* SPDX-License-Identifier: GPL-2.0 */
/* The arguments and the output that card-agent and card-kernel share. */
#ifndef DPUSCOPE_LOOPS_SETTINGS_H
#define DPUSCOPE_LOOPS_SETTINGS_H

#include "common/params.h"
#include "uapi/dpuscope_histogram.h"

/**
 * struct settings - what describes a run beside the job's parameters
 * @count: the number of transfers, 1 by default
 * @timed: record the latency of each
 * @max_op: cut them into operations of at most this length
 * @no_inline: the agent's --no-inline
 * @compare: card-agent fails unless the data is in every slot, which @count must reach
 */
struct settings {
	__u64 count;
	__u64 timed;
	__u64 max_op;
	__u64 no_inline;
	__u64 compare;
};

/* Each of @words is NAME=NUMBER, for a member of either structure. It exits if one is wrong. */
void parse_settings(char **words, struct settings *settings, struct dpuscope_params *params);

void print_figures(__u64 ops, __u64 bytes, __u64 time_ns, const struct dpuscope_histogram *latency);

#endif
