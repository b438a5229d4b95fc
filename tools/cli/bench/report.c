// SPDX-License-Identifier: GPL-2.0
/* Prints bench's results, after the device has been released. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/file_stream.h"
#include "base/units.h"
#include "cli/bench/bench.h"
#include "results/stats.h"

static double rate(uint64_t amount, uint64_t time_ns)
{
	return time_ns ? 1e9 * amount / time_ns : NAN;
}

static void emit_parameters(struct emit *e, const struct bench_job *job, unsigned int direction)
{
	struct dpuscope_params params = job->setup.params;

	emit_size(e, NULL, "SIZE", params.size_bytes);
	emit_bool(e, "duplex", NULL, params.direction == DPUSCOPE_BOTH);
	if (params.direction == DPUSCOPE_BOTH)
		emit_string(e, NULL, "DIRECTION", dpuscope_direction_names[direction]);
	params.direction = direction;
	params.initiator = job->setup.flow[direction].initiator;
	params_emit(e, dpuscope_param_table, &params);
	emit_u64_if(e, "count", "COUNT", job->count, job->count);
}

static void emit_sums(struct emit *e, const struct dpuscope_flow_figures *sum)
{
	emit_bytes(e, "bytes", "BYTES", sum->bytes);
	emit_u64(e, "ops", NULL, sum->ops);
	emit_u64(e, "errors", sum->errors ? "ERRORS" : NULL, sum->errors);
	emit_time(e, "time_ns", "TIME", sum->time_ns);
	emit_rate(e, "bytes_per_s", "RATE", rate(sum->bytes, sum->time_ns));
	emit_real(e, "ops_per_s", "OPS/S", round(rate(sum->ops, sum->time_ns)), 0);
}

struct stats_median bench_median_rate(const struct tag_row *runs, size_t nr)
{
	double *rates = calloc(nr + 1, sizeof(*rates));
	struct stats_median median;

	for (size_t i = 0; rates && i < nr; i++)
		rates[i] = rate(runs[i].bytes, runs[i].time_ns);
	median = stats_median(rates, rates ? nr : 0);
	free(rates);
	return median;
}

static void emit_median(struct emit *e, const struct tag_row *runs, size_t nr)
{
	struct stats_median m = bench_median_rate(runs, nr);

	emit_rate(e, "median_bytes_per_s", "MEDIAN", m.median);
	if (isnan(m.low)) {
		emit_null(e, "ci95_bytes_per_s", "95% CI");
		return;
	}
	emit_array(e, "ci95_bytes_per_s");
	emit_rate(e, NULL, NULL, m.low);
	emit_rate(e, NULL, NULL, m.high);
	emit_close(e);
	emit_shown(e, "95% CI", "-%.1f%% +%.1f%%", 100 * (1 - m.low / m.median),
		   100 * (m.high / m.median - 1));
}

static bool fills_depth(const struct bench_job *job)
{
	return job->count >= bench_depth_count(job);
}

static bool covers_window(const struct bench_job *job)
{
	return job->count >= support_window_count(&job->setup.params);
}

static void emit_coverage(struct emit *e, const struct bench_job *job)
{
	if (!job->count) {
		emit_null(e, "fills_depth", NULL);
		emit_null(e, "covers_window", NULL);
		return;
	}
	if (job->setup.params.rate)
		emit_null(e, "fills_depth", NULL);
	else
		emit_bool(e, "fills_depth", NULL, fills_depth(job));
	emit_bool(e, "covers_window", NULL, covers_window(job));
	if (!fills_depth(job) || !covers_window(job))
		emit_string(e, NULL, "TOO FEW FOR", covers_window(job) ? "depth" :
			    fills_depth(job) ? "window" : "depth, window");
}

/* Explains the table's flags and dashes, once for all sizes. */
static void show_shortfalls(struct emit *e, const struct bench *bench)
{
	uint64_t depth = 0, window = 0;

	for (const struct bench_job *job = bench->jobs; job < bench->jobs + bench->nr_jobs; job++) {
		if (job->nr_runs && !fills_depth(job))
			depth = MAX(depth, bench_depth_count(job));
		if (job->nr_runs && !covers_window(job))
			window = MAX(window, support_window_count(&job->setup.params));
	}
	if (depth)
		emit_line(e, "The count is too low to fill the depth, which takes %" PRIu64
			  " transfers a run.", depth);
	if (window)
		emit_line(e, "The count is too low to cover the window, which takes %" PRIu64
			  " transfers a run.", window);
	bench_latency_show_notes(e, bench);
}

