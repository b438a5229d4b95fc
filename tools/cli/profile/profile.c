// SPDX-License-Identifier: GPL-2.0
/* "dpuscope profile": reads its options, and chooses among the hook's and the kernel's counts. */
#include <signal.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/profile/profile.h"
#include "cli/target.h"
#include "client/observer.h"
#include "process/child.h"
#include "process/stream.h"

enum {
	ARG_PID = ARG_AFTER_TARGET,
	ARG_RESET,
	ARG_OBSERVE,
	ARG_TIMING,
};

struct profile {
	const char *device;
	const char *output;
	char **words;
	uint32_t pid;
	bool reset;
	bool observe;
	bool timing;
	enum emit_format format;

	struct bdf bdf;
	bool bound;
	struct device_info info;
	struct profile_tally tally;
	struct profile_table table;
	bool kernel_incomplete;
	int status;
};

static int take_option(struct profile *p, int key, const struct args *args)
{
	if (key == 'p')
		p->device = args->value;
	else if (key == 'o')
		p->output = args->value;
	else if (key == ARG_PID)
		return units_parse_u32(args->name, args->value, 1, INT32_MAX, &p->pid);
	else if (key == ARG_RESET)
		p->reset = true;
	else if (key == ARG_OBSERVE)
		p->observe = true;
	else if (key == ARG_TIMING)
		p->timing = true;
	else if (key == ARG_JSON)
		p->format = EMIT_JSON;
	else
		return error_usage("profile does not expect '%s'; a command goes after '--'",
				   args->value);
	return 0;
}

static int parse(struct profile *p, struct args *args)
{
	int key, err = 0;

	while (!err && (key = args_next(args)))
		err = key < 0 ? key : take_option(p, key, args);
	if (err)
		return err;
	p->words = *args->rest ? args->rest : NULL;
	if (!p->words && !p->device && !p->pid)
		return error_usage("profile needs a command after '--', or -p DEV, or --pid PID");
	if (p->pid && (p->words || p->reset))
		return error_usage("--pid goes with neither a command nor --reset");
	if (p->reset && !p->device)
		return error_usage("--reset needs -p DEV");
	if (p->observe && !(p->device && p->words))
		return error_usage("--observe needs -p DEV and a command");
	if (p->timing && !p->words)
		return error_usage("--timing needs a command; or start yours with %s=1",
				   LEDGER_TIMING_ENV);
	return 0;
}

/* The hook needs no module, so with the hook an unbound device only narrows the counts. */
static int find_device(struct profile *p)
{
	bool optional = (p->words || p->pid) && !p->reset && !p->observe;
	int err = device_resolve(p->device, &p->bdf);

	if (err)
		return err;
	p->tally.bdf = p->bdf.text;
	err = netlink_get(p->bdf.text, &p->info);
	p->bound = !err;
	return err == -ENODEV && optional ? 0 : err;
}

/* The command has run by now, so trouble here must not cost the hook's counts. */
static void add_kernel_since(struct profile *p, const struct profile_table *before)
{
	p->kernel_incomplete = true;
	if (profile_add_kernel(&p->table, p->bdf.text))
		error_note("the kernel's counts are missing: %s", error_text());
	else if (!profile_subtract(&p->table, before))
		error_note("%s: the kernel's counts start at a reset that came meanwhile",
			   p->bdf.text);
	else
		p->kernel_incomplete = false;
}

static int measure_command(struct profile *p)
{
	struct profile_table before = {};
	struct nl_sock *observer = NULL;
	int err = 0;

	if (p->bound)
		err = observer_hold(&p->info, p->observe, &observer) ?:
		      profile_add_kernel(&before, p->bdf.text);
	if (!err)
		err = profile_run_child(p->words, p->timing, &p->tally, &p->status) ?:
		      profile_add_tally(&p->table, &p->tally);
	if (!err && p->bound)
		add_kernel_since(p, &before);
	netlink_release(observer);
	free(before.apis);
	return err;
}

static int measure(struct profile *p)
{
	if (p->words)
		return measure_command(p);
	if (p->pid)
		return profile_read_process(&p->tally, p->pid) ?:
		       profile_add_tally(&p->table, &p->tally);
	return profile_add_kernel(&p->table, p->bdf.text);
}

static void explain_emptiness(const struct profile *p)
{
	if (p->tally.nr_elsewhere)
		error_note("saw no verbs calls on %s, only on other devices", p->bdf.text);
	else if (p->words)
		error_note("saw no verbs calls. Either '%s' made none, or it\n"
			   "  is linked statically, or is set-user-ID, or clears its environment (as sudo does);\n"
			   "  looks the verbs up with dlopen() and dlsym(), as NCCL does;\n"
			   "  or writes to the device's queues itself, as DPDK, DOCA and UCX can",
			   p->words[0]);
	else if (p->pid)
		error_note("saw no verbs calls from process %u", p->pid);
	else if (!p->reset)
		error_note("%s has counted nothing since it was bound or reset", p->bdf.text);
}

