// SPDX-License-Identifier: GPL-2.0
/* The latency of a job's runs. */
#include <linux/kernel.h>

#include "internal.h"

static bool has_latency(const struct dpuscope_job *job)
{
	u32 direction;

	dpuscope_for_each_flow(direction, job)
		if (!job->flow[direction].early_completion)
			return true;
	return false;
}

static int separate_pass(struct dpuscope_job *job, u64 count, struct dpuscope_error *err)
{
	struct dpuscope_run_figures run = { .count = count, .latency = 1 };
	u32 direction;
	int ret;

	dpuscope_for_each_flow(direction, job)
		memset(&job->flow[direction].latency, 0, sizeof(struct dpuscope_histogram));
	ret = dpuscope_job_run(job, &run, err);
	if (!ret)
		job->untimed_runs = false;
	return ret;
}

int dpuscope_job_latency(struct dpuscope_job *job, struct dpuscope_latency_figures *latency,
			 struct dpuscope_error *err)
{
	u64 count = job->untimed_runs && has_latency(job) ? latency->count : 0;
	u32 direction;
	int ret;

	memset(latency, 0, sizeof(*latency));
	ret = count ? separate_pass(job, count, err) : 0;
	if (ret)
		return ret;
	latency->count = count;

	/* If some runs were not timed, the samples would not represent the job. */
	if (job->untimed_runs)
		return 0;
	dpuscope_for_each_flow(direction, job)
		dpuscope_latency_summarise(&job->flow[direction].latency,
					   &latency->flow[direction]);
	return 0;
}

int dpuscope_job_histogram(const struct dpuscope_job *job, u32 direction,
			   struct dpuscope_histogram *to, struct dpuscope_error *err)
{
	if (direction >= DPUSCOPE_NR_DIRECTIONS || !dpuscope_job_has(job, direction))
		return dpuscope_error_set(err, -EINVAL, "the job has no direction %u", direction);
	if (!job->untimed_runs)
		*to = job->flow[direction].latency;
	return 0;
}
