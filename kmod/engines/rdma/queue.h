/* SPDX-License-Identifier: GPL-2.0 */
/* A lane's QP. queue.c sets it up, and lane.c is its timed path. */
#ifndef DPUSCOPE_RDMA_QUEUE_H
#define DPUSCOPE_RDMA_QUEUE_H

#include "common/credit.h"
#include "connection.h"
#include "region.h"
#include "send_queue.h"

/* The most completions in one poll. */
#define DPUSCOPE_RDMA_POLL	32

/* Where one span of the DPU's data starts, and the key to it. */
struct dpuscope_rdma_key {
	u64 addr;
	u32 rkey;
};

/**
 * struct dpuscope_rdma_route - what a direction's lanes share. It is constant once they run
 * @region: the host's memory
 * @keys: the keys to the DPU's memory, if the host initiates and needs them
 * @host_shift: log2 of the host's span
 * @dpu_shift: log2 of the DPU's span
 * @opcode: what the host posts, if it initiates
 */
struct dpuscope_rdma_route {
	struct dpuscope_rdma_region region;
	struct dpuscope_rdma_key *keys;
	u8 host_shift;
	u8 dpu_shift;
	enum ib_wr_opcode opcode;
};

/* A work request and its data. */
struct dpuscope_rdma_work {
	union {
		struct ib_rdma_wr send;
		struct ib_recv_wr receive;
	};
	struct ib_sge sge;
};

/* What the completion handlers of a job's queues do. */
enum dpuscope_rdma_phase {
	/* They wake the job's thread, which polls the queues itself. */
	DPUSCOPE_RDMA_SETTING_UP,
	/* They wake the lane. */
	DPUSCOPE_RDMA_RUNNING,
	/* They do nothing, since connections are expected to break and the job may be gone. */
	DPUSCOPE_RDMA_ENDING,
};

/**
 * struct dpuscope_rdma_queue - a lane's priv. The thread that runs the lane owns it
 * @lane: the lane
 * @route: the route of the lane's direction
 * @conn: the lane's connection
 * @phase: what its handlers may do. The job's thread changes it
 * @sq: the state of the send queue
 * @credit: the flow control for send and write-imm
 * @uses_credit: the job's op is send or write-imm
 * @all_posted: the run's last request has been queued, or the lane has none
 * @notice_sent: the host has sent its closing notice in this run
 * @notice_received: the agent's closing notice has come or, during set-up, its greeting
 * @reaped_unseen: a completion was reaped that is not reported to the core
 * @nr_chained: how many requests wait in @chain
 * @chain: the requests for the next post. They are linked, and filled in as far as they can
 *	be, when a run begins
 * @completions: the completions from the last poll
 */
struct dpuscope_rdma_queue {
	struct dpuscope_lane *lane;
	const struct dpuscope_rdma_route *route;
	struct dpuscope_rdma_conn conn;
	enum dpuscope_rdma_phase phase;

	struct dpuscope_rdma_sq sq;
	struct dpuscope_credit credit;
	bool uses_credit;
	bool all_posted;
	bool notice_sent;
	bool notice_received;
	bool reaped_unseen;

	u32 nr_chained;
	struct dpuscope_rdma_work chain[DPUSCOPE_MAX_BATCH];
	struct ib_wc completions[DPUSCOPE_RDMA_POLL];
};

/*
 * These run in the job's thread and may sleep; when they fail, so does the job.
 * _create sets lane->priv, even if it then fails. _greet waits for the agent's
 * first notice on the connection, and _register makes the route's MRs valid.
 */
int dpuscope_rdma_queue_create(struct dpuscope_lane *lane, const struct dpuscope_rdma_route *route,
			       struct ib_pd *pd);
int dpuscope_rdma_queue_greet(struct dpuscope_rdma_queue *queue);
int dpuscope_rdma_queue_register(struct dpuscope_rdma_queue *queue, int access);
/* The queue's connection must have been stopped. */
void dpuscope_rdma_queue_free(struct dpuscope_rdma_queue *queue);

/* A wr_id holds one of these, and then a send's number or a receive's length. */
enum dpuscope_rdma_kind {
	DPUSCOPE_RDMA_DATA_OUT,
	DPUSCOPE_RDMA_DATA_IN,
	DPUSCOPE_RDMA_NOTICE_OUT,
	DPUSCOPE_RDMA_NOTICE_IN,
	DPUSCOPE_RDMA_REGISTRATION,
};

static inline u64 dpuscope_rdma_id(enum dpuscope_rdma_kind kind, u32 value)
{
	return (u64)kind << 56 | value;
}

/* Posts a receive for one notice. Returns 0 or -errno, and does not fail the job. */
int dpuscope_rdma_lane_expect_notice(struct dpuscope_rdma_queue *queue);

/* The engine's callbacks of the same names. Operations complete in order, so @tags is unused. */
void dpuscope_rdma_lane_begin(struct dpuscope_lane *lane);
int dpuscope_rdma_lane_submit(struct dpuscope_lane *lane, struct dpuscope_request *req);
int dpuscope_rdma_lane_commit(struct dpuscope_lane *lane);
int dpuscope_rdma_lane_reap(struct dpuscope_lane *lane, u32 *tags);
int dpuscope_rdma_lane_flush(struct dpuscope_lane *lane);
bool dpuscope_rdma_lane_arm(struct dpuscope_lane *lane);

/* Fails the lane's job, with the lane's name before @fmt. Any context. */
__printf(3, 4)
int dpuscope_rdma_lane_fail(struct dpuscope_lane *lane, int code, const char *fmt, ...);

#endif
