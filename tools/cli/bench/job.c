// SPDX-License-Identifier: GPL-2.0
/* Runs one job: set-up, calibration, the timed runs and the latency pass. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/bench/job.h"
#include "cli/progress.h"
#include "process/interrupt.h"
#include "results/depth.h"
#include "results/reference.h"

/* Calibration ends with a run that lasts a quarter of the target, or this long at most. */
#define CALIBRATION_ENOUGH_NS	(100 * NSEC_PER_MSEC)
#define CALIBRATION_MAX_GROWTH	64
/* At a rate that the device may not hold, a run can take this many times the target. */
#define OVERLOAD_FACTOR		4
/* The user is told if the depth or the window makes a run this much longer than the target. */
#define LONG_RUN_EXCESS_NS	(5 * NSEC_PER_SEC)
/* A depth or a peak is tried by the median of this many runs. */
#define TRIAL_RUNS		3

int job_call(struct bench *bench, const struct dpuscope_call *kind, void *arg)
{
	int err = bench_agent_find_cause(bench, 0);

	if (err)
		return err;
	err = kind ? chardev_job_call(&bench->dev, kind, arg) :
		     chardev_call(&bench->dev, DPUSCOPE_IOC_JOB_END, NULL);
	return err ? bench_agent_find_cause(bench, err) : 0;
}

/* Sets up the kernel's job with the parameters in @setup, and its load. A failure leaves none. */
static int set_up(struct bench *bench, struct bench_job *job, struct dpuscope_setup *setup)
{
	int err = job_call(bench, &dpuscope_call_setup, setup);
	struct dpuscope_setup load = {};
	struct error_saved saved;

	if (err || !job->request.load)
		return err;
	load.params = bench_load_params(&job->request);
	err = job_call(bench, &dpuscope_call_setup, &load);
	if (!err) {
		bench_load_granted(&job->load, &load);
		return 0;
	}
	error_save(&saved);
	chardev_call(&bench->dev, DPUSCOPE_IOC_JOB_END, NULL);
	error_restore(&saved);
	return err;
}

const char *bench_job_check(const struct bench *bench, const struct bench_job *job,
			    unsigned int direction)
{
	if (bench->reference.name)
		return REFERENCE_CHECK;
	return job->setup.flow[direction].check[0] ? job->setup.flow[direction].check : NULL;
}

static int compare_with_reference(const struct bench *bench, const struct bench_job *job)
{
	uint64_t offset = job->setup.flow[DPUSCOPE_TO_HOST].buffer_offset;

	if (!bench->reference.name)
		return 0;
	return reference_compare(bench->reference.fd, bench->reference.name,
				 bench->dev.data + offset, job->setup.params.size_bytes);
}

void job_show(const struct bench *bench, const struct bench_job *job, const char *stage)
{
	if (!bench->quiet)
		progress_set("%s%s, %s", units_exact(job->setup.params.size_bytes).text,
			     bench->label, stage);
}

int job_run_once(struct bench *bench, struct bench_job *job, struct dpuscope_run_figures *run)
{
	int err = job_call(bench, &dpuscope_call_run, run) ?: compare_with_reference(bench, job);

	bench_for_each_flow(direction, job) {
		struct dpuscope_flow_figures *result = &run->flow[direction];
		struct bench_flow *flow = &job->flow[direction];

		if (!err && !result->time_ns)
			err = error_set(ERANGE, "a run was too short for the clock; raise --count");
		if (bench->reference.name)
			result->verified_bytes = job->setup.params.size_bytes;
		if (err)
			flow->unfinished_bytes += result->bytes;
		/* Operations that Ctrl-C cancels do not count as errors. */
		if (err != -EINTR)
			flow->sum.errors += result->errors;
	}
	return err;
}

