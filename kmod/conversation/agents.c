// SPDX-License-Identifier: GPL-2.0
/* The agents of one buffer: admitting them, choosing one for a job, and letting them go. */
#include <linux/random.h>
#include <linux/slab.h>

#include "internal.h"

/* As many again may have been dropped, and still hold their memory. */
#define MAX_AGENTS	16

static const char *const refusal_words[] = {
	[DPUSCOPE_WIRE_BAD_TOKEN]	= "its token is wrong; give it the current descriptor",
	[DPUSCOPE_WIRE_BAD_REQUEST]	= "its request made no sense",
	[DPUSCOPE_WIRE_TOO_MANY]	= "too many agents are connected",
	[DPUSCOPE_WIRE_NOT_RECEIVING]	= "it is a sender, and nothing here receives",
	[DPUSCOPE_WIRE_NO_RESOURCES]	= "the host could not set up its connection",
};

void dpuscope_agents_note_refusal(struct dpuscope_agents *agents,
				  const struct dpuscope_caller *caller, u32 refusal)
{
	bool mismatch = refusal == DPUSCOPE_WIRE_BAD_VERSION;

	spin_lock(&agents->lock);
	if (mismatch)
		dpuscope_error_set(&agents->last_problem, 0,
				   "%s was refused: it has protocol versions %u to %u, and the host %u to %u; use the same release on both",
				   caller->origin, caller->version_min, caller->version_max,
				   DPUSCOPE_WIRE_VERSION_MIN, DPUSCOPE_WIRE_VERSION_MAX);
	else
		dpuscope_error_set(&agents->last_problem, 0, "%s was refused: %s", caller->origin,
				   refusal_words[refusal]);
	agents->nr_mismatches += mismatch && caller->trusted;
	spin_unlock(&agents->lock);
	if (mismatch && caller->trusted)
		wake_up_all(&agents->dev->wait);
}
EXPORT_SYMBOL_GPL(dpuscope_agents_note_refusal);

/* Callers that never send HELLO must not keep a real agent out, so the oldest is dropped. */
static bool make_room(struct dpuscope_agents *agents)
{
	struct dpuscope_conversation *conv, *silent = NULL;
	u32 alive = 0;
	bool room;

	spin_lock(&agents->lock);
	list_for_each_entry_reverse(conv, &agents->list, entry) {
		alive += !conv->error;
		if (!conv->error && !conv->turn.greeted)
			silent = conv;
	}
	room = agents->nr < 2 * MAX_AGENTS && (alive < MAX_AGENTS || silent);
	if (room && alive >= MAX_AGENTS)
		dpuscope_conversation_drop(silent, -ETIMEDOUT,
					   "had not spoken when its place was needed");
	spin_unlock(&agents->lock);
	return room;
}

/* The transport is closed, and the work no longer queues itself. */
static void free_conversation(struct dpuscope_conversation *conv)
{
	cancel_delayed_work_sync(&conv->work);
	kfree(conv->reply);
	kfree(conv);
}

u32 dpuscope_agents_admit(struct dpuscope_agents *agents, const struct dpuscope_caller *caller,
			  const struct dpuscope_transport *transport, void *request)
{
	struct dpuscope_conversation *conv;

	if (caller->role == DPUSCOPE_WIRE_SENDER && !dpuscope_device_receiving(agents->dev))
		return DPUSCOPE_WIRE_NOT_RECEIVING;
	if (!make_room(agents))
		return DPUSCOPE_WIRE_TOO_MANY;
	conv = kzalloc(sizeof(*conv), GFP_KERNEL);
	if (!conv)
		return DPUSCOPE_WIRE_NO_RESOURCES;
	conv->agents = agents;
	conv->transport = transport;
	conv->caller = *caller;
	conv->received_at = jiffies;
	INIT_DELAYED_WORK(&conv->work, dpuscope_conversation_work);
	conv->reply = kzalloc(sizeof(*conv->reply), GFP_KERNEL);
	if (!conv->reply || transport->open(conv, request)) {
		free_conversation(conv);
		return DPUSCOPE_WIRE_NO_RESOURCES;
	}

	spin_lock(&agents->lock);
	list_add_tail(&conv->entry, &agents->list);
	agents->nr++;
	dpuscope_conversation_wake(conv);
	spin_unlock(&agents->lock);
	return DPUSCOPE_WIRE_ACCEPTED;
}
EXPORT_SYMBOL_GPL(dpuscope_agents_admit);

