// SPDX-License-Identifier: GPL-2.0
/* Joins the rounds of a job into one result, whose interval is over the rounds. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "cli/bench/bench.h"

int bench_round_finish(struct bench_job *job)
{
	struct bench_round *round = array_append(&job->rounds, &job->nr_rounds, sizeof(*round));

	if (!round)
		return -ENOMEM;
	round->count = job->count;
	round->rate = job->setup.params.rate;
	bench_for_each_flow(direction, job) {
		const struct bench_flow *flow = &job->flow[direction];

		round->flow[direction].ops = flow->sum.ops;
		round->flow[direction].unloaded_ns = flow->unloaded_latency_ns;
		round->flow[direction].p50_ns = flow->latency.samples ? flow->latency.p50_ns : 0;
		if (flow->latency.samples >= SUPPORT_P99_SAMPLES)
			round->flow[direction].p99_ns = flow->latency.p99_ns;
	}
	return 0;
}

/* The percentiles of several rounds follow only from histograms, which an old module lacks. */
static int add_latency(struct bench_flow *to, const struct bench_flow *from)
{
	struct dpuscope_percentiles *latency = &to->latency;
	int err;

	if (!from->latency.samples)
		return 0;
	if (!from->histogram.nr) {
		*latency = (struct dpuscope_percentiles){};
		return 0;
	}
	latency->min_ns = latency->samples ? MIN(latency->min_ns, from->latency.min_ns) :
					     from->latency.min_ns;
	latency->max_ns = MAX(latency->max_ns, from->latency.max_ns);
	err = histogram_merge(&to->histogram, &from->histogram);
	histogram_summarise(&to->histogram, latency);
	return err;
}

static uint64_t median_unloaded_ns(const struct bench_job *job, unsigned int direction)
{
	double values[BENCH_MAX_ROUNDS];
	size_t nr = 0;

	for (size_t i = 0; i < job->nr_rounds; i++)
		if (job->rounds[i].flow[direction].unloaded_ns)
			values[nr++] = job->rounds[i].flow[direction].unloaded_ns;
	return nr ? llround(stats_median(values, nr).median) : 0;
}

/* With a percentage, each round has its own peak and rate. The job gets their means. */
static void average_rate(struct bench_job *to, const struct bench_job *from)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < to->nr_rounds; i++)
		sum += to->rounds[i].rate;
	to->setup.params.rate = llround((double)sum / to->nr_rounds);
	to->peak_transfers_per_s += (from->peak_transfers_per_s - to->peak_transfers_per_s) /
				    to->nr_rounds;
}

static void add_costs(struct bench_job *to, const struct bench_job *from)
{
	to->setup.register_ns += from->setup.register_ns;
	bench_for_each_flow(direction, to) {
		struct bench_flow *flow = &to->flow[direction];
		const struct bench_flow *more = &from->flow[direction];

		flow->sum.errors += more->sum.errors;
		flow->warmup_bytes += more->warmup_bytes;
		flow->latency_bytes += more->latency_bytes;
		flow->unfinished_bytes += more->unfinished_bytes;
	}
}

void bench_round_abandon(struct bench_job *to, const struct bench_job *from)
{
	add_costs(to, from);
	bench_for_each_flow(direction, to)
		to->flow[direction].unfinished_bytes += from->flow[direction].sum.bytes;
	to->failed = from->failed;
}

static int make_room(struct bench_job *job, uint32_t more)
{
	bench_for_each_flow(direction, job) {
		struct bench_flow *flow = &job->flow[direction];
		struct tag_row *runs = reallocarray(flow->runs, job->nr_runs + more, sizeof(*runs));

		if (!runs)
			return error_errno(ENOMEM, "cannot keep %u runs", job->nr_runs + more);
		flow->runs = runs;
	}
	return 0;
}

