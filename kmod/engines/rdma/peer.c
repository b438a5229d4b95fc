// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>

#include "peer.h"

/* After a failure, the wait for END's reply. */
#define GRACE_MS	1500
/* The wait for BYE to arrive, which the disconnect would otherwise overtake. */
#define FAREWELL_MS	300
/* Peers that are lost, and still hold their memory. */
#define MAX_LEAVING	DPUSCOPE_RDMA_MAX_PEERS
/* What a sender may take over one request, and for each MiB of its job. */
#define SENDER_BASE_S	15
#define SENDER_MIB_S	1
/* Messages in one turn on the workqueue. */
#define BUDGET		DPUSCOPE_WIRE_CONTROL_RING

static struct dpuscope_rdma_peer *peer_of(struct dpuscope_rdma_link *link)
{
	return container_of(link, struct dpuscope_rdma_peer, box.link);
}

static void lock(struct dpuscope_rdma_peer *peer)
	__acquires(&peer->listener->peers_lock)
{
	spin_lock(&peer->listener->peers_lock);
}

static void unlock(struct dpuscope_rdma_peer *peer)
	__releases(&peer->listener->peers_lock)
{
	spin_unlock(&peer->listener->peers_lock);
}

/* An agent may leave as soon as it has answered END. */
static bool job_is_over(const struct dpuscope_rdma_peer *peer)
{
	return peer->ending && !peer->talk.open.type;
}

__printf(3, 4)
static void lose(struct dpuscope_rdma_peer *peer, int code, const char *fmt, ...)
{
	struct dpuscope_rdma_listener *listener = peer->listener;
	struct va_format text = { .fmt = fmt };
	va_list args;

	lockdep_assert_held(&listener->peers_lock);
	if (peer->lost)
		return;
	va_start(args, fmt);
	text.va = &args;
	dpuscope_error_set(&peer->why, code, "the agent at %pISc %pV", &peer->address.any, &text);
	va_end(args);
	WRITE_ONCE(peer->lost, code);

	if (code != -ECONNRESET)
		listener->trouble = peer->why;
	if (peer->job && !job_is_over(peer))
		dpuscope_job_fail(peer->job, code, "%s", peer->why.text);
	queue_work(listener->workqueue, &listener->reap_work);
}

static void condemn(struct dpuscope_rdma_peer *peer, const char *fault)
{
	if (fault)
		lose(peer, -EPROTO, "broke the protocol: it sent %s", fault);
}

static const char *hear_hello(struct dpuscope_rdma_peer *peer,
			      const struct dpuscope_wire_hello *hello)
{
	struct dpuscope_rdma_listener *listener = peer->listener;
	const char *fault = dpuscope_rdma_message_hello(hello, peer->role);

	if (fault)
		return fault;
	peer->input_bytes = le64_to_cpu(hello->input_bytes);
	peer->about.page_bytes = le64_to_cpu(hello->page_bytes);
	dpuscope_rdma_message_text(peer->about.version, hello->version, DPUSCOPE_NAME_LEN);
	dpuscope_rdma_message_text(peer->about.device, hello->device, DPUSCOPE_NAME_LEN);
	dpuscope_rdma_message_text(peer->about.machine, hello->machine, DPUSCOPE_NAME_LEN);

	if (peer->role == DPUSCOPE_WIRE_SERVE) {
		listener->trouble.text[0] = '\0';
		wake_up_all(&listener->dev->wait);
	} else if (!dpuscope_device_offer(listener->dev)) {
		lose(peer, -ECONNREFUSED, "came too late: the host no longer receives");
	}
	return NULL;
}