static void emit_costs(struct emit *e, const struct bench_job *job, unsigned int direction)
{
	const struct bench_flow *flow = &job->flow[direction];
	uint32_t path_flags = job->setup.path_flags;

	emit_u64(e, "warmup_bytes", NULL, flow->warmup_bytes);
	emit_u64(e, "latency_pass_bytes", NULL, flow->latency_bytes);
	emit_u64(e, "unfinished_bytes", NULL, flow->unfinished_bytes);
	emit_u64(e, "register_ns", NULL, job->setup.register_ns);
	emit_u64(e, "sync_ns", NULL, job->sync_ns);
	emit_u64(e, "host_cpu_ns", NULL, job->host_cpu_ns);
	emit_time_if(e, "dpu_cpu_ns", NULL, job->request.engine->has_agent, job->dpu_cpu_ns);
	emit_u64(e, "workers", NULL, job->setup.workers);
	emit_u64(e, "max_op_bytes", NULL, job->setup.max_op_bytes);
	emit_u64(e, "inline_bytes", NULL, job->setup.flow[direction].inline_bytes);
	emit_array(e, "path_flags");
	if (path_flags & DPUSCOPE_PATH_DPU_RELAXED_ORDERING)
		emit_string(e, NULL, NULL, "dpu-relaxed-ordering");
	if (path_flags & DPUSCOPE_PATH_DPU_NO_SCATTER_TO_CQE)
		emit_string(e, NULL, NULL, "dpu-no-scatter-to-cqe");
	emit_close(e);
}

static void emit_bool_if(struct emit *e, const char *key, bool known, bool value)
{
	if (known)
		emit_bool(e, key, NULL, value);
	else
		emit_null(e, key, NULL);
}

/* A key that the command exports never has relaxed ordering, whatever the function allows. */
static void emit_connection(struct emit *e, const struct bench *bench, const struct bench_job *job)
{
	const struct engine *engine = job->request.engine;
	enum pcie_link_ordering host = engine->exports_key ? PCIE_LINK_ORDERING_STRICT :
							     bench->facts.link.ordering;

	emit_u64_if(e, "path_mtu_bytes", NULL, job->setup.path_mtu_bytes,
		    job->setup.path_mtu_bytes);
	emit_bool_if(e, "host_relaxed_ordering", host != PCIE_LINK_ORDERING_UNKNOWN,
		     host == PCIE_LINK_ORDERING_RELAXED);
	emit_bool_if(e, "dpu_relaxed_ordering", engine->has_agent,
		     job->setup.path_flags & DPUSCOPE_PATH_DPU_RELAXED_ORDERING);
	emit_u64_if(e, "retransmissions", NULL, job->retransmissions_known, job->retransmissions);
}

static void emit_runs(struct emit *e, const struct tag_row *runs, size_t nr)
{
	emit_array(e, "runs");
	for (size_t i = 0; i < nr; i++) {
		emit_object(e, NULL);
		emit_u64(e, "bytes", NULL, runs[i].bytes);
		emit_u64(e, "time_ns", NULL, runs[i].time_ns);
		emit_close(e);
	}
	emit_close(e);
}