int bench_round_add(struct bench_job *to, const struct bench_job *from)
{
	struct bench_round *round;
	int err = make_room(to, from->nr_runs);

	if (err)
		return err;
	round = array_append(&to->rounds, &to->nr_rounds, sizeof(*round));
	if (!round)
		return -ENOMEM;
	*round = from->rounds[0];
	add_costs(to, from);
	bench_for_each_flow(direction, to) {
		struct bench_flow *flow = &to->flow[direction];
		const struct bench_flow *more = &from->flow[direction];

		memcpy(flow->runs + to->nr_runs, more->runs, from->nr_runs * sizeof(*more->runs));
		flow->sum.bytes += more->sum.bytes;
		flow->sum.ops += more->sum.ops;
		flow->sum.time_ns += more->sum.time_ns;
		flow->sum.verified_bytes += more->sum.verified_bytes;
		flow->held = MAX(flow->held, more->held);
		flow->unloaded_latency_ns = median_unloaded_ns(to, direction);
		err = err ?: add_latency(flow, more);
	}
	average_rate(to, from);
	to->nr_runs += from->nr_runs;
	to->count = MIN(to->count, from->count);
	to->host_cpu_ns += from->host_cpu_ns;
	to->dpu_cpu_ns += from->dpu_cpu_ns;
	to->sync_ns += from->sync_ns;
	bench_load_add(&to->load.sum, &from->load.sum);
	foreign_add(&to->foreign, &from->foreign);
	to->retransmissions += from->retransmissions;
	to->retransmissions_known &= from->retransmissions_known;
	return err;
}

static const struct tag_row *runs_of(const struct bench_job *job, unsigned int direction,
				     size_t round)
{
	return job->flow[direction].runs + round * job->request.runs;
}

struct stats_median bench_job_median(const struct bench *bench, const struct bench_job *job,
				     unsigned int direction)
{
	struct stats_median median = bench_median_rate(job->flow[direction].runs, job->nr_runs);
	double rates[BENCH_MAX_ROUNDS];

	if (bench->options.rounds < 2)
		return median;
	if (!job->nr_rounds)
		return (struct stats_median){ median.median, NAN, NAN };
	for (size_t i = 0; i < job->nr_rounds; i++)
		rates[i] = bench_median_rate(runs_of(job, direction, i), job->request.runs).median;
	return stats_median(rates, job->nr_rounds);
}

static void emit_round(struct emit *e, const struct bench_job *job, unsigned int direction,
		       size_t index)
{
	const struct bench_round_flow *flow = &job->rounds[index].flow[direction];
	const struct tag_row *runs = runs_of(job, direction, index);
	double bytes = 0, seconds = 0;

	for (uint32_t i = 0; i < job->request.runs; i++) {
		bytes += runs[i].bytes;
		seconds += runs[i].time_ns / 1e9;
	}
	emit_object(e, NULL);
	emit_u64(e, "round", NULL, index + 1);
	emit_u64(e, "count", NULL, job->rounds[index].count);
	emit_u64_if(e, "rate", NULL, job->rounds[index].rate, job->rounds[index].rate);
	emit_u64(e, "ops", NULL, flow->ops);
	emit_rate(e, "bytes_per_s", NULL, bytes / seconds);
	emit_rate(e, "median_bytes_per_s", NULL, bench_median_rate(runs, job->request.runs).median);
	emit_real(e, "ops_per_s", NULL, round(flow->ops / seconds), 0);
	emit_time_if(e, "p50_ns", NULL, flow->p50_ns, flow->p50_ns);
	emit_time_if(e, "p99_ns", NULL, flow->p99_ns, flow->p99_ns);
	emit_time_if(e, "unloaded_latency_ns", NULL, flow->unloaded_ns, flow->unloaded_ns);
	emit_close(e);
}

void bench_rounds_emit(struct emit *e, const struct bench_job *job, unsigned int direction)
{
	emit_u64(e, "rounds", NULL, job->nr_rounds);
	emit_array(e, "round_figures");
	for (size_t i = 0; i < job->nr_rounds; i++)
		emit_round(e, job, direction, i);
	emit_close(e);
}
