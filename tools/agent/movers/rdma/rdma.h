/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the RDMA mover share. mover.h describes the callbacks. */
#ifndef AGENT_MOVERS_RDMA_RDMA_H
#define AGENT_MOVERS_RDMA_RDMA_H

#include "agent/movers/mover.h"
#include "common/credit.h"
#include "connection.h"

/* The control connection. Its messages are a ring of receives, followed by a ring of sends. */
struct rdma_transport {
	struct transport transport;
	struct connection connection;
	union message *messages;
	struct ibv_mr *mr;
	uint32_t received_bytes[DPUSCOPE_WIRE_CONTROL_RING];
	uint64_t taken;
	uint64_t sent;
};

/* This is agent->own. The lanes connect from @source, as the control connection did. */
struct rdma_agent {
	struct adapter adapter;
	struct sockaddr_storage source;
	struct rdma_transport control;
};

struct host_key {
	uint64_t addr;
	uint32_t rkey;
};

/* Where a request's data comes from and goes to. A send does not use @host. */
struct ends {
	struct ibv_sge dpu;
	struct host_key host;
};

/**
 * struct rdma_keys - a flow's keys, which are flow->own
 * @host: the host's keys, one for each span from span @first on, or NULL if none is needed
 * @first: see @host
 * @host_shift: the logarithm of the length of the host's spans
 * @wanted: how many keys @host has room for
 * @known: how many of them have come
 * @dpu_shift: the logarithm of the length of the DPU's spans
 * @nr_mrs: how many of the DPU's spans are registered
 * @mrs: their registrations, which cover nothing but the data
 */
struct rdma_keys {
	struct host_key *host;
	uint64_t first;
	unsigned int host_shift;
	uint64_t wanted;
	uint64_t known;
	unsigned int dpu_shift;
	uint64_t nr_mrs;
	struct ibv_mr *mrs[];
};

/**
 * struct rdma_queue - a lane's queue pair, which is lane->own
 * @connection: its connection to the host
 * @credit: the flow control of send and write-imm
 * @received: how many of the host's operations have arrived in this run
 * @notices_in_flight: how many notices are in the send queue
 * @closing_sent: the agent has sent the run's closing notice
 * @closing_received: the host's closing notice has come
 * @opcode: that of an initiator's operations
 * @submit: builds the requests of this run, in the fastest way that fits it
 * @repeated: the ends of every operation, if the run repeats one
 * @nr_queued: how many requests of the list await the commit
 * @sges: the requests' data
 * @sends: an initiator's requests, already linked into a list
 * @receives: a receiver's requests, likewise
 */
struct rdma_queue {
	struct connection connection;
	struct dpuscope_credit credit;
	uint64_t received;
	uint32_t notices_in_flight;
	bool closing_sent;
	bool closing_received;
	enum ibv_wr_opcode opcode;
	void (*submit)(struct lane *lane, uint32_t room);
	struct ends repeated;
	uint32_t nr_queued;
	struct ibv_sge sges[DPUSCOPE_MAX_BATCH];
	union {
		struct ibv_send_wr sends[DPUSCOPE_MAX_BATCH];
		struct ibv_recv_wr receives[DPUSCOPE_MAX_BATCH];
	};
};

/* Connects @own, whose route is resolved. Call rdma_transport_close() either way. */
int rdma_transport_open(struct rdma_transport *own, const struct adapter *adapter,
			const struct dpuscope_wire_request *request);
void rdma_transport_close(struct rdma_transport *own);

int keys_register(struct job *job, struct flow *flow);
void keys_free(struct flow *flow);

static inline struct ibv_sge keys_dpu_data(const struct flow *flow,
					   const struct dpuscope_step *step)
{
	const struct rdma_keys *keys = flow->own;

	return (struct ibv_sge) {
		.addr = (uintptr_t)(flow->region.data + step->dpu_offset),
		.length = step->len,
		.lkey = keys->mrs[step->dpu_offset >> keys->dpu_shift]->lkey,
	};
}

/* Makes room for the host's keys, if the flow needs them. */
int keys_expect(const struct job *job, struct flow *flow);
int keys_put(struct job *job, const struct dpuscope_wire_keys *request);
int keys_get(struct job *job, const struct dpuscope_wire_keys *request, union message *reply);

/* Prepares the requests, and posts the receives that must be there before the lane connects. */
int queue_init(struct lane *lane);

/* Sends the notice that opens a new connection. */
int queue_greet(struct lane *lane);

int queue_begin(struct lane *lane);
void queue_submit(struct lane *lane, uint32_t room);
void queue_commit(struct lane *lane);
uint32_t queue_reap(struct lane *lane, uint64_t *numbers);
bool queue_flush(struct lane *lane);

/* An initiator's part of queue_init(), queue_begin() and queue_commit(). */
void sends_init(struct lane *lane);
void sends_begin(struct lane *lane);
void sends_commit(struct lane *lane);

#endif
