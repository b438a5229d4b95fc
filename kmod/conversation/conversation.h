/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The control messages between the host and its agents, as uapi/dpuscope_wire.h
 * defines them, for any engine that has an agent and over any transport.
 *
 * The lock of struct dpuscope_agents nests inside all locks of a transport, and
 * outside the device's state_lock. No function here may be called in an interrupt,
 * except dpuscope_conversation_wake().
 */
#ifndef DPUSCOPE_CONVERSATION_H
#define DPUSCOPE_CONVERSATION_H

#include <linux/ktime.h>
#include <linux/sched.h>

#include "core/engine.h"
#include "message.h"

/**
 * struct dpuscope_transport - what carries a conversation's messages
 * @open: accept the connection that @request stands for, send the answer, and set
 *	conv->priv. It may sleep. If it fails, it leaves nothing behind. Otherwise the
 *	transport may use the conversation once dpuscope_agents_admit() has returned
 * @send: send a copy of a message, whose length is in its header, or return -errno.
 *	It is called under the agents' lock, and so must not sleep
 * @poll: optional: pass what has arrived to dpuscope_conversation_receive(), and return
 *	true to be called again at once. It is called from the conversation's work: after
 *	@open, after dpuscope_conversation_wake(), and before silence drops the agent
 * @close: give the last message a short time to arrive, disconnect, and free conv->priv.
 *	It may sleep, and no other callback runs beside it or after it. Once it has
 *	returned, the transport must not touch the conversation
 */
struct dpuscope_transport {
	int (*open)(struct dpuscope_conversation *conv, void *request);
	int (*send)(struct dpuscope_conversation *conv, const struct dpuscope_wire_header *message);
	bool (*poll)(struct dpuscope_conversation *conv);
	void (*close)(struct dpuscope_conversation *conv);
};

/**
 * struct dpuscope_agents - the agents of one buffer, from publish to unpublish
 * @dev: the device, which points back to this
 * @place: where agents are expected, for messages. The engine may change it in publish
 * @workqueue: runs the work of each conversation, and @cleanup
 * @cleanup: closes the conversations that have ended and that no job uses
 * @lock: guards the members below, and the state of each conversation
 * @list: the conversations, oldest first
 * @nr: their number, including those that are being closed
 * @nr_mismatches: how many callers had the secret, but no version in common with the host
 * @last_problem: why the last agent was refused or dropped, or empty
 */
struct dpuscope_agents {
	struct dpuscope_device *dev;
	char place[DPUSCOPE_ADDR_LEN];
	struct workqueue_struct *workqueue;
	struct work_struct cleanup;

	spinlock_t lock;	/* see above */
	struct list_head list;
	u32 nr;
	u32 nr_mismatches;
	struct dpuscope_error last_problem;
};

/**
 * struct dpuscope_conversation - the host's side of its conversation with one agent
 * @agents: the set that it belongs to. The members up to @work are constant
 * @transport: carries its messages
 * @priv: the transport's own
 * @caller: what the agent's connection request said
 * @work: polls the transport, and watches for silence
 * @entry: in the list of @agents, whose lock guards the members from here on
 * @turn: which message may come next
 * @about: the agent, as its HELLO described it
 * @input_bytes: the length of a sender's input
 * @job: the job that uses the conversation, which is not closed meanwhile
 * @job_id: a random number that stands for @job on the wire
 * @announced: the agent has been sent JOB, and so must be sent END
 * @load_announced: the same for the load of @job
 * @asker: @job or its load, whichever made the last request
 * @runner: whichever of the two sent the last GO
 * @load_armed_ns: when the load was sent ARM, at which its run begins
 * @ending: the last request was END
 * @served: the agent is a sender, and has been given its one job
 * @received_at: when the last message came, in jiffies
 * @asked_ns: when the last request was sent
 * @replied_ns: when @reply came
 * @error: 0, or the -errno with which the conversation has ended
 * @why: @error in words. It is empty if the host merely let the agent go
 * @reply: the reply to the last request. The job may read it until its next request
 */