/* Every BYE is sent before the first close, so that the waits for them overlap. */
static void clean_up(struct work_struct *work)
{
	struct dpuscope_agents *agents = container_of(work, struct dpuscope_agents, cleanup);
	struct dpuscope_conversation *conv, *next;
	LIST_HEAD(ended);

	spin_lock(&agents->lock);
	list_for_each_entry_safe(conv, next, &agents->list, entry) {
		if (conv->error && !conv->job) {
			list_move_tail(&conv->entry, &ended);
			dpuscope_conversation_send_bye(conv);
		}
	}
	spin_unlock(&agents->lock);

	list_for_each_entry_safe(conv, next, &ended, entry) {
		/* If the transport wakes the work after this, it sees the error and returns. */
		cancel_delayed_work_sync(&conv->work);
		conv->transport->close(conv);
		free_conversation(conv);
		spin_lock(&agents->lock);
		agents->nr--;
		spin_unlock(&agents->lock);
	}
}

int dpuscope_agents_create(struct dpuscope_device *dev)
{
	struct dpuscope_agents *agents = kzalloc(sizeof(*agents), GFP_KERNEL);

	if (!agents)
		return -ENOMEM;
	/* Pulses must be received even while every CPU polls a lane. */
	agents->workqueue = alloc_workqueue("dpuscope%u-%s", WQ_UNBOUND | WQ_HIGHPRI, 0, dev->index,
					    dev->engine->name);
	if (!agents->workqueue) {
		kfree(agents);
		return -ENOMEM;
	}
	agents->dev = dev;
	strscpy(agents->place, dpuscope_device_name(dev), sizeof(agents->place));
	spin_lock_init(&agents->lock);
	INIT_LIST_HEAD(&agents->list);
	INIT_WORK(&agents->cleanup, clean_up);
	dev->agents = agents;
	return 0;
}
EXPORT_SYMBOL_GPL(dpuscope_agents_create);

void dpuscope_agents_destroy(struct dpuscope_device *dev, const char *why)
{
	struct dpuscope_agents *agents = dev->agents;
	struct dpuscope_conversation *conv;

	if (!agents)
		return;
	spin_lock(&agents->lock);
	list_for_each_entry(conv, &agents->list, entry)
		dpuscope_conversation_let_go(conv, why);
	spin_unlock(&agents->lock);
	queue_work(agents->workqueue, &agents->cleanup);
	/* Transports may queue work until they are closed, which a dying workqueue refuses. */
	flush_work(&agents->cleanup);
	destroy_workqueue(agents->workqueue);
	dev->agents = NULL;
	kfree(agents);
}
EXPORT_SYMBOL_GPL(dpuscope_agents_destroy);

void dpuscope_agents_info(struct dpuscope_device *dev, struct dpuscope_text *out)
{
	dpuscope_text_printf(out, ",\n  \"protocol_min\": %u,\n  \"protocol_max\": %u",
			     DPUSCOPE_WIRE_VERSION_MIN, DPUSCOPE_WIRE_VERSION_MAX);
}
EXPORT_SYMBOL_GPL(dpuscope_agents_info);

/**
 * struct search - one wait for an agent
 * @agents: those to choose from
 * @job: the job that is to have the agent, or NULL
 * @nr_mismatches: the number in @agents when the wait began
 * @mismatch: since then, an agent has been refused for its versions
 * @found: an agent was found
 * @about: that agent
 */
struct search {
	struct dpuscope_agents *agents;
	struct dpuscope_job *job;
	u32 nr_mismatches;
	bool mismatch;
	bool found;
	struct dpuscope_peer about;
};

/* Returns the sender that has waited longest, or the newest agent that serves. */
static struct dpuscope_conversation *choose(struct dpuscope_agents *agents, u32 role)
{
	struct dpuscope_conversation *conv, *newest = NULL;

