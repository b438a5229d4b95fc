// SPDX-License-Identifier: GPL-2.0
/* Parses doctor's command line, chooses what to check and prints each verdict. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/device.h"
#include "base/engine.h"
#include "base/error.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "cli/doctor/doctor.h"
#include "cli/remote.h"
#include "cli/target.h"
#include "process/interrupt.h"

enum {
	ARG_REMOTE = ARG_AFTER_TARGET,
	ARG_AGENT_PATH,
	ARG_CONNECT,
};

struct doctor_text doctor_text(const char *fmt, ...)
{
	struct doctor_text text;
	va_list args;

	va_start(args, fmt);
	vsnprintf(text.text, sizeof(text.text), fmt, args);
	va_end(args);
	return text;
}

struct doctor_text doctor_word(const char *name)
{
	char *word = *name ? text_shell_words((const char *[]){ name, NULL }) : NULL;
	struct doctor_text text = doctor_text("%s", word ?: "");

	free(word);
	return text;
}

void doctor_subject(struct doctor *doctor, const char *subject, const char *remark)
{
	if (doctor->subject[0])
		emit_gap(&doctor->e);
	snprintf(doctor->subject, sizeof(doctor->subject), "%s", subject);
	emit_line(&doctor->e, "%s%s:", subject, remark);
}

static const char *const status_names[] = { "ok", "note", "unknown", "warning", "problem" };

void doctor_emit_fault(struct emit *e, const struct doctor_fault *fault)
{
	emit_object(e, NULL);
	emit_string(e, "subject", NULL, fault->subject);
	emit_string(e, "code", NULL, fault->code);
	emit_string(e, "status", NULL, status_names[fault->status]);
	emit_string(e, "text", NULL, fault->text);
	emit_string(e, "remedy", NULL, fault->remedy);
	emit_close(e);
}

void doctor_say(struct doctor *doctor, enum doctor_status status, const char *code,
		const char *remedy, const char *fmt, ...)
{
	struct doctor_verdict *verdict = doctor->verdict;
	struct doctor_fault fault = { .code = code };
	struct emit *e = &doctor->e;
	va_list args;

	va_start(args, fmt);
	vsnprintf(fault.text, sizeof(fault.text), fmt, args);
	va_end(args);
	if (status == DOCTOR_PROBLEM && doctor->optional)
		status = DOCTOR_WARNING;
	if (status != DOCTOR_OK && doctor->only_notes)
		status = DOCTOR_NOTE;
	doctor->counts[status]++;
	fault.status = status;
	snprintf(fault.subject, sizeof(fault.subject), "%s", doctor->subject);
	snprintf(fault.remedy, sizeof(fault.remedy), "%s", remedy ?: "");
	if (verdict && status != DOCTOR_OK && verdict->nr_faults < DOCTOR_MAX_FAULTS)
		verdict->faults[verdict->nr_faults++] = fault;
	doctor_emit_fault(e, &fault);
	emit_line(e, "  %-8s %-12s %s", status_names[status], code, fault.text);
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

static int count_candidates(const struct doctor *doctor)
{
	int nr = 0;

	sysfs_for_each(entry, SYSFS_PCI)
		nr += is_candidate(doctor, entry.name);
	return nr;
}

/* @last gets the last function that was checked. */
static int check_candidates(struct doctor *doctor, int nr, struct bdf *last)
{
	int err = 0;

	if (!nr)
		doctor_say(doctor, doctor->needs_dma ? DOCTOR_PROBLEM : DOCTOR_WARNING, "device",
			   "load the function's driver, or name it as 'dpuscope doctor DEV'",
			   "there is no RDMA or NVMe function");
	doctor->optional = nr > 1;
	sysfs_for_each(entry, SYSFS_PCI)
		if (!err && is_candidate(doctor, entry.name) && device_parse_bdf(entry.name, last))
			err = doctor_check_device(doctor, entry.name, last);
	doctor->optional = false;
	return err;
}