struct dpuscope_conversation {
	struct dpuscope_agents *agents;
	const struct dpuscope_transport *transport;
	void *priv;
	struct dpuscope_caller caller;
	struct delayed_work work;

	struct list_head entry;
	struct dpuscope_turn turn;
	struct dpuscope_peer about;
	u64 input_bytes;
	struct dpuscope_job *job;
	u64 job_id;
	bool announced;
	bool load_announced;
	struct dpuscope_job *asker;
	struct dpuscope_job *runner;
	u64 load_armed_ns;
	bool ending;
	bool served;
	unsigned long received_at;
	u64 asked_ns;
	u64 replied_ns;
	int error;
	struct dpuscope_error why;
	union dpuscope_reply *reply;
};

/* For publish: sets dev->agents, or returns -ENOMEM. */
int dpuscope_agents_create(struct dpuscope_device *dev);
/* For unpublish, once no agent can be admitted any more: sends BYE to all, and closes them. */
void dpuscope_agents_destroy(struct dpuscope_device *dev, const char *why);

/*
 * Starts a conversation, and passes @request to the transport's open. It sleeps, and only
 * one call may be under way for a buffer. Returns an enum dpuscope_wire_refusal.
 */
u32 dpuscope_agents_admit(struct dpuscope_agents *agents, const struct dpuscope_caller *caller,
			  const struct dpuscope_transport *transport, void *request);
/* Records why a caller was refused, so that a job that finds no agent can report it. */
void dpuscope_agents_note_refusal(struct dpuscope_agents *agents,
				  const struct dpuscope_caller *caller, u32 refusal);

/* For a transport: one whole message has arrived. One that is too long is not read. */
void dpuscope_conversation_receive(struct dpuscope_conversation *conv, const void *message,
				   size_t len);
/* For a transport: the connection has failed because of @why, or with NULL was closed. */
void dpuscope_conversation_lost(struct dpuscope_conversation *conv, const char *why);

/* For a transport: has its poll called soon. */
static inline void dpuscope_conversation_wake(struct dpuscope_conversation *conv)
{
	mod_delayed_work(conv->agents->workqueue, &conv->work, 0);
}

/* The engine's callbacks of the same names. job_pick sets job->conversation. */
void dpuscope_agents_info(struct dpuscope_device *dev, struct dpuscope_text *out);
int dpuscope_agents_peer_wait(struct dpuscope_device *dev, struct dpuscope_peer *about,
			      struct dpuscope_error *err);
int dpuscope_agents_job_pick(struct dpuscope_job *job);
int dpuscope_conversation_digest(struct dpuscope_job *job, u32 direction, u64 offset, u64 len,
				 struct dpuscope_digest *digest);
int dpuscope_conversation_run_prepare(struct dpuscope_job *job);
int dpuscope_conversation_run_start(struct dpuscope_job *job);
int dpuscope_conversation_run_finish(struct dpuscope_job *job);

/* The rest are for the job's own thread. They sleep, and fail the job when they fail. */

/* Sends JOB, and sets the job's split and @max_depth to the agent's limits. */
int dpuscope_conversation_announce(struct dpuscope_job *job, u32 *max_depth);
/* Sends CONNECT, with the job's split, depth and ring as the engine has chosen them. */
int dpuscope_conversation_connect(struct dpuscope_job *job);
/* For job_teardown: sends END if it is due, and gives up job->conversation, if there is one. */
void dpuscope_conversation_end(struct dpuscope_job *job);

/*
 * Fills in the header of @request, which has @len bytes in all, sends it, and waits for
 * the reply. With a @timeout_ms of 0, it waits for as long as the agent's pulse goes on.
 */
int dpuscope_conversation_call(struct dpuscope_job *job, u32 type,
			       struct dpuscope_wire_header *request, size_t len,
			       unsigned int timeout_ms);
/* Takes the result of a check in message.h, and drops the agent unless it is NULL. */
int dpuscope_conversation_enforce(struct dpuscope_job *job, const char *fault);

#endif
