// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/param.h>

#include "adapter.h"

/* A queue this deep fits on any device that advertises it. */
#define SURE_DEPTH	1024
#define MAX_OP_BYTES	(1U << 30)
/* The connection manager has a byte for this number, in which 255 has another meaning. */
#define MAX_READS	128
/* Past this size, the CPU's copy into the request costs more than the device's fetch. */
#define INLINE_BYTES	256

#define RXE_VENDOR	0xffffff
#define SIW_VENDOR	0x626d74

static uint64_t power_of_two_below(uint64_t value)
{
	return 1ULL << (63 - __builtin_clzll(value));
}

bool adapter_set_limits(struct adapter *adapter, const struct ibv_device_attr *device,
			const struct ibv_port_attr *port)
{
	struct limits *limits = &adapter->limits;
	int depth = MIN(device->max_qp_wr, device->max_cqe - ADAPTER_NOTICES) - ADAPTER_NOTICES;

	if (depth < DPUSCOPE_WIRE_CONTROL_RING || device->max_mr_size < DPUSCOPE_PLAN_ALIGN ||
	    port->max_msg_sz < DPUSCOPE_WIRE_MAX_MESSAGE)
		return false;

	limits->max_op_bytes = power_of_two_below(MIN(port->max_msg_sz, MAX_OP_BYTES));
	limits->span_bytes = power_of_two_below(MIN(device->max_mr_size, DPUSCOPE_MAX_SIZE));
	limits->max_depth = MIN(depth, DPUSCOPE_MAX_DEPTH);
	adapter->reads_out = MIN(device->max_qp_init_rd_atom, MAX_READS);
	adapter->reads_in = MIN(device->max_qp_rd_atom, MAX_READS);
	limits->software = device->vendor_id == RXE_VENDOR || device->vendor_id == SIW_VENDOR;
	return true;
}

struct ibv_qp_cap adapter_queues(enum role role, uint32_t depth, uint32_t inline_bytes)
{
	return (struct ibv_qp_cap) {
		.max_send_wr = ADAPTER_NOTICES + (role == ROLE_INITIATOR ? depth : 0),
		.max_recv_wr = ADAPTER_NOTICES + (role == ROLE_RECEIVER ? depth : 0),
		.max_send_sge = 1,
		.max_recv_sge = 1,
		.max_inline_data = inline_bytes,
	};
}

uint32_t adapter_smaller_depth(uint32_t depth)
{
	return power_of_two_below(depth + ADAPTER_NOTICES - 1) - ADAPTER_NOTICES;
}

uint32_t adapter_inline_bytes(uint32_t direction, enum role role, uint64_t size_bytes)
{
	if (role != ROLE_INITIATOR || direction != DPUSCOPE_TO_HOST)
		return 0;
	return size_bytes <= INLINE_BYTES ? size_bytes : 0;
}

enum ibv_wr_opcode adapter_opcode(uint32_t op, uint32_t direction)
{
	if (op == DPUSCOPE_OP_RMA)
		return direction == DPUSCOPE_TO_HOST ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ;
	return op == DPUSCOPE_OP_SEND ? IBV_WR_SEND : IBV_WR_RDMA_WRITE_WITH_IMM;
}

/* A software device enters the kernel for each batch, so it would gain nothing. */
uint64_t adapter_send_ops(const struct adapter *adapter, uint32_t direction, enum role role,
			  uint32_t op)
{
	static const uint64_t flags[] = {
		[IBV_WR_RDMA_WRITE] = IBV_QP_EX_WITH_RDMA_WRITE,
		[IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM,
		[IBV_WR_SEND] = IBV_QP_EX_WITH_SEND,
		[IBV_WR_RDMA_READ] = IBV_QP_EX_WITH_RDMA_READ,
	};

	if (role != ROLE_INITIATOR || adapter->limits.software)
		return 0;
	/* Notices are sends. */
	return IBV_QP_EX_WITH_SEND | flags[adapter_opcode(op, direction)];
}

unsigned int adapter_access(const struct adapter *adapter, uint32_t direction, enum role role,
			    uint32_t op)
{
	/* A source is writable too, so that the pages pinned are the ones filled afterwards. */
	unsigned int access = IBV_ACCESS_LOCAL_WRITE;

	if (direction == DPUSCOPE_TO_HOST)
		return access | (role == ROLE_TARGET ? IBV_ACCESS_REMOTE_READ : 0);
	/* On iWARP, the answer to a READ arrives as a remote write. */
	if (role == ROLE_INITIATOR ? adapter->iwarp : op != DPUSCOPE_OP_SEND)
		access |= IBV_ACCESS_REMOTE_WRITE;
	return access;
}

int adapter_open(struct adapter *adapter, struct rdma_cm_id *id)
{
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	int ret;

	adapter->verbs = id->verbs;
	ret = ibv_query_device(id->verbs, &device) ?:
	      ibv_query_port(id->verbs, id->port_num, &port);
	if (ret)
		return error_errno(abs(ret), "cannot query %s", adapter_name(adapter));
	adapter->iwarp = id->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
	if (!adapter_set_limits(adapter, &device, &port))
		return error_set(ENODEV, "%s has too few resources for reliable connections",
				 adapter_name(adapter));

	adapter->pd = ibv_alloc_pd(id->verbs);
	adapter->control_pd = adapter->pd ? ibv_alloc_pd(id->verbs) : NULL;
	if (!adapter->control_pd)
		return error_errno(errno, "cannot make a protection domain on %s",
				   adapter_name(adapter));
	return 0;
}

void adapter_close(struct adapter *adapter)
{
	if (adapter->pd)
		ibv_dealloc_pd(adapter->pd);
	if (adapter->control_pd)
		ibv_dealloc_pd(adapter->control_pd);
}

static bool depth_fits(const struct adapter *adapter, struct ibv_cq *cq, uint32_t depth)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = adapter_queues(ROLE_INITIATOR, depth, 0),
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_qp *qp = ibv_create_qp(adapter->pd, &attr);

	if (qp)
		ibv_destroy_qp(qp);
	return qp;
}

/* mlx5 advertises its queue in 64-byte blocks, of which a request takes several. */
uint32_t adapter_max_depth(const struct adapter *adapter, uint32_t depth)
{
	uint32_t max_depth = adapter->limits.max_depth;
	struct ibv_cq *cq;

	depth = MIN(depth, max_depth);
	cq = depth > SURE_DEPTH ? ibv_create_cq(adapter->verbs, 1, NULL, NULL, 0) : NULL;
	if (!cq)
		return max_depth;
	while (depth > SURE_DEPTH && !depth_fits(adapter, cq, depth)) {
		depth = adapter_smaller_depth(depth);
		max_depth = depth;
	}
	ibv_destroy_cq(cq);
	return max_depth;
}
