// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "base/util.h"
#include "cli/survey/trial.h"

/* A run's time includes one latency in which the device is not yet or no longer busy. */
#define LATENCIES_PER_RUN	12
#define MIN_RUN_NS		(20.0 * NSEC_PER_MSEC)
#define AMPLE_RUN_NS		(50.0 * NSEC_PER_MSEC)
#define MAX_RUN_NS		(100.0 * NSEC_PER_MSEC)
#define MIN_RUNS		2
/* This many runs give a result its confidence interval. */
#define MAX_RUNS		6
#define MIN_COUNT		2
/* A queue holds the work of this many latencies, so that it stays full if its thread is late. */
#define AMPLE_LATENCIES		4
#define MIN_AMPLE_DEPTH		8
/* A job may meet a cliff, and then takes longer than expected. */
#define SAFETY			2

double trial_time_left_ns(const struct search *search)
{
	return (double)search->deadline_ns - search->device->now_ns(search->device->context);
}

void trial_pace(struct search *search, unsigned int nr_jobs)
{
	double least_ns = fmax(MIN_RUN_NS, LATENCIES_PER_RUN * search->result->least_ns);
	double job_ns = trial_time_left_ns(search) / nr_jobs - search->overhead_ns;

	search->runs = fmin(fmax(job_ns / least_ns, MIN_RUNS), MAX_RUNS);
	search->run_ns = fmax(fmin(job_ns / search->runs, MAX_RUN_NS), least_ns);
	if (job_ns >= MAX_RUNS * fmax(least_ns, AMPLE_RUN_NS))
		search->step = 2;
	else
		search->step = job_ns >= MIN_RUNS * least_ns ? 4 : 16;
}

double trial_expected(const struct search *search, uint64_t size_bytes)
{
	const struct search_result *result = search->result;

	return fmin(result->ops.per_s, result->bytes.per_s * result->bytes.size_bytes / size_bytes);
}

struct search_job trial_job(const struct search *search, uint64_t size_bytes, double per_s)
{
	double in_flight = AMPLE_LATENCIES * per_s * search->result->unloaded_ns / NSEC_PER_SEC;
	struct search_job job = {
		.size_bytes = size_bytes,
		.depth = MIN_AMPLE_DEPTH,
		.queues = search->queues,
		.runs = search->runs,
		.ample_depth = true,
	};

	while (job.depth < SEARCH_MAX_DEPTH && job.depth * job.queues < in_flight)
		job.depth *= 2;
	job.count = fmax(ceil(per_s * search->run_ns / NSEC_PER_SEC), MAX(MIN_COUNT, job.queues));
	/* If a few transfers take longer than a run should, there are fewer runs. */
	while (job.runs > MIN_RUNS &&
	       job.runs * job.count / per_s * NSEC_PER_SEC > 2 * search->runs * search->run_ns)
		job.runs--;
	job.depth = MIN(job.depth, MAX(job.count / job.queues, MIN_COUNT));
	return job;
}

bool trial_fits(const struct search *search, const struct search_job *job, double per_s,
		unsigned int nr)
{
	double run_ns = job->count / per_s * NSEC_PER_SEC + search->result->unloaded_ns;
	double job_ns = search->overhead_ns + (job->runs + job->warmup) * run_ns;

	return (nr - 1 + SAFETY) * job_ns < trial_time_left_ns(search);
}

static void raise_peaks(struct search_result *result, const struct search_job *job,
			const struct search_outcome *outcome)
{
	struct search_peak peak = {
		outcome->per_s, job->size_bytes, outcome->depth, outcome->queues,
	};

	if (job->window_bytes || job->offset_bytes || job->load_percent)
		return;
	if (!result->ops.per_s ||
	    (peak.size_bytes == result->ops.size_bytes && peak.per_s > result->ops.per_s))
		result->ops = peak;
	if (peak.per_s * peak.size_bytes > result->bytes.per_s * result->bytes.size_bytes)
		result->bytes = peak;
}

int trial_run(struct search *search, const struct search_job *job, double per_s,
	      struct search_outcome *outcome)
{
	const struct search_device *device = search->device;
	uint64_t start_ns = device->now_ns(device->context);
	struct search_job staged = *job;
	double overhead_ns;
	int err;

	if (!trial_fits(search, job, per_s, 1))
		return -ETIME;
	staged.stage = search->stage;
	*outcome = (struct search_outcome){};
	err = device->measure(device->context, &staged, outcome);
	if (err)
		return err;
	raise_peaks(search->result, job, outcome);
	/* The first job also waits for the buffer and the connection. */
	if (job->is_rough)
		return 0;
	overhead_ns = fmax((double)device->now_ns(device->context) - start_ns - outcome->run_ns, 0);
	if (search->overhead_ns)
		overhead_ns = (3 * search->overhead_ns + overhead_ns) / 4;
	search->overhead_ns = overhead_ns;
	return 0;
}
