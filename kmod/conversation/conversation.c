// SPDX-License-Identifier: GPL-2.0
/* One conversation: the messages that come, the requests that go, and its end. */
#include "internal.h"

/* How long the host waits for the reply to END after the job has failed. */
#define END_TIMEOUT_MS	1500
/* A sender may take this long over one request, and this much more for each MiB of its job. */
#define SENDER_BASE_S	15
#define SENDER_MIB_S	1

void dpuscope_conversation_drop(struct dpuscope_conversation *conv, int code, const char *fmt, ...)
{
	struct dpuscope_agents *agents = conv->agents;
	struct va_format text = { .fmt = fmt };
	va_list args;

	lockdep_assert_held(&agents->lock);
	if (conv->error)
		return;
	va_start(args, fmt);
	text.va = &args;
	dpuscope_error_set(&conv->why, code, "the agent at %s %pV", conv->caller.origin, &text);
	va_end(args);
	WRITE_ONCE(conv->error, code);

	if (code != -ECONNRESET)
		agents->last_problem = conv->why;
	/* An agent may leave as soon as it has answered END. */
	if (conv->job && !(conv->ending && !conv->turn.open.type))
		dpuscope_job_fail(conv->job, code, "%s", conv->why.text);
	queue_work(agents->workqueue, &agents->cleanup);
}

void dpuscope_conversation_let_go(struct dpuscope_conversation *conv, const char *why)
{
	lockdep_assert_held(&conv->agents->lock);
	if (conv->error)
		return;
	strscpy(conv->why.text, why ?: "", sizeof(conv->why.text));
	WRITE_ONCE(conv->error, -ESHUTDOWN);
}

static void drop_on_fault(struct dpuscope_conversation *conv, const char *fault)
{
	if (fault)
		dpuscope_conversation_drop(conv, -EPROTO, "broke the protocol: it sent %s", fault);
}

static const char *take_hello(struct dpuscope_conversation *conv,
			      const struct dpuscope_wire_hello *hello)
{
	const char *fault = dpuscope_message_hello(hello, conv->caller.role);
	struct dpuscope_agents *agents = conv->agents;

	if (fault)
		return fault;
	conv->input_bytes = le64_to_cpu(hello->input_bytes);
	conv->about.protocol = conv->caller.version;
	conv->about.page_bytes = le64_to_cpu(hello->page_bytes);
	dpuscope_message_text(conv->about.version, hello->version, DPUSCOPE_NAME_LEN);
	dpuscope_message_text(conv->about.device, hello->device, DPUSCOPE_NAME_LEN);
	dpuscope_message_text(conv->about.machine, hello->machine, DPUSCOPE_NAME_LEN);

	if (conv->caller.role == DPUSCOPE_WIRE_SERVE) {
		agents->last_problem.text[0] = '\0';
		wake_up_all(&agents->dev->wait);
	} else if (!dpuscope_device_offer(agents->dev)) {
		dpuscope_conversation_drop(conv, -ECONNREFUSED,
					   "came too late: the host no longer receives");
	}
	return NULL;
}

static const char *take_progress(struct dpuscope_conversation *conv,
				 const struct dpuscope_wire_progress *flow)
{
	u64 wall_ns = ktime_get_ns() - dpuscope_conversation_run_began_ns(conv);
	struct dpuscope_job *job = conv->runner;
	const char *fault;
	u32 direction;
	u64 ops;

	dpuscope_for_each_flow(direction, job) {
		if (job->flow[direction].info.initiator != DPUSCOPE_INITIATOR_DPU)
			continue;
		ops = le64_to_cpu(flow[direction].ops);
		fault = dpuscope_message_pace(ops, wall_ns);
		if (fault)
			return fault;
		if (!dpuscope_job_progress(job, direction, le64_to_cpu(flow[direction].bytes), ops,
					   le64_to_cpu(flow[direction].errors)))
			return "progress that shrinks, or exceeds the run";
	}
	return NULL;
}

/* No user can interrupt a sender's job, and it blocks the buffer's owner, so it has a deadline. */
static void check_sender_deadline(struct dpuscope_conversation *conv)
{
	u64 limit_s = SENDER_BASE_S + (conv->job->params.size_bytes >> 20) * SENDER_MIB_S;

	if (ktime_get_ns() - conv->asked_ns > limit_s * NSEC_PER_SEC)
		dpuscope_conversation_drop(conv, -ETIMEDOUT,
					   "took more than %llu s over one step of sending",
					   limit_s);
}

/* A pulse may arrive after its run has ended. It then only shows that the agent is alive. */
static const char *take_pulse(struct dpuscope_conversation *conv,
			      const struct dpuscope_wire_pulse *pulse)
{
	const struct dpuscope_pending *open = &conv->turn.open;

	if (conv->job && conv->job->for_sender && open->type)
		check_sender_deadline(conv);
	if (!conv->runner || open->type != DPUSCOPE_WIRE_GO ||
	    open->seq != le32_to_cpu(pulse->run_seq))
		return NULL;
	return take_progress(conv, pulse->flow);
}

