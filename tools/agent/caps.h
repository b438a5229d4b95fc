/* SPDX-License-Identifier: GPL-2.0 */
/* What an RDMA device can do, and the queue sizes that follow. Pure arithmetic. */
#ifndef AGENT_CAPS_H
#define AGENT_CAPS_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

/* Room in each queue for tokens. The protocol has at most six under way on a lane. */
#define CAPS_TOKEN_SLOTS	8
/* Past this, the CPU's copy into the request costs more than the device's fetch. */
#define CAPS_INLINE_BYTES	256

/**
 * struct caps - a device's limits, as the protocol needs them
 * @max_op_bytes: the longest operation
 * @span_bytes: the most that one key covers; a power of two
 * @max_depth: for depth and for ring, with room left for tokens
 * @reads_out: READs that a queue pair may have under way
 * @reads_in: READs that it can answer at once
 * @iwarp: writes complete before they arrive, and there is no RNR retry
 * @software: the CPU does the device's work
 */
struct caps {
	uint64_t max_op_bytes;
	uint64_t span_bytes;
	uint32_t max_depth;
	uint8_t reads_out;
	uint8_t reads_in;
	bool iwarp;
	bool software;
};

/* The agent's part in a lane. */
enum role {
	/* It posts the operations, and times them. */
	ROLE_INITIATOR,
	/* The host initiates, and each of its operations uses a receive. */
	ROLE_RECEIVER,
	/* The host initiates, and the agent has nothing to post. */
	ROLE_TARGET,
};

/* Returns false for a device too small to run any job. */
bool caps_init(struct caps *caps, const struct ibv_device_attr *device,
	       const struct ibv_port_attr *port, bool iwarp);

/* The queues of a lane. @depth is a receiver's ring. */
struct ibv_qp_cap caps_queues(enum role role, uint32_t depth, uint32_t inline_bytes);

/* The next depth to try, whose queue is a power of two long. @depth is above 64. */
uint32_t caps_smaller_depth(uint32_t depth);

/* An error completes every request in both queues, signalled or not. */
static inline uint32_t caps_cq_entries(const struct ibv_qp_cap *queues)
{
	return queues->max_send_wr + queues->max_recv_wr;
}

/* The inline space worth asking for; unused space would only make each request larger. */
uint32_t caps_inline_bytes(uint32_t direction, enum role role, uint64_t size_bytes);

/* The access that a direction's memory needs, and no more. @op is enum dpuscope_op. */
unsigned int caps_access(const struct caps *caps, uint32_t direction, enum role role, uint32_t op);

#endif
