/* SPDX-License-Identifier: GPL-2.0 */
/* A job's set-up and teardown (job.c), and the exchange of its keys (keys.c). */
#ifndef DPUSCOPE_RDMA_JOB_H
#define DPUSCOPE_RDMA_JOB_H

#include "listener.h"
#include "queue.h"

/**
 * struct dpuscope_rdma_job - a job's priv, which owns all that can reach the buffer
 * @job: the job
 * @listener: the listener of its buffer
 * @stuck: an MR could not be destroyed
 * @pd: a PD for this job alone, so that its keys work only on its lanes
 * @routes: one for each direction
 */
struct dpuscope_rdma_job {
	struct dpuscope_job *job;
	struct dpuscope_rdma_listener *listener;
	bool stuck;
	struct ib_pd *pd;
	struct dpuscope_rdma_route routes[DPUSCOPE_NR_DIRECTIONS];
};

/* Accepts a lane's request, under admit_lock. Returns an enum dpuscope_wire_refusal. */
u32 dpuscope_rdma_job_admit(struct dpuscope_job *job, const struct dpuscope_rdma_request *request);

/* Gives the initiator of @direction the other side's keys if it needs them, or fails the job. */
int dpuscope_rdma_keys_exchange(struct dpuscope_job *job, u32 direction,
				struct dpuscope_rdma_route *route);

/* The engine's callbacks of the same names. */
int dpuscope_rdma_job_pick(struct dpuscope_job *job);
int dpuscope_rdma_job_setup(struct dpuscope_job *job);
int dpuscope_rdma_lanes_setup(struct dpuscope_job *job);
void dpuscope_rdma_stall_hint(struct dpuscope_job *job, char *text, size_t size);
bool dpuscope_rdma_retransmissions(struct dpuscope_job *job, u64 *total);
bool dpuscope_rdma_job_teardown(struct dpuscope_job *job);

#endif