/* The job is failed here and not by its own thread, which may be waiting for its lanes. */
static void take_failure(struct dpuscope_conversation *conv,
			 const struct dpuscope_wire_failed *failed, u32 request)
{
	char text[DPUSCOPE_TEXT_LEN];

	/* Bad figures are ignored, since the agent's own message is the more useful error. */
	if (request == DPUSCOPE_WIRE_GO && conv->runner)
		take_progress(conv, failed->flow);
	dpuscope_message_text(text, failed->text, sizeof(text));
	dpuscope_job_fail(conv->asker, -EREMOTEIO, "on the DPU: %s", text);
}

static const char *take(struct dpuscope_conversation *conv, const void *message, size_t len)
{
	struct dpuscope_pending answered;
	const char *fault = dpuscope_turn_check(&conv->turn, message, len, &answered);
	u32 type;

	if (fault)
		return fault;
	type = le16_to_cpu(((const struct dpuscope_wire_header *)message)->type);
	if (type == DPUSCOPE_WIRE_HELLO)
		return take_hello(conv, message);
	if (type == DPUSCOPE_WIRE_PULSE)
		return take_pulse(conv, message);

	if (type == DPUSCOPE_WIRE_FAILED && conv->asker)
		take_failure(conv, message, answered.type);
	if (answered.seq == conv->turn.seq) {
		memcpy(conv->reply, message, len);
		conv->replied_ns = ktime_get_ns();
		wake_up_all(&conv->agents->dev->wait);
	}
	return NULL;
}

void dpuscope_conversation_receive(struct dpuscope_conversation *conv, const void *message,
				   size_t len)
{
	spin_lock(&conv->agents->lock);
	conv->received_at = jiffies;
	if (!conv->error)
		drop_on_fault(conv, take(conv, message, len));
	spin_unlock(&conv->agents->lock);
}
EXPORT_SYMBOL_GPL(dpuscope_conversation_receive);

void dpuscope_conversation_lost(struct dpuscope_conversation *conv, const char *why)
{
	spin_lock(&conv->agents->lock);
	if (why)
		dpuscope_conversation_drop(conv, -EIO, "is cut off: %s; check the link", why);
	else
		dpuscope_conversation_drop(conv, -ECONNRESET,
					   "disconnected; see whether it is still running");
	spin_unlock(&conv->agents->lock);
}
EXPORT_SYMBOL_GPL(dpuscope_conversation_lost);

/* The transport is polled first, so that a slow host does not take its agent for silent. */
void dpuscope_conversation_work(struct work_struct *work)
{
	struct dpuscope_conversation *conv = container_of(work, typeof(*conv), work.work);
	const unsigned long limit = msecs_to_jiffies(DPUSCOPE_WIRE_SILENCE_MS);
	unsigned long silence;

	if (READ_ONCE(conv->error))
		return;
	if (conv->transport->poll && conv->transport->poll(conv)) {
		dpuscope_conversation_wake(conv);
		return;
	}
	spin_lock(&conv->agents->lock);
	silence = jiffies - conv->received_at;
	if (silence >= limit)
		dpuscope_conversation_drop(conv, -ETIMEDOUT,
					   "was silent for %u s: it is stopped, or the link is down",
					   DPUSCOPE_WIRE_SILENCE_MS / 1000);
	else
		queue_delayed_work(conv->agents->workqueue, &conv->work, limit - silence);
	spin_unlock(&conv->agents->lock);
}

static int send_request(struct dpuscope_conversation *conv, u32 type,
			struct dpuscope_wire_header *request, size_t len)
{
	lockdep_assert_held(&conv->agents->lock);
	request->type = cpu_to_le16(type);
	request->len = cpu_to_le16(len);
	request->seq = cpu_to_le32(dpuscope_turn_ask(&conv->turn, type & ~DPUSCOPE_WIRE_FOR_LOAD));
	conv->asked_ns = ktime_get_ns();
	return conv->transport->send(conv, request);
}

static void set_verdict(struct dpuscope_wire_verdict *verdict, const char *failure)
{
	memset(verdict, 0, sizeof(*verdict));
	verdict->failed = cpu_to_le32(!!failure);
	if (failure)
		strscpy(verdict->text, failure, sizeof(verdict->text));
}

void dpuscope_conversation_send_bye(struct dpuscope_conversation *conv)
{
	struct dpuscope_wire_verdict bye;

	set_verdict(&bye, conv->why.text[0] ? conv->why.text : NULL);
	if (conv->turn.greeted && conv->error != -ECONNRESET)
		send_request(conv, DPUSCOPE_WIRE_BYE, &bye.header, sizeof(bye));
}