static const char *hear_progress(struct dpuscope_rdma_peer *peer,
				 const struct dpuscope_wire_progress *flow)
{
	struct dpuscope_job *job = peer->job;
	const char *fault;
	u32 direction;
	u64 ops;

	dpuscope_for_each_flow(direction, job) {
		if (job->flow[direction].info.initiator != DPUSCOPE_INITIATOR_DPU)
			continue;
		ops = le64_to_cpu(flow[direction].ops);
		fault = dpuscope_rdma_message_pace(ops, ktime_get_ns() - peer->asked_ns);
		if (fault)
			return fault;
		if (!dpuscope_job_progress(job, direction, le64_to_cpu(flow[direction].bytes), ops,
					   le64_to_cpu(flow[direction].errors)))
			return "progress that shrinks, or exceeds the run";
	}
	return NULL;
}

/* Nobody waits at a sender's job who could interrupt it, and it keeps the owner out. */
static void hurry_sender(struct dpuscope_rdma_peer *peer)
{
	u64 limit_s = SENDER_BASE_S + (peer->job->params.size_bytes >> 20) * SENDER_MIB_S;

	if (ktime_get_ns() - peer->asked_ns > limit_s * NSEC_PER_SEC)
		lose(peer, -ETIMEDOUT, "took more than %llu s over one step of sending", limit_s);
}

/* A pulse may cross its run's end on the way, and then it only shows life. */
static const char *hear_pulse(struct dpuscope_rdma_peer *peer,
			      const struct dpuscope_wire_pulse *pulse)
{
	const struct dpuscope_rdma_question *open = &peer->talk.open;

	if (peer->job && peer->job->for_sender && open->type)
		hurry_sender(peer);
	if (!peer->job || open->type != DPUSCOPE_WIRE_GO ||
	    open->seq != le32_to_cpu(pulse->run_seq))
		return NULL;
	return hear_progress(peer, pulse->flow);
}

/* The host's lanes may be running, so this cannot wait for the job's thread. */
static void hear_failure(struct dpuscope_rdma_peer *peer, const struct dpuscope_wire_failed *failed,
			 u32 request)
{
	char text[DPUSCOPE_TEXT_LEN];

	/* The agent's words matter more here than whether its last figures add up. */
	if (request == DPUSCOPE_WIRE_GO)
		hear_progress(peer, failed->flow);
	dpuscope_rdma_message_text(text, failed->text, sizeof(text));
	dpuscope_job_fail(peer->job, -EREMOTEIO, "on the DPU: %s", text);
}

static const char *hear(struct dpuscope_rdma_peer *peer, size_t len)
{
	union dpuscope_rdma_message *message = peer->incoming;
	struct dpuscope_rdma_question answered;
	const char *fault;
	u32 type;

	fault = dpuscope_rdma_talk_hear(&peer->talk, message, len, &answered);
	if (fault)
		return fault;
	type = le16_to_cpu(message->header.type);
	if (type == DPUSCOPE_WIRE_HELLO)
		return hear_hello(peer, &message->hello);
	if (type == DPUSCOPE_WIRE_PULSE)
		return hear_pulse(peer, &message->pulse);

	if (type == DPUSCOPE_WIRE_FAILED && peer->job)
		hear_failure(peer, &message->failed, answered.type);
	if (answered.seq == peer->talk.seq) {
		memcpy(peer->reply, message, len);
		peer->replied_ns = ktime_get_ns();
		wake_up_all(&peer->listener->dev->wait);
	}
	return NULL;
}

/* Returns whether there may be more. */
static bool hear_next(struct dpuscope_rdma_peer *peer)
{
	const char *why;
	size_t len;
	int ret;

	ret = dpuscope_rdma_mailbox_poll(&peer->box, peer->incoming, &len, &why);
	if (!ret)
		return false;
	peer->heard = jiffies;
	lock(peer);
	if (ret == -ECONNRESET)
		lose(peer, ret, "disconnected; see whether it is still running");
	else if (ret == -EMSGSIZE)
		condemn(peer, "a message that is too long");
	else if (ret < 0)
		lose(peer, ret, "is cut off: %s; check the link", why);
	else if (!peer->lost)
		condemn(peer, hear(peer, len));
	unlock(peer);
	return !READ_ONCE(peer->lost);
}

