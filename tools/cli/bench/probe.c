// SPDX-License-Identifier: GPL-2.0
/* What is measured beside a job: the peak that its rate is a share of, and its unloaded latency. */
#include <sys/param.h>

#include "cli/bench/job.h"

/* The unloaded latency is measured for this part of a run's time, within these counts. */
#define UNLOADED_PART		4
#define UNLOADED_MIN_COUNT	3
#define UNLOADED_MAX_COUNT	10000

static bool is_last_peak(const struct bench *bench, const struct bench_job *job)
{
	const struct dpuscope_field *field;

	dpuscope_for_each_field(field, dpuscope_param_table)
		if (dpuscope_field_get(field, &job->setup.params) !=
		    dpuscope_field_get(field, &bench->peak.params))
			return false;
	return bench->peak.transfers_per_s;
}

/* The count is calibrated even if the job has its own, which may be too low for the peak. */
static int measure_peak(struct bench *bench, struct bench_job *job)
{
	double bytes_per_s;
	int err;

	err = job_calibrate(bench, job) ?: job_try_rate(bench, job, &bytes_per_s);
	job->count = 0;
	if (!err)
		bench->peak = (struct bench_peak){ job->setup.params,
						   bytes_per_s / job->setup.params.size_bytes };
	return err;
}

static int refuse_share(struct bench *bench, const struct bench_job *job)
{
	bench->refusal = -EDOM;
	return error_set(EDOM,
			 "--rate %u%% of the peak, which is %.3g transfers a second, is below the lowest rate of 1 a second",
			 job->request.params.rate_percent, job->peak_transfers_per_s);
}

int probe_rate(struct bench *bench, struct bench_job *job, __u64 *rate)
{
	int err = is_last_peak(bench, job) ? 0 : measure_peak(bench, job);
	double share;

	if (err)
		return err;
	job->peak_transfers_per_s = bench->peak.transfers_per_s;
	share = job->peak_transfers_per_s * job->request.params.rate_percent / 100;
	if (share < 0.5)
		return job_call(bench, NULL, NULL) ?: refuse_share(bench, job);
	*rate = MIN(share + 0.5, DPUSCOPE_MAX_RATE);
	return 0;
}

static int time_alone(struct bench *bench, struct bench_job *alone,
		      struct dpuscope_latency_figures *latency)
{
	struct dpuscope_run_figures run = {};
	uint64_t time_ns;
	int err;

	err = job_call(bench, &dpuscope_call_setup, &alone->setup) ?:
	      job_time_one(bench, alone, &time_ns);
	if (err)
		return err;
	run.count = alone->request.duration_ns / UNLOADED_PART / time_ns;
	run.count = MIN(MAX(run.count, UNLOADED_MIN_COUNT), UNLOADED_MAX_COUNT);
	job_show(bench, alone, "unloaded latency");
	err = job_run_once(bench, alone, &run);
	if (!err)
		alone->count = run.count;
	return err ?: job_call(bench, &dpuscope_call_latency, latency) ?:
	       job_call(bench, NULL, NULL);
}

static int measure_unloaded(struct bench *bench, struct bench_job *job, unsigned int direction)
{
	struct bench_job alone = { .request = job->request, .setup.params = job->request.params };
	struct bench_flow *flow = &job->flow[direction];
	struct dpuscope_latency_figures latency = {};
	int err;

	alone.setup.params.direction = direction;
	alone.setup.params.depth = 1;
	alone.setup.params.queues = 1;
	err = time_alone(bench, &alone, &latency);
	flow->unloaded_latency_ns = latency.flow[direction].p50_ns;
	flow->warmup_bytes += alone.flow[direction].warmup_bytes;
	flow->latency_bytes += alone.count * job->setup.params.size_bytes;
	flow->unfinished_bytes += alone.flow[direction].unfinished_bytes;
	flow->sum.errors += alone.flow[direction].sum.errors;
	job->setup.register_ns += alone.setup.register_ns;
	return err;
}

bool bench_wants_unloaded(const struct bench_options *options)
{
	return (!options->gave_depth || options->auto_depth) && !options->count &&
	       !options->no_latency && !options->params.rate && !options->params.rate_percent &&
	       !options->input && !options->output && !options->expect && !options->tag;
}

int probe_unloaded(struct bench *bench, struct bench_job *job)
{
	const struct dpuscope_params *params = &job->setup.params;
	bool is_alone = params->depth == 1 && params->queues == 1 &&
			params->direction != DPUSCOPE_BOTH && !job->request.load;
	int err = 0;

	if (params->rate)
		return 0;
	bench_for_each_flow(direction, job) {
		struct bench_flow *flow = &job->flow[direction];

		if (is_alone)
			flow->unloaded_latency_ns = flow->latency.p50_ns;
		else if (!err && job->request.unloaded && flow->latency.samples)
			err = measure_unloaded(bench, job, direction);
	}
	return err;
}
