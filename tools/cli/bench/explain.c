// SPDX-License-Identifier: GPL-2.0
/* Places bench's workers, and explains its results with a ceiling and findings. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/bench/series.h"
#include "process/interrupt.h"
#include "results/baseline.h"

/* The text has at most this many fits, and as many findings about series. The JSON has all. */
#define MAX_LINES	12

int bench_explain_place(struct bench_options *options)
{
	int err;

	err = placement_check_cpus(&options->cpus);
	if (!err && (options->buffer.flags & DPUSCOPE_BUFFER_NODE)) {
		err = placement_check_node(options->buffer.numa_node);
		if (!err && placement_is_empty(&options->cpus))
			placement_of_node(options->buffer.numa_node, &options->cpus);
	}
	options->params.any_node = !placement_is_empty(&options->cpus);
	return err;
}

int bench_explain_begin(struct bench *bench)
{
	struct findings_facts *facts = &bench->facts;
	const struct dpuscope_buffer_params *buffer = &bench->dev.buffer;
	struct placement_cpus near;

	facts->emulated = bench->info.emulated;
	facts->bounced = buffer->mapping & DPUSCOPE_MAPPING_BOUNCED;
	facts->translated = buffer->mapping & DPUSCOPE_MAPPING_IOMMU;
	facts->chose_sizes = bench->options.gave_sizes;
	facts->chose_queues = bench->options.gave_queues;
	facts->device_node = bench->environment.device_numa_node;
	facts->buffer_node = buffer->numa_node;
	pcie_link_read(&facts->link, bench->info.bdf.text);
	pcie_link_read_errors(&facts->errors, &facts->link);
	bench->port_bits_per_s = pcie_link_port_bits_per_s(bench->info.via,
							   bench->options.target.path.port ?: 1);

	bench->cpus = bench->options.cpus;
	if (placement_is_empty(&bench->cpus)) {
		placement_get(&bench->cpus);
		placement_narrow(&bench->cpus, facts->device_node);
	}
	near = bench->cpus;
	facts->cpus_far = !placement_narrow(&near, facts->device_node);
	/* Without --cpu, only taskset or a cpuset puts the workers far away. */
	facts->chose_placement = facts->cpus_far || !placement_is_empty(&bench->options.cpus) ||
				 (bench->options.buffer.flags & DPUSCOPE_BUFFER_NODE);
	return placement_set(&bench->cpus);
}

/* If the function was removed during the jobs, its counters now read as 0. */
static uint64_t rise(uint64_t before, uint64_t after)
{
	return after > before ? after - before : 0;
}

void bench_explain_end(struct bench *bench)
{
	struct findings_facts *facts = &bench->facts;
	struct pcie_link_errors now;

	pcie_link_read_errors(&now, &facts->link);
	facts->errors.blind = facts->errors.blind ?: now.blind;
	if (bench->resumed.date[0])
		facts->errors.blind = facts->errors.blind ?: "some jobs ran in an earlier command";
	facts->errors.corrected = rise(facts->errors.corrected, now.corrected);
	facts->errors.uncorrected = rise(facts->errors.uncorrected, now.uncorrected);
	for (struct bench_job *job = bench->jobs; job < bench->jobs + bench->nr_jobs; job++) {
		facts->retransmissions += job->retransmissions;
		facts->nr_retransmitting += job->retransmissions > 0;
		bench_foreign_add_facts(facts, job);
		facts->sync_ns += job->sync_ns;
		facts->time_ns += fmax(job->flow[DPUSCOPE_TO_HOST].sum.time_ns,
				       job->flow[DPUSCOPE_TO_DPU].sum.time_ns);
	}
}

/* Each size is timed once, and a job that was resumed keeps its figure. */
void bench_explain_time_memcpy(struct bench *bench)
{
	struct bench_job **jobs = series_sort_by_size(bench);
	uint64_t timed_bytes = 0;
	bool told = false;
	double rate = NAN;

	for (struct bench_job **job = jobs; job && *job && !interrupt_pending(); job++) {
		uint64_t size_bytes = (*job)->setup.params.size_bytes;

		if (!isnan((*job)->memcpy_bytes_per_s))
			continue;
		if (size_bytes != timed_bytes)
			rate = baseline_memcpy_bytes_per_s(size_bytes, bench->facts.buffer_node);
		timed_bytes = size_bytes;
		(*job)->memcpy_bytes_per_s = rate;
		if (isnan(rate) && !told) {
			error_note("the rate of memcpy() at %s is unknown: %s",
				   units_size(size_bytes).text, error_text());
			told = true;
		}
	}
	free(jobs);
}

