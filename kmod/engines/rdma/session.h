/* SPDX-License-Identifier: GPL-2.0 */
/* A job with an agent: set-up and teardown (session.c), keys (keys.c) and runs (run.c). */
#ifndef DPUSCOPE_RDMA_SESSION_H
#define DPUSCOPE_RDMA_SESSION_H

#include "peer.h"
#include "queue.h"

/**
 * struct dpuscope_rdma_session - a job's priv; all that can reach the buffer hangs from it
 * @job: whose it is
 * @listener: its buffer's
 * @peer: its agent, or NULL
 * @id: what the agent's lanes must show
 * @announced: the agent has been sent JOB, and is owed an END
 * @stuck: an MR could not be destroyed
 * @pd: the job's own, so that its keys work on its lanes alone
 * @routes: by direction
 */
struct dpuscope_rdma_session {
	struct dpuscope_job *job;
	struct dpuscope_rdma_listener *listener;
	struct dpuscope_rdma_peer *peer;
	u64 id;
	bool announced;
	bool stuck;
	struct ib_pd *pd;
	struct dpuscope_rdma_route routes[DPUSCOPE_NR_DIRECTIONS];
};

/* For a lane's request, under session_lock. Returns an enum dpuscope_wire_refusal. */
u32 dpuscope_rdma_session_admit(struct dpuscope_rdma_session *session,
				const struct dpuscope_rdma_call *call);

/* Gives the initiator of @direction the other side's keys, if it needs them. Fails the job. */
int dpuscope_rdma_keys_exchange(struct dpuscope_rdma_session *session, u32 direction);

/* The engine's callbacks for jobs. */
int dpuscope_rdma_session_pick(struct dpuscope_job *job);
int dpuscope_rdma_session_setup(struct dpuscope_job *job);
int dpuscope_rdma_session_connect(struct dpuscope_job *job);
bool dpuscope_rdma_session_teardown(struct dpuscope_job *job);
int dpuscope_rdma_run_digest(struct dpuscope_job *job, u32 direction, u64 offset, u64 len,
			     struct dpuscope_digest *digest);
int dpuscope_rdma_run_prepare(struct dpuscope_job *job);
int dpuscope_rdma_run_start(struct dpuscope_job *job);
int dpuscope_rdma_run_finish(struct dpuscope_job *job);

#endif