int dpuscope_conversation_ask(struct dpuscope_job *job, u32 type,
			      struct dpuscope_wire_header *request, size_t len)
{
	u32 for_load = job->measured ? DPUSCOPE_WIRE_FOR_LOAD : 0;
	struct dpuscope_conversation *conv = job->conversation;
	int ret;

	spin_lock(&conv->agents->lock);
	conv->asker = job;
	if (type == DPUSCOPE_WIRE_GO)
		conv->runner = job;
	ret = conv->error ?: send_request(conv, type | for_load, request, len);
	if (ret) {
		dpuscope_conversation_drop(conv, -EIO,
					   "is cut off: the host cannot send to it (%pe)",
					   ERR_PTR(ret));
		ret = dpuscope_job_fail(job, conv->error, "%s", conv->why.text);
	}
	if (job->measured) {
		conv->load_announced |= type == DPUSCOPE_WIRE_JOB;
		if (type == DPUSCOPE_WIRE_ARM)
			conv->load_armed_ns = conv->asked_ns;
	} else {
		conv->announced |= type == DPUSCOPE_WIRE_JOB;
		conv->ending = type == DPUSCOPE_WIRE_END;
	}
	spin_unlock(&conv->agents->lock);
	return ret;
}

static bool answered_or_ended(void *arg)
{
	struct dpuscope_conversation *conv = arg;
	bool done;

	spin_lock(&conv->agents->lock);
	done = !conv->turn.open.type || conv->error;
	spin_unlock(&conv->agents->lock);
	return done;
}

static void drop_for_timeout(struct dpuscope_conversation *conv, unsigned int timeout_ms)
{
	spin_lock(&conv->agents->lock);
	dpuscope_conversation_drop(conv, -ETIMEDOUT, "did not answer within %u ms", timeout_ms);
	spin_unlock(&conv->agents->lock);
}

int dpuscope_conversation_follow_run(struct dpuscope_job *job)
{
	return dpuscope_job_follow(job, answered_or_ended, job->conversation);
}

/* A FAILED reply and a dropped agent both fail the job before they end this wait. */
static int await_reply(struct dpuscope_job *job, unsigned int timeout_ms)
{
	if (dpuscope_job_wait(job, answered_or_ended, job->conversation, timeout_ms) == -ETIME)
		drop_for_timeout(job->conversation, timeout_ms);
	return dpuscope_job_error(job);
}

int dpuscope_conversation_call(struct dpuscope_job *job, u32 type,
			       struct dpuscope_wire_header *request, size_t len,
			       unsigned int timeout_ms)
{
	return dpuscope_conversation_ask(job, type, request, len) ?: await_reply(job, timeout_ms);
}
EXPORT_SYMBOL_GPL(dpuscope_conversation_call);

int dpuscope_conversation_enforce(struct dpuscope_job *job, const char *fault)
{
	spin_lock(&job->conversation->agents->lock);
	drop_on_fault(job->conversation, fault);
	spin_unlock(&job->conversation->agents->lock);
	return fault ? dpuscope_job_error(job) : 0;
}
EXPORT_SYMBOL_GPL(dpuscope_conversation_enforce);

static void send_end(struct dpuscope_job *job)
{
	struct dpuscope_wire_verdict end;

	set_verdict(&end, dpuscope_job_error(job) ? job->why.text : NULL);
	if (dpuscope_conversation_call(job, DPUSCOPE_WIRE_END, &end.header, sizeof(end), 0) &&
	    !wait_event_timeout(job->dev->wait, answered_or_ended(job->conversation),
				msecs_to_jiffies(END_TIMEOUT_MS)))
		drop_for_timeout(job->conversation, END_TIMEOUT_MS);
}

void dpuscope_conversation_end(struct dpuscope_job *job)
{
	struct dpuscope_conversation *conv = job->conversation;
	struct dpuscope_agents *agents = job->dev->agents;

	if (!conv)
		return;
	if (job->measured ? conv->load_announced : conv->announced)
		send_end(job);
	if (job->measured) {
		job->conversation = NULL;
		return;
	}

	spin_lock(&agents->lock);
	/* A sender that was not sent END can learn only from BYE that its job is over. */
	if (conv->served && !conv->announced)
		dpuscope_conversation_let_go(conv, job->why.text);
	job->conversation = NULL;
	conv->job = NULL;
	conv->asker = NULL;
	conv->runner = NULL;
	conv->announced = false;
	conv->load_announced = false;
	conv->ending = false;
	if (conv->error)
		queue_work(agents->workqueue, &agents->cleanup);
	spin_unlock(&agents->lock);
}
EXPORT_SYMBOL_GPL(dpuscope_conversation_end);
