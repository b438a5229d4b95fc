// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "chore.h"
#include "keys.h"
#include "output.h"
#include "run.h"
#include "session.h"

/* Up to this much is hashed or poisoned sooner than a thread could start. */
#define QUICK_BYTES	(1 << 20)

enum stage {
	STAGE_IDLE,
	STAGE_STARTED,
	STAGE_SILENT,
	STAGE_CONNECTED,
	STAGE_ARMED,
	/* The job is over, but for its END. */
	STAGE_FAILED,
};

struct session {
	struct site *site;
	struct control *control;
	struct sent *sent;
	enum stage stage;
	struct job job;
	union message request;
	union message reply;
	struct error_saved failure;
};

/**
 * struct step - a request other than END and BYE
 * @answer: as in job.h; NULL for GO
 * @from: the stage that it belongs to
 * @to: and the one that follows
 */
static const struct step {
	int (*answer)(struct job *job, const union message *request, union message *reply);
	enum stage from;
	enum stage to;
} steps[] = {
	[DPUSCOPE_WIRE_JOB]		= { job_start,	   STAGE_IDLE,	    STAGE_STARTED },
	[DPUSCOPE_WIRE_CONNECT]		= { job_connect,   STAGE_STARTED,   STAGE_SILENT },
	[DPUSCOPE_WIRE_GREET]		= { job_greet,	   STAGE_SILENT,    STAGE_CONNECTED },
	[DPUSCOPE_WIRE_PUT_KEYS]	= { keys_put,	   STAGE_CONNECTED, STAGE_CONNECTED },
	[DPUSCOPE_WIRE_GET_KEYS]	= { keys_get,	   STAGE_CONNECTED, STAGE_CONNECTED },
	[DPUSCOPE_WIRE_DIGEST]		= { job_digest,	   STAGE_CONNECTED, STAGE_CONNECTED },
	[DPUSCOPE_WIRE_ARM]		= { run_arm,	   STAGE_CONNECTED, STAGE_ARMED },
	[DPUSCOPE_WIRE_GO]		= { NULL,	   STAGE_ARMED,	    STAGE_CONNECTED },
	[DPUSCOPE_WIRE_HISTOGRAM]	= { run_histogram, STAGE_CONNECTED, STAGE_CONNECTED },
};

static bool is_sender(const struct session *session)
{
	return session->site->options->command == COMMAND_SEND;
}

/* Whoever started the agent for a bench hears of a failed job from the host. */
static void note_failure(const struct session *session)
{
	if (!is_sender(session) && !session->site->options->announce)
		error_note("a job failed: %s", error_text());
}

static void begin_reply(struct session *session, __le16 type)
{
	memset(&session->reply, 0, sizeof(session->reply));
	session->reply.header.type = type;
	session->reply.header.seq = session->request.header.seq;
	message_set_len(&session->reply, sizeof(session->reply.header));
}

static void make_failed_reply(struct session *session)
{
	struct dpuscope_wire_failed *failed = &session->reply.failed;

	begin_reply(session, cpu_to_le16(DPUSCOPE_WIRE_FAILED));
	memcpy(failed->text, error_text(), strnlen(error_text(), sizeof(failed->text) - 1));
	message_set_len(&session->reply, sizeof(*failed));
}

static int call_step(void *arg)
{
	struct session *session = arg;

	return steps[message_type(&session->request)].answer(&session->job, &session->request,
							     &session->reply);
}

static bool is_slow(const struct session *session)
{
	const struct job_params *params = &session->job.params;

	switch (message_type(&session->request)) {
	case DPUSCOPE_WIRE_JOB:
	case DPUSCOPE_WIRE_CONNECT:
		return true;
	case DPUSCOPE_WIRE_DIGEST:
		return le64_to_cpu(session->request.digest.len) > QUICK_BYTES;
	case DPUSCOPE_WIRE_ARM:
		return params->has[DPUSCOPE_TO_DPU] && params->layout.size > QUICK_BYTES;
	default:
		return false;
	}
}

static int go(struct session *session)
{
	struct control *control = session->control;
	struct job *job = &session->job;

	control_set_run(control, le32_to_cpu(session->request.header.seq), run_progress, job);
	crew_go(job->crew);
	control_wait(control, crew_fd(job->crew), true);
	control_set_run(control, 0, NULL, NULL);
	return run_finish(job, &session->reply);
}

