/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A queue pair that is as strict as mlx5. An entry of the send queue is freed only
 * when a later completion is polled, and a full queue or CQ fails the test.
 */
#ifndef AGENT_MOVERS_RDMA_TESTS_FAKE_QP_H
#define AGENT_MOVERS_RDMA_TESTS_FAKE_QP_H

#include "agent/movers/rdma/adapter.h"
#include "agent/tests/support.h"

#define FAKE_RING	1024

struct fake_request {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

struct fake_completion {
	struct ibv_wc wc;
	uint64_t frees_through;
};

/* The counters only grow, and index the rings. */
struct fake_qp {
	struct ibv_context context;
	union {
		struct ibv_qp qp;
		struct ibv_qp_ex builder;
	};
	union {
		struct ibv_cq cq;
		struct ibv_cq_ex poller;
	};
	struct ibv_qp_cap cap;
	struct fake_request sends[FAKE_RING];
	uint64_t sends_built;
	uint64_t sends_posted;
	uint64_t sends_done;
	uint64_t sends_freed;
	struct fake_request receives[FAKE_RING];
	uint64_t receives_posted;
	uint64_t receives_used;
	struct fake_completion completions[FAKE_RING];
	uint64_t completions_added;
	uint64_t completions_polled;
	uint64_t doorbells;
	/* Between ibv_wr_start() and ibv_wr_complete(). */
	bool building;
	struct ibv_send_wr built;
	/* Between ibv_start_poll() and ibv_end_poll(). */
	bool polling;
	struct ibv_wc current;
};

void fake_qp_init(struct fake_qp *fake, struct ibv_qp_cap cap);

/* The oldest request that has not been carried out, or NULL; and carrying it out. */
const struct fake_request *fake_qp_next_send(const struct fake_qp *fake);
void fake_qp_finish_send(struct fake_qp *fake, enum ibv_wc_status status);

/* Completes the oldest receive, which must be there. Returns its buffer. */
struct ibv_sge fake_qp_receive(struct fake_qp *fake, enum ibv_wc_opcode opcode, uint32_t len);

#endif
