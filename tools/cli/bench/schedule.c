// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/bench/schedule.h"
#include "cli/progress.h"
#include "process/interrupt.h"

/* For the estimate: a job's set-up, and what its other steps take, in runs. */
#define SETUP_NS		(10 * NSEC_PER_MSEC)
#define CALIBRATION_RUNS	0.6
#define CALIBRATION_MAX_NS	(250 * NSEC_PER_MSEC)
#define CALIBRATION_STEPS	2
#define DEPTH_SEARCH_RUNS	30
#define PEAK_RUNS		3.6
#define UNLOADED_RUNS		0.25

/* A run covers its window, which at a low rate takes longer than the duration. */
static double run_ns(const struct bench_request *request)
{
	const struct dpuscope_params *params = &request->params;

	if (!params->rate || !params->size_bytes)
		return request->duration_ns;
	return fmax(request->duration_ns, 1e9 * support_window_count(params) / params->rate);
}

static double estimate_ns(const struct bench_request *request)
{
	double runs = request->runs + request->warmup + !request->no_latency;
	double load_ns = request->load ? bench_load_least_ns(request->load) : 0;

	if (request->count)
		return NAN;
	if (request->auto_depth)
		runs += DEPTH_SEARCH_RUNS;
	if (request->params.rate_percent)
		runs += PEAK_RUNS;
	if (request->unloaded)
		runs += UNLOADED_RUNS;
	return SETUP_NS + runs * fmax(run_ns(request), load_ns) + CALIBRATION_STEPS * load_ns +
	       fmin(CALIBRATION_RUNS * request->duration_ns, CALIBRATION_MAX_NS);
}

static struct units_text span_text(double ns)
{
	double seconds = ceil(ns / NSEC_PER_SEC), minutes = round(seconds / 60);
	struct units_text out;

	if (seconds < 120)
		snprintf(out.text, sizeof(out.text), "%.0f s", seconds);
	else if (minutes < 120)
		snprintf(out.text, sizeof(out.text), "%.0f min", minutes);
	else
		snprintf(out.text, sizeof(out.text), "%.0f h %.0f min", floor(minutes / 60),
			 fmod(minutes, 60));
	return out;
}

/* Returns the job with @index, or NULL if none of its rounds has run. */
static struct bench_job *job_at(const struct schedule *schedule, size_t index)
{
	uint32_t place = schedule->places[index];

	return place && place != SCHEDULE_SKIPPED ? &schedule->bench->jobs[place - 1] : NULL;
}

static size_t rounds_done(const struct schedule *schedule, size_t index)
{
	const struct bench_job *job = job_at(schedule, index);

	return job ? job->nr_rounds : 0;
}

static int skip(struct schedule *schedule, size_t index)
{
	schedule->places[index] = SCHEDULE_SKIPPED;
	return bench_skip_add(schedule->bench, index, error_text());
}

static int plan_job(struct schedule *schedule, size_t index)
{
	struct bench *bench = schedule->bench;
	struct bench_request request = grid_request(&bench->options, index);
	size_t missing = bench_nr_rounds(&bench->options) - rounds_done(schedule, index);

	if (request.engine && grid_is_sweep(&bench->options.grid)) {
		if (bench_check_job(request.engine, &request.params) || bench_load_check(&request))
			return -EUSAGE;
	} else if (request.engine && (bench_check_possible(request.engine, &request.params) ||
				      bench_load_check(&request))) {
		return skip(schedule, index);
	}
	/* The size is not known yet if it is the length of a file on the DPU. */
	if (request.params.size_bytes)
		bench_reserve(bench, &request.params);
	schedule->nr_jobs++;
	schedule->nr_results += request.params.direction == DPUSCOPE_BOTH ? 2 : 1;
	schedule->nr_steps += missing;
	if (missing)
		schedule->estimated_ns += missing * estimate_ns(&request);
	return 0;
}

int schedule_plan(struct schedule *schedule, struct bench *bench)
{
	size_t nr = grid_count(&bench->options.grid);
	int err = 0;

	*schedule = (struct schedule){ bench, calloc(nr, sizeof(*schedule->places)) };
	if (!schedule->places)
		return error_errno(ENOMEM, "cannot plan %zu jobs", nr);
	for (size_t i = 0; i < bench->nr_jobs; i++)
		schedule->places[bench->jobs[i].index] = i + 1;
	for (size_t index = 0; index < nr && !err; index++)
		err = plan_job(schedule, index);
	if (!err && !schedule->nr_jobs)
		return error_usage("none of the %zu jobs can be done: %s", nr,
				   bench->skips[0].reason);
	return err;
}

