// SPDX-License-Identifier: GPL-2.0
/* Prepares bench's device, files and buffer, and runs a job for each size. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/bench/bench.h"
#include "cli/progress.h"
#include "common/dpu_window.h"
#include "process/interrupt.h"

#define LARGE_PAGE_BYTES	(2 << 20)

static bool is_to_host(const struct bench_options *options)
{
	return options->params.direction == DPUSCOPE_TO_HOST;
}

static int check_agent_options(const struct bench_options *options, const struct engine *engine)
{
	bool has_address = options->buffer.addr[0] || options->buffer.port;

	if (!engine->has_agent && (options->remote || options->nr_agent_args || has_address))
		return error_set(EUSAGE,
				 "the engine %s has no agent, so it takes no --remote, --agent-arg, --addr or --port",
				 engine->name);
	if (!engine->has_agent && options->output && !is_to_host(options))
		return error_usage("the engine %s has no agent to store --output", engine->name);
	if (!engine->has_agent && options->params.dpu_window_bytes)
		return error_usage("the engine %s has no agent, so it takes no --dpu-window",
				   engine->name);
	if (!engine->listens && has_address)
		return error_usage("the engine %s uses no network, so it takes no --addr or --port",
				   engine->name);
	return 0;
}

static int check_copies(const struct dpuscope_params *params, const struct engine *engine)
{
	if (engine->exports_key && params->initiator == DPUSCOPE_INITIATOR_HOST)
		return error_set(EUSAGE,
				 "with the engine %s only the DPU initiates, so it takes no --initiator host",
				 engine->name);
	if (engine->exports_key && params->op != DPUSCOPE_OP_RMA)
		return error_usage("the engine %s only copies memory, so it takes no --op %s",
				   engine->name, dpuscope_op_names[params->op]);
	return 0;
}

static int check_blocks(const struct bench_options *options, const struct engine *engine)
{
	if (engine->is_disk && !is_to_host(options) && !options->params.write_blocks)
		return error_set(EUSAGE,
				 "to-dpu writes to the namespace and destroys its data; consent with --allow-write FIRST:COUNT");
	if (!engine->is_disk && (options->params.first_block || options->params.write_blocks))
		return error_set(EUSAGE,
				 "the engine %s has no blocks, so it takes no --first-block or --allow-write",
				 engine->name);
	if (!engine->is_disk && options->params.namespace)
		return error_usage("the engine %s has no disk, so it takes no --namespace",
				   engine->name);
	return 0;
}

static int check_input(const struct bench_options *options, const struct engine *engine)
{
	if (!options->input || !is_to_host(options))
		return 0;
	if (!engine->has_agent && (options->expect || !options->params.check))
		return error_set(EUSAGE,
				 "with the engine %s, --input is what to-host must bring, so it goes with neither --expect nor --no-verify",
				 engine->name);
	if (engine->has_agent && !options->remote && !options->nr_sizes && !options->expect)
		return error_set(EUSAGE,
				 "only the DPU knows the length of --input; give --size or --remote");
	return 0;
}

/* This runs before binding, so that no function is taken from its driver for a refused job. */
static int check_engine(const struct bench_options *options, const struct engine *engine)
{
	if (engine->self_driven)
		return error_set(EOPNOTSUPP,
				 "bench cannot time the engine %s: the device does its own DMA, and the host sees neither its start nor its end; use 'dpuscope recv'",
				 engine->name);
	if (!engine->runs_jobs)
		return error_usage("the engine %s only watches, and moves no bytes", engine->name);
	return check_agent_options(options, engine) ?: check_copies(&options->params, engine) ?:
	       check_blocks(options, engine) ?: check_input(options, engine);
}

/* A file's length sets the size if none was given. Otherwise the file must be long enough. */
static int fit_length(struct bench_options *options, const char *name, const char *side,
		      uint64_t bytes)
{
	if (!bytes)
		return error_set(ENODATA, "%s%s is empty, so there is nothing to move", name, side);
	if (!options->nr_sizes && bytes > DPUSCOPE_MAX_SIZE)
		return error_set(EFBIG, "%s%s is longer than any buffer; give --size", name, side);
	if (!options->nr_sizes)
		options->sizes[options->nr_sizes++].bytes = bytes;
	if (bytes < options->sizes[0].bytes)
		return error_set(ENODATA,
				 "%s%s has %" PRIu64
				 " bytes, which is shorter than the size, %" PRIu64,
				 name, side, bytes, options->sizes[0].bytes);
	return 0;
}