static void emit_result(struct emit *e, const struct bench *bench, const struct bench_job *job,
			unsigned int direction)
{
	const struct bench_flow *flow = &job->flow[direction];
	const char *check = bench_job_check(bench, job, direction);

	emit_object(e, NULL);
	emit_string(e, "engine", NULL, job->request.engine->name);
	emit_string(e, "path", NULL, bench_job_info(bench, job)->path);
	emit_bool(e, "emulated", NULL, bench_job_info(bench, job)->emulated);
	emit_parameters(e, job, direction);
	emit_bool(e, "auto_depth", NULL, job->request.auto_depth);
	if (job->request.auto_depth)
		emit_u64(e, NULL, "DEPTH", job->setup.params.depth);
	emit_sums(e, &flow->sum);
	emit_median(e, flow->runs, job->nr_runs);
	bench_explain_emit_result(e, bench, job, direction);
	bench_latency_emit_offer(e, job, direction);
	bench_latency_emit(e, job, direction);
	emit_bool(e, "verified", "VERIFIED", check && flow->sum.verified_bytes && !job->failed);
	emit_u64(e, "verified_bytes", NULL, flow->sum.verified_bytes);
	emit_string(e, "check", NULL, check);
	emit_bool(e, "complete", NULL, job->nr_runs == job->request.runs && !job->failed);
	emit_coverage(e, job);
	emit_costs(e, job, direction);
	emit_connection(e, bench, job);
	bench_disk_emit(e, bench, job, direction);
	emit_runs(e, flow->runs, job->nr_runs);
	emit_close(e);
}

static void emit_results(struct emit *e, const struct bench *bench)
{
	emit_table(e, "results");
	emit_stream(e);
	for (const struct bench_job *job = bench->jobs; job < bench->jobs + bench->nr_jobs; job++)
		bench_for_each_flow(direction, job)
			if (job->nr_runs || job->failed)
				emit_result(e, bench, job, direction);
	emit_close(e);
	emit_array(e, "skipped_sizes_bytes");
	for (size_t i = 0; i < bench->nr_skipped; i++)
		emit_u64(e, NULL, NULL, bench->skipped[i]);
	emit_close(e);
}

static void emit_buffer(struct emit *e, const struct chardev *dev)
{
	const struct dpuscope_buffer_params *buffer = &dev->buffer;

	if (!buffer->size_bytes) {
		emit_null(e, "buffer", NULL);
		return;
	}
	emit_object(e, "buffer");
	emit_u64(e, "size_bytes", NULL, buffer->size_bytes);
	emit_u64(e, "segments", NULL, buffer->nr_segments);
	emit_u64_if(e, "numa_node", NULL, buffer->numa_node >= 0, buffer->numa_node);
	emit_bool(e, "iommu", NULL, buffer->mapping & DPUSCOPE_MAPPING_IOMMU);
	emit_bool(e, "bounced", NULL, buffer->mapping & DPUSCOPE_MAPPING_BOUNCED);
	emit_bool(e, "virtual", NULL, buffer->mapping & DPUSCOPE_MAPPING_VIRTUAL);
	emit_close(e);
}

static void emit_setup(struct emit *e, const struct bench *bench)
{
	const struct chardev *dev = &bench->dev;
	uint64_t register_ns = 0;

	for (size_t i = 0; i < bench->nr_jobs; i++)
		register_ns += bench->jobs[i].setup.register_ns;
	emit_object(e, "setup");
	emit_time_if(e, "alloc_ns", NULL, dev->buffer.size_bytes, dev->buffer.alloc_ns);
	emit_time_if(e, "map_ns", NULL, dev->buffer.size_bytes, dev->buffer.map_ns);
	emit_time_if(e, "register_ns", NULL, bench->nr_jobs, register_ns);
	emit_time_if(e, "unmap_ns", NULL, dev->unmap_ns, dev->unmap_ns);
	emit_close(e);
	if (bench->nr_jobs)
		emit_shown(e, "set-up", "allocation %s, mapping %s, registration %s, unmapping %s",
			   units_time(dev->buffer.alloc_ns).text,
			   units_time(dev->buffer.map_ns).text, units_time(register_ns).text,
			   dev->unmap_ns ? units_time(dev->unmap_ns).text : "-");
}