int schedule_print(const struct schedule *schedule)
{
	const struct bench *bench = schedule->bench;
	const struct bench_options *options = &bench->options;
	size_t steps = schedule->nr_jobs * bench_nr_rounds(options);
	struct emit e;

	emit_begin(&e, stdout, options->format);
	emit_bool(&e, "dry_run", NULL, true);
	emit_u64(&e, "jobs", "jobs", schedule->nr_jobs);
	emit_u64(&e, "rounds", options->rounds ? "rounds" : NULL, bench_nr_rounds(options));
	emit_u64(&e, "missing_job_rounds", NULL, schedule->nr_steps);
	if (options->resume)
		emit_shown(&e, "missing", "%zu of %zu", schedule->nr_steps, steps);
	emit_real(&e, "estimated_ns", NULL, round(schedule->estimated_ns), 0);
	if (isnan(schedule->estimated_ns))
		emit_shown(&e, "time", "unknown: with a count, it depends on the device's speed");
	else
		emit_shown(&e, "time", "about %s", span_text(schedule->estimated_ns).text);
	emit_bytes(&e, "buffer_bytes", "buffer", bench->buffer_bytes);
	grid_emit(&e, options);
	bench_skips_emit(&e, bench);
	return emit_end(&e);
}

static void set_label(const struct schedule *schedule, uint32_t round)
{
	struct bench *bench = schedule->bench;
	size_t done = schedule->nr_done, left = schedule->nr_steps - done;
	double left_ns = done ? (double)(monotonic_ns() - schedule->start_ns) / done * left :
				schedule->estimated_ns;
	char rounds[32] = "", time[48] = "";

	if (bench->options.rounds > 1)
		snprintf(rounds, sizeof(rounds), ", round %u", round);
	if (schedule->nr_steps > 1 && !isnan(left_ns))
		snprintf(time, sizeof(time), ", %s left", span_text(left_ns).text);
	snprintf(bench->label, sizeof(bench->label), " (%zu/%zu%s%s)", done + 1,
		 schedule->nr_steps, rounds, time);
}

/* Appends the finished runs, even of a failed job. Returns @err, or else its own failure. */
static int append_rows(const struct bench *bench, const struct bench_job *job, int err)
{
	const struct bench_options *options = &bench->options;
	struct error_saved saved;
	int own;

	if (!options->tag)
		return err;
	error_save(&saved);
	own = tag_append(options->tag, job->flow[options->params.direction].runs, job->nr_runs);
	if (!err)
		return own;
	if (own)
		progress_note("%s", error_text());
	error_restore(&saved);
	return err;
}

/* The last job has just run, and ended with @err. This makes it a round of the job at @index. */
static int keep_round(struct schedule *schedule, size_t index, int err)
{
	struct bench *bench = schedule->bench;
	struct bench_job *job = bench_last_job(bench), *earlier = job_at(schedule, index);

	job->index = index;
	err = err ?: bench_round_finish(job);
	err = append_rows(bench, job, err);
	if (!earlier) {
		schedule->places[index] = bench->nr_jobs;
		return err;
	}
	if (err)
		bench_round_abandon(earlier, job);
	else
		err = bench_round_add(earlier, job);
	bench_drop_last_job(bench);
	return err;
}

/* Where only the size varies, a size that the user has named is not skipped. */
static int skip_or_fail(struct schedule *schedule, size_t index)
{
	struct bench *bench = schedule->bench;
	const struct grid *grid = &bench->options.grid;
	const struct list_value *size = &grid_sizes(grid)->values[index % grid_sizes(grid)->nr];

	if (job_at(schedule, index))
		return bench->refusal;
	if (grid_is_sweep(grid)) {
		if (bench->refusal != -EDOM || !size->from_range)
			return bench->refusal;
		progress_note("skipping %s: %s", units_exact(size->number).text, error_text());
	}
	schedule->nr_steps -= bench_nr_rounds(&bench->options);
	return skip(schedule, index);
}

