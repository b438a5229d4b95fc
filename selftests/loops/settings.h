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
 * @tick_ns: use the model's clock, which moves on by this much at each reading
 * @stall_ns: that clock once jumps by this much, as if the loop had lost its CPU
 * @stall_at_ns: how long after its start it does so
 */
struct settings {
	__u64 count;
	__u64 timed;
	__u64 max_op;
	__u64 no_inline;
	__u64 compare;
	__u64 tick_ns;
	__u64 stall_ns;
	__u64 stall_at_ns;
};

/* Each of @words is NAME=NUMBER, for a member of either structure. It exits if one is wrong. */
void parse_settings(char **words, struct settings *settings, struct dpuscope_params *params);

/* Starts the model's clock, if @settings ask for it. Call it just before the run. */
void model_start(const struct settings *settings);

void print_figures(__u64 ops, __u64 bytes, __u64 time_ns, const struct dpuscope_histogram *latency);

#endif
