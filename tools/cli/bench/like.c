// SPDX-License-Identifier: GPL-2.0
/* Chooses the mix and the trials of "bench --like", and measures them. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "cli/bench/like.h"
#include "cli/report/report.h"
#include "common/loop.h"
#include "results/stats.h"

/* A class with less than this share of the operations and of the bytes is left out. */
#define LEAST_SHARE		0.01
/* A class with this share of the operations gives the mix its latency. */
#define LATENCY_SHARE		0.9
/* The depth grows by this factor, until a step gains too little or a limit is reached. */
#define DEPTH_STEP		4
#define LEAST_GAIN		1.1
#define DEEPEST			256
#define MAX_BYTES_IN_FLIGHT	(256 << 20)
#define TRIED_BATCH		16

const char *like_find_conflict(int key, const struct args *args)
{
	static const char *const names[] = {
		"--size", "--direction", "--initiator", "--op", "--rate", "--arrival", "--load",
		"--rounds", "--resume", "--dry-run", "--input", "--output", "--expect", "--tag",
		"--record",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names) && key != ARG_WORD; i++)
		if (!strcmp(args->name, names[i]))
			return names[i];
	return NULL;
}

static bool is_receive(const struct profiled_class *class)
{
	return class->operation == PROFILED_RECEIVE;
}

/* A program's receives are its peer's posts, so they count only if it posted nothing itself. */
static void choose_mix(struct like *like)
{
	const struct profiled_class *all = like->program.classes;
	const struct profiled_class *end = all + like->program.nr_classes;
	bool receives = profiled_only_receives(&like->program);

	for (const struct profiled_class *class = all; class < end; class++) {
		if (is_receive(class) != receives)
			continue;
		like->own_count += class->count;
		like->own_bytes += class->bytes;
	}
	for (const struct profiled_class *class = all; class < end; class++) {
		if (is_receive(class) != receives ||
		    (class->count < LEAST_SHARE * like->own_count &&
		     class->bytes <= LEAST_SHARE * like->own_bytes))
			continue;
		like->mix[like->nr_classes++] = *class;
		like->count += class->count;
		like->bytes += class->bytes;
	}
}

static int load_profile(struct like *like, const char *name)
{
	int fd = file_open(name, O_RDONLY, 0), err;
	char text[ERROR_TEXT_LEN];
	const char *lack;

	if (fd < 0)
		return fd;
	err = results_load(&like->file, fd, name);
	close(fd);
	if (err == -ENOMSG || (!err && !like->file.is_profile))
		return error_set(EINVAL,
				 "%s is no profile; make one with 'dpuscope profile --timing --json -o FILE -- CMD'",
				 name);
	if (err)
		return err;
	profiled_read(&like->program, like->file.json);
	choose_mix(like);
	if (!like->nr_classes)
		return error_set(ENODATA,
				 "%s has no send, write, read or receive of a program, so there is nothing to replay",
				 name);
	if (results_find_failure(&like->file, text, sizeof(text)))
		report_warn(text);
	lack = profiled_lack(&like->program);
	if (lack && !like->program.is_timed) {
		snprintf(text, sizeof(text), "%s %s", name, lack);
		report_warn(text);
	}
	return 0;
}

struct dpuscope_params like_params(const struct like *like, const struct profiled_class *class,
				   const struct engine *engine)
{
	struct dpuscope_params params = like->bench->options.params;
	enum profiled_operation operation = class->operation;
	bool fetches = operation == PROFILED_READ || operation == PROFILED_ATOMIC;
	bool dpu_posts = like->program.on_dpu != is_receive(class);

	params.size_bytes = fmin(fmax(round(class->bytes / class->count), 1), DPUSCOPE_MAX_SIZE);
	params.direction = dpu_posts == fetches ? DPUSCOPE_TO_DPU : DPUSCOPE_TO_HOST;
	/* The other engines have one initiator and one operation, which are their defaults. */
	if (!engine->uses_network)
		return params;
	params.initiator = dpu_posts ? DPUSCOPE_INITIATOR_DPU : DPUSCOPE_INITIATOR_HOST;
	if (operation == PROFILED_SEND || is_receive(class))
		params.op = DPUSCOPE_OP_SEND;
	return params;
}

