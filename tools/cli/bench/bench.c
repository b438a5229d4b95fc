// SPDX-License-Identifier: GPL-2.0
/* Checks bench's engines and files, and runs its grid. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/bench/like.h"
#include "cli/bench/schedule.h"
#include "process/interrupt.h"

static bool is_to_host(const struct bench_options *options)
{
	return options->params.direction == DPUSCOPE_TO_HOST;
}

/* An option for the agent needs only one engine in the list that has a use for it. */
static int check_agent_options(const struct bench_options *options)
{
	bool has_address = options->buffer.addr[0] || options->buffer.port;
	const struct engine *engine = options->grid.engines[0];
	bool has_agent = false, listens = false;

	for (size_t i = 0; i < options->grid.nr_engines; i++) {
		has_agent |= options->grid.engines[i]->has_agent;
		listens |= options->grid.engines[i]->listens;
	}
	if (!has_agent && (options->remote || options->nr_agent_args || has_address))
		return error_set(EUSAGE,
				 "the engine %s has no agent, so it takes no --remote, --agent-arg, --addr or --port",
				 engine->name);
	if (!has_agent && options->output && !is_to_host(options))
		return error_usage("the engine %s has no agent to store --output", engine->name);
	if (!listens && has_address)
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
	if (engine->has_agent && !options->remote && !grid_sizes(&options->grid)->nr &&
	    !options->expect)
		return error_set(EUSAGE,
				 "only the DPU knows the length of --input; give --size or --remote");
	return 0;
}

/* This runs before binding, so that no function is taken from its driver for a refused job. */
static int check_engines(const struct bench_options *options)
{
	const struct grid *grid = &options->grid;
	int err = 0;

	if (!grid->nr_engines)
		return 0;
	for (size_t i = 0; i < grid->nr_engines && !err; i++)
		err = bench_check_engine(grid->engines[i]);
	return err ?: check_agent_options(options) ?: check_input(options, grid->engines[0]);
}

/* A file's length sets the size if none was given. Otherwise the file must be long enough. */
static int fit_length(struct bench_options *options, const char *name, const char *side,
		      uint64_t bytes)
{
	struct list *sizes = &options->grid.axes[GRID_SIZE_AXIS];

	if (!bytes)
		return error_set(ENODATA, "%s%s is empty, so there is nothing to move", name, side);
	if (!sizes->nr && bytes > DPUSCOPE_MAX_SIZE)
		return error_set(EFBIG, "%s%s is longer than any buffer; give --size", name, side);
	if (!sizes->nr)
		return list_add(sizes, (struct list_value){ bytes });
	if (bytes < sizes->values[0].number)
		return error_set(ENODATA,
				 "%s%s has %" PRIu64
				 " bytes, which is shorter than the size, %" PRIu64,
				 name, side, bytes, sizes->values[0].number);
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
	bool has_agent = !options->grid.nr_engines || options->grid.engines[0]->has_agent;
	const char *reference = options->expect ?: has_agent ? NULL : options->input;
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

static int store_output(const struct bench *bench)
{
	const struct dpuscope_setup *setup = &bench_last_job(bench)->setup;

	if (!bench->options.output || !is_to_host(&bench->options))
		return 0;
	return file_write(bench->options.output,
			  bench->dev.data + setup->flow[DPUSCOPE_TO_HOST].buffer_offset,
			  setup->params.size_bytes, 0);
}

/* A command that failed before its first job leaves a resumed file as it is. */
static void drop_if_unused(struct bench *bench, int err)
{
	while (err && !bench->measured && bench->nr_jobs)
		bench_drop_last_job(bench);
}

/* The trace of a failed job is kept. If no job began, an earlier trace is not replaced. */
static int store_trace(const struct bench *bench, struct recorder *recorder, int err)
{
	struct error_saved saved;

	if (!err)
		return recorder_finish(recorder);
	error_save(&saved);
	if (!bench->measured)
		recorder_cancel(recorder);
	else if (recorder_finish(recorder))
		error_print();
	error_restore(&saved);
	return err;
}

/* The device goes back and the results are saved before the trace and the baseline get a turn. */
static int use_and_release(struct bench *bench, struct schedule *schedule)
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
	err = err ?: fit_remote_input(bench) ?: schedule_run(schedule) ?: store_output(bench);
	bench_hang_up(bench, err);
	if (recording)
		recorder_stop(&recorder);
	bench_close(bench, err);
	drop_if_unused(bench, err);
	bench_report_save_early(bench, err);
	if (recording)
		err = store_trace(bench, &recorder, err);
	if (!err)
		bench_explain_time_memcpy(bench);
	return err;
}

