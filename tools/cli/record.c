// SPDX-License-Identifier: GPL-2.0
/* "dpuscope record" samples a device while a command runs, or for a time. */
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/record_counters.h"
#include "cli/recorder.h"
#include "cli/target.h"
#include "process/child.h"
#include "process/interrupt.h"

enum {
	ARG_PERIOD = ARG_AFTER_TARGET,
	ARG_DURATION,
	ARG_REMOTE,
	ARG_REMOTE_DEVICE,
	ARG_AGENT_PATH,
};

static const struct command_option record_options[] = {
	TARGET_OPTION_DEVICE,
	{ "engine", ARG_ENGINE, "E", "bind with it, for its counters (as bound, or none)" },
	TARGET_OPTION_FORCE,
	{ "counter", 'e', "COUNTER", "a counter or a perf event; up to 8 (all traffic)" },
	{ "period", ARG_PERIOD, "TIME", "from 100us to 60s (the device's)" },
	{ "duration", ARG_DURATION, "TIME", "with no CMD: stop after this long (at Ctrl-C)" },
	{ "output", 'o', "FILE", "where the trace goes (trace.dat)" },
	{ "remote", ARG_REMOTE, "CMD", "sample the DPU too, through this: 'ssh dpu'" },
	{ "remote-device", ARG_REMOTE_DEVICE, "NAME", "only this function there (all with RDMA)" },
	{ "agent-path", ARG_AGENT_PATH, "PATH", "the agent's name there (dpuscope-agent)" },
	{}
};

struct record {
	struct target target;
	struct sampler_settings settings;
	struct track_remote remote;
	uint64_t duration_ns;
	const char *output;
	char **command;
};

static int take_name(const struct args *args, const char **name)
{
	*name = args->value;
	return **name ? 0 : error_usage("%s: its value is empty", args->name);
}

static int take(struct record *record, int key, const struct args *args)
{
	switch (key) {
	case 'e':
		return sampler_add_counter(&record->settings, "-e", args->value);
	case ARG_PERIOD:
		return sampler_parse_period(&record->settings, args->name, args->value);
	case ARG_DURATION:
		return units_parse_duration(args->name, args->value, &record->duration_ns);
	case ARG_REMOTE:
		return remote_take_option(&record->remote.command, args);
	case ARG_REMOTE_DEVICE:
		return take_name(args, &record->remote.device);
	case ARG_AGENT_PATH:
		return take_name(args, &record->remote.agent_path);
	case 'o':
		record->output = args->value;
		return 0;
	case ARG_WORD:
		if (record->target.name)
			return error_usage("'%s' is no option; a command goes after --",
					   args->value);
		return target_take(&record->target, key, args);
	default:
		return target_take(&record->target, key, args);
	}
}

static int parse(struct record *record, struct args *args)
{
	int key, err = 0;

	while (!err && (key = args_next(args)) > 0)
		err = take(record, key, args);
	if (err || key)
		return err ?: key;
	record->command = *args->rest ? args->rest : NULL;
	if (record->command && record->duration_ns)
		return error_usage("give --duration or a command, not both");
	if (!record->remote.command && (record->remote.device || record->remote.agent_path))
		return error_usage("--remote-device and --agent-path are for --remote");
	record->remote.agent_path = record->remote.agent_path ?: "dpuscope-agent";
	record->target.request.watch = !record->target.request.engine;
	return target_resolve(&record->target);
}

static void await_end(const struct record *record)
{
	uint64_t deadline_ns = monotonic_ns() + record->duration_ns;

	if (!record->duration_ns) {
		error_note("recording %s; Ctrl-C stops", record->target.request.bdf.text);
		interrupt_poll(NULL, 0, -1);
	}
	while (monotonic_ns() < deadline_ns)
		if (interrupt_poll(NULL, 0, clock_ms_until(deadline_ns)))
			break;
}

static int capture(const struct record *record, const struct device_info *info)
{
	struct recorder recorder;
	int status = 0, err;

	err = recorder_start(&recorder, info, &record->settings, record->output, &record->remote);
	if (err)
		return err;
	if (record->command)
		status = child_run(record->command);
	else
		await_end(record);
	if (status < 0) {
		recorder_cancel(&recorder);
		return child_failure_status(status);
	}
	err = recorder_finish(&recorder);
	if (err && status)
		error_print();
	return status ?: err;
}

static int record_run(struct args *args)
{
	struct record record = { .output = "trace.dat" };
	struct binding binding;
	int result;

	interrupt_catch();
	result = parse(&record, args) ?: file_check_writable(record.output) ?:
		 binding_hold(&binding, &record.target.request);
	if (result)
		return result;
	result = record_prepare_counters(&record.settings, &binding) ?:
		 capture(&record, &binding.info);
	binding_release(&binding);
	return result;
}

const struct command command_record = {
	.name = "record",
	.summary = "sample a device's counters into a trace.dat",
	.usage = "-p DEV [-e COUNTER]... [--period 10ms] [-o trace.dat] [-- CMD]",
	.options = record_options,
	.details = "The exit status is CMD's. A perf event is a name such as context-switches,\n"
		   "PMU/EVENT/ or PMU/FIELD=VALUE,.../. Defaults are in parentheses.\n\n"
		   "  dpuscope record -p 5e:00.0 --period 1ms -- fio job.fio\n"
		   "  dpuscope record -p 5e:00.0 --remote 'ssh dpu' -- dpuscope profile -- ./app\n"
		   "  dpuscope report trace.dat\n",
	.takes_command = true,
	.run = record_run,
};
