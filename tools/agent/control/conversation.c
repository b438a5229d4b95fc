// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/job/task.h"
#include "agent/job/workers.h"
#include "agent/movers/mover.h"
#include "base/wait.h"
#include "conversation.h"

/* Up to this much is hashed or poisoned sooner than a thread could start. */
#define QUICK_BYTES	(1 << 20)

enum stage {
	STAGE_IDLE,
	STAGE_STARTED,
	/* The lanes are connected, and the mover needs a GREET before they are used. */
	STAGE_UNGREETED,
	STAGE_CONNECTED,
	STAGE_ARMED,
	/* The job has failed, and only its END may follow. */
	STAGE_FAILED,
};

struct served {
	enum stage stage;
	struct job job;
};

/* @asked is whichever of @measured and @load the current request is for. */
struct conversation {
	struct agent *agent;
	struct control *control;
	struct sent *sent;
	struct served measured;
	struct served load;
	struct served *asked;
	union message request;
	union message reply;
	struct error_saved failure;
};

/* For each request but END and BYE: the stage in which it may come, and the stage after it. */
static const struct {
	enum stage from;
	enum stage to;
} turns[] = {
	[DPUSCOPE_WIRE_JOB]		= { STAGE_IDLE,		STAGE_STARTED },
	[DPUSCOPE_WIRE_CONNECT]		= { STAGE_STARTED,	STAGE_UNGREETED },
	[DPUSCOPE_WIRE_GREET]		= { STAGE_UNGREETED,	STAGE_CONNECTED },
	[DPUSCOPE_WIRE_PUT_KEYS]	= { STAGE_CONNECTED,	STAGE_CONNECTED },
	[DPUSCOPE_WIRE_GET_KEYS]	= { STAGE_CONNECTED,	STAGE_CONNECTED },
	[DPUSCOPE_WIRE_DIGEST]		= { STAGE_CONNECTED,	STAGE_CONNECTED },
	[DPUSCOPE_WIRE_ARM]		= { STAGE_CONNECTED,	STAGE_ARMED },
	[DPUSCOPE_WIRE_GO]		= { STAGE_ARMED,	STAGE_CONNECTED },
	[DPUSCOPE_WIRE_HISTOGRAM]	= { STAGE_CONNECTED,	STAGE_CONNECTED },
	[DPUSCOPE_WIRE_COUNTERS]	= { STAGE_CONNECTED,	STAGE_CONNECTED },
	[DPUSCOPE_WIRE_OVERLAP]		= { STAGE_CONNECTED,	STAGE_CONNECTED },
};

static void begin_reply(struct conversation *c, unsigned int type)
{
	memset(&c->reply, 0, sizeof(c->reply));
	c->reply.header.type = cpu_to_le16(type);
	c->reply.header.seq = c->request.header.seq;
	message_set_len(&c->reply, sizeof(c->reply.header));
}

/* @field is zeroed, and keeps at least one NUL. */
static void put_text(char *field, size_t size, const char *text)
{
	memcpy(field, text, strnlen(text, size - 1));
}

static void make_failed_reply(struct conversation *c)
{
	begin_reply(c, DPUSCOPE_WIRE_FAILED);
	put_text(c->reply.failed.text, DPUSCOPE_TEXT_LEN, error_text());
	message_set_len(&c->reply, sizeof(c->reply.failed));
}

/* Does slow work while the pulse goes on. The work is cancelled if the host overtakes it. */
static int run_task(struct conversation *c, int (*work)(void *arg))
{
	int fd = task_start(work, c);

	if (fd < 0)
		return fd;
	if (!control_wait(c->control, fd, true)) {
		task_cancel();
		/* Only the conversation's end overtakes END, whose output may wait for a reader. */
		if (message_type(&c->request) == DPUSCOPE_WIRE_END)
			wait_note_stop();
		control_wait(c->control, fd, false);
	}
	return task_finish();
}

