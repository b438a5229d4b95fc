/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One queue of one direction: the timed path. Between lane_init() and
 * lane_free(), nothing here allocates, logs or sleeps.
 *
 * One thread at a time drives a lane. Any thread may call lane_progress().
 */
#ifndef AGENT_LANE_H
#define AGENT_LANE_H

#include <stdatomic.h>

#include "base/error.h"
#include "caps.h"
#include "uapi/dpuscope_histogram.h"
#include "uapi/dpuscope_plan.h"

/* Requests in one post, and completions in one poll. */
#define LANE_BATCH	64

struct host_key {
	uint64_t addr;
	uint32_t rkey;
};

/**
 * struct route - what the lanes of one direction share; constant during a run
 * @direction: DPUSCOPE_TO_HOST or DPUSCOPE_TO_DPU
 * @role: the agent's part
 * @op: enum dpuscope_op
 * @queues: how many lanes it has
 * @depth: operations in flight on each
 * @ring: a receiver's depth, and so a sender's credit
 * @early_completion: operations complete before they arrive
 * @layout: the job's
 * @split: the job's
 * @data: the DPU's data
 * @mrs: its registrations, one for each 2^@dpu_shift bytes
 * @dpu_shift: see @mrs
 * @keys: the host's, one for each 2^@host_shift bytes from span @first_key on; or NULL
 * @first_key: see @keys
 * @host_shift: see @keys
 */
struct route {
	uint32_t direction;
	enum role role;
	uint32_t op;
	uint32_t queues;
	uint32_t depth;
	uint32_t ring;
	bool early_completion;
	struct dpuscope_layout layout;
	struct dpuscope_split split;
	uint8_t *data;
	struct ibv_mr **mrs;
	unsigned int dpu_shift;
	struct host_key *keys;
	uint64_t first_key;
	unsigned int host_shift;
};

struct progress {
	uint64_t bytes;
	uint64_t ops;
	uint64_t errors;
};

struct interval {
	uint64_t start_ns;
	uint64_t end_ns;
};

enum lane_state {
	LANE_IDLE,
	/* Operations remain to be posted or to complete. */
	LANE_MOVING,
	/* They have completed; the closing tokens remain. */
	LANE_CLOSING,
	LANE_DONE,
	LANE_FAILED,
};

/**
 * struct lane - a queue pair's way through a run
 * @route: its direction's
 * @queue: from 0, within the direction
 * @qp: the caller's, sized by caps_queues()
 * @cq: the caller's, for both of its queues
 * @inline_bytes: operations up to this size carry their data
 * @state: where the run stands
 * @time: an initiator's run, or zeros if it had no operation
 * @latency: an initiator's, for a timed run of whole transfers
 * @stripes: an initiator's part in each transfer, for a timed and striped run
 */
struct lane {
	const struct route *route;
	uint32_t queue;
	struct ibv_qp *qp;
	struct ibv_cq *cq;
	uint32_t inline_bytes;
	enum lane_state state;
	struct interval time;
	struct dpuscope_histogram *latency;
	struct interval stripes[DPUSCOPE_MAX_QUEUES];

	/* private: */
	struct dpuscope_cursor cursor;
	bool timing;
	bool striped;
	bool closed;
	uint64_t posted;
	uint64_t posted_bytes;
	uint64_t completed;
	uint64_t completed_bytes;
	uint64_t started_transfers;
	uint64_t ended_transfers;
	uint32_t signal_ops;
	uint32_t quiet_ops;
	uint64_t quiet_bytes;
	uint64_t tokens_received;
	uint64_t tokens_sent;
	uint32_t tokens_in_flight;
	uint32_t slot_mask;
	struct lane_slot *slots;
	struct ibv_send_wr *sends;
	struct ibv_recv_wr *receives;
	struct ibv_sge *sges;
	const char *fault;
	int fault_errno;
	struct ibv_wc fault_wc;
	atomic_ullong shown_bytes;
	atomic_ullong shown_ops;
	atomic_ullong shown_errors;
} __attribute__((aligned(128)));

/*
 * Prepares a zeroed lane whose first five members are set, and posts the
 * receives that must be there before it connects. Call lane_free() either way.
 */
int lane_init(struct lane *lane);
void lane_free(struct lane *lane);

/* Sends the token that opens a new connection. */
int lane_greet(struct lane *lane);

/* Gets ready for a run of @count transfers. A receiver posts its ring. */
int lane_arm(struct lane *lane, uint64_t count, bool timing);

/*
 * Reaps and posts what it can; an initiator's first step starts its clock.
 * Returns false if nothing can happen until a completion arrives.
 */
bool lane_step(struct lane *lane);

static inline bool lane_running(const struct lane *lane)
{
	return lane->state == LANE_MOVING || lane->state == LANE_CLOSING;
}

/* Says why a lane is LANE_FAILED, and returns that as -errno. */
int lane_explain(const struct lane *lane);

/* Adds what an initiator has completed in this run to @sum. */
void lane_progress(struct lane *lane, struct progress *sum);

#endif