/* Shows the parameters once, to keep the table narrow. In JSON, each result has them. */
static void show_job(struct emit *e, const struct bench *bench)
{
	const struct bench_job *job = bench_last_job(bench);
	const struct dpuscope_params *params = &job->setup.params;
	const struct dpuscope_buffer_params *buffer = &bench->dev.buffer;
	char depth[16] = "auto";

	bench_for_each_flow(direction, job)
		emit_shown(e, dpuscope_direction_names[direction], "%s by the %s; check: %s",
			   params_word("op", params->op),
			   params_word("initiator", job->setup.flow[direction].initiator),
			   bench_job_check(bench, job, direction) ?: "none");
	if (!job->request.auto_depth)
		snprintf(depth, sizeof(depth), "%u", params->depth);
	emit_shown(e, "job", "runs %u, depth %s, queues %u, completion %s", job->request.runs,
		   depth, params->queues, params_word("completion", params->completion));
	if (params->window_bytes || params->offset_bytes)
		emit_shown(e, "memory", "window %s, pattern %s, offset %s",
			   units_exact(params->window_bytes).text,
			   params_word("pattern", params->pattern),
			   units_exact(params->offset_bytes).text);
	if (params->dpu_window_bytes)
		emit_shown(e, "DPU memory", "window %s",
			   units_exact(params->dpu_window_bytes).text);
	bench_disk_show(e, bench);
	emit_shown(e, "buffer", "%s%s%s", units_bytes(buffer->size_bytes).text,
		   buffer->mapping & DPUSCOPE_MAPPING_IOMMU ? ", behind an IOMMU" : "",
		   buffer->mapping & DPUSCOPE_MAPPING_BOUNCED ?
		   ", BOUNCED: the CPU copies the data, outside the time" : "");
}

static void emit_environment(struct emit *e, const struct bench *bench)
{
	if (!bench->environment.argv) {
		emit_null(e, "environment", NULL);
		return;
	}
	emit_object(e, "environment");
	environment_emit(e, &bench->environment);
	emit_close(e);
}

static void emit_own(struct emit *e, const struct bench *bench, int err)
{
	const struct bench_job *last = bench->nr_jobs ? bench_last_job(bench) : NULL;

	target_emit_path(e, &bench->info, bench->nr_jobs);
	emit_string(e, "tag", NULL, bench->options.tag);
	emit_string(e, "error", NULL, err ? error_text() : NULL);
	emit_bool(e, "interrupted", NULL, err == -EINTR);
	emit_environment(e, bench);
	emit_buffer(e, &bench->dev);
	if (bench->nr_jobs)
		show_job(e, bench);
	bench_explain_emit_setting(e, bench);
	emit_setup(e, bench);
	if (bench->nr_jobs)
		emit_gap(e);
	emit_results(e, bench);
	show_shortfalls(e, bench);
	if (last && last->nr_runs < last->request.runs)
		emit_line(e, "Only %u of the %u runs of %s finished.", last->nr_runs,
			  last->request.runs, units_exact(last->setup.params.size_bytes).text);
	bench_explain_emit_findings(e, bench);
}

static int print(const struct bench *bench, int err, FILE *out, enum emit_format format)
{
	struct emit e;

	emit_begin(&e, out, format);
	if (!bench->own_text || format != EMIT_TEXT)
		emit_own(&e, bench, err);
	if (bench->emit_extra)
		bench->emit_extra(&e, bench, bench->extra);
	return emit_end(&e);
}

int bench_write_json(const struct bench *bench, int err, FILE *out)
{
	return print(bench, err, out, EMIT_JSON);
}

static int save(const struct bench *bench, int err)
{
	struct file_stream file;

	return file_stream_open(&file, bench->options.save) ?:
	       file_stream_close(&file, bench_write_json(bench, err, file.stream));
}

/* The command returns its first failure. Later failures are printed at once. */
static int keep_first(int err, int later, struct error_saved *saved)
{
	if (later && !err)
		error_save(saved);
	else if (later)
		error_print();
	return err ?: later;
}

/* If this fails, bench_report() tries again and says why. */
void bench_report_save_early(const struct bench *bench, int err)
{
	struct error_saved saved;

	if (!bench->options.save || !bench->nr_jobs || !file_is_replaced(bench->options.save))
		return;
	error_save(&saved);
	save(bench, err);
	error_restore(&saved);
}

int bench_report(const struct bench *bench, int err)
{
	struct error_saved saved;
	int first = err;

	error_save(&saved);
	/* A command that measured nothing does not replace earlier results. */
	if (bench->options.save && bench->nr_jobs)
		first = keep_first(first, save(bench, err), &saved);
	if (err)
		error_restore(&saved);
	first = keep_first(first, print(bench, err, stdout, bench->options.format), &saved);
	error_restore(&saved);
	return first;
}