static void explain(const struct profile *p)
{
	if (p->tally.nr_incomplete)
		error_note("%u process(es) have incomplete counts; check ulimit -f, and %s",
			   p->tally.nr_incomplete, ledger_directory());
	else if (profile_is_empty(&p->table))
		explain_emptiness(p);
	if (p->words && p->tally.nr_running)
		error_note("%u process(es) still run, and are counted up to now",
			   p->tally.nr_running);
}

/* This replaces what a bound device has said, if the hook saw an emulated one. */
static void emit_emulated(struct emit *e, const struct profile *p)
{
	bool emulated = profile_is_emulated(&p->tally);

	if (p->tally.nr_devices)
		emit_bool(e, "emulated", NULL, emulated);
	else if (!p->bound)
		emit_null(e, "emulated", NULL);
	if (emulated)
		emit_shown(e, "emulated", "yes: these figures measure software, not hardware");
}

static int print(FILE *out, void *arg)
{
	struct profile *p = arg;
	const struct profile_outcome outcome = {
		.hooked = p->words || p->pid,
		.timed = p->timing,
		.complete = !p->tally.nr_incomplete && !p->kernel_incomplete,
		.signal = p->status > 128 && p->status < 128 + NSIG ? p->status - 128 : 0,
	};
	struct emit e;

	emit_begin(&e, out, p->format);
	if (p->bound)
		target_emit_path(&e, &p->info, !profile_is_empty(&p->table) && !p->pid);
	else
		emit_string(&e, "device", NULL, p->bdf.text);
	if (p->words) {
		emit_array(&e, "command");
		for (char **word = p->words; *word; word++)
			emit_string(&e, NULL, NULL, *word);
		emit_close(&e);
		emit_u64(&e, "exit_status", NULL, p->status);
	}
	emit_u64(&e, "processes", NULL, p->tally.nr_processes);
	emit_bool(&e, "complete", NULL, outcome.complete);
	profile_emit(&e, &p->table, p->tally.elapsed_ns);
	profile_emit_timing(&e, &p->tally.timing);
	profile_emit_traffic(&e, &p->tally);
	if (!p->bound || !p->info.emulated)
		emit_emulated(&e, p);
	profile_emit_findings(&e, &p->tally);
	profile_emit_lacks(&e, &p->tally, &outcome);
	return emit_end(&e);
}

/* Standard output is the command's. If the file fails, hours of counts still go to stderr. */
static int report(struct profile *p)
{
	int err;

	explain(p);
	if (!p->output)
		return print(p->words ? stderr : stdout, p);
	err = stream_write(p->output, print, p);
	if (err && p->words)
		print(stderr, p);
	return err;
}

static int profile_run(struct args *args)
{
	struct profile p = { .format = EMIT_TEXT };
	struct netlink_request reset = { .cmd = DPUSCOPE_CMD_PROFILE_RESET, .bdf = p.bdf.text };
	int err = parse(&p, args);

	if (!err && p.device)
		err = find_device(&p);
	if (!err && p.output)
		err = file_check_writable(p.output);
	if (!err && p.reset)
		err = netlink_call(&reset);
	if (!err)
		err = measure(&p);
	if (!err && p.status < 0)
		p.status = child_failure_status(p.status);
	else if (!err)
		err = report(&p);
	free(p.table.apis);
	free(p.tally.timing.qps);
	return err ?: p.status;
}

static const struct command_option options[] = {
	TARGET_OPTION_DEVICE,
	{ "output", 'o', "FILE", "write the table there" },
	{ "timing", ARG_TIMING, NULL, "time CMD's requests: latency, depth and idle time" },
	{ "pid", ARG_PID, "PID", "a process that runs, or ran, under the hook" },
	{ "reset", ARG_RESET, NULL, "first zero the kernel's counts for DEV" },
	{ "observe", ARG_OBSERVE, NULL, "count DEV's DMA mappings while CMD runs" },
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_profile = {
	.name = "profile",
	.summary = "show what a program moves, and what limits it",
	.usage = "[-p DEV] [-o FILE] [OPTION]... [-- CMD...]",
	.options = options,
	.details = "With CMD: its verbs calls, rates and findings on standard error, and its\n"
		   "exit status. That needs no module and no root. With DEV alone: the kernel's\n"
		   "counts. With both: CMD's calls on DEV, and the kernel's counts meanwhile.\n",
	.takes_command = true,
	.run = profile_run,
};
