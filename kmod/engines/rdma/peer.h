/* SPDX-License-Identifier: GPL-2.0 */
/* An agent, as seen through its control connection. Everything here may sleep. */
#ifndef DPUSCOPE_RDMA_PEER_H
#define DPUSCOPE_RDMA_PEER_H

#include "listener.h"
#include "mailbox.h"

/**
 * struct dpuscope_rdma_peer - a caller that has shown the token
 * @listener: has it in its list. This and the next two are constant
 * @role: DPUSCOPE_WIRE_SERVE or DPUSCOPE_WIRE_SENDER
 * @address: its own
 * @entry: this and all up to @why are under the listener's peers_lock
 * @talk: whose turn it is
 * @about: from its greeting
 * @input_bytes: likewise
 * @job: that has it. It is not destroyed meanwhile
 * @ending: the last request was END
 * @served: a sender that has had its job
 * @asked_ns: when the last request went out
 * @replied_ns: when @reply came
 * @lost: it is of no more use, for this -errno
 * @why: in words; empty if the host merely let go
 * @reply: to the last request; constant from its coming until the next
 */
struct dpuscope_rdma_peer {
	struct dpuscope_rdma_listener *listener;
	u32 role;
	union dpuscope_rdma_address address;

	struct list_head entry;
	struct dpuscope_rdma_talk talk;
	struct dpuscope_peer about;
	u64 input_bytes;
	struct dpuscope_job *job;
	bool ending;
	bool served;
	u64 asked_ns;
	u64 replied_ns;
	int lost;
	struct dpuscope_error why;
	union dpuscope_rdma_message *reply;

	/* private: to its work, and then to whoever destroys it */
	struct dpuscope_rdma_mailbox box;
	struct delayed_work work;
	union dpuscope_rdma_message *incoming;
	unsigned long heard;
	unsigned long farewell_deadline;
	bool hung_up;
	bool abandoned;
};

/* For a control connection's request. Returns an enum dpuscope_wire_refusal. */
u32 dpuscope_rdma_peer_admit(struct dpuscope_rdma_listener *listener,
			     const struct dpuscope_rdma_call *call);

/* The listener's reap_work. */
void dpuscope_rdma_peers_reap(struct work_struct *work);
/* Says BYE to all and destroys them. There is no job, and nobody can connect any more. */
void dpuscope_rdma_peers_dismiss(struct dpuscope_rdma_listener *listener, const char *why);

/*
 * The rest is for peer->job's own thread, and fails that job where it fails.
 *
 * _ask fills in the header of @request, which has @len bytes in all, and sends it.
 * _await waits for peer->reply, for @timeout_ms or, with 0, while the peer lives.
 */
int dpuscope_rdma_peer_ask(struct dpuscope_rdma_peer *peer, u32 type,
			   struct dpuscope_wire_header *request, size_t len);
int dpuscope_rdma_peer_await(struct dpuscope_rdma_peer *peer, unsigned int timeout_ms);

static inline int dpuscope_rdma_peer_call(struct dpuscope_rdma_peer *peer, u32 type,
					  struct dpuscope_wire_header *request, size_t len,
					  unsigned int timeout_ms)
{
	return dpuscope_rdma_peer_ask(peer, type, request, len) ?:
	       dpuscope_rdma_peer_await(peer, timeout_ms);
}

/* Returns 0 for a @fault of NULL. Otherwise drops the peer for having sent that. */
int dpuscope_rdma_peer_judge(struct dpuscope_rdma_peer *peer, const char *fault);

/* Sends END. A peer that does not answer is dropped; once the job has failed, soon. */
void dpuscope_rdma_peer_end(struct dpuscope_rdma_peer *peer);
/* The job lets go. @ended says that the peer has heard of it, and of its end. */
void dpuscope_rdma_peer_release(struct dpuscope_rdma_peer *peer, bool ended);

#endif
