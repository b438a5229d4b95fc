/* SPDX-License-Identifier: GPL-2.0 */
/* "dpuscope bench --like" replays a profiled program's mix, and then tries changes to it. */
#ifndef DPUSCOPE_CLI_BENCH_LIKE_H
#define DPUSCOPE_CLI_BENCH_LIKE_H

#include "cli/bench/bench.h"
#include "results/profiled.h"
#include "results/results.h"

/* The replay, the depths, the batch, and two for each other engine. */
#define LIKE_MAX_TRIALS	(8 + 2 * ENGINE_MAX)

enum like_change {
	LIKE_REPLAY,
	LIKE_DEPTH,
	LIKE_BATCH,
	LIKE_ENGINE,
};

/* With a @batch of 0, the loop puts as many operations behind a doorbell as it likes. */
struct like_settings {
	const struct engine *engine;
	uint32_t depth;
	uint32_t queues;
	uint32_t batch;
};

/**
 * struct like_trial - one job for each class of the mix. Unknown figures are NaN
 * @change: what it tries
 * @settings: as the device granted them
 * @seconds: the time that the whole mix would take at the jobs' median rates
 * @least_seconds: the same at the upper ends of their intervals
 * @most_seconds: the same at the lower ends
 * @p50_ns: the latency of the class that has nearly all operations, if one has
 * @emulated: software moved the bytes
 * @skipped: why it was not measured, or empty
 */
struct like_trial {
	enum like_change change;
	struct like_settings settings;
	double seconds;
	double least_seconds;
	double most_seconds;
	double p50_ns;
	bool emulated;
	char skipped[512];
};

/**
 * struct like - the whole command
 * @bench: the session
 * @file: the profile
 * @program: what it says
 * @mix: the classes of @program that are replayed
 * @nr_classes: the number of @mix
 * @count: the operations of @mix
 * @bytes: their bytes
 * @own_count: the operations that the program posted, or else those that it received
 * @own_bytes: their bytes
 * @trials: the first is the replay
 * @nr_trials: the number of @trials
 * @cannot_batch: the agent or the module is too old to limit a batch
 */
struct like {
	struct bench *bench;
	struct results file;
	struct profiled program;
	struct profiled_class mix[PROFILED_MAX_CLASSES];
	size_t nr_classes;
	double count;
	double bytes;
	double own_count;
	double own_bytes;
	struct like_trial trials[LIKE_MAX_TRIALS];
	size_t nr_trials;
	bool cannot_batch;
};

/* Returns the name of the option just read, if it does not go with --like; or else NULL. */
const char *like_find_conflict(int key, const struct args *args);

/* Does all that follows the parsing of bench's options, the report included. */
int like_run(struct bench *bench, char **argv);

/* Returns the parameters with which @engine replays @class, but for the settings. */
struct dpuscope_params like_params(const struct like *like, const struct profiled_class *class,
				   const struct engine *engine);

/* This is bench->emit_extra, and @extra is the struct like. */
void like_emit(struct emit *e, const struct bench *bench, void *extra);

#endif