static int measure_class(struct like *like, struct like_trial *trial, struct like_settings asked,
			 const struct profiled_class *class)
{
	struct bench *bench = like->bench;
	struct bench_request request = bench_request_default(bench);
	const struct bench_flow *flow;
	const struct bench_job *job;
	struct stats_median rate;
	double bytes;
	int err;

	request.engine = asked.engine;
	request.unloaded = false;
	request.params = like_params(like, class, asked.engine);
	request.params.depth = asked.depth;
	request.params.queues = asked.queues;
	request.params.batch = asked.batch;
	snprintf(bench->label, sizeof(bench->label), " (%s, depth %u)", asked.engine->name,
		 asked.depth);
	err = bench_measure(bench, &request);
	if (err)
		return err;
	job = bench_last_job(bench);
	flow = &job->flow[request.params.direction];
	rate = bench_median_rate(flow->runs, job->nr_runs);
	bytes = class->count * request.params.size_bytes;
	trial->seconds += bytes / rate.median;
	trial->least_seconds += bytes / rate.high;
	trial->most_seconds += bytes / rate.low;
	trial->settings.depth = MIN(trial->settings.depth, job->setup.params.depth);
	trial->settings.queues = MIN(trial->settings.queues, job->setup.params.queues);
	trial->emulated = bench_job_info(bench, job)->emulated;
	if (flow->latency.samples && class->count >= LATENCY_SHARE * like->count)
		trial->p50_ns = flow->latency.p50_ns;
	return 0;
}

static struct like_trial *last_trial(struct like *like)
{
	return &like->trials[like->nr_trials - 1];
}

static void add_skipped(struct like *like, enum like_change change, struct like_settings settings,
			const char *why)
{
	struct like_trial *trial = &like->trials[like->nr_trials++];

	*trial = (struct like_trial){ change, settings, NAN, NAN, NAN, NAN };
	snprintf(trial->skipped, sizeof(trial->skipped), "%s", why);
}

/* What an engine refuses is skipped, and so is another engine that cannot be reached. */
static int run_trial(struct like *like, enum like_change change, struct like_settings settings)
{
	struct like_trial trial = { change, settings, .p50_ns = NAN };
	struct bench *bench = like->bench;
	size_t nr_jobs = bench->nr_jobs;
	int err = 0;

	for (size_t i = 0; i < like->nr_classes && !err; i++)
		err = measure_class(like, &trial, settings, &like->mix[i]);
	if (!err) {
		like->trials[like->nr_trials++] = trial;
		return 0;
	}
	if (err != -EDOM && (change != LIKE_ENGINE || err == -EINTR || bench->nr_jobs > nr_jobs))
		return err;
	add_skipped(like, change, settings, error_text());
	if (err != -EDOM)
		bench_renew(bench);
	return 0;
}

static uint32_t whole(double mean, uint32_t most)
{
	return fmin(fmax(round(mean), 1), most);
}

/* The user's options come first. What the profile does not say is 1. */
static struct like_settings settings_of_program(const struct like *like)
{
	const struct bench_options *options = &like->bench->options;
	const struct profiled *program = &like->program;
	struct like_settings settings = {
		.engine = like->bench->engine,
		.depth = options->gave_depth ? options->params.depth :
					       whole(program->depth, DPUSCOPE_MAX_DEPTH),
		.queues = options->gave_queues ? options->params.queues :
						 whole(program->queue_pairs, DPUSCOPE_MAX_QUEUES),
	};

	settings.batch = options->params.batch ?:
			 whole(program->batch, MIN(settings.depth, DPUSCOPE_BATCH));
	return settings;
}

/* An agent or a module from before the parameter "batch" refuses every job that has it. */
static int replay(struct like *like, struct like_settings *settings)
{
	int err = run_trial(like, LIKE_REPLAY, *settings);

	if (err || !like->trials->skipped[0] || !strstr(like->trials->skipped, "batch"))
		return err;
	like->nr_trials = 0;
	like->cannot_batch = true;
	settings->batch = 0;
	return run_trial(like, LIKE_REPLAY, *settings);
}

static uint32_t deepest(const struct like *like, struct like_settings settings)
{
	uint64_t size = 1, most = MAX(DEEPEST, MIN(2 * settings.depth, DPUSCOPE_MAX_DEPTH));

	for (size_t i = 0; i < like->nr_classes; i++)
		size = MAX(size, like_params(like, &like->mix[i], settings.engine).size_bytes);
	return MIN(most, MAX_BYTES_IN_FLIGHT / size / settings.queues);
}