static void kick(struct dpuscope_rdma_peer *peer)
{
	mod_delayed_work(peer->listener->workqueue, &peer->work, 0);
}

/* Messages come first: an agent's last words count, and so do those that the host was slow for. */
static void attend(struct work_struct *work)
{
	struct dpuscope_rdma_peer *peer = container_of(work, struct dpuscope_rdma_peer, work.work);
	const unsigned long silence = msecs_to_jiffies(DPUSCOPE_WIRE_SILENCE_MS);
	bool hung_up = READ_ONCE(peer->hung_up);
	unsigned long quiet;
	int budget = BUDGET;

	if (READ_ONCE(peer->lost))
		return;
	while (budget && hear_next(peer))
		budget--;
	if (!budget || ib_req_notify_cq(peer->box.link.cq,
					IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0) {
		kick(peer);
		return;
	}

	quiet = jiffies - peer->heard;
	lock(peer);
	if (hung_up)
		lose(peer, -ECONNRESET, "disconnected; see whether it is still running");
	else if (quiet >= silence)
		lose(peer, -ETIMEDOUT, "was silent for %u s: it is stopped, or the link is down",
		     DPUSCOPE_WIRE_SILENCE_MS / 1000);
	else
		queue_delayed_work(peer->listener->workqueue, &peer->work, silence - quiet);
	unlock(peer);
}

static void on_completion(struct ib_cq *cq, void *link)
{
	/* A QP that could not be destroyed outlives the listener. */
	rcu_read_lock();
	if (!READ_ONCE(peer_of(link)->abandoned))
		kick(peer_of(link));
	rcu_read_unlock();
}

static void on_hangup(struct dpuscope_rdma_link *link)
{
	WRITE_ONCE(peer_of(link)->hung_up, true);
	kick(peer_of(link));
}

static const struct dpuscope_rdma_link_ops link_ops = {
	.completion = on_completion,
	.prime = dpuscope_rdma_mailbox_prime,
	.hangup = on_hangup,
};

static void free_peer(struct dpuscope_rdma_peer *peer)
{
	dpuscope_rdma_mailbox_free(&peer->box);
	/* The CQ is gone, so nothing can queue it again. */
	cancel_delayed_work_sync(&peer->work);
	kfree(peer->incoming);
	kfree(peer->reply);
	kfree(peer);
}

/* Callers that never speak must not keep a real agent out, so the oldest of them yields. */
static bool make_room(struct dpuscope_rdma_listener *listener)
{
	struct dpuscope_rdma_peer *peer, *mute = NULL;
	u32 alive = 0;
	bool room;

	spin_lock(&listener->peers_lock);
	list_for_each_entry_reverse(peer, &listener->peers, entry) {
		alive += !peer->lost;
		if (!peer->lost && !peer->talk.greeted)
			mute = peer;
	}
	room = listener->nr_peers < DPUSCOPE_RDMA_MAX_PEERS + MAX_LEAVING &&
	       (alive < DPUSCOPE_RDMA_MAX_PEERS || mute);
	if (room && alive >= DPUSCOPE_RDMA_MAX_PEERS)
		lose(mute, -ETIMEDOUT, "had not spoken when its place was needed");
	spin_unlock(&listener->peers_lock);
	return room;
}

u32 dpuscope_rdma_peer_admit(struct dpuscope_rdma_listener *listener,
			     const struct dpuscope_rdma_call *call)
{
	struct dpuscope_rdma_peer *peer;

	/* Requests come one at a time, so the room stays. */
	if (!make_room(listener))
		return DPUSCOPE_WIRE_TOO_MANY;
	peer = kzalloc(sizeof(*peer), GFP_KERNEL);
	if (!peer)
		return DPUSCOPE_WIRE_NO_RESOURCES;
	peer->listener = listener;
	peer->role = call->caller.role;
	peer->address.storage = call->id->route.addr.dst_addr;
	peer->about.protocol = call->caller.version;
	peer->heard = jiffies;
	INIT_DELAYED_WORK(&peer->work, attend);
	peer->incoming = kzalloc(sizeof(*peer->incoming), GFP_KERNEL);
	peer->reply = kzalloc(sizeof(*peer->reply), GFP_KERNEL);
	if (!peer->incoming || !peer->reply ||
	    dpuscope_rdma_mailbox_init(&peer->box, listener->ibdev, &link_ops) ||
	    dpuscope_rdma_link_accept(&peer->box.link, call)) {
		free_peer(peer);
		return DPUSCOPE_WIRE_NO_RESOURCES;
	}

	/* The CQ is not armed until the work has run, so nothing is heard before this. */
	lock(peer);
	list_add_tail(&peer->entry, &listener->peers);
	listener->nr_peers++;
	kick(peer);
	unlock(peer);
	return DPUSCOPE_WIRE_ACCEPTED;
}

static int send_request(struct dpuscope_rdma_peer *peer, u32 type,
			struct dpuscope_wire_header *request, size_t len)
{
	lockdep_assert_held(&peer->listener->peers_lock);
	request->type = cpu_to_le16(type);
	request->len = cpu_to_le16(len);
	request->seq = cpu_to_le32(dpuscope_rdma_talk_ask(&peer->talk, type));
	peer->asked_ns = ktime_get_ns();
	return dpuscope_rdma_mailbox_send(&peer->box, request);
}

static void set_verdict(struct dpuscope_wire_verdict *verdict, const char *failure)
{
	memset(verdict, 0, sizeof(*verdict));
	verdict->failed = cpu_to_le32(!!failure);
	if (failure)
		strscpy(verdict->text, failure, sizeof(verdict->text));
}

/* The peer is lost and off the list, so once its work is over the caller has it alone. */
static void say_farewell(struct dpuscope_rdma_peer *peer)
{
	struct dpuscope_wire_verdict bye;

	cancel_delayed_work_sync(&peer->work);
	peer->farewell_deadline = jiffies;
	set_verdict(&bye, peer->why.text[0] ? peer->why.text : NULL);
	lock(peer);
	if (peer->talk.greeted && peer->lost != -ECONNRESET &&
	    !send_request(peer, DPUSCOPE_WIRE_BYE, &bye.header, sizeof(bye)))
		peer->farewell_deadline += msecs_to_jiffies(FAREWELL_MS);
	unlock(peer);
}

static void destroy(struct dpuscope_rdma_peer *peer)
{
	struct dpuscope_rdma_listener *listener = peer->listener;
	const char *why;
	size_t len;

	while (time_before(jiffies, peer->farewell_deadline) &&
	       dpuscope_rdma_mailbox_poll(&peer->box, peer->incoming, &len, &why) >= 0 &&
	       !dpuscope_rdma_mailbox_idle(&peer->box))
		usleep_range(100, 200);

	if (dpuscope_rdma_link_stop(&peer->box.link)) {
		dpuscope_rdma_link_settle(listener->ibdev);
		free_peer(peer);
	} else {
		WRITE_ONCE(peer->abandoned, true);
		synchronize_rcu();
		cancel_delayed_work_sync(&peer->work);
	}
	spin_lock(&listener->peers_lock);
	listener->nr_peers--;
	spin_unlock(&listener->peers_lock);
}

void dpuscope_rdma_peers_reap(struct work_struct *work)
{
	struct dpuscope_rdma_listener *listener = container_of(work, typeof(*listener), reap_work);
	struct dpuscope_rdma_peer *peer, *next;
	LIST_HEAD(lost);

	spin_lock(&listener->peers_lock);
	list_for_each_entry_safe(peer, next, &listener->peers, entry)
		if (peer->lost && !peer->job)
			list_move_tail(&peer->entry, &lost);
	spin_unlock(&listener->peers_lock);

	list_for_each_entry(peer, &lost, entry)
		say_farewell(peer);
	list_for_each_entry_safe(peer, next, &lost, entry)
		destroy(peer);
}

static void dismiss(struct dpuscope_rdma_peer *peer, const char *why)
{
	lockdep_assert_held(&peer->listener->peers_lock);
	if (peer->lost)
		return;
	strscpy(peer->why.text, why ?: "", sizeof(peer->why.text));
	WRITE_ONCE(peer->lost, -ESHUTDOWN);
}

void dpuscope_rdma_peers_dismiss(struct dpuscope_rdma_listener *listener, const char *why)
{
	struct dpuscope_rdma_peer *peer;

	spin_lock(&listener->peers_lock);
	list_for_each_entry(peer, &listener->peers, entry)
		dismiss(peer, why);
	spin_unlock(&listener->peers_lock);
	queue_work(listener->workqueue, &listener->reap_work);
	flush_work(&listener->reap_work);
}

int dpuscope_rdma_peer_ask(struct dpuscope_rdma_peer *peer, u32 type,
			   struct dpuscope_wire_header *request, size_t len)
{
	int ret;

	lock(peer);
	ret = peer->lost ?: send_request(peer, type, request, len);
	if (ret) {
		lose(peer, -EIO, "is cut off: the host cannot send to it (%pe)", ERR_PTR(ret));
		ret = dpuscope_job_fail(peer->job, peer->lost, "%s", peer->why.text);
	}
	peer->ending = type == DPUSCOPE_WIRE_END;
	unlock(peer);
	return ret;
}

static bool settled(void *arg)
{
	struct dpuscope_rdma_peer *peer = arg;
	bool done;

	lock(peer);
	done = !peer->talk.open.type || peer->lost;
	unlock(peer);
	return done;
}

static void give_up(struct dpuscope_rdma_peer *peer, unsigned int timeout_ms)
{
	lock(peer);
	lose(peer, -ETIMEDOUT, "did not answer within %u ms", timeout_ms);
	unlock(peer);
}

/* A loss or a FAILED has failed the job, by the time that settled() can see it. */
int dpuscope_rdma_peer_await(struct dpuscope_rdma_peer *peer, unsigned int timeout_ms)
{
	if (dpuscope_job_wait(peer->job, settled, peer, timeout_ms) == -ETIME)
		give_up(peer, timeout_ms);
	return dpuscope_job_error(peer->job);
}

int dpuscope_rdma_peer_judge(struct dpuscope_rdma_peer *peer, const char *fault)
{
	if (!fault)
		return 0;
	lock(peer);
	condemn(peer, fault);
	unlock(peer);
	return dpuscope_job_error(peer->job);
}

void dpuscope_rdma_peer_end(struct dpuscope_rdma_peer *peer)
{
	struct dpuscope_job *job = peer->job;
	struct dpuscope_wire_verdict end;

	set_verdict(&end, dpuscope_job_error(job) ? job->why.text : NULL);
	if (dpuscope_rdma_peer_ask(peer, DPUSCOPE_WIRE_END, &end.header, sizeof(end)) ||
	    !dpuscope_rdma_peer_await(peer, 0))
		return;
	if (!wait_event_timeout(job->dev->wait, settled(peer), msecs_to_jiffies(GRACE_MS)))
		give_up(peer, GRACE_MS);
}

void dpuscope_rdma_peer_release(struct dpuscope_rdma_peer *peer, bool ended)
{
	struct dpuscope_rdma_listener *listener = peer->listener;

	spin_lock(&listener->peers_lock);
	/* A sender has no other way to learn that its turn is over. */
	if (peer->role == DPUSCOPE_WIRE_SENDER && !ended)
		dismiss(peer, peer->job->why.text);
	peer->job = NULL;
	peer->ending = false;
	if (peer->lost)
		queue_work(listener->workqueue, &listener->reap_work);
	spin_unlock(&listener->peers_lock);
}
