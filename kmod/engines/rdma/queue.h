/* SPDX-License-Identifier: GPL-2.0 */
/* A lane's QP: its making (queue.c) and its timed path (lane.c). */
#ifndef DPUSCOPE_RDMA_QUEUE_H
#define DPUSCOPE_RDMA_QUEUE_H

#include "account.h"
#include "core/engine.h"
#include "link.h"
#include "region.h"

/* Requests in one post, and completions in one poll. */
#define DPUSCOPE_RDMA_CHAIN	64
#define DPUSCOPE_RDMA_POLL	32

/* Where one span of the DPU's data starts, and the key to it. */
struct dpuscope_rdma_key {
	u64 addr;
	u32 rkey;
};

/**
 * struct dpuscope_rdma_route - what a direction's lanes share; constant once they run
 * @region: the host's side
 * @keys: the DPU's side, if the host initiates and needs them
 * @host_shift: log2 of the host's span
 * @dpu_shift: log2 of the DPU's
 * @opcode: that the host posts, if it initiates
 */
struct dpuscope_rdma_route {
	struct dpuscope_rdma_region region;
	struct dpuscope_rdma_key *keys;
	u8 host_shift;
	u8 dpu_shift;
	enum ib_wr_opcode opcode;
};

/* What the completion handlers of a job's queues may touch. */
enum dpuscope_rdma_phase {
	/* The job's thread polls, and they wake it. */
	DPUSCOPE_RDMA_SETTING_UP,
	/* They wake the lane. */
	DPUSCOPE_RDMA_RUNNING,
	/* Nothing: connections break as a matter of course, and the job may be gone. */
	DPUSCOPE_RDMA_ENDING,
};

/**
 * struct dpuscope_rdma_queue - a lane's priv. Whoever runs the lane owns it
 * @lane: whose it is
 * @route: its direction's
 * @link: its connection
 * @phase: changed by the job's thread
 * @slots: of the send queue
 * @credit: for send and write-imm
 * @uses_credit: the job's op is one of those
 * @all_posted: the run's last request is queued, or it has none here
 * @token_sent: the host's token that ends the run
 * @token_heard: the agent's; while setting up, its first
 * @stirred: something was reaped that the core does not see
 * @tags: an initiator's in flight, oldest first, in a ring of the lane's depth
 * @tags_head: the oldest
 * @tags_tail: where the next goes
 * @nr_chained: requests that wait in @chain
 * @chain: for the next post
 * @completions: from the last poll
 */
struct dpuscope_rdma_queue {
	struct dpuscope_lane *lane;
	const struct dpuscope_rdma_route *route;
	struct dpuscope_rdma_link link;
	enum dpuscope_rdma_phase phase;

	struct dpuscope_rdma_slots slots;
	struct dpuscope_rdma_credit credit;
	bool uses_credit;
	bool all_posted;
	bool token_sent;
	bool token_heard;
	bool stirred;
	u32 *tags;
	u32 tags_head;
	u32 tags_tail;

	u32 nr_chained;
	struct {
		union {
			struct ib_rdma_wr send;
			struct ib_recv_wr receive;
		};
		struct ib_sge sge;
	} chain[DPUSCOPE_RDMA_CHAIN];
	struct ib_wc completions[DPUSCOPE_RDMA_POLL];
};

/*
 * These run in the job's thread and may sleep; those with an int fail the job.
 * _create sets lane->priv, even if it then fails. _greet waits for the agent's
 * first token on an accepted link, and _register makes the route's MRs valid.
 */
int dpuscope_rdma_queue_create(struct dpuscope_lane *lane, const struct dpuscope_rdma_route *route,
			       struct ib_pd *pd);
int dpuscope_rdma_queue_greet(struct dpuscope_rdma_queue *queue);
int dpuscope_rdma_queue_register(struct dpuscope_rdma_queue *queue, int access);
/* Its link has been stopped. */
void dpuscope_rdma_queue_free(struct dpuscope_rdma_queue *queue);

/* A request's wr_id: a kind, and for a send its number or for a receive a tag and a length. */
enum dpuscope_rdma_kind {
	DPUSCOPE_RDMA_DATA_OUT,
	DPUSCOPE_RDMA_DATA_IN,
	DPUSCOPE_RDMA_TOKEN_OUT,
	DPUSCOPE_RDMA_TOKEN_IN,
	DPUSCOPE_RDMA_REGISTRATION,
};

static inline u64 dpuscope_rdma_id(enum dpuscope_rdma_kind kind, u32 tag, u32 value)
{
	return (u64)kind << 56 | (u64)tag << 32 | value;
}

/* Posts a receive for one token. 0 or -errno, without failing the job. */
int dpuscope_rdma_lane_expect_token(struct dpuscope_rdma_queue *queue);

/* The engine's callbacks of the same names. While setting up, reap takes NULL for @tags. */
void dpuscope_rdma_lane_begin(struct dpuscope_lane *lane);
int dpuscope_rdma_lane_submit(struct dpuscope_lane *lane, const struct dpuscope_request *req);
int dpuscope_rdma_lane_commit(struct dpuscope_lane *lane);
int dpuscope_rdma_lane_reap(struct dpuscope_lane *lane, u32 *tags);
int dpuscope_rdma_lane_flush(struct dpuscope_lane *lane);
bool dpuscope_rdma_lane_arm(struct dpuscope_lane *lane);

/* Fails the lane's job, with the lane's name before @fmt. Any context. */
__printf(3, 4)
int dpuscope_rdma_lane_fail(struct dpuscope_lane *lane, int code, const char *fmt, ...);

#endif