static int answer(void *arg)
{
	struct conversation *c = arg;

	return request_answer(&c->asked->job, &c->request, &c->reply);
}

static bool is_slow(const struct conversation *c)
{
	switch (message_type(&c->request)) {
	case DPUSCOPE_WIRE_JOB:
	case DPUSCOPE_WIRE_CONNECT:
		return true;
	case DPUSCOPE_WIRE_DIGEST:
		return le64_to_cpu(c->request.digest.len) > QUICK_BYTES;
	case DPUSCOPE_WIRE_ARM:
		return c->asked->job.flows[DPUSCOPE_TO_DPU].region.size_bytes > QUICK_BYTES;
	default:
		return false;
	}
}

static int finish_run(void *arg)
{
	struct conversation *c = arg;

	message_set_len(&c->reply, sizeof(c->reply.done));
	return run_finish(&c->asked->job, &c->reply.done);
}

static int go(struct conversation *c)
{
	int ret;

	control_set_run(c->control, le32_to_cpu(c->request.header.seq), &c->asked->job);
	control_wait(c->control, workers_go(c->asked->job.workers), true);
	ret = c->agent->mover->lane_end ? run_task(c, finish_run) : finish_run(c);
	control_set_run(c->control, 0, NULL);
	return ret;
}

/* A load is set up between two runs of the measured job, and runs only around one of them. */
static bool is_in_turn(const struct conversation *c, unsigned int type)
{
	if (c->asked->stage != turns[type].from)
		return false;
	return c->asked != &c->load ||
	       c->measured.stage == (type == DPUSCOPE_WIRE_ARM ? STAGE_ARMED : STAGE_CONNECTED);
}

static void take_request(struct conversation *c, unsigned int type)
{
	bool in_turn = is_in_turn(c, type);
	int ret;

	if (!in_turn)
		ret = error_set(EPROTO, "the host sent a request of type %u out of turn", type);
	else if (type == DPUSCOPE_WIRE_GO)
		ret = go(c);
	else
		ret = is_slow(c) ? run_task(c, answer) : answer(c);
	if (!ret) {
		c->asked->stage = turns[type].to;
		if (c->asked->stage == STAGE_UNGREETED && !c->agent->mover->answer)
			c->asked->stage = STAGE_CONNECTED;
		return;
	}

	workers_collect(c->asked->job.workers);
	make_failed_reply(c);
	if (in_turn && type == DPUSCOPE_WIRE_GO)
		run_progress(&c->asked->job, c->reply.failed.flow);
	if (c->asked->stage != STAGE_FAILED && ret != -ECANCELED)
		error_save(&c->failure);
	c->asked->stage = STAGE_FAILED;
}

/* Returns how the job went. The agent's own text comes first, since a message may cut it short. */
static int judge_job(const struct conversation *c)
{
	if (c->failure.text[0])
		return error_set(EIO, "%s", c->failure.text);
	if (c->request.verdict.failed)
		return message_verdict_error(&c->request.verdict, "the host says");
	if (c->asked->stage == STAGE_ARMED || c->asked->stage == STAGE_FAILED)
		return error_set(EPROTO, "the host ended the job in the middle of a run");
	if (agent_is_sender(c->agent) && !c->asked->job.nr_runs)
		return error_set(EPROTO, "the host ended the job before anything was sent");
	return 0;
}

static int finish_job(void *arg)
{
	struct conversation *c = arg;
	struct job *job = &c->asked->job;
	const struct region *received = &job->flows[DPUSCOPE_TO_DPU].region;
	const char *output = job->agent->options.output;
	int ret = judge_job(c);

	job_free(&c->load.job);
	job_disconnect(job);
	if (!ret && output && received->data && job->nr_runs)
		ret = region_store(received, job->layout.size, output);
	c->sent->bytes = job->count * job->layout.size;
	c->sent->time_ns = job->flows[DPUSCOPE_TO_HOST].time_ns;
	job_free(job);
	return ret;
}