static int open_file(struct bench *bench, struct bench_file *file, const char *name)
{
	if (!name)
		return 0;
	file->fd = file_open_input(name, &file->bytes);
	if (file->fd < 0)
		return file->fd;
	file->name = name;
	return fit_length(&bench->options, name, "", file->bytes);
}

static int open_files(struct bench *bench)
{
	const struct bench_options *options = &bench->options;
	const char *reference = options->expect ?: bench->engine->has_agent ? NULL : options->input;
	int err;

	if (is_to_host(options))
		err = open_file(bench, &bench->reference, reference);
	else
		err = open_file(bench, &bench->source, options->input);
	if (!err && options->output && is_to_host(options))
		err = file_check_writable(options->output);
	if (!err && options->save)
		err = file_check_writable(options->save);
	if (!err && options->record)
		err = file_check_writable(options->record);
	if (!err && options->tag)
		err = tag_check_files(options->tag);
	return err;
}

static int start_agent(struct bench *bench)
{
	struct bench_options *options = &bench->options;
	int64_t input_bytes;
	int err;

	err = bench_agent_start(bench, &input_bytes);
	if (err || !options->remote || !options->input || !is_to_host(options))
		return err;
	return fit_length(options, options->input, " on the DPU",
			  input_bytes < 0 ? 0 : input_bytes);
}

static int make_buffer(struct bench *bench)
{
	const struct bench_options *options = &bench->options;
	const struct dpuscope_params *params = &options->params;
	struct dpuscope_buffer_params buffer = options->buffer;
	int err;

	for (size_t i = 0; i < options->nr_sizes; i++) {
		uint64_t least = dpuscope_dpu_window_least(options->sizes[i].bytes, params->queues);
		struct dpuscope_layout layout;

		dpuscope_layout_init(&layout, options->sizes[i].bytes, params->window_bytes,
				     params->offset_bytes, params->direction, params->pattern);
		if (params->window_bytes && params->window_bytes < layout.size)
			return error_usage("--window %s is smaller than the size %s",
					   units_exact(params->window_bytes).text,
					   units_exact(layout.size).text);
		if (params->dpu_window_bytes && params->dpu_window_bytes < least)
			return error_set(EUSAGE,
					 "--dpu-window %s is too small: at the size %s, a slot for each queue takes %s",
					 units_exact(params->dpu_window_bytes).text,
					 units_exact(layout.size).text, units_exact(least).text);
		if (layout.bytes > buffer.size_bytes)
			buffer.size_bytes = layout.bytes;
	}
	/* The driver gives an exported key only pages whose size divides the key's length. */
	if (bench->offer.card.verbs && buffer.size_bytes > LARGE_PAGE_BYTES)
		buffer.size_bytes = dpuscope_plan_align(buffer.size_bytes, LARGE_PAGE_BYTES);
	offer_mark_buffer(&bench->offer, &buffer);
	err = chardev_alloc(&bench->dev, &buffer);
	if (err || !bench->source.name)
		return err;
	return file_read_at(bench->source.fd, bench->source.name,
			    bench->dev.data + params->offset_bytes, options->sizes[0].bytes, 0);
}

/* Appends the finished runs, even of a failed job. Returns @err, or else its own failure. */
static int append_rows(const struct bench *bench, const struct bench_job *job, int err)
{
	const struct bench_options *options = &bench->options;
	struct error_saved saved;
	int own;

	if (!options->tag)
		return err;
	error_save(&saved);
	own = tag_append(options->tag, job->flow[options->params.direction].runs, job->nr_runs);
	if (!err)
		return own;
	if (own)
		progress_note("%s", error_text());
	error_restore(&saved);
	return err;
}

static int run_size(struct bench *bench, const struct bench_size *size)
{
	size_t index = bench->nr_jobs;
	int err = bench_job_run(bench, size->bytes);

	if (bench->nr_jobs > index)
		return append_rows(bench, &bench->jobs[index], err);
	if (err != -EDOM || !size->from_range)
		return err;
	progress_note("skipping %s: %s", units_exact(size->bytes).text, error_text());
	bench->skipped[bench->nr_skipped++] = size->bytes;
	return 0;
}

static int sweep(struct bench *bench)
{
	int err = 0;

	progress_start(&bench->info.bdf);
	for (size_t i = 0; i < bench->options.nr_sizes && !err; i++)
		err = run_size(bench, &bench->options.sizes[i]);
	progress_stop();
	if (!err && !bench->nr_jobs)
		return error_set(EDOM,
				 "the engine %s can do none of these sizes", bench->info.engine);
	return err;
}

