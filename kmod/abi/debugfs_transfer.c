// SPDX-License-Identifier: GPL-2.0
/* A device's transfer file: a line starts one run, and a read gives its results. */
#include <linux/math64.h>
#include <linux/slab.h>

#include "core/owner.h"
#include "core/parse.h"
#include "debugfs.h"

static int transfer_store(struct dpuscope_debugfs *dir, int index, char *line,
			  struct dpuscope_error *err)
{
	struct dpuscope_params params;
	struct dpuscope_run_figures run;

	return dpuscope_parse_transfer(line, &params, &run, err) ?:
	       dpuscope_owner_transfer(dir->dev, dir, &params, &run, err);
}

static u64 bytes_per_s(const struct dpuscope_flow_figures *result)
{
	/* The division traps if its answer does not fit, which no true rate comes near. */
	if (result->bytes / result->time_ns >= U64_MAX / NSEC_PER_SEC)
		return U64_MAX;
	return mul_u64_u64_div_u64(result->bytes, NSEC_PER_SEC, result->time_ns);
}

static void show_figures(const struct dpuscope_outcome *outcome, u32 direction,
			 struct dpuscope_text *out)
{
	const struct dpuscope_flow_figures *result = &outcome->run.flow[direction];
	const struct dpuscope_flow_setup *info = &outcome->start.flow[direction];
	const struct dpuscope_percentiles *latency = &outcome->latency[direction];

	dpuscope_text_printf(out, "time_ns=%llu\nbytes_per_s=%llu\n", result->time_ns,
			     bytes_per_s(result));
	if (latency->samples) {
		dpuscope_text_printf(out, "latency_samples=%llu\n", latency->samples);
		dpuscope_text_printf(out, "latency_min_ns=%llu\n", latency->min_ns);
		dpuscope_text_printf(out, "latency_p50_ns=%llu\n", latency->p50_ns);
		dpuscope_text_printf(out, "latency_p99_ns=%llu\n", latency->p99_ns);
		dpuscope_text_printf(out, "latency_p999_ns=%llu\n", latency->p999_ns);
		dpuscope_text_printf(out, "latency_max_ns=%llu\n", latency->max_ns);
	}
	dpuscope_text_printf(out, "verified=%d\nverified_bytes=%llu\n", !!result->verified_bytes,
			     result->verified_bytes);
	dpuscope_text_printf(out, "check=%s\nbuffer_offset=%llu\n",
			     info->check[0] ? info->check : "none", info->buffer_offset);
}

static void show_flow(const struct dpuscope_outcome *outcome, u32 direction,
		      struct dpuscope_text *out)
{
	const struct dpuscope_flow_figures *result = &outcome->run.flow[direction];
	const struct dpuscope_params *params = &outcome->start.params;

	dpuscope_text_printf(out, "direction=%s\ninitiator=%s\nop=%s\n",
			     dpuscope_direction_names[direction],
			     dpuscope_initiator_names[outcome->start.flow[direction].initiator],
			     dpuscope_op_names[params->op]);
	dpuscope_text_printf(out, "size_bytes=%llu\ncount=%llu\ndepth=%u\nqueues=%u\n",
			     params->size_bytes, outcome->run.count, params->depth, params->queues);
	dpuscope_text_printf(out, "bytes=%llu\nops=%llu\nerrors=%llu\n", result->bytes, result->ops,
			     result->errors);
	if (outcome->start.disk.block_bytes)
		dpuscope_text_printf(out, "disk_offset=%llu\n",
				     outcome->start.flow[direction].disk_offset);
	if (outcome->error)
		dpuscope_text_printf(out, "verified=0\n");
	else
		show_figures(outcome, direction, out);
}

static void show_outcome(const struct dpuscope_outcome *outcome, struct dpuscope_text *out)
{
	const struct dpuscope_setup *start = &outcome->start;
	u32 direction;

	dpuscope_text_printf(out, "status=%s\n", outcome->error ? "failed" : "ok");
	if (outcome->error)
		dpuscope_text_printf(out, "error=%s\n", outcome->why.text);
	dpuscope_text_printf(out, "path=%s\nemulated=%d\n", outcome->path, outcome->emulated);
	if (start->disk.block_bytes)
		dpuscope_text_printf(out, "model=%s\nserial=%s\nnamespace=%u\nblock_bytes=%u\n",
				     outcome->via, start->disk.serial, start->params.namespace,
				     start->disk.block_bytes);
	for (direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++)
		if (start->flow[direction].initiator)
			show_flow(outcome, direction, out);
}

static void transfer_failed(struct dpuscope_debugfs *dir, const struct dpuscope_error *err)
{
	u64 serial = dpuscope_device_outcome_serial(dir->dev);

	spin_lock(&dir->error_lock);
	dir->transfer_error = *err;
	dir->transfer_error_serial = serial;
	spin_unlock(&dir->error_lock);
}

/* A line that never became a job leaves the outcome alone, which may be another owner's. */
static bool refused_since(struct dpuscope_debugfs *dir, const struct dpuscope_outcome *outcome,
			  struct dpuscope_error *why)
{
	bool newer;

	spin_lock(&dir->error_lock);
	*why = dir->transfer_error;
	newer = why->text[0] && dir->transfer_error_serial == outcome->serial;
	spin_unlock(&dir->error_lock);
	return newer && !(outcome->error && !strcmp(why->text, outcome->why.text));
}

static int transfer_show(struct dpuscope_debugfs *dir, int index, struct dpuscope_text *out,
			 struct dpuscope_error *err)
{
	struct dpuscope_outcome *outcome = kmalloc(sizeof(*outcome), GFP_KERNEL);

	if (!outcome)
		return dpuscope_error_set(err, -ENOMEM, "not enough memory to show the results");
	dpuscope_device_outcome(dir->dev, outcome);
	if (refused_since(dir, outcome, err))
		dpuscope_text_printf(out, "status=failed\nerror=%s\n", err->text);
	else if (outcome->valid)
		show_outcome(outcome, out);
	else
		dpuscope_text_printf(out, "status=none\n");
	kfree(outcome);
	return 0;
}

const struct dpuscope_debugfs_file dpuscope_debugfs_transfer_files[] = {
	{ .name = "transfer", .show = transfer_show, .store = transfer_store,
	  .failed = transfer_failed },
	{}
};
