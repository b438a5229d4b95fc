// SPDX-License-Identifier: GPL-2.0
/* Prints bench's results, after the device has been released. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/file_stream.h"
#include "base/units.h"
#include "cli/bench/series.h"
#include "results/stats.h"

#define UNFINISHED	"the command was still running; --resume runs the jobs that are missing"

const struct bench_path_flag bench_path_flags[] = {
	{ DPUSCOPE_PATH_DPU_RELAXED_ORDERING, "dpu-relaxed-ordering" },
	{ DPUSCOPE_PATH_DPU_NO_SCATTER_TO_CQE, "dpu-no-scatter-to-cqe" },
	{}
};

static double rate(uint64_t amount, uint64_t time_ns)
{
	return time_ns ? 1e9 * amount / time_ns : NAN;
}

/* The size always has a column, and the direction has one of its own form. */
static void emit_parameters(struct emit *e, const struct bench_job *job, unsigned int direction,
			    uint64_t varied)
{
	struct dpuscope_params params = job->setup.params;
	uint64_t direction_bit = series_bit("direction");

	series_show_columns(e, job, varied & SERIES_ENGINE);
	if (varied & direction_bit)
		emit_string(e, NULL, "DIRECTION", params.direction != DPUSCOPE_BOTH ?
			    dpuscope_direction_names[direction] :
			    direction == DPUSCOPE_TO_HOST ? "both: to-host" : "both: to-dpu");
	series_show_columns(e, job, varied & ~(SERIES_ENGINE | SERIES_SIZE | direction_bit));
	emit_size(e, NULL, "SIZE", params.size_bytes);
	emit_bool(e, "duplex", NULL, params.direction == DPUSCOPE_BOTH);
	if (params.direction == DPUSCOPE_BOTH && !(varied & direction_bit))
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

static void emit_median(struct emit *e, struct stats_median m)
{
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
	for (const struct bench_path_flag *row = bench_path_flags; row->name; row++)
		if (job->setup.path_flags & row->flag)
			emit_string(e, NULL, NULL, row->name);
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

static void emit_runs(struct emit *e, const struct bench *bench, const struct bench_job *job,
		      unsigned int direction)
{
	const struct tag_row *runs = job->flow[direction].runs;

	if (bench->options.rounds)
		bench_rounds_emit(e, job, direction);
	emit_array(e, "runs");
	for (size_t i = 0; i < job->nr_runs; i++) {
		emit_object(e, NULL);
		if (bench->options.rounds)
			emit_u64(e, "round", NULL, i / job->request.runs + 1);
		emit_u64(e, "bytes", NULL, runs[i].bytes);
		emit_u64(e, "time_ns", NULL, runs[i].time_ns);
		emit_close(e);
	}
	emit_close(e);
}

static bool has_grid(const struct bench *bench)
{
	return grid_sizes(&bench->options.grid)->nr;
}

static bool is_complete(const struct bench *bench, const struct bench_job *job)
{
	return job->nr_runs == job->request.runs * bench_nr_rounds(&bench->options) && !job->failed;
}

static void emit_result(struct emit *e, const struct bench *bench, const struct bench_job *job,
			unsigned int direction, uint64_t varied)
{
	const struct bench_flow *flow = &job->flow[direction];
	const char *check = bench_job_check(bench, job, direction);

	emit_object(e, NULL);
	if (has_grid(bench))
		emit_u64(e, "job", NULL, job->index + 1);
	emit_string(e, "engine", NULL, job->request.engine->name);
	emit_string(e, "path", NULL, bench_job_info(bench, job)->path);
	emit_bool(e, "emulated", NULL, bench_job_info(bench, job)->emulated);
	emit_parameters(e, job, direction, varied);
	emit_bool(e, "auto_depth", NULL, job->request.auto_depth);
	if (job->request.auto_depth && !(varied & series_bit("depth")))
		emit_u64(e, NULL, "DEPTH", job->setup.params.depth);
	emit_sums(e, &flow->sum);
	emit_median(e, bench_job_median(bench, job, direction));
	bench_explain_emit_result(e, bench, job, direction);
	bench_latency_emit_offer(e, job, direction);
	bench_latency_emit(e, job, direction);
	emit_bool(e, "verified", "VERIFIED", check && flow->sum.verified_bytes && !job->failed);
	emit_u64(e, "verified_bytes", NULL, flow->sum.verified_bytes);
	emit_string(e, "check", NULL, check);
	emit_bool(e, "complete", NULL, is_complete(bench, job));
	emit_coverage(e, job);
	emit_costs(e, job, direction);
	emit_connection(e, bench, job);
	bench_load_emit(e, job);
	bench_foreign_emit(e, job);
	bench_disk_emit(e, bench, job, direction);
	emit_runs(e, bench, job, direction);
	emit_close(e);
}

void bench_report_emit_job(struct emit *e, const struct bench *bench, const struct bench_job *job,
			   uint64_t varied)
{
	bench_for_each_flow(direction, job)
		if (job->nr_runs || job->failed)
			emit_result(e, bench, job, direction, varied);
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

/* Shows how each direction moves and is checked, which is the same in all jobs. */
static void show_flows(struct emit *e, const struct bench *bench)
{
	bool shown[DPUSCOPE_NR_DIRECTIONS] = {};

	for (const struct bench_job *job = bench->jobs; job < bench->jobs + bench->nr_jobs; job++) {
		bench_for_each_flow(direction, job) {
			if (shown[direction])
				continue;
			shown[direction] = true;
			emit_shown(e, dpuscope_direction_names[direction],
				   "%s by the %s; check: %s",
				   params_word("op", job->setup.params.op),
				   params_word("initiator", job->setup.flow[direction].initiator),
				   bench_job_check(bench, job, direction) ?: "none");
		}
	}
}

/* Shows once the parameters that have no column, to keep the table narrow. */
static void show_job(struct emit *e, const struct bench *bench, uint64_t varied)
{
	uint64_t how = series_bit("op") | series_bit("initiator");
	uint64_t where = series_bit("window_bytes") | series_bit("pattern") |
			 series_bit("offset_bytes");
	uint64_t job_set = series_bit("depth") | series_bit("queues") | series_bit("completion");
	const struct dpuscope_buffer_params *buffer = &bench->dev.buffer;
	struct bench_request granted = bench_last_job(bench)->request;
	const struct dpuscope_params *params = &granted.params;
	char rounds[32] = "";
	struct series_text rest;

	granted.params = bench_last_job(bench)->setup.params;
	if (varied & (SERIES_ENGINE | how))
		job_set |= series_bit("direction") | (params->initiator ? how : series_bit("op"));
	else
		show_flows(e, bench);
	if (params->batch)
		job_set |= series_bit("batch");
	if (params->rate)
		job_set |= series_bit("rate") | series_bit("arrival");
	if (bench->options.rounds)
		snprintf(rounds, sizeof(rounds), "rounds %u, ", bench->options.rounds);
	rest = series_describe(&granted, job_set & ~varied);
	emit_shown(e, "job", "%sruns %u%s%s", rounds, granted.runs, rest.text[0] ? ", " : "",
		   rest.text);
	if ((varied & where) && (where & ~varied))
		emit_shown(e, "memory", "%s", series_describe(&granted, where & ~varied).text);
	else if (!(varied & where) && (params->window_bytes || params->offset_bytes))
		emit_shown(e, "memory", "window %s, pattern %s, offset %s",
			   units_exact(params->window_bytes).text,
			   params_word("pattern", params->pattern),
			   units_exact(params->offset_bytes).text);
	if (params->dpu_window_bytes && !(varied & series_bit("dpu_window_bytes")))
		emit_shown(e, "DPU memory", "window %s",
			   units_exact(params->dpu_window_bytes).text);
	bench_load_show(e, bench_last_job(bench));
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

/* With several engines, each has a line for its path. */
static void emit_paths(struct emit *e, const struct bench *bench, uint64_t varied)
{
	struct device_info first = bench->info;

	first.emulated |= bench->facts.emulated;
	target_emit_path(e, &first, bench->nr_jobs);
	for (size_t i = 0; i < ENGINE_MAX && (varied & SERIES_ENGINE); i++)
		if (bench->infos[i].engine[0] && strcmp(bench->infos[i].engine, first.engine))
			target_show_path(e, &bench->infos[i]);
}

static void emit_start(struct emit *e, const struct bench *bench, uint64_t varied,
		       const char *error, bool interrupted)
{
	emit_paths(e, bench, varied);
	emit_string(e, "tag", NULL, bench->options.tag);
	emit_string(e, "error", NULL, error);
	emit_bool(e, "interrupted", NULL, interrupted);
	emit_array(e, "resumed_after");
	for (size_t i = 0; i < bench->resumed.nr_errors; i++)
		emit_string(e, NULL, NULL, bench->resumed.errors[i]);
	emit_close(e);
	emit_environment(e, bench);
	if (has_grid(bench))
		grid_emit(e, &bench->options);
	emit_buffer(e, &bench->dev);
	if (bench->nr_jobs)
		show_job(e, bench, varied);
	bench_explain_emit_setting(e, bench);
}

void bench_report_emit_unfinished(struct emit *e, struct bench *bench)
{
	struct pcie_link_errors errors = bench->facts.errors;

	/* The counts are still those from before the first job. */
	bench->facts.errors = (struct pcie_link_errors){ .blind = "the command was still running" };
	emit_start(e, bench, 0, UNFINISHED, true);
	bench->facts.errors = errors;
	emit_null(e, "setup", NULL);
	bench_skips_emit(e, bench);
	emit_array(e, "fits");
	emit_close(e);
	emit_array(e, "findings");
	emit_close(e);
	emit_array(e, "results");
	emit_stream(e);
}

static void show_unfinished(struct emit *e, const struct bench *bench)
{
	const struct bench_options *options = &bench->options;
	size_t nr = grid_count(&options->grid) - bench->nr_skips, complete = 0;

	for (const struct bench_job *job = bench->jobs; job < bench->jobs + bench->nr_jobs; job++) {
		complete += is_complete(bench, job);
		if (job->nr_runs < job->request.runs)
			emit_line(e, "Only %u of the %u runs of %s finished.", job->nr_runs,
				  job->request.runs,
				  units_exact(job->setup.params.size_bytes).text);
	}
	if (bench->nr_jobs && has_grid(bench) && complete < nr && (nr > 1 || options->rounds > 1))
		emit_line(e, "Only %zu of the %zu jobs are complete.%s", complete, nr,
			  options->save ? " The same command with --resume runs the rest." : "");
	if (bench->nr_jobs && options->rounds > 1)
		emit_line(e, "MEDIAN and 95%% CI are over the rounds%s.",
			  stats_median_rank(options->rounds) ? "" : ", and an interval needs 6");
}

static void emit_own(struct emit *e, const struct bench *bench, int err)
{
	uint64_t varied = series_varied(bench) | series_varied_in_grid(&bench->options.grid);

	emit_start(e, bench, varied, err ? error_text() : NULL, err == -EINTR);
	emit_setup(e, bench);
	if (bench->nr_jobs)
		emit_gap(e);
	emit_table(e, "results");
	emit_stream(e);
	for (size_t i = 0; i < bench->nr_jobs; i++)
		bench_report_emit_job(e, bench, &bench->jobs[i], varied);
	emit_close(e);
	show_shortfalls(e, bench);
	show_unfinished(e, bench);
	bench_skips_emit(e, bench);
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
	first = keep_first(first, bench->options.csv ? bench_csv_print(bench) :
			   print(bench, err, stdout, bench->options.format), &saved);
	error_restore(&saved);
	return first;
}
