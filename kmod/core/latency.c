// SPDX-License-Identifier: GPL-2.0
/* From a histogram to percentiles. */
#include <linux/kernel.h>

#include "internal.h"

/* Nearest rank: the lowest value with @per_mille of the samples at or below it. */
static u64 percentile(const struct dpuscope_histogram *h, u32 per_mille)
{
	u64 rank = h->samples / 1000 * per_mille +
		   DIV_ROUND_UP(h->samples % 1000 * per_mille, 1000);
	u64 seen = 0;
	u32 i;

	if (rank == 1)
		return h->min;
	if (rank == h->samples)
		return h->max;
	for (i = 0; i < DPUSCOPE_HISTOGRAM_BUCKETS - 1; i++) {
		seen += h->counts[i];
		if (seen >= rank)
			break;
	}
	return min(max(dpuscope_histogram_middle(i), h->min), h->max);
}

void dpuscope_latency_summarise(const struct dpuscope_histogram *h,
				struct dpuscope_percentiles *out)
{
	memset(out, 0, sizeof(*out));
	if (!h->samples)
		return;
	out->samples = h->samples;
	out->min_ns = h->min;
	out->p50_ns = percentile(h, 500);
	out->p99_ns = percentile(h, 990);
	out->p999_ns = percentile(h, 999);
	out->max_ns = h->max;
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_latency_summarise);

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
