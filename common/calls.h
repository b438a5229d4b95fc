/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a job's three calls take and give: set-up, run and latency. The core and the
 * command both use these structures, and pass them to each other as attributes. To
 * add a result, give it a member here and a row in calls.c.
 *
 * Documentation/interfaces.rst says what each attribute means.
 */
#ifndef DPUSCOPE_COMMON_CALLS_H
#define DPUSCOPE_COMMON_CALLS_H

#include "params.h"

/*
 * One direction, as it was set up. @initiator is 0 if the job lacks the direction. On a disk,
 * each transfer starts at the byte @disk_offset.
 */
struct dpuscope_flow_setup {
	__u64 buffer_offset;
	__u32 initiator;
	__u32 inline_bytes;
	char check[DPUSCOPE_NAME_LEN];
	__u64 disk_offset;
};

/* The disk that a job uses, with the namespace in its parameters. All zero if it uses none. */
struct dpuscope_disk {
	__u32 block_bytes;
	char serial[DPUSCOPE_NAME_LEN];
};

/* @params comes first, so that dpuscope_param_table describes this structure too. */
struct dpuscope_setup {
	struct dpuscope_params params;
	struct dpuscope_flow_setup flow[DPUSCOPE_NR_DIRECTIONS];
	__u64 max_op_bytes;
	__u64 register_ns;
	__u32 workers;
	__u32 path_flags;
	struct dpuscope_disk disk;
	__u32 path_mtu_bytes;
};

struct dpuscope_flow_figures {
	__u64 bytes;
	__u64 ops;
	__u64 errors;
	__u64 time_ns;
	__u64 verified_bytes;
};

/*
 * What the job's load did. The first three cover the time of the measured run. The rest include
 * what the load moved before that run began and after it ended.
 */
struct dpuscope_load_figures {
	__u64 bytes;
	__u64 ops;
	__u64 time_ns;
	__u64 moved_bytes;
	__u64 moved_ops;
	__u64 verified_bytes;
};

/*
 * The caller sets @count, @warmup and @latency. Only debugfs sets @duration_ns, which asks the
 * core to find the count of a run that takes so long.
 */
struct dpuscope_run_figures {
	__u64 count;
	__u32 warmup;
	__u32 latency;
	struct dpuscope_flow_figures flow[DPUSCOPE_NR_DIRECTIONS];
	__u64 host_cpu_ns;
	__u64 dpu_cpu_ns;
	__u64 sync_ns;
	__u64 duration_ns;
	struct dpuscope_load_figures load;
};

struct dpuscope_percentiles {
	__u64 samples;
	__u64 min_ns;
	__u64 p50_ns;
	__u64 p99_ns;
	__u64 p999_ns;
	__u64 max_ns;
};

/* The caller sets @count, which comes back as 0 if no separate pass was made. */
struct dpuscope_latency_figures {
	__u64 count;
	struct dpuscope_percentiles flow[DPUSCOPE_NR_DIRECTIONS];
	__u64 retransmissions;
	__u32 retransmissions_known;
};

/**
 * struct dpuscope_call - the attributes of one ioctl
 * @request: the ioctl
 * @params: those that go in. They come back too, as the core has changed them
 * @results: those that only come back
 */
struct dpuscope_call {
	unsigned int request;
	const struct dpuscope_field *params;
	const struct dpuscope_field *results;
};

extern const struct dpuscope_call dpuscope_call_setup;
extern const struct dpuscope_call dpuscope_call_run;
extern const struct dpuscope_call dpuscope_call_latency;

#endif