	list_for_each_entry(conv, &agents->list, entry) {
		if (conv->caller.role != role || !conv->turn.greeted || conv->error || conv->served)
			continue;
		if (role == DPUSCOPE_WIRE_SENDER)
			return conv;
		newest = conv;
	}
	return newest;
}

static bool search_ends(void *arg)
{
	struct search *search = arg;
	bool for_sender = search->job && search->job->for_sender;
	struct dpuscope_conversation *conv;

	if (search->found)
		return true;
	spin_lock(&search->agents->lock);
	search->mismatch = search->agents->nr_mismatches != search->nr_mismatches;
	conv = choose(search->agents, for_sender ? DPUSCOPE_WIRE_SENDER : DPUSCOPE_WIRE_SERVE);
	search->found = conv;
	if (conv)
		search->about = conv->about;
	if (conv && search->job) {
		search->job->conversation = conv;
		conv->job = search->job;
		conv->job_id = get_random_u64();
		conv->served = for_sender;
	}
	spin_unlock(&search->agents->lock);
	return search->found || search->mismatch;
}

static int explain(struct search *search, struct dpuscope_error *err)
{
	const char *advice = "run 'dpuscope-agent serve' on the DPU, with the descriptor";
	struct dpuscope_agents *agents = search->agents;
	int ret;

	spin_lock(&agents->lock);
	ret = dpuscope_error_set(err, search->mismatch ? -EPROTONOSUPPORT : -ETIMEDOUT,
				 "no agent came to %s: %s", agents->place,
				 agents->last_problem.text[0] ? agents->last_problem.text : advice);
	spin_unlock(&agents->lock);
	return ret;
}

int dpuscope_agents_peer_wait(struct dpuscope_device *dev, struct dpuscope_peer *about,
			      struct dpuscope_error *err)
{
	struct search search = { dev->agents, NULL, READ_ONCE(dev->agents->nr_mismatches) };
	long left;

	left = wait_event_interruptible_timeout(dev->wait,
						dpuscope_device_halted(dev) || search_ends(&search),
						msecs_to_jiffies(about->timeout_ms));
	if (search.found) {
		search.about.timeout_ms = about->timeout_ms;
		*about = search.about;
		return 0;
	}
	if (left < 0)
		return dpuscope_error_set(err, -EINTR, "interrupted while waiting for an agent");
	if (left && !search.mismatch)
		return dpuscope_error_set(err, -ENODEV, "%s: %s", dpuscope_device_name(dev),
					  dpuscope_device_halted(dev) ?: "it was halted");
	return explain(&search, err);
}
EXPORT_SYMBOL_GPL(dpuscope_agents_peer_wait);

/* A load goes to the agent of the job that it runs beside. */
static int share_agent(struct dpuscope_job *load)
{
	struct dpuscope_conversation *conv = load->measured->conversation;

	if (!(conv->caller.features & DPUSCOPE_WIRE_FEATURE_LOAD))
		return dpuscope_job_fail(load, -EOPNOTSUPP,
					 "the agent's release, %s, cannot run a load; update the agent",
					 conv->about.version);
	load->conversation = conv;
	return 0;
}

int dpuscope_agents_job_pick(struct dpuscope_job *job)
{
	struct dpuscope_agents *agents = job->dev->agents;
	struct search search = { agents, job, READ_ONCE(agents->nr_mismatches) };
	struct dpuscope_error err;

	if (job->measured)
		return share_agent(job);
	if (job->for_sender) {
		search_ends(&search);
		if (!search.found)
			return dpuscope_job_fail(job, -ENOENT, "no sender is waiting");
		job->params.size_bytes = min(job->params.size_bytes,
					     job->conversation->input_bytes);
	} else {
		dpuscope_job_wait(job, search_ends, &search, DPUSCOPE_PEER_TIMEOUT_MS);
		if (!search.found)
			dpuscope_job_fail(job, explain(&search, &err), "%s", err.text);
	}
	return dpuscope_job_error(job);
}
EXPORT_SYMBOL_GPL(dpuscope_agents_job_pick);