/* Makes a run that is discarded. *@time_ns gets the time of the slower direction. */
static int warm_up(struct bench *bench, struct bench_job *job, uint64_t count, uint64_t *time_ns)
{
	struct dpuscope_run_figures run = { .count = count, .warmup = true };
	int err;

	job_show(bench, job, "warming up");
	err = job_run_once(bench, job, &run);
	*time_ns = 0;
	for (unsigned int direction = 0; direction < DPUSCOPE_NR_DIRECTIONS && !err; direction++) {
		job->flow[direction].warmup_bytes += run.flow[direction].bytes;
		if (run.flow[direction].time_ns > *time_ns)
			*time_ns = run.flow[direction].time_ns;
	}
	return err;
}

static uint64_t scale_count(uint64_t count, double factor)
{
	double scaled = count * factor + 0.5;

	return scaled < 1 ? 1 : scaled < 0x1p62 ? (uint64_t)scaled : 1ULL << 62;
}

/* Sets the count that takes --duration, or a greater one if the depth or the window needs it. */
static void choose_count(const struct bench *bench, struct bench_job *job, double transfer_ns)
{
	uint64_t depth = bench_depth_count(job), window = support_window_count(&job->setup.params);
	uint64_t least = depth > window ? depth : window, target_ns = job->request.duration_ns;

	if (job->setup.params.rate)
		transfer_ns = MAX(1e9 / job->setup.params.rate, transfer_ns / OVERLOAD_FACTOR);
	job->count = scale_count(1, target_ns / transfer_ns);
	if (job->count >= least)
		return;
	job->count = least;
	if (!bench->quiet && least * transfer_ns > target_ns + LONG_RUN_EXCESS_NS)
		progress_note("%s: a run needs %" PRIu64
			      " transfers to %s, and may take %s; --count makes it shorter",
			      units_exact(job->setup.params.size_bytes).text, least,
			      depth > window ? "fill the depth" : "cover the window",
			      units_time(least * transfer_ns).text);
}

/* The first transfer meets cold caches, so it is repeated unless it is very long. */
int job_time_one(struct bench *bench, struct bench_job *job, uint64_t *time_ns)
{
	int err = warm_up(bench, job, 1, time_ns);

	return err || *time_ns >= NSEC_PER_SEC ? err : warm_up(bench, job, 1, time_ns);
}

int job_calibrate(struct bench *bench, struct bench_job *job)
{
	uint64_t enough_ns = job->request.duration_ns / 4, count = 1, time_ns;
	int err;

	if (enough_ns > CALIBRATION_ENOUGH_NS)
		enough_ns = CALIBRATION_ENOUGH_NS;
	/* Transfers in flight together wait for a load only once, so one alone would mislead. */
	if (job->request.load) {
		count = bench_depth_count(job);
		err = warm_up(bench, job, count, &time_ns);
	} else {
		err = job_time_one(bench, job, &time_ns);
	}
	while (!err && time_ns < enough_ns) {
		double growth = 2.0 * enough_ns / time_ns;

		count = scale_count(count, growth < CALIBRATION_MAX_GROWTH ? growth :
					   CALIBRATION_MAX_GROWTH);
		err = warm_up(bench, job, count, &time_ns);
	}
	if (!err)
		choose_count(bench, job, (double)time_ns / count);
	return err;
}

static int timed_run(struct bench *bench, struct bench_job *job)
{
	struct dpuscope_run_figures run = { .count = job->count };
	char stage[32];
	int err;

	snprintf(stage, sizeof(stage), "run %u/%u", job->nr_runs + 1, job->request.runs);
	job_show(bench, job, stage);
	err = job_run_once(bench, job, &run);
	if (err)
		return err;
	bench_for_each_flow(direction, job) {
		const struct dpuscope_flow_figures *result = &run.flow[direction];
		struct bench_flow *flow = &job->flow[direction];

		flow->runs[job->nr_runs] = (struct tag_row){ result->bytes, result->time_ns };
		flow->sum.bytes += result->bytes;
		flow->sum.ops += result->ops;
		flow->sum.time_ns += result->time_ns;
		flow->sum.verified_bytes += result->verified_bytes;
	}
	job->host_cpu_ns += run.host_cpu_ns;
	job->dpu_cpu_ns += run.dpu_cpu_ns;
	job->sync_ns += run.sync_ns;
	bench_load_add(&job->load.sum, &run.load);
	job->nr_runs++;
	return 0;
}