static int run_job(struct schedule *schedule, size_t index, uint32_t round)
{
	struct bench *bench = schedule->bench;
	struct bench_request request = grid_request(&bench->options, index);
	const struct bench_job *earlier = job_at(schedule, index);
	size_t before = bench->nr_jobs;
	int err;

	/* A result has one depth, so only the first round searches for it. */
	if (earlier && request.auto_depth) {
		request.params.depth = earlier->setup.params.depth;
		request.auto_depth = false;
	}
	err = interrupt_check() ?: bench_connect(bench, &request) ?:
	      bench_resume_check_agent(bench);
	if (err)
		return err;
	schedule->start_ns = schedule->start_ns ?: monotonic_ns();
	set_label(schedule, round);
	err = bench_measure(bench, &request);
	if (bench->nr_jobs == before)
		return err == -EDOM ? skip_or_fail(schedule, index) : err;
	schedule->nr_done++;
	return keep_round(schedule, index, err) ?: bench_save_job(bench, job_at(schedule, index));
}

static void shuffle(uint32_t *items, size_t nr, unsigned short seed[3])
{
	for (; nr > 1; nr--) {
		size_t other = erand48(seed) * nr;
		uint32_t last = items[nr - 1];

		items[nr - 1] = items[other];
		items[other] = last;
	}
}

/* Lists the jobs that lack @round. One engine's stay together, since a change takes long. */
static size_t list_round(const struct schedule *schedule, uint32_t round, uint32_t *order)
{
	const struct bench_options *options = &schedule->bench->options;
	size_t nr_engines = options->grid.nr_engines, nr = 0;
	size_t each = grid_count(&options->grid) / nr_engines;
	uint64_t now_ns = monotonic_ns();
	unsigned short seed[3] = { getpid(), now_ns >> 16, now_ns };
	uint32_t engines[ENGINE_MAX];

	for (size_t i = 0; i < nr_engines; i++)
		engines[i] = i;
	if (options->rounds > 1)
		shuffle(engines, nr_engines, seed);
	for (size_t i = 0; i < nr_engines; i++) {
		size_t first = nr;

		for (size_t index = engines[i] * each; index < (engines[i] + 1) * each; index++)
			if (schedule->places[index] != SCHEDULE_SKIPPED &&
			    rounds_done(schedule, index) < round)
				order[nr++] = index;
		if (options->rounds > 1)
			shuffle(order + first, nr - first, seed);
	}
	return nr;
}

static int run_rounds(struct schedule *schedule, uint32_t *order)
{
	struct bench *bench = schedule->bench;
	int err = 0;

	/* The report describes the buffer and the agent, so it needs them even with no job. */
	if (!schedule->nr_steps)
		return bench_connect(bench, &bench->jobs[0].request) ?:
		       bench_resume_check_agent(bench);
	for (uint32_t round = 1; round <= bench_nr_rounds(&bench->options) && !err; round++) {
		size_t nr = list_round(schedule, round, order);

		if (nr && bench->connected)
			bench_renew(bench);
		for (size_t i = 0; i < nr && !err; i++)
			err = run_job(schedule, order[i], round);
	}
	return err;
}

static int by_index(const void *left, const void *right)
{
	const struct bench_job *a = left, *b = right;

	return (a->index > b->index) - (a->index < b->index);
}

int schedule_run(struct schedule *schedule)
{
	struct bench *bench = schedule->bench;
	const struct grid *grid = &bench->options.grid;
	uint32_t *order = calloc(grid_count(grid), sizeof(*order));
	int err;

	err = order ? run_rounds(schedule, order) : error_errno(ENOMEM, "cannot order the jobs");
	free(order);
	bench_save_end(bench);
	if (bench->nr_jobs)
		qsort(bench->jobs, bench->nr_jobs, sizeof(*bench->jobs), by_index);
	bench_skips_sort(bench);
	if (err || bench->nr_jobs)
		return err;
	if (grid_is_sweep(grid))
		return error_set(EDOM, "the engine %s can do none of these sizes",
				 bench->info.engine);
	return error_set(EDOM, "none of the %zu jobs can be done: %s", grid_count(grid),
			 bench->skips[bench->nr_skips - 1].reason);
}

void schedule_free(struct schedule *schedule)
{
	free(schedule->places);
}
