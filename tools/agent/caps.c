// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "caps.h"
#include "uapi/dpuscope_plan.h"
#include "uapi/dpuscope_wire.h"

#define MAX_OP_BYTES	(1U << 30)
/* The connection manager has a byte for it, in which 255 has another meaning. */
#define MAX_READS	128

#define RXE_VENDOR	0xffffff
#define SIW_VENDOR	0x626d74

static uint64_t power_of_two_below(uint64_t value)
{
	return 1ULL << (63 - __builtin_clzll(value));
}

bool caps_init(struct caps *caps, const struct ibv_device_attr *device,
	       const struct ibv_port_attr *port, bool iwarp)
{
	int depth = MIN(device->max_qp_wr, device->max_cqe - CAPS_TOKEN_SLOTS) - CAPS_TOKEN_SLOTS;

	if (depth < DPUSCOPE_WIRE_CONTROL_RING || device->max_mr_size < DPUSCOPE_PLAN_ALIGN ||
	    port->max_msg_sz < DPUSCOPE_WIRE_MAX_MESSAGE)
		return false;

	caps->max_op_bytes = power_of_two_below(MIN(port->max_msg_sz, MAX_OP_BYTES));
	caps->span_bytes = power_of_two_below(MIN(device->max_mr_size, DPUSCOPE_MAX_SIZE));
	caps->max_depth = MIN(depth, DPUSCOPE_MAX_DEPTH);
	caps->reads_out = MIN(device->max_qp_init_rd_atom, MAX_READS);
	caps->reads_in = MIN(device->max_qp_rd_atom, MAX_READS);
	caps->iwarp = iwarp;
	caps->software = device->vendor_id == RXE_VENDOR || device->vendor_id == SIW_VENDOR;
	return true;
}

struct ibv_qp_cap caps_queues(enum role role, uint32_t depth, uint32_t inline_bytes)
{
	return (struct ibv_qp_cap) {
		.max_send_wr = CAPS_TOKEN_SLOTS + (role == ROLE_INITIATOR ? depth : 0),
		.max_recv_wr = CAPS_TOKEN_SLOTS + (role == ROLE_RECEIVER ? depth : 0),
		.max_send_sge = 1,
		.max_recv_sge = 1,
		.max_inline_data = inline_bytes,
	};
}

uint32_t caps_smaller_depth(uint32_t depth)
{
	return power_of_two_below(depth + CAPS_TOKEN_SLOTS - 1) - CAPS_TOKEN_SLOTS;
}

uint32_t caps_inline_bytes(uint32_t direction, enum role role, uint64_t size_bytes)
{
	if (role != ROLE_INITIATOR || direction != DPUSCOPE_TO_HOST)
		return 0;
	return size_bytes <= CAPS_INLINE_BYTES ? size_bytes : 0;
}

unsigned int caps_access(const struct caps *caps, uint32_t direction, enum role role, uint32_t op)
{
	/* A source is writable too, so that the pages pinned are the ones filled afterwards. */
	unsigned int access = IBV_ACCESS_LOCAL_WRITE;

	if (direction == DPUSCOPE_TO_HOST)
		return access | (role == ROLE_TARGET ? IBV_ACCESS_REMOTE_READ : 0);
	/* On iWARP, the answer to a READ arrives as a remote write. */
	if (role == ROLE_INITIATOR ? caps->iwarp : op != DPUSCOPE_OP_SEND)
		access |= IBV_ACCESS_REMOTE_WRITE;
	return access;
}