static int fetch_histogram(struct bench *bench, struct bench_job *job, unsigned int direction)
{
	struct dpuscope_histogram all;
	int err = chardev_histogram(&bench->dev, direction, &all);

	if (err)
		return err == -ENOTTY ? 0 : err;
	return histogram_add(&job->flow[direction].histogram, &all);
}

static int keep_latency(struct bench *bench, struct bench_job *job,
			const struct dpuscope_latency_figures *latency)
{
	int err = 0;

	job->retransmissions = latency->retransmissions;
	job->retransmissions_known = latency->retransmissions_known;
	bench_for_each_flow(direction, job) {
		struct bench_flow *flow = &job->flow[direction];

		flow->latency = latency->flow[direction];
		flow->latency_bytes += latency->count * job->setup.params.size_bytes;
		flow->held = offered_judge(job->setup.params.rate, job->count, flow->runs,
					   job->nr_runs, &flow->latency);
		histogram_free(&flow->histogram);
		err = err ?: fetch_histogram(bench, job, direction);
	}
	return err;
}

static int measure_latency(struct bench *bench, struct bench_job *job)
{
	struct dpuscope_latency_figures latency = {
		.count = job->request.no_latency ? 0 : job->count,
	};
	int err;

	job_show(bench, job, "latency");
	err = job_call(bench, &dpuscope_call_latency, &latency) ?:
	      keep_latency(bench, job, &latency);
	if (err)
		return err;
	/* The latency pass has overwritten the data that --output will store, so compare again. */
	return latency.count ? compare_with_reference(bench, job) : 0;
}

static int set_count(struct bench *bench, struct bench_job *job)
{
	job->count = job->request.count;
	return job->count ? 0 : job_calibrate(bench, job);
}

/* The trials that find the depth and the peak have no rate. */
static struct dpuscope_params trial_params(const struct bench_request *request, uint32_t depth)
{
	struct dpuscope_params params = request->params;

	params.depth = depth;
	params.rate = 0;
	params.rate_percent = 0;
	params.arrival = DPUSCOPE_ARRIVAL_FIXED;
	return params;
}

/* Ends the kernel's job, and sets it up again with other parameters. */
static int change_params(struct bench *bench, struct bench_job *job, struct dpuscope_params params)
{
	struct dpuscope_setup setup = { .params = params };
	int err;

	err = job_call(bench, NULL, NULL) ?: set_up(bench, job, &setup);
	if (err)
		return err;
	setup.register_ns += job->setup.register_ns;
	job->setup = setup;
	return 0;
}

int job_try_rate(struct bench *bench, struct bench_job *job, double *bytes_per_s)
{
	struct tag_row runs[TRIAL_RUNS];

	for (struct tag_row *run = runs; run < runs + TRIAL_RUNS; run++) {
		int err = warm_up(bench, job, job->count, &run->time_ns);

		if (err)
			return err;
		run->bytes = job->count * job->setup.params.size_bytes;
	}
	*bytes_per_s = bench_median_rate(runs, TRIAL_RUNS).median;
	return 0;
}

static int try_depth(void *context, uint32_t *depth, double *rate)
{
	struct bench *bench = context;
	struct bench_job *job = bench_last_job(bench);
	int err = change_params(bench, job, trial_params(&job->request, *depth)) ?:
		  set_count(bench, job) ?: job_try_rate(bench, job, rate);

	*depth = job->setup.params.depth;
	return err;
}

/* Finds the depth and the rate that the request leaves open, and sets the job up with them. */
static int settle(struct bench *bench, struct bench_job *job)
{
	const struct bench_request *request = &job->request;
	struct dpuscope_params params = request->params;
	int err = 0;

	if (request->auto_depth)
		err = depth_search(try_depth, bench, &params.depth);
	if (!err && request->auto_depth && params.rate_percent)
		err = change_params(bench, job, trial_params(request, params.depth));
	if (!err && params.rate_percent)
		err = probe_rate(bench, job, &params.rate);
	/* If the job has failed, its result still says what was asked for. */
	job->setup.params.rate = params.rate;
	job->setup.params.rate_percent = params.rate_percent;
	job->setup.params.arrival = params.arrival;
	return err ?: change_params(bench, job, params);
}