/* Leaves in *@best the last depth that was a clear gain. */
static int try_depths(struct like *like, struct like_settings *best)
{
	uint32_t limit = deepest(like, *best);
	double seconds = like->trials->seconds;

	if (best->depth >= limit)
		add_skipped(like, LIKE_DEPTH, *best, "the program has enough in flight already");
	while (best->depth < limit) {
		struct like_settings settings = *best;
		int err;

		settings.depth = MIN(DEPTH_STEP * settings.depth, limit);
		err = run_trial(like, LIKE_DEPTH, settings);
		if (err || !(seconds / last_trial(like)->seconds >= LEAST_GAIN))
			return err;
		seconds = last_trial(like)->seconds;
		*best = settings;
	}
	return 0;
}

/* Two batches must fit in the depth, or the queue would run empty between them. */
static int try_batch(struct like *like, struct like_settings *best)
{
	struct like_settings settings = *best;
	int err;

	settings.batch = MIN(MAX(TRIED_BATCH, 2 * best->batch), DPUSCOPE_BATCH);
	settings.depth = MAX(best->depth, MIN(2 * settings.batch, deepest(like, *best)));
	settings.batch = MIN(settings.batch, settings.depth / 2);
	if (like->cannot_batch || settings.batch <= best->batch) {
		add_skipped(like, LIKE_BATCH, *best, like->cannot_batch ?
			    "the agent or the module is too old to set a batch" :
			    "the program's batch is as long as the depth or the loop allows");
		return 0;
	}
	err = run_trial(like, LIKE_BATCH, settings);
	if (!err && !last_trial(like)->skipped[0])
		*best = settings;
	return err;
}

/* An engine that takes the function from its driver is never tried unasked. */
static int try_engine(struct like *like, const struct engine *engine, struct like_settings own,
		      struct like_settings best)
{
	const char *bdf = like->bench->info.bdf.text;
	int err;

	if (engine == own.engine || !engine->has_agent || !own.engine->has_agent)
		return 0;
	own.engine = engine;
	best.engine = engine;
	if (!(engine->exports_key ? dma_card_fits(bdf) : engine->fits(bdf))) {
		add_skipped(like, LIKE_ENGINE, own, "the device does not have this engine");
		return 0;
	}
	if (!like->bench->options.remote) {
		add_skipped(like, LIKE_ENGINE, own, "a second engine needs --remote");
		return 0;
	}
	err = run_trial(like, LIKE_ENGINE, own);
	if (err || last_trial(like)->skipped[0] ||
	    (best.depth == own.depth && best.batch == own.batch))
		return err;
	return run_trial(like, LIKE_ENGINE, best);
}

static int run_trials(struct like *like)
{
	struct like_settings own = settings_of_program(like), best;
	int err;

	for (size_t i = 0; i < like->nr_classes; i++) {
		struct dpuscope_params params = like_params(like, &like->mix[i], own.engine);

		bench_reserve(like->bench, &params);
	}
	err = replay(like, &own);
	if (err)
		return err;
	if (like->trials->skipped[0])
		return error_set(EDOM, "the engine %s cannot replay %s: %s", own.engine->name,
				 like->file.name, like->trials->skipped);
	best = own;
	err = try_depths(like, &best) ?: try_batch(like, &best);
	for (const struct engine *engine = engine_table; engine->name && !err; engine++)
		err = try_engine(like, engine, own, best);
	return err;
}

static int check_save(const struct bench_options *options)
{
	if (!options->save)
		return 0;
	return file_check_not_input(options->save, options->like) ?:
	       file_check_writable(options->save);
}

/* This runs before binding, so that no function is taken from its driver for a refused job. */
static int check_mix(const struct like *like)
{
	const struct engine *engine = like->bench->engine;
	int err = bench_check_engine(engine);

	for (size_t i = 0; i < like->nr_classes && !err; i++) {
		struct dpuscope_params params = like_params(like, &like->mix[i], engine);

		err = bench_check_job(engine, &params);
	}
	return err;
}

int like_run(struct bench *bench, char **argv)
{
	const struct bench_options *options = &bench->options;
	struct like *like = calloc(1, sizeof(*like));
	int err;

	if (!like)
		return error_errno(ENOMEM, "--like");
	like->bench = bench;
	bench->own_text = true;
	bench->emit_extra = like_emit;
	bench->extra = like;
	err = load_profile(like, options->like) ?: check_save(options) ?:
	      bench_choose(bench, NULL) ?: check_mix(like) ?: bench_open(bench, NULL, argv) ?:
	      run_trials(like);
	err = bench_close(bench, err);
	if (err != -EUSAGE)
		err = bench_report(bench, err);
	results_free(&like->file);
	free(like);
	return err;
}
