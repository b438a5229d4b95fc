/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA device that routes to the host, and the queue sizes that follow from its limits. */
#ifndef AGENT_MOVERS_RDMA_ADAPTER_H
#define AGENT_MOVERS_RDMA_ADAPTER_H

#include <rdma/rdma_cma.h>

#include "agent/job/job.h"

/*
 * The room in each queue for notices. The protocol has at most six under way on a lane. An
 * initiator sends only one at a time, and uses the rest for the operations that it builds ahead.
 */
#define ADAPTER_NOTICES		8

/**
 * struct adapter - the device, which every connection shares
 * @verbs: the context that librdmacm has opened
 * @pd: for the lanes and their data
 * @control_pd: for the control connection, so that no data key works there
 * @limits: its limits, whose depth leaves room for notices
 * @reads_out: how many READs a queue pair may have under way
 * @reads_in: how many READs a queue pair can answer at once
 * @iwarp: writes complete before they arrive, and a send with no receive ends the connection
 */
struct adapter {
	struct ibv_context *verbs;
	struct ibv_pd *pd;
	struct ibv_pd *control_pd;
	struct limits limits;
	uint8_t reads_out;
	uint8_t reads_in;
	bool iwarp;
};

/* Takes the device of @id, whose address is resolved. Call adapter_close() either way. */
int adapter_open(struct adapter *adapter, struct rdma_cm_id *id);
void adapter_close(struct adapter *adapter);

static inline const char *adapter_name(const struct adapter *adapter)
{
	return ibv_get_device_name(adapter->verbs->device);
}

/* Returns the device's highest depth, which is lowered if a queue of @depth does not fit. */
uint32_t adapter_max_depth(const struct adapter *adapter, uint32_t depth);

/* The rest is pure arithmetic. This returns false for a device too small to run any job. */
bool adapter_set_limits(struct adapter *adapter, const struct ibv_device_attr *device,
			const struct ibv_port_attr *port);

/* Returns the sizes of a lane's queues. For a receiver, @depth is its ring. */
struct ibv_qp_cap adapter_queues(enum role role, uint32_t depth, uint32_t inline_bytes);

/* Returns the next depth to try, whose queue is a power of two long. @depth is above 64. */
uint32_t adapter_smaller_depth(uint32_t depth);

/* An error completes every request in both queues, signalled or not. */
static inline uint32_t adapter_cq_entries(const struct ibv_qp_cap *queues)
{
	return queues->max_send_wr + queues->max_recv_wr;
}

/* Returns the inline space to ask for. Unused space would only make each request larger. */
uint32_t adapter_inline_bytes(uint32_t direction, enum role role, uint64_t size_bytes);

/* Returns the opcode of the operations that the agent initiates. */
enum ibv_wr_opcode adapter_opcode(uint32_t op, uint32_t direction);

/*
 * Returns the IBV_QP_EX_WITH_* flags of the requests that a lane should build with
 * ibv_wr_*(), or 0 if it should not use those calls.
 */
uint64_t adapter_send_ops(const struct adapter *adapter, uint32_t direction, enum role role,
			  uint32_t op);

/* Returns the access that a direction's memory needs, and no more. */
unsigned int adapter_access(const struct adapter *adapter, uint32_t direction, enum role role,
			    uint32_t op);

#endif