/* The timed runs, with the traffic of others during them, and then their latency. */
static int measure_runs(struct bench *bench, struct bench_job *job)
{
	struct bench_reading before = bench_foreign_read(bench), after;
	int err = 0;

	while (!err && job->nr_runs < job->request.runs)
		err = timed_run(bench, job);
	if (err)
		return err;
	after = bench_foreign_read(bench);
	err = measure_latency(bench, job);
	if (!err)
		bench_foreign_keep(job, &before, &after);
	return err;
}

static int measure(struct bench *bench, struct bench_job *job)
{
	const struct bench_request *request = &job->request;
	uint64_t time_ns;
	int err = 0;

	if (request->auto_depth || request->params.rate_percent)
		err = settle(bench, job);
	if (!err)
		err = set_count(bench, job);
	for (uint32_t i = 0; i < request->warmup && !err; i++)
		err = warm_up(bench, job, job->count, &time_ns);
	return err ?: measure_runs(bench, job);
}

/* Fetches the latency of a failed job's finished runs. Closing the device ends the job. */
static void keep_partial_latency(struct bench *bench, struct bench_job *job)
{
	struct dpuscope_latency_figures latency = {};
	struct error_saved saved;

	error_save(&saved);
	if (job->nr_runs && !chardev_job_call(&bench->dev, &dpuscope_call_latency, &latency))
		keep_latency(bench, job, &latency);
	error_restore(&saved);
}

/* Says that the device grants less than was asked, but only when the grant changes. */
static void note_shortfall(struct bench *bench, const struct bench_job *job)
{
	const struct dpuscope_params *asked = &job->request.params, *got = &job->setup.params;
	struct dpuscope_params *last = &bench->granted;

	if (!job->request.auto_depth && got->depth < asked->depth && got->depth != last->depth) {
		progress_note("%s: the device grants a depth of %u, not %u",
			      units_exact(got->size_bytes).text, got->depth, asked->depth);
		last->depth = got->depth;
	}
	if (got->queues < asked->queues && got->queues != last->queues) {
		progress_note("%s: the device grants %u of the %u queues",
			      units_exact(got->size_bytes).text, got->queues, asked->queues);
		last->queues = got->queues;
	}
}

static int make_room(struct bench_job *job)
{
	bench_for_each_flow(direction, job) {
		struct bench_flow *flow = &job->flow[direction];

		flow->runs = calloc(job->request.runs, sizeof(*flow->runs));
		if (!flow->runs)
			return error_errno(ENOMEM, "cannot keep %u runs", job->request.runs);
	}
	return 0;
}

int bench_job_run(struct bench *bench, const struct bench_request *request)
{
	struct bench_job *job = array_append(&bench->jobs, &bench->nr_jobs, sizeof(*job));
	int err;

	if (!job)
		return -ENOMEM;
	job->request = *request;
	job->setup.params = request->params.rate_percent ?
			    trial_params(request, request->params.depth) : request->params;
	job->memcpy_bytes_per_s = NAN;
	job_show(bench, job, "setting up");
	err = set_up(bench, job, &job->setup);
	if (err) {
		bench_drop_last_job(bench);
		return err;
	}
	/* With the engine dma, one key serves all jobs, and the first reports its cost. */
	job->setup.register_ns += bench->offer.export_ns;
	bench->offer.export_ns = 0;
	if (!bench->quiet)
		note_shortfall(bench, job);
	bench_disk_announce(bench, job);
	err = make_room(job) ?: measure(bench, job);
	if (bench->refusal) {
		bench_drop_last_job(bench);
		return err;
	}
	if (err)
		keep_partial_latency(bench, job);
	else
		err = job_call(bench, NULL, NULL) ?: probe_unloaded(bench, job);
	job->failed = err && err != -EINTR;
	return err;
}