static int store_output(const struct bench *bench)
{
	const struct dpuscope_setup *setup = &bench->jobs[0].setup;

	if (!bench->options.output || !is_to_host(&bench->options))
		return 0;
	return file_write(bench->options.output,
			  bench->dev.data + setup->flow[DPUSCOPE_TO_HOST].buffer_offset,
			  setup->params.size_bytes, 0);
}

static int use_device(struct bench *bench)
{
	bool has_agent = bench->info.needs_agent;
	int err;

	err = chardev_open(&bench->dev, &bench->info);
	if (!err && has_agent)
		err = start_agent(bench);
	err = err ?: make_buffer(bench) ?: bench_memory_check_jobs(&bench->options);
	if (!err && has_agent)
		err = bench_agent_connect(bench);
	err = err ?: bench_explain_begin(bench) ?: sweep(bench) ?: store_output(bench);
	offer_withdraw(&bench->offer);
	chardev_close(&bench->dev);
	bench_agent_stop(bench, err);
	bench_explain_end(bench);
	return err;
}

/* The trace of a failed job is kept. If no job began, an earlier trace is not replaced. */
static int store_trace(const struct bench *bench, struct recorder *recorder, int err)
{
	struct error_saved saved;

	if (!err)
		return recorder_finish(recorder);
	error_save(&saved);
	if (!bench->nr_jobs)
		recorder_cancel(recorder);
	else if (recorder_finish(recorder))
		error_print();
	error_restore(&saved);
	return err;
}

/* The device goes back and the results are saved before the trace and the baseline get a turn. */
static int use_and_release(struct bench *bench, struct binding *binding)
{
	const struct bench_options *options = &bench->options;
	struct recorder recorder;
	bool recording;
	int err = 0;

	if (options->record)
		err = recorder_start(&recorder, &bench->info, &options->sampler, options->record);
	recording = options->record && !err;
	err = err ?: use_device(bench);
	if (recording)
		recorder_stop(&recorder);
	binding_release(binding);
	bench_report_save_early(bench, err);
	if (recording)
		err = store_trace(bench, &recorder, err);
	if (!err)
		bench_explain_time_memcpy(bench);
	return err;
}

static int measure(struct bench *bench, char **argv)
{
	struct bench_options *options = &bench->options;
	const struct binding_request *request = &options->target.request;
	struct binding binding;
	int err;

	err = target_resolve_path(&options->target) ?: bench_explain_place(options);
	if (err)
		return err;
	bench->info.bdf = request->bdf;
	err = binding_choose_engine(request, &bench->engine) ?:
	      check_engine(options, bench->engine) ?: open_files(bench) ?:
	      target_choose_address(&options->target, bench->engine, &options->buffer) ?:
	      bench_memory_check_results(options) ?:
	      offer_open(&bench->offer, request, bench->engine) ?:
	      binding_own(&binding, request, bench->engine);
	if (err)
		return err;
	bench->info = binding.info;
	offer_mark_device(&bench->offer, &bench->info);
	environment_read(&bench->environment, request->bdf.text, argv);
	return use_and_release(bench, &binding);
}

static void bench_free(struct bench *bench)
{
	offer_close(&bench->offer);
	if (bench->source.name)
		close(bench->source.fd);
	if (bench->reference.name)
		close(bench->reference.fd);
	for (size_t i = 0; i < bench->nr_jobs; i++)
		for (unsigned int direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++)
			free(bench->jobs[i].flow[direction].runs);
	free(bench);
}

static int bench_run(struct args *args)
{
	struct bench *bench = calloc(1, sizeof(*bench));
	int err;

	if (!bench)
		return error_errno(ENOMEM, "bench");
	interrupt_catch();
	err = bench_options_parse(&bench->options, args) ?: measure(bench, args->argv);
	if (err != -EUSAGE)
		err = bench_report(bench, err);
	bench_free(bench);
	return err;
}

const struct command command_bench = {
	.name = "bench",
	.summary = "move data, check it and time it",
	.usage = "-p DEV [--remote 'ssh dpu'] [OPTION]...",
	.options = bench_option_table,
	.details = "Sizes are powers of 1024, and a range doubles. Defaults are in parentheses.\n\n"
		   "  dpuscope bench -p 5e:00.0 --engine dma --remote 'ssh dpu'\n"
		   "  dpuscope bench -p 5e:00.0 --remote 'ssh dpu'\n"
		   "  dpuscope bench -p 5e:00.0 --remote 'ssh dpu' --input data --output copy\n",
	.run = bench_run,
};
