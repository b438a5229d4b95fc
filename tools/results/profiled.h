/* SPDX-License-Identifier: GPL-2.0 */
/* Reads what the JSON of "dpuscope profile" says about a program. Unknown figures are NaN. */
#ifndef DPUSCOPE_RESULTS_PROFILED_H
#define DPUSCOPE_RESULTS_PROFILED_H

#include "results/member.h"

/* The hook has fewer kinds of operation times buckets. */
#define PROFILED_MAX_CLASSES	64

enum profiled_operation {
	PROFILED_WRITE,
	PROFILED_READ,
	PROFILED_SEND,
	PROFILED_ATOMIC,
	/* A completed receive. The program's peer posted the send. */
	PROFILED_RECEIVE,
};

/* The operations of one kind in one bucket of sizes. @bucket lies in the file. */
struct profiled_class {
	enum profiled_operation operation;
	const char *bucket;
	double count;
	double bytes;
};

/**
 * struct profiled - a program
 * @classes: its mix of operations
 * @nr_classes: the number of @classes
 * @count: the operations of all @classes
 * @bytes: their bytes
 * @on_dpu: it ran on the DPU. A profile that does not say is taken to be from the host
 * @elapsed_bytes_per_s: its rate from start to exit
 * @is_timed: it was profiled with --timing and posted requests. The rest is NaN otherwise
 * @active_bytes_per_s: the rate of its requests, from the first post to the last completion
 * @p50_ns: the median time from a post to its completion
 * @p99_ns: the 99th percentile of that time
 * @depth: the mean of the requests in flight on a queue pair, while it had any
 * @queue_pairs: how many queue pairs posted
 * @batch: the mean of the requests for each doorbell
 * @idle_share: the share of the active time in which nothing was in flight
 * @registrations: the memory regions that it registered between its first and last post
 */
struct profiled {
	struct profiled_class classes[PROFILED_MAX_CLASSES];
	size_t nr_classes;
	double count;
	double bytes;
	bool on_dpu;
	double elapsed_bytes_per_s;
	bool is_timed;
	double active_bytes_per_s;
	double p50_ns;
	double p99_ns;
	double depth;
	double queue_pairs;
	double batch;
	double idle_share;
	double registrations;
};

extern const char *const profiled_operation_names[];

void profiled_read(struct profiled *program, const struct member *document);
bool profiled_only_receives(const struct profiled *program);

/* Returns what follows the file's name in a sentence on the figures that it lacks, or NULL. */
const char *profiled_lack(const struct profiled *program);

#endif