static const char *why_no_ceiling(const struct findings_facts *facts)
{
	const struct ceiling_link *limit = &facts->link.limit;

	if (facts->emulated)
		return "the device is emulated, so no PCIe link limits it";
	if (!limit->gen)
		return "the function shows no PCIe link";
	if (limit->gen > CEILING_MAX_GEN)
		return "there is no model for links after Gen5";
	if (facts->link.passed_through)
		return "a virtual machine does not see the real MPS and MRRS";
	if (!limit->mps_bytes || !limit->mrrs_bytes)
		return "MPS and MRRS cannot be read";
	return NULL;
}

static double ceiling_of(const struct bench *bench, const struct bench_job *job,
			 unsigned int direction)
{
	if (why_no_ceiling(&bench->facts))
		return NAN;
	return ceiling_bound_bits_per_s(&bench->facts.link.limit, job->setup.params.size_bytes,
					direction) / 8;
}

void bench_explain_emit_setting(struct emit *e, const struct bench *bench)
{
	const struct findings_facts *facts = &bench->facts;
	const char *why = why_no_ceiling(facts);
	bool counted = pcie_link_errors_known(&facts->errors);
	char cpus[1024], node[32] = "several nodes";

	if (!bench->nr_jobs) {
		emit_null(e, "link", NULL);
		emit_null(e, "worker_cpus", NULL);
		return;
	}
	emit_object(e, "link");
	pcie_link_emit(e, &facts->link);
	emit_string(e, "no_ceiling", NULL, why);
	emit_real(e, "port_bits_per_s", NULL, bench->port_bits_per_s, 0);
	emit_u64_if(e, "aer_corrected", NULL, counted, facts->errors.corrected);
	emit_u64_if(e, "aer_uncorrected", NULL, counted, facts->errors.uncorrected);
	emit_string(e, "no_aer", NULL, counted ? NULL : facts->errors.blind);
	emit_close(e);
	if (why)
		emit_shown(e, "ceiling", "none: %s", why);
	else
		emit_shown(e, "ceiling", "of %s at %s", pcie_link_describe(&facts->link.limit).text,
			   facts->link.hops[facts->link.narrowest].lower.text);
	if (!counted && !facts->emulated)
		emit_shown(e, "PCIe errors", "unknown: %s", facts->errors.blind);
	if (!isnan(bench->port_bits_per_s) && !facts->emulated)
		emit_shown(e, "RDMA port", "%g Gb/s, which limits only a peer beyond the card",
			   bench->port_bits_per_s / 1e9);
	placement_format(&bench->cpus, cpus, sizeof(cpus));
	emit_string(e, "worker_cpus", NULL, cpus);
	if (facts->buffer_node >= 0)
		snprintf(node, sizeof(node), "node %d", facts->buffer_node);
	emit_shown(e, "placement", "workers on CPUs %s, buffer on %s", cpus, node);
}

/* CPU times cover the whole job, so they are divided by the bytes of both directions. */
static double per_byte(const struct bench_job *job, uint64_t cpu_ns)
{
	return (double)cpu_ns /
	       (job->flow[DPUSCOPE_TO_HOST].sum.bytes + job->flow[DPUSCOPE_TO_DPU].sum.bytes);
}

void bench_explain_emit_result(struct emit *e, const struct bench *bench,
			       const struct bench_job *job, unsigned int direction)
{
	const struct dpuscope_flow_figures *sum = &job->flow[direction].sum;
	double ceiling = ceiling_of(bench, job, direction);
	double share = 1e9 * sum->bytes / sum->time_ns / ceiling;

	emit_rate(e, "ceiling_bytes_per_s", NULL, ceiling);
	emit_real(e, "ceiling_share", NULL, share, 0);
	if (!isnan(share))
		emit_shown(e, "OF CEILING", "%.1f%%", 100 * share);
	emit_rate(e, "memcpy_bytes_per_s", NULL, job->memcpy_bytes_per_s);
	emit_real(e, "host_cpu_ns_per_byte", NULL, per_byte(job, job->host_cpu_ns), 0);
	emit_real(e, "dpu_cpu_ns_per_byte", NULL,
		  job->request.engine->has_agent ? per_byte(job, job->dpu_cpu_ns) : NAN, 0);
}

static bool may_deepen(const struct bench_options *options, const struct bench_job *job)
{
	return !options->gave_depth && job->setup.params.depth == job->request.params.depth &&
	       (!job->request.count || job->count > bench_depth_count(job));
}