/* Makes every check, and leaves doctor->e open unless it fails. @bdf gets the last function. */
static int check_all(struct doctor *doctor, const struct doctor_request *request,
		     enum emit_format format, struct bdf *bdf)
{
	int nr, err;

	err = request->device ? device_resolve(request->device, bdf) : 0;
	if (err)
		return err;
	if (request->engine) {
		doctor->needs_dma = request->engine->exports_key;
		doctor->skips_dma = !doctor->needs_dma;
		doctor->skips_network = !request->engine->listens;
	}
	nr = request->device ? 1 : count_candidates(doctor);
	if (request->connect && nr != 1)
		return error_usage("--connect needs one function, and %d fit an engine; name it",
				   nr);
	if (request->connect && request->engine && !request->engine->runs_jobs)
		return error_usage("--connect cannot move data with the engine %s",
				   request->engine->name);
	emit_begin(&doctor->e, stdout, format);
	emit_array(&doctor->e, "checks");
	doctor_check_host(doctor);
	err = request->device ? doctor_check_device(doctor, request->device, bdf) :
				check_candidates(doctor, nr, bdf);
	if (err)
		doctor_say(doctor, DOCTOR_PROBLEM, "device", "run this again", "%s", error_text());
	if (request->remote)
		doctor_check_dpu(doctor, request);
	if (request->connect)
		doctor_connect(doctor, request, request->device ?: bdf->text, bdf->text);
	emit_close(&doctor->e);
	doctor_check_dma(doctor);
	return 0;
}

int doctor_consult(const struct doctor_request *request, struct doctor_verdict *verdict)
{
	struct doctor doctor = { .verdict = verdict };
	struct bdf bdf;
	int err = check_all(&doctor, request, EMIT_JSON, &bdf);

	if (err)
		return err;
	emit_discard(&doctor.e);
	verdict->problems = doctor.counts[DOCTOR_PROBLEM];
	verdict->warnings = doctor.counts[DOCTOR_WARNING];
	for (size_t i = 0; engine_table[i].name; i++)
		verdict->fits[i] = doctor_finds_ready(&doctor, &engine_table[i], bdf.text);
	free(doctor.hosts);
	return interrupt_check();
}

static int examine(const struct doctor_request *request)
{
	static struct doctor doctor;
	struct bdf bdf;
	int err = check_all(&doctor, request, request->format, &bdf);

	if (err)
		return err;
	emit_gap(&doctor.e);
	emit_u64(&doctor.e, "problems", "problems", doctor.counts[DOCTOR_PROBLEM]);
	emit_u64(&doctor.e, "warnings", "warnings", doctor.counts[DOCTOR_WARNING]);
	return emit_end(&doctor.e) ?: interrupt_check() ?: !!doctor.counts[DOCTOR_PROBLEM];
}

static int doctor_run(struct args *args)
{
	struct doctor_request request = { .agent_path = "dpuscope-agent" };
	struct target target = {};
	int key, err = 0;

	while (!err && (key = args_next(args)) > 0) {
		if (key == ARG_JSON)
			request.format = EMIT_JSON;
		else if (key == ARG_CONNECT)
			request.connect = true;
		else if (key != ARG_WORD && !*args->value)
			return error_usage("%s: its value is empty", args->name);
		else if (key == ARG_ENGINE)
			err = target_take(&target, key, args);
		else if (key == ARG_REMOTE)
			err = remote_take_option(&request.remote, args);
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
	{ "connect", ARG_CONNECT, NULL, "also move data on each engine that fits; needs root" },
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_doctor = {
	.name = "doctor",
	.summary = "check for what would spoil a run",
	.usage = "[DEV] [--engine E] [--remote 'ssh dpu'] [--connect] [--json]",
	.options = options,
	.details = "Without --connect it needs neither root nor the module, and changes nothing.\n"
		   "The exit status is 1 if it finds a problem, and 0 with only warnings.\n"
		   "A fault of the engine dma is a problem with --engine dma, and else a note.\n",
	.run = doctor_run,
};