static void take_step(struct session *session)
{
	unsigned int type = message_type(&session->request);
	const struct step *step = &steps[type];
	bool in_turn = session->stage == step->from;
	int ret;

	session->job.site = session->site;
	if (!in_turn)
		ret = error_set(EPROTO, "the host sent a request of type %u out of turn", type);
	else if (!step->answer)
		ret = go(session);
	else if (is_slow(session))
		ret = chore_run(session->control, call_step, session);
	else
		ret = call_step(session);
	if (!ret) {
		session->stage = step->to;
		return;
	}

	if (session->job.crew)
		crew_collect(session->job.crew);
	make_failed_reply(session);
	if (in_turn && !step->answer)
		run_progress(&session->job, session->reply.failed.flow);
	if (session->stage != STAGE_FAILED && ret != -ECANCELED)
		error_save(&session->failure);
	session->stage = STAGE_FAILED;
}

/* How the job went. The agent's own words for its failure are not cut to a message's length. */
static int judge_job(const struct session *session)
{
	char text[DPUSCOPE_TEXT_LEN];

	if (session->failure.text[0])
		return error_set(EIO, "%s", session->failure.text);
	if (session->request.verdict.failed) {
		message_text(text, &session->request.verdict);
		return error_set(EIO, "the host says: %s", text);
	}
	if (session->stage == STAGE_ARMED || session->stage == STAGE_FAILED)
		return error_set(EPROTO, "the host ended the job in the middle of a run");
	if (is_sender(session) && !session->job.nr_runs)
		return error_set(EPROTO, "the host ended the job before anything was sent");
	return 0;
}

static int finish_job(void *arg)
{
	struct session *session = arg;
	struct job *job = &session->job;
	const struct region *received = &job->flows[DPUSCOPE_TO_DPU].region;
	const char *output = session->site->options->output;
	int ret = judge_job(session);

	job_disconnect(job);
	if (!ret && output && received->data && job->nr_runs)
		ret = output_store(output, received->data, received->size_bytes);
	session->sent->bytes = job->count * job->params.layout.size;
	session->sent->time_ns = job->flows[DPUSCOPE_TO_HOST].time_ns;
	job_free(job);
	return ret;
}

static int end_job(struct session *session)
{
	int ret = chore_run(session->control, finish_job, session);

	/* If no thread could be started, the job is still there. */
	job_free(&session->job);
	session->stage = STAGE_IDLE;
	session->failure.text[0] = '\0';
	if (ret)
		note_failure(session);
	if (ret && !session->request.verdict.failed)
		make_failed_reply(session);
	return ret;
}

static int take_bye(const struct session *session)
{
	char text[DPUSCOPE_TEXT_LEN];

	if (session->request.verdict.failed) {
		message_text(text, &session->request.verdict);
		return error_set(EIO, "the host let go: %s", text);
	}
	if (is_sender(session))
		return error_set(ECONNRESET, "the host let go before the file was sent");
	return 0;
}

static int serve(struct session *session)
{
	struct control *control = session->control;
	bool overtaken = false;

	for (;;) {
		int ret = control_receive(control, &session->request);
		unsigned int type = message_type(&session->request);

		if (ret)
			return ret;
		if (type == DPUSCOPE_WIRE_BYE)
			return take_bye(session);
		if (overtaken && type != DPUSCOPE_WIRE_END)
			return error_set(EPROTO,
					 "the host made a request before the last was answered");

		begin_reply(session, session->request.header.type);
		if (type == DPUSCOPE_WIRE_END)
			ret = end_job(session);
		else
			take_step(session);
		overtaken = control_overtaken(control);
		if (!overtaken)
			control_send(control, &session->reply);
		if (type == DPUSCOPE_WIRE_END && is_sender(session))
			return ret;
	}
}

int session_serve(struct site *site, struct control *control, struct sent *sent)
{
	struct session *session = calloc(1, sizeof(*session));
	int ret;

	if (!session)
		return error_set(ENOMEM, "no memory for a session");
	session->site = site;
	session->control = control;
	session->sent = sent;
	ret = serve(session);
	if (ret && session->failure.text[0] && strcmp(error_text(), session->failure.text))
		error_set(-ret, "%s; then %s", session->failure.text, error_text());
	job_free(&session->job);
	free(session);
	return ret;
}
