// SPDX-License-Identifier: GPL-2.0
#include "calls.h"

/* The row called @text, for a member of @owner's flow[], whose elements are struct @type. */
#define FLOW(text, owner, type, member) \
	.name = text, .offset = offsetof(struct owner, flow[0].member), \
	.width = sizeof(((struct type *)0)->member), .stride = sizeof(struct type)

#define SETUP(member)		DPUSCOPE_FIELD(dpuscope_setup, member)
#define SETUP_FLOW(member) \
	FLOW("flow_" #member, dpuscope_setup, dpuscope_flow_setup, member)
#define DISK(member) \
	.name = "disk_" #member, .offset = offsetof(struct dpuscope_setup, disk.member), \
	.width = sizeof(((struct dpuscope_disk *)0)->member)
#define RUN(member)		DPUSCOPE_FIELD(dpuscope_run_figures, member)
#define RUN_FLOW(member) \
	FLOW(#member, dpuscope_run_figures, dpuscope_flow_figures, member)
#define RUN_LOAD(member) \
	.name = "load_" #member, .offset = offsetof(struct dpuscope_run_figures, load.member), \
	.width = sizeof(((struct dpuscope_load_figures *)0)->member)
#define LATENCY_FLOW(member) \
	FLOW(#member, dpuscope_latency_figures, dpuscope_percentiles, member)

static const struct dpuscope_field setup_results[] = {
	{ SETUP_FLOW(buffer_offset) },
	{ SETUP_FLOW(disk_offset) },
	{ SETUP_FLOW(initiator) },
	{ SETUP_FLOW(inline_bytes) },
	{ SETUP_FLOW(check), .type = DPUSCOPE_FIELD_TEXT },
	{ SETUP(max_op_bytes) },
	{ SETUP(register_ns) },
	{ SETUP(workers) },
	{ SETUP(path_flags) },
	{ SETUP(path_mtu_bytes) },
	{ DISK(block_bytes) },
	{ DISK(serial), .type = DPUSCOPE_FIELD_TEXT },
	{}
};

static const struct dpuscope_field run_params[] = {
	{ RUN(count), .key = "count", .min = 1, .max = ~0ULL, .fallback = 1 },
	{ RUN(warmup), .key = "warmup", .type = DPUSCOPE_FIELD_SWITCH,
	  .flags = DPUSCOPE_FIELD_NO_KEY },
	{ RUN(latency), .key = "latency", .type = DPUSCOPE_FIELD_SWITCH },
	{}
};

static const struct dpuscope_field run_results[] = {
	{ RUN_FLOW(bytes) },
	{ RUN_FLOW(ops) },
	{ RUN_FLOW(errors) },
	{ RUN_FLOW(time_ns) },
	{ RUN_FLOW(verified_bytes) },
	{ RUN(host_cpu_ns) },
	{ RUN(dpu_cpu_ns) },
	{ RUN(sync_ns) },
	{ RUN_LOAD(bytes) },
	{ RUN_LOAD(ops) },
	{ RUN_LOAD(time_ns) },
	{ RUN_LOAD(moved_bytes) },
	{ RUN_LOAD(moved_ops) },
	{ RUN_LOAD(verified_bytes) },
	{}
};

static const struct dpuscope_field latency_params[] = {
	{ DPUSCOPE_FIELD(dpuscope_latency_figures, count), .key = "count", .max = ~0ULL },
	{}
};

static const struct dpuscope_field latency_results[] = {
	{ LATENCY_FLOW(samples) },
	{ LATENCY_FLOW(min_ns) },
	{ LATENCY_FLOW(p50_ns) },
	{ LATENCY_FLOW(p99_ns) },
	{ LATENCY_FLOW(p999_ns) },
	{ LATENCY_FLOW(max_ns) },
	{ DPUSCOPE_FIELD(dpuscope_latency_figures, retransmissions) },
	{ DPUSCOPE_FIELD(dpuscope_latency_figures, retransmissions_known) },
	{}
};

const struct dpuscope_call dpuscope_call_setup = {
	DPUSCOPE_IOC_JOB_START_ATTRS, dpuscope_param_table, setup_results
};

const struct dpuscope_call dpuscope_call_run = {
	DPUSCOPE_IOC_JOB_RUN_ATTRS, run_params, run_results
};

const struct dpuscope_call dpuscope_call_latency = {
	DPUSCOPE_IOC_JOB_LATENCY_ATTRS, latency_params, latency_results
};
