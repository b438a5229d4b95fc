// SPDX-License-Identifier: GPL-2.0
/* Prepares bench's device, files and buffer, and runs a job for each size. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/bench/bench.h"
#include "cli/progress.h"
#include "process/interrupt.h"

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
	if (!engine->listens && has_address)
		return error_usage("the engine %s uses no network, so it takes no --addr or --port",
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
	struct dpuscope_params params = options->params;
	int err = bench_check_engine(engine) ?: check_agent_options(options, engine);

	for (size_t i = 0; i < options->nr_sizes && !err; i++) {
		params.size_bytes = options->sizes[i].bytes;
		err = bench_check_job(engine, &params);
	}
	return err ?: bench_check_job(engine, &options->params) ?: check_input(options, engine);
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

/* Without --size, the length of the DPU's input is the size. */
static int fit_remote_input(struct bench *bench)
{
	struct bench_options *options = &bench->options;

	if (!options->remote || !options->input || !is_to_host(options))
		return 0;
	return bench_agent_start(bench) ?:
	       fit_length(options, options->input, " on the DPU", MAX(bench->agent.input_bytes, 0));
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
	struct bench_request request = bench_request_default(bench);
	size_t index = bench->nr_jobs;
	int err;

	request.params.size_bytes = size->bytes;
	request.unloaded = bench_wants_unloaded(&bench->options);
	snprintf(bench->label, sizeof(bench->label), " (%zu/%zu)", index + bench->nr_skipped + 1,
		 bench->options.nr_sizes);
	err = bench_measure(bench, &request);
	if (bench->nr_jobs > index)
		return append_rows(bench, &bench->jobs[index], err);
	if (err != -EDOM)
		return err;
	if (bench->refusal != -EDOM || !size->from_range)
		return bench->refusal;
	progress_note("skipping %s: %s", units_exact(size->bytes).text, error_text());
	bench->skipped[bench->nr_skipped++] = size->bytes;
	return 0;
}

static int sweep(struct bench *bench)
{
	struct dpuscope_params params = bench->options.params;
	int err = 0;

	for (size_t i = 0; i < bench->options.nr_sizes; i++) {
		params.size_bytes = bench->options.sizes[i].bytes;
		bench_reserve(bench, &params);
	}
	for (size_t i = 0; i < bench->options.nr_sizes && !err; i++)
		err = run_size(bench, &bench->options.sizes[i]);
	if (!err && !bench->nr_jobs)
		return error_set(EDOM,
				 "the engine %s can do none of these sizes", bench->info.engine);
	return err;
}

static int store_output(const struct bench *bench)
{
	const struct dpuscope_setup *setup = &bench_last_job(bench)->setup;

	if (!bench->options.output || !is_to_host(&bench->options))
		return 0;
	return file_write(bench->options.output,
			  bench->dev.data + setup->flow[DPUSCOPE_TO_HOST].buffer_offset,
			  setup->params.size_bytes, 0);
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
static int use_and_release(struct bench *bench)
{
	const struct bench_options *options = &bench->options;
	const struct track_remote dpu = { options->remote, options->agent_path, .optional = true };
	struct recorder recorder;
	bool recording;
	int err = 0;

	if (options->record)
		err = recorder_start(&recorder, &bench->info, &options->sampler, options->record,
				     &dpu);
	recording = options->record && !err;
	err = err ?: fit_remote_input(bench) ?: sweep(bench) ?: store_output(bench);
	bench_hang_up(bench, err);
	if (recording)
		recorder_stop(&recorder);
	bench_close(bench, err);
	bench_report_save_early(bench, err);
	if (recording)
		err = store_trace(bench, &recorder, err);
	if (!err)
		bench_explain_time_memcpy(bench);
	return err;
}

static int measure(struct bench *bench, char **argv)
{
	int err;

	bench->one_connection = true;
	err = bench_choose(bench, NULL) ?: check_engine(&bench->options, bench->engine) ?:
	      open_files(bench) ?: bench_memory_check_results(&bench->options) ?:
	      bench_open(bench, NULL, argv);
	return err ? bench_close(bench, err) : use_and_release(bench);
}

static int bench_run(struct args *args)
{
	struct bench *bench = bench_new();
	int err;

	if (!bench)
		return -ENOMEM;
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