/**
 * struct series - one direction of some jobs that differ only in their size
 * @request: that of its first job
 * @varied: the parameters that tell it from the other series
 * @direction: its direction
 * @label: names both of these
 * @nr_lines: how many lines of text this and the earlier series have had, or would have
 * @said_placement: an earlier series has had the finding about placement, which holds for all
 * @sweep: its figures
 */
struct series {
	const struct bench_request *request;
	uint64_t varied;
	unsigned int direction;
	char label[sizeof(struct series_text) + 32];
	size_t nr_lines;
	bool said_placement;
	struct sweep sweep;
};

static struct sweep_point point_of(const struct bench *bench, const struct bench_job *job,
				   unsigned int direction)
{
	const struct dpuscope_params *params = &job->setup.params;
	const struct bench_flow *flow = &job->flow[direction];
	bool timed = flow->latency.samples && params->size_bytes <= job->setup.max_op_bytes;

	/* A rate that was offered says nothing about the device's limits. */
	if (!bench_job_has(job, direction) || !job->nr_runs || job->failed || params->rate)
		return (struct sweep_point){};
	return (struct sweep_point){
		.size_bytes = params->size_bytes,
		.rate = bench_job_median(bench, job, direction),
		.ceiling_bytes_per_s = ceiling_of(bench, job, direction),
		.in_flight = fmin(params->depth * params->queues, flow->sum.ops / job->nr_runs),
		.min_latency_ns = timed ? (double)flow->latency.min_ns : NAN,
		.median_latency_ns = timed ? (double)flow->latency.p50_ns : NAN,
		.may_deepen = may_deepen(&bench->options, job),
	};
}

/* Of more sizes than a sweep holds, this takes some at even steps, and the fastest. */
static void gather(struct sweep *sweep, const struct bench *bench, struct bench_job *const *jobs,
		   size_t nr, unsigned int direction)
{
	size_t step = nr <= SWEEP_MAX_POINTS ? 1 : nr / (SWEEP_MAX_POINTS - 2) + 1;
	struct sweep_point best = {};

	sweep->nr = 0;
	for (size_t i = 0; i < nr; i++) {
		struct sweep_point point = point_of(bench, jobs[i], direction);

		if (point.rate.median > best.rate.median)
			best = point;
		if (!(i % step))
			sweep_add(sweep, &point);
	}
	sweep_add(sweep, &best);
}

static void label_series(struct series *series)
{
	uint64_t others = series->varied & ~series_bit("direction");
	bool both = others != series->varied && series->request->params.direction == DPUSCOPE_BOTH;

	snprintf(series->label, sizeof(series->label), "%s%s%s%s", both ? "both: " : "",
		 dpuscope_direction_names[series->direction], others ? ", " : "",
		 series_describe(series->request, others).text);
}

/* Calls @explain for each series that has a rate. Returns the lines of text left out. */
static size_t explain_series(struct emit *e, const struct bench *bench, struct bench_job **jobs,
			     void (*explain)(struct emit *e, const struct bench *bench,
					     struct series *series))
{
	struct series series = { .varied = series_varied(bench) & ~SERIES_SIZE };
	size_t nr;

	for (; *jobs; jobs += nr) {
		nr = series_length(jobs);
		series.request = &jobs[0]->request;
		bench_for_each_flow(direction, jobs[0]) {
			gather(&series.sweep, bench, jobs, nr, direction);
			if (!series.sweep.nr)
				continue;
			series.direction = direction;
			label_series(&series);
			explain(e, bench, &series);
		}
	}
	return series.nr_lines > MAX_LINES ? series.nr_lines - MAX_LINES : 0;
}

static void emit_identity(struct emit *e, const struct series *series)
{
	emit_string(e, "direction", NULL, dpuscope_direction_names[series->direction]);
	if (!series->varied)
		return;
	emit_object(e, "series");
	series_emit(e, series->request, series->varied);
	emit_close(e);
}

static void emit_fit(struct emit *e, const struct bench *bench __maybe_unused,
		     struct series *series)
{
	struct sweep_fit fit = sweep_fit(&series->sweep);

