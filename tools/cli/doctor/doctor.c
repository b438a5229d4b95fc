// SPDX-License-Identifier: GPL-2.0
/* Parses doctor's command line, chooses what to check and prints each verdict. */
#include <stdarg.h>
#include <string.h>

#include "base/device.h"
#include "base/engine.h"
#include "base/error.h"
#include "base/sysfs.h"
#include "cli/doctor/doctor.h"
#include "cli/target.h"

enum {
	ARG_REMOTE = ARG_AFTER_TARGET,
	ARG_AGENT_PATH,
};

struct request {
	const char *device;
	const struct engine *engine;
	const char *remote;
	const char *agent_path;
	enum emit_format format;
};

void doctor_subject(struct doctor *doctor, const char *subject, const char *remark)
{
	if (doctor->subject[0])
		emit_gap(&doctor->e);
	snprintf(doctor->subject, sizeof(doctor->subject), "%s", subject);
	emit_line(&doctor->e, "%s%s:", subject, remark);
}

void doctor_say(struct doctor *doctor, enum doctor_status status, const char *code,
		const char *remedy, const char *fmt, ...)
{
	static const char *const names[] = { "ok", "note", "unknown", "warning", "problem" };
	struct emit *e = &doctor->e;
	char text[ERROR_TEXT_LEN];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	if (status == DOCTOR_PROBLEM && doctor->optional)
		status = DOCTOR_WARNING;
	if (status != DOCTOR_OK && doctor->only_notes)
		status = DOCTOR_NOTE;
	doctor->counts[status]++;
	emit_object(e, NULL);
	emit_string(e, "subject", NULL, doctor->subject);
	emit_string(e, "code", NULL, code);
	emit_string(e, "status", NULL, names[status]);
	emit_string(e, "text", NULL, text);
	emit_string(e, "remedy", NULL, remedy);
	emit_close(e);
	emit_line(e, "  %-8s %-12s %s", names[status], code, text);
	if (remedy)
		emit_line(e, "%24sremedy: %s", "", remedy);
}

static bool is_candidate(const struct doctor *doctor, const char *bdf)
{
	if (sysfs_exists(SYSFS_PCI "%s/physfn", bdf))
		return false;
	if (doctor->needs_dma)
		return device_has_rdma(bdf) || dma_card_fits(bdf);
	return engine_fitting(bdf) || dma_card_fits(bdf);
}

static void check_candidates(struct doctor *doctor)
{
	int nr = 0;

	sysfs_for_each(entry, SYSFS_PCI)
		nr += is_candidate(doctor, entry.name);
	if (!nr)
		doctor_say(doctor, doctor->needs_dma ? DOCTOR_PROBLEM : DOCTOR_WARNING, "device",
			   "load the function's driver, or name it as 'dpuscope doctor DEV'",
			   "there is no RDMA or NVMe function");
	doctor->optional = nr > 1;
	sysfs_for_each(entry, SYSFS_PCI)
		if (is_candidate(doctor, entry.name))
			doctor_check_device(doctor, entry.name);
}

static int examine(const struct request *request)
{
	static struct doctor doctor;
	struct bdf bdf;
	int err;

	err = request->device ? device_resolve(request->device, &bdf) : 0;
	if (err)
		return err;
	if (request->engine) {
		doctor.needs_dma = request->engine->exports_key;
		doctor.skips_dma = !doctor.needs_dma;
		doctor.skips_network = !request->engine->listens;
	}
	emit_begin(&doctor.e, stdout, request->format);
	emit_array(&doctor.e, "checks");
	doctor_check_host(&doctor);
	if (request->device)
		doctor_check_device(&doctor, bdf.text);
	else
		check_candidates(&doctor);
	/* With several functions, that address may not be the one that a run would use. */
	if (doctor.optional)
		doctor.address[0] = '\0';
	doctor.optional = false;
	if (request->remote)
		doctor_check_dpu(&doctor, request->remote, request->agent_path);
	emit_close(&doctor.e);
	doctor_check_dma(&doctor);
	emit_gap(&doctor.e);
	emit_u64(&doctor.e, "problems", "problems", doctor.counts[DOCTOR_PROBLEM]);
	emit_u64(&doctor.e, "warnings", "warnings", doctor.counts[DOCTOR_WARNING]);
	return emit_end(&doctor.e) ?: !!doctor.counts[DOCTOR_PROBLEM];
}

static int doctor_run(struct args *args)
{
	struct request request = { .agent_path = "dpuscope-agent" };
	struct target target = {};
	int key, err = 0;

	while (!err && (key = args_next(args)) > 0) {
		if (key == ARG_JSON)
			request.format = EMIT_JSON;
		else if (key != ARG_WORD && !*args->value)
			return error_usage("%s: its value is empty", args->name);
		else if (key == ARG_ENGINE)
			err = target_take(&target, key, args);
		else if (key == ARG_REMOTE)
			request.remote = args->value;
		else if (key == ARG_AGENT_PATH)
			request.agent_path = args->value;
		else if (!request.device)
			request.device = args->value;
		else
			return args_unexpected(args);
	}
	if (target.request.engine)
		request.engine = engine_find(target.request.engine);
	return err ?: key ?: examine(&request);
}

static const struct command_option options[] = {
	{ "device", 'p', "DEV", "the function to check (each that an engine fits)" },
	TARGET_OPTION_ENGINE,
	{ "remote", ARG_REMOTE, "CMD", "check the DPU too, through CMD, such as 'ssh dpu'" },
	{ "agent-path", ARG_AGENT_PATH, "PATH", "the agent's name there (dpuscope-agent)" },
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_doctor = {
	.name = "doctor",
	.summary = "check for what would spoil a run",
	.usage = "[DEV] [--engine E] [--remote 'ssh dpu'] [--json]",
	.options = options,
	.details = "It needs neither root nor the module, and changes nothing.\n"
		   "The exit status is 1 if it finds a problem, and 0 with only warnings.\n"
		   "A fault of the engine dma is a problem with --engine dma, and else a note.\n",
	.run = doctor_run,
};
