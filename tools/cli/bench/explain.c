// SPDX-License-Identifier: GPL-2.0
/* Places bench's workers, and explains its results with a ceiling and findings. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/bench/bench.h"
#include "process/interrupt.h"
#include "results/baseline.h"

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
	facts->window_bytes = bench->options.params.window_bytes;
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
	facts->errors.corrected = rise(facts->errors.corrected, now.corrected);
	facts->errors.uncorrected = rise(facts->errors.uncorrected, now.uncorrected);
	for (struct bench_job *job = bench->jobs; job < bench->jobs + bench->nr_jobs; job++) {
		facts->retransmissions += job->retransmissions;
		facts->nr_retransmitting += job->retransmissions > 0;
		facts->sync_ns += job->sync_ns;
		facts->time_ns += fmax(job->flow[DPUSCOPE_TO_HOST].sum.time_ns,
				       job->flow[DPUSCOPE_TO_DPU].sum.time_ns);
	}
}

void bench_explain_time_memcpy(struct bench *bench)
{
	bool told = false;

	for (size_t i = 0; i < bench->nr_jobs && !interrupt_pending(); i++) {
		struct bench_job *job = &bench->jobs[i];
		uint64_t size_bytes = job->setup.params.size_bytes;

		job->memcpy_bytes_per_s = baseline_memcpy_bytes_per_s(size_bytes,
								      bench->facts.buffer_node);
		if (isnan(job->memcpy_bytes_per_s) && !told) {
			error_note("the rate of memcpy() at %s is unknown: %s",
				   units_size(size_bytes).text, error_text());
			told = true;
		}
	}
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

static void gather(struct sweep *sweep, const struct bench *bench, unsigned int direction)
{
	sweep->nr = 0;
	for (const struct bench_job *job = bench->jobs; job < bench->jobs + bench->nr_jobs; job++) {
		const struct dpuscope_params *params = &job->setup.params;
		const struct bench_flow *flow = &job->flow[direction];
		bool timed = flow->latency.samples && params->size_bytes <= job->setup.max_op_bytes;

		if (!bench_job_has(job, direction) || !job->nr_runs || job->failed)
			continue;
		sweep_add(sweep, &(struct sweep_point){
			.size_bytes = params->size_bytes,
			.rate = bench_median_rate(flow->runs, job->nr_runs),
			.ceiling_bytes_per_s = ceiling_of(bench, job, direction),
			.in_flight = fmin(params->depth * params->queues,
					  flow->sum.ops / job->nr_runs),
			.min_latency_ns = timed ? (double)flow->latency.min_ns : NAN,
			.median_latency_ns = timed ? (double)flow->latency.p50_ns : NAN,
			.may_deepen = may_deepen(&bench->options, job),
		});
	}
}

static void emit_fit(struct emit *e, const struct sweep *sweep, const char *direction)
{
	struct sweep_fit fit = sweep_fit(sweep);

	emit_object(e, NULL);
	emit_string(e, "direction", NULL, direction);
	emit_real(e, "fixed_ns", NULL, round(fit.fixed_ns), 0);
	emit_rate(e, "peak_bytes_per_s", NULL, fit.peak_bytes_per_s);
	emit_real(e, "half_size_bytes", NULL, round(fit.half_size_bytes), 0);
	emit_real(e, "residual", NULL, fit.residual, 0);
	emit_close(e);
	if (isnan(fit.residual))
		return;
	if (isnan(fit.fixed_ns) && isnan(fit.peak_bytes_per_s))
		emit_shown(e, "fit", "%s: none, since the rates lie %.0f%% off the best curve",
			   direction, 100 * fit.residual);
	else
		emit_shown(e, "fit", "%s: fixed cost %s, peak %s, half of it at %s", direction,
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
	char dpu[64] = "";

	if (!job->nr_runs)
		return;
	if (job->request.engine->has_agent)
		snprintf(dpu, sizeof(dpu), ", %s a byte on the DPU",
			 cost_text(per_byte(job, job->dpu_cpu_ns)).text);
	emit_shown(e, "CPU", "%s a byte on the host%s, at %s",
		   cost_text(per_byte(job, job->host_cpu_ns)).text, dpu, size.text);
	if (isfinite(job->memcpy_bytes_per_s))
		emit_shown(e, "memcpy", "%s on one of the host's CPUs, at %s",
			   units_rate(job->memcpy_bytes_per_s).text, size.text);
}

void bench_explain_emit_findings(struct emit *e, const struct bench *bench)
{
	struct findings findings = {};
	struct sweep sweep;

	if (bench->nr_jobs) {
		emit_gap(e);
		show_cpu(e, bench);
		findings_add_facts(&findings, &bench->facts);
	}
	emit_array(e, "fits");
	for (unsigned int direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++) {
		const char *name = dpuscope_direction_names[direction];

		gather(&sweep, bench, direction);
		if (sweep.nr)
			emit_fit(e, &sweep, name);
		findings_add_sweep(&findings, &bench->facts, &sweep, name);
	}
	emit_close(e);
	emit_array(e, "findings");
	for (size_t i = 0; i < findings.nr; i++) {
		emit_object(e, NULL);
		emit_string(e, "code", NULL, findings.items[i].code);
		emit_string(e, "direction", NULL, findings.items[i].direction);
		emit_string(e, "text", "finding", findings.items[i].text);
		emit_close(e);
	}
	emit_close(e);
}