	if (series->varied && series->sweep.nr == 1)
		return;
	emit_object(e, NULL);
	emit_identity(e, series);
	emit_real(e, "fixed_ns", NULL, round(fit.fixed_ns), 0);
	emit_rate(e, "peak_bytes_per_s", NULL, fit.peak_bytes_per_s);
	emit_real(e, "half_size_bytes", NULL, round(fit.half_size_bytes), 0);
	emit_real(e, "residual", NULL, fit.residual, 0);
	emit_close(e);
	if (isnan(fit.residual) || series->nr_lines++ >= MAX_LINES)
		return;
	if (isnan(fit.fixed_ns) && isnan(fit.peak_bytes_per_s))
		emit_shown(e, "fit", "%s: none, since the rates lie %.0f%% off the best curve",
			   series->label, 100 * fit.residual);
	else
		emit_shown(e, "fit", "%s: fixed cost %s, peak %s, half of it at %s",
			   series->label,
			   isnan(fit.fixed_ns) ? "unknown" : units_time(fit.fixed_ns).text,
			   isnan(fit.peak_bytes_per_s) ? "unknown" :
			   units_rate(fit.peak_bytes_per_s).text,
			   isnan(fit.half_size_bytes) ? "an unknown size" :
			   units_bytes(fit.half_size_bytes).text);
}

/* units_time() gives whole nanoseconds. */
static struct units_text cost_text(double ns)
{
	struct units_text out = units_time(ns);

	if (ns < 100)
		snprintf(out.text, sizeof(out.text), "%.*f ns", ns < 1 ? 3 : ns < 10 ? 2 : 1, ns);
	return out;
}

/* Shows the last job's CPU cost as text. In JSON, each result has its own. */
static void show_cpu(struct emit *e, const struct bench *bench)
{
	const struct bench_job *job = bench_last_job(bench);
	struct units_text size = units_exact(job->setup.params.size_bytes);
	struct series_text rest = series_describe(&job->request,
						  series_varied(bench) & ~SERIES_SIZE);
	char dpu[64] = "";

	if (!job->nr_runs)
		return;
	if (job->request.engine->has_agent)
		snprintf(dpu, sizeof(dpu), ", %s a byte on the DPU",
			 cost_text(per_byte(job, job->dpu_cpu_ns)).text);
	emit_shown(e, "CPU", "%s a byte on the host%s, at %s%s%s",
		   cost_text(per_byte(job, job->host_cpu_ns)).text, dpu, size.text,
		   rest.text[0] ? " with " : "", rest.text);
	if (isfinite(job->memcpy_bytes_per_s))
		emit_shown(e, "memcpy", "%s on one of the host's CPUs, at %s",
			   units_rate(job->memcpy_bytes_per_s).text, size.text);
}

/* @series is NULL for a finding about the whole command. */
static void emit_finding(struct emit *e, const struct finding *finding, struct series *series)
{
	emit_object(e, NULL);
	emit_string(e, "code", NULL, finding->code);
	if (series)
		emit_identity(e, series);
	else
		emit_string(e, "direction", NULL, finding->direction);
	emit_string(e, "text", !series || series->nr_lines++ < MAX_LINES ? "finding" : NULL,
		    finding->text);
	emit_close(e);
}

/* In a grid, it would be of no use to say of each series that its limit is unclear. */
static void emit_limits(struct emit *e, const struct bench *bench, struct series *series)
{
	struct findings_facts facts = bench->facts;
	struct findings findings;

	findings.nr = 0;
	facts.window_bytes = series->request->params.window_bytes;
	findings_add_sweep(&findings, &facts, &series->sweep, series->label);
	for (size_t i = 0; i < findings.nr; i++) {
		const struct finding *item = &findings.items[i];

		if (item->direction && !(series->varied && !strcmp(item->code, "unclear")))
			emit_finding(e, item, series);
		if (!item->direction && !series->said_placement)
			emit_finding(e, item, NULL);
		series->said_placement |= !item->direction;
	}
}

void bench_explain_emit_findings(struct emit *e, const struct bench *bench)
{
	struct bench_job **jobs = series_sort(bench);
	struct findings findings = {};
	size_t left_out;

	e->failed |= !jobs;
	if (!jobs)
		return;
	if (bench->nr_jobs) {
		emit_gap(e);
		show_cpu(e, bench);
		findings_add_facts(&findings, &bench->facts);
	}
	emit_array(e, "fits");
	emit_stream(e);
	left_out = explain_series(e, bench, jobs, emit_fit);
	emit_close(e);
	emit_array(e, "findings");
	emit_stream(e);
	for (size_t i = 0; i < findings.nr; i++)
		emit_finding(e, &findings.items[i], NULL);
	left_out += explain_series(e, bench, jobs, emit_limits);
	emit_close(e);
	if (left_out)
		emit_line(e, "The JSON has %zu more fits and findings.", left_out);
	free(jobs);
}