/* Binds with each engine once, so that one which the device lacks is found before any job. */
static int open_engines(struct bench *bench, char **argv)
{
	const struct grid *grid = &bench->options.grid;
	size_t last = grid->nr_engines - 1;
	int err = bench_open(bench, last ? grid->engines[last] : NULL, argv);

	while (!err && last--)
		err = bench_change_engine(bench, grid->engines[last]);
	if (bench->resumed.date[0])
		memcpy(bench->environment.date, bench->resumed.date, sizeof(bench->resumed.date));
	return err;
}

/* A dry run needs no device, and without one it knows only the engines that are named. */
static int choose(struct bench *bench)
{
	struct bench_options *options = &bench->options;
	struct grid *grid = &options->grid;
	int err;

	if (options->dry_run && !options->target.name && !options->resume)
		return 0;
	err = bench_choose(bench, grid->engines[0]);
	if (!err && !grid->nr_engines)
		grid->engines[grid->nr_engines++] = bench->engine;
	return err;
}

static int plan(struct bench *bench, struct schedule *schedule, char **argv)
{
	const struct bench_options *options = &bench->options;

	return choose(bench) ?: check_engines(options) ?: open_files(bench) ?:
	       (options->resume ? bench_resume(bench, argv) : 0) ?: schedule_plan(schedule, bench);
}

static int measure(struct bench *bench, struct schedule *schedule, char **argv)
{
	const struct bench_options *options = &bench->options;
	int err;

	bench->one_connection = options->grid.nr_engines == 1 && options->rounds < 2;
	err = bench_memory_check_results(options, schedule->nr_results) ?:
	      bench_save_begin(bench, schedule->nr_results) ?: open_engines(bench, argv);
	if (!err && bench->nr_jobs)
		error_note("resuming %s: %zu of %zu %s missing", options->save, schedule->nr_steps,
			   schedule->nr_jobs * bench_nr_rounds(options),
			   options->rounds > 1 ? "rounds of jobs are" : "jobs are");
	return err ? bench_close(bench, err) : use_and_release(bench, schedule);
}

static int bench_run(struct args *args)
{
	struct bench *bench = bench_new();
	struct schedule schedule = {};
	int err;

	if (!bench)
		return -ENOMEM;
	interrupt_catch();
	err = bench_options_parse(&bench->options, args);
	if (!err && !bench->options.like)
		err = plan(bench, &schedule, args->argv);
	if (!err && bench->options.like) {
		err = like_run(bench, args->argv);
	} else if (!err && bench->options.dry_run) {
		err = schedule_print(&schedule);
	} else {
		err = err ?: measure(bench, &schedule, args->argv);
		drop_if_unused(bench, err);
		if (err != -EUSAGE)
			err = bench_report(bench, err);
	}
	schedule_free(&schedule);
	bench_free(bench);
	return err;
}

const struct command command_bench = {
	.name = "bench",
	.summary = "move data, check it and time it",
	.usage = "-p DEV [--remote 'ssh dpu'] [OPTION]...",
	.options = bench_option_table,
	.details = "Sizes are powers of 1024, and defaults are in parentheses.\n\n"
		   "--engine, --size and the options from --direction to --dpu-window take\n"
		   "lists, and every combination is a job. A range in a list doubles (1:64)\n"
		   "or has a step (250:262+1).\n\n"
		   "  dpuscope bench -p 5e:00.0 --engine dma --remote 'ssh dpu'\n"
		   "  dpuscope bench -p 5e:00.0 --remote 'ssh dpu'\n"
		   "  dpuscope bench -p 5e:00.0 --remote 'ssh dpu' --depth 1:64 --save grid.json\n"
		   "  dpuscope bench -p 5e:00.0 --remote 'ssh dpu' --input data --output copy\n",
	.run = bench_run,
};
