// SPDX-License-Identifier: GPL-2.0
/* Runs the jobs of a search through bench's session, and keeps one result for each. */
#include <math.h>
#include <sys/param.h>

#include "cli/progress.h"
#include "cli/survey/survey.h"

#define UNFINISHED	"the command was still running"

static struct bench_request request_for(const struct survey *survey, const struct search_job *job)
{
	struct bench_request request = bench_request_default(survey->bench);
	struct dpuscope_params *params = &request.params;

	request.engine = survey->current->engine;
	request.runs = job->runs;
	request.warmup = job->warmup;
	request.count = job->count;
	request.no_latency = !job->wants_latency;
	params->direction = survey->current->direction;
	params->size_bytes = job->size_bytes;
	params->window_bytes = job->window_bytes;
	params->offset_bytes = job->offset_bytes;
	params->depth = job->depth;
	params->queues = job->queues;
	/* A check would pass the whole window through the CPU's caches before each run. */
	if (job->window_bytes) {
		params->pattern = DPUSCOPE_PATTERN_RANDOM;
		params->check = false;
	}
	if (job->load_per_s) {
		params->rate = job->load_per_s;
		params->arrival = DPUSCOPE_ARRIVAL_POISSON;
	}
	return request;
}

int survey_connect(struct survey *survey)
{
	struct search_job largest = { .size_bytes = SEARCH_MAX_SIZE, .depth = 1, .queues = 1 };
	struct bench_request request = request_for(survey, &largest);

	request.params.window_bytes = survey->max_window_bytes;
	return bench_connect(survey->bench, &request);
}

static void read_outcome(const struct bench_job *job, uint32_t direction,
			 struct search_outcome *outcome)
{
	const struct bench_flow *flow = &job->flow[direction];

	for (uint32_t i = 0; i < job->nr_runs; i++)
		outcome->per_s = fmax(outcome->per_s, 1e9 * job->count / flow->runs[i].time_ns);
	outcome->run_ns = flow->sum.time_ns / job->nr_runs * (job->nr_runs + job->request.warmup);
	outcome->depth = job->setup.params.depth;
	outcome->queues = job->setup.params.queues;
	outcome->least_ns = flow->latency.samples ? flow->latency.min_ns : 0;
	outcome->p50_ns = flow->latency.samples ? flow->latency.p50_ns : 0;
	outcome->p99_ns = flow->latency.samples >= SUPPORT_P99_SAMPLES ? flow->latency.p99_ns : 0;
	outcome->held = flow->held != OFFERED_MISSED;
}

/* These let report and compare match jobs whose depth and rate depend on what was measured. */
static void mark(struct bench_job *job, const struct search_job *asked)
{
	job->request.auto_depth = asked->ample_depth;
	if (!asked->load_percent)
		return;
	job->request.params.rate = 0;
	job->request.params.rate_percent = asked->load_percent;
	job->setup.params.rate_percent = asked->load_percent;
	job->peak_transfers_per_s = 100.0 * asked->load_per_s / asked->load_percent;
}

static bool is_same_job(const struct bench_request *a, const struct bench_request *b)
{
	const struct dpuscope_params *p = &a->params, *q = &b->params;

	return a->engine == b->engine && a->auto_depth == b->auto_depth &&
	       (a->auto_depth || p->depth == q->depth) && p->direction == q->direction &&
	       p->size_bytes == q->size_bytes && p->window_bytes == q->window_bytes &&
	       p->offset_bytes == q->offset_bytes && p->queues == q->queues &&
	       p->rate_percent == q->rate_percent;
}

static double rate_of(const struct bench_job *job)
{
	const struct bench_flow *flow = &job->flow[job->request.params.direction];

	return bench_median_rate(flow->runs, job->nr_runs).median;
}

/* Of the last job and an earlier one with its parameters, the faster stays in the results. */
static void drop_repeat(struct bench *bench)
{
	struct bench_job *last = bench_last_job(bench), *earlier = bench->jobs;

	while (!is_same_job(&earlier->request, &last->request))
		earlier++;
	if (earlier == last)
		return;
	if (rate_of(last) > rate_of(earlier)) {
		struct bench_job slower = *earlier;

		*earlier = *last;
		*last = slower;
	}
	bench_drop_last_job(bench);
}

/* A command that is killed leaves the stages that it has finished. */
static void save_so_far(struct bench *bench)
{
	struct pcie_link_errors errors = bench->facts.errors;

	/* The link's errors are counted only at the end. */
	bench->facts.errors = (struct pcie_link_errors){ .blind = UNFINISHED };
	bench_report_save_early(bench, error_set(EINTR, UNFINISHED));
	bench->facts.errors = errors;
}

static int measure(void *context, const struct search_job *job, struct search_outcome *outcome)
{
	struct survey *survey = context;
	struct bench *bench = survey->bench;
	struct bench_request request = request_for(survey, job);
	size_t before = bench->nr_jobs;
	int err;

	if (job->stage != survey->stage)
		save_so_far(bench);
	survey->stage = job->stage;
	progress_set("%s %s, %s (%.0f s left)", request.engine->name,
		     dpuscope_direction_names[request.params.direction],
		     search_stage_names[job->stage],
		     fmax((double)survey->start_ns + survey->budget_ns - monotonic_ns(), 0) / 1e9);
	err = bench_measure(bench, &request);
	if (bench->nr_jobs > before)
		mark(bench_last_job(bench), job);
	if (err == -EINTR && bench->nr_jobs > before)
		bench_drop_last_job(bench);
	if (err == -EDOM)
		snprintf(survey->current->refusals[job->stage], ERROR_TEXT_LEN, "%s", error_text());
	/* To the search, -ETIME means that its own time is up. */
	if (err)
		return err == -ETIME ? -ETIMEDOUT : err;
	read_outcome(bench_last_job(bench), request.params.direction, outcome);
	if (job->is_rough)
		bench_drop_last_job(bench);
	else
		drop_repeat(bench);
	return 0;
}

static uint64_t now_ns(void *context __maybe_unused)
{
	return monotonic_ns();
}

int survey_search(struct survey *survey, uint64_t deadline_ns)
{
	struct search_device device = { measure, now_ns, survey, survey->max_window_bytes };
	int err;

	progress_start(&survey->bench->info.bdf);
	err = search_run(&device, deadline_ns, &survey->current->result);
	progress_stop();
	return err;
}
