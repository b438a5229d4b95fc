/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds out how one engine behaves in one direction, in a given time. The search chooses the
 * jobs and judges them, and knows a device only through struct search_device.
 *
 * Other work on a machine can slow a run and cannot speed it up, so the search goes by the
 * fastest run of a job.
 */
#ifndef DPUSCOPE_CLI_SURVEY_SEARCH_H
#define DPUSCOPE_CLI_SURVEY_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SEARCH_MAX_SIZE		(4 << 20)
#define SEARCH_MAX_DEPTH	4096
#define SEARCH_MAX_QUEUES	8
/* An address on this boundary counts as fully aligned. */
#define SEARCH_ALIGNMENT	4096
#define SEARCH_MAX_LOADS	5
#define SEARCH_MAX_CLIFFS	12
/* A rate has to fall by this factor to make a cliff. */
#define SEARCH_CLIFF_RATIO	1.3

/* The stages, in the order in which they get their time. */
enum search_stage {
	SEARCH_LATENCY,
	SEARCH_DEPTH,
	SEARCH_PEAKS,
	SEARCH_WINDOW,
	SEARCH_KNEE,
	SEARCH_SIZE,
	SEARCH_LOAD,
	SEARCH_ALIGN,
	SEARCH_NR_STAGES,
};

extern const char *const search_stage_names[SEARCH_NR_STAGES];
extern const uint32_t search_load_percents[SEARCH_MAX_LOADS];

/**
 * struct search_job - what the search asks a device to do
 * @stage: the stage that asks
 * @size_bytes: of a transfer
 * @window_bytes: the transfers go to places in this much memory, in random order; or 0
 * @offset_bytes: from an aligned address
 * @depth: for each queue
 * @queues: their number
 * @count: transfers a run
 * @runs: the number of timed runs
 * @warmup: the number of runs before them
 * @load_percent: the offered load as a share of the peak, or 0 for as fast as possible
 * @load_per_s: the same in transfers a second
 * @wants_latency: the outcome needs percentiles
 * @ample_depth: @depth is not under study, and was only chosen to be enough
 * @is_rough: it only gives an estimate, and is no result
 */
struct search_job {
	enum search_stage stage;
	uint64_t size_bytes;
	uint64_t window_bytes;
	uint64_t offset_bytes;
	uint32_t depth;
	uint32_t queues;
	uint64_t count;
	uint32_t runs;
	uint32_t warmup;
	uint32_t load_percent;
	uint64_t load_per_s;
	bool wants_latency;
	bool ample_depth;
	bool is_rough;
};

/**
 * struct search_outcome - what came of a job
 * @per_s: the transfers a second of its fastest run
 * @run_ns: the time of all its runs
 * @depth: what the device granted
 * @queues: the same
 * @least_ns: the least latency. This and the percentiles are 0 if they are unknown
 * @p50_ns: the median
 * @p99_ns: the 99th percentile
 * @held: the offered load was held
 */
struct search_outcome {
	double per_s;
	uint64_t run_ns;
	uint32_t depth;
	uint32_t queues;
	uint64_t least_ns;
	uint64_t p50_ns;
	uint64_t p99_ns;
	bool held;
};

/* @measure returns 0, -EDOM for a job that the device cannot do, or an error that ends it all. */
struct search_device {
	int (*measure)(void *context, const struct search_job *job, struct search_outcome *outcome);
	uint64_t (*now_ns)(void *context);
	void *context;
	uint64_t max_window_bytes;
};

/* A rate in transfers a second, and a job that reached it. */
struct search_peak {
	double per_s;
	uint64_t size_bytes;
	uint32_t depth;
	uint32_t queues;
};

struct search_load {
	uint32_t percent;
	uint64_t per_s;
	uint64_t p50_ns;
	uint64_t p99_ns;
	bool held;
};

/**
 * struct search_cliff - a confirmed fall of the rate
 * @axis: SEARCH_SIZE, SEARCH_WINDOW or SEARCH_ALIGN
 * @at_bytes: the last size, window or alignment that was fast
 * @slow_bytes: the first that was slow
 * @size_bytes: the size of the transfers at @at_bytes
 * @ratio: how many times faster the first was than the second, when they were measured afresh
 */
struct search_cliff {
	enum search_stage axis;
	uint64_t at_bytes;
	uint64_t slow_bytes;
	uint64_t size_bytes;
	double ratio;
};

/* The least and the greatest value that was measured on an axis. Both are 0 if none was. */
struct search_range {
	uint64_t from_bytes;
	uint64_t to_bytes;
};

/**
 * struct search_result - what a search found. A figure that it did not reach is 0
 * @unloaded_ns: the median latency of the smallest transfer, with one in flight
 * @least_ns: the least of those latencies
 * @ops: the highest rate so far at the smallest size
 * @bytes: the rate that has moved the most bytes so far
 * @has_bytes: every size has been tried for that
 * @knee_depth: the least depth that gives nearly the rate of @ops, with its queues
 * @bytes_depth: the same for @bytes
 * @loads: latency against load
 * @nr_loads: the number of @loads
 * @cliffs: in the order in which they were found
 * @nr_cliffs: the number of @cliffs
 * @ranges: what was searched, for the stages that are axes
 * @covered_bytes: the largest window of which a run used every place. Larger ones were sampled
 * @done: the stages that were finished
 * @refused: the stages that ended because the device could not do one of their jobs
 */
struct search_result {
	uint64_t unloaded_ns;
	uint64_t least_ns;
	struct search_peak ops;
	struct search_peak bytes;
	bool has_bytes;
	uint32_t knee_depth;
	uint32_t bytes_depth;
	struct search_load loads[SEARCH_MAX_LOADS];
	size_t nr_loads;
	struct search_cliff cliffs[SEARCH_MAX_CLIFFS];
	size_t nr_cliffs;
	struct search_range ranges[SEARCH_NR_STAGES];
	uint64_t covered_bytes;
	bool done[SEARCH_NR_STAGES];
	bool refused[SEARCH_NR_STAGES];
};

/*
 * Starts no job that it expects to end after @deadline_ns. Returns 0 even if time ran out, or
 * else the device's error. In each case @result has what was found until then.
 */
int search_run(const struct search_device *device, uint64_t deadline_ns,
	       struct search_result *result);

/* These are for each second. A rate that may still have been rising is no peak, and gives NaN. */
double search_peak_ops(const struct search_result *result);
double search_peak_bytes(const struct search_result *result);

/*
 * Returns the least latency less the transfer's service, in which it has the engine to itself.
 * If transfers do not overlap, the two cannot be told apart, and this is the least latency.
 * It is 0 if either is unknown.
 */
uint64_t search_delay_ns(const struct search_result *result);

#endif