static int end_job(struct conversation *c)
{
	int ret = run_task(c, finish_job);

	/* If no thread could be started, the job is still there. */
	job_free(&c->load.job);
	job_free(&c->measured.job);
	c->load.stage = STAGE_IDLE;
	c->measured.stage = STAGE_IDLE;
	c->failure.text[0] = '\0';
	/* With --announce, the command that started the agent hears of it from the host. */
	if (ret && !agent_is_sender(c->agent) && !c->agent->options.announce)
		error_note("a job failed: %s", error_text());
	if (ret && !c->request.verdict.failed)
		make_failed_reply(c);
	return ret;
}

static int free_load(void *arg)
{
	struct conversation *c = arg;

	job_free(&c->load.job);
	return 0;
}

/* The END of the measured job follows, and reports any failure of the two. */
static void end_load(struct conversation *c)
{
	if (run_task(c, free_load))
		free_load(c);
	c->load.stage = STAGE_IDLE;
	if (c->measured.stage == STAGE_ARMED)
		c->measured.stage = STAGE_FAILED;
}

static int take_bye(const struct conversation *c)
{
	if (c->request.verdict.failed)
		return message_verdict_error(&c->request.verdict, "the host let go");
	if (agent_is_sender(c->agent))
		return error_set(ECONNRESET, "the host let go before the file was sent");
	return 0;
}

static int serve(struct conversation *c)
{
	bool overtaken = false;

	for (;;) {
		int ret = control_receive(c->control, &c->request);
		bool for_load = message_is_for_load(&c->request);
		unsigned int type = message_type(&c->request);

		if (ret)
			return ret;
		if (type == DPUSCOPE_WIRE_BYE)
			return take_bye(c);
		if (overtaken && type != DPUSCOPE_WIRE_END)
			return error_set(EPROTO,
					 "the host made a request before the last was answered");

		begin_reply(c, type);
		c->asked = for_load ? &c->load : &c->measured;
		if (type != DPUSCOPE_WIRE_END)
			take_request(c, type);
		else if (for_load)
			end_load(c);
		else
			ret = end_job(c);
		overtaken = control_overtaken(c->control);
		if (!overtaken)
			control_send(c->control, &c->reply);
		if (type == DPUSCOPE_WIRE_END && !for_load && agent_is_sender(c->agent))
			return ret;
	}
}

static void say_hello(struct conversation *c, const struct agent *agent)
{
	struct dpuscope_wire_hello *hello = &c->reply.hello;
	struct utsname system;

	begin_reply(c, DPUSCOPE_WIRE_HELLO);
	hello->input_bytes = cpu_to_le64(agent_is_sender(agent) ? agent->input_bytes : 0);
	hello->page_bytes = cpu_to_le64(sysconf(_SC_PAGESIZE));
	put_text(hello->version, DPUSCOPE_NAME_LEN, DPUSCOPE_VERSION);
	put_text(hello->device, DPUSCOPE_NAME_LEN, agent->device_name);
	put_text(hello->machine, DPUSCOPE_NAME_LEN, uname(&system) ? "" : system.machine);
	message_set_len(&c->reply, sizeof(*hello));
	control_start(c->control, &c->reply);
}

int conversation_serve(struct agent *agent, struct control *control, struct sent *sent)
{
	struct conversation *c = calloc(1, sizeof(*c));
	int ret;

	if (!c)
		return error_set(ENOMEM, "no memory for a conversation");
	c->agent = agent;
	c->measured.job.agent = agent;
	c->load.job.agent = agent;
	c->load.job.measured = &c->measured.job;
	c->control = control;
	c->sent = sent;
	say_hello(c, agent);
	ret = serve(c);
	if (ret && c->failure.text[0] && strcmp(error_text(), c->failure.text))
		error_set(-ret, "%s; then %s", c->failure.text, error_text());
	job_free(&c->load.job);
	job_free(&c->measured.job);
	free(c);
	return ret;
}
