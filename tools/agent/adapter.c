// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "adapter.h"
#include "base/error.h"

/* A queue this deep fits on any device that advertises it. */
#define SURE_DEPTH	1024
/* mlx5's largest request of ours and a completion, in rings rounded up to a power of two. */
#define SLOT_BYTES	(2 * (320 + 64))
#define QUEUE_PAGES	4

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
	if (!caps_init(&adapter->caps, &device, &port,
		       id->verbs->device->transport_type == IBV_TRANSPORT_IWARP))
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
	adapter->pd = NULL;
	adapter->control_pd = NULL;
}

static bool depth_fits(const struct adapter *adapter, struct ibv_cq *cq, uint32_t depth)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = caps_queues(ROLE_INITIATOR, depth, 0),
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
	uint32_t max_depth = adapter->caps.max_depth;
	struct ibv_cq *cq;

	depth = MIN(depth, max_depth);
	cq = depth > SURE_DEPTH ? ibv_create_cq(adapter->verbs, 1, NULL, NULL, 0) : NULL;
	if (!cq)
		return max_depth;
	while (depth > SURE_DEPTH && !depth_fits(adapter, cq, depth)) {
		depth = caps_smaller_depth(depth);
		max_depth = depth;
	}
	ibv_destroy_cq(cq);
	return max_depth;
}

uint64_t adapter_queue_bytes(uint32_t depth)
{
	return (uint64_t)(depth + 2 * CAPS_TOKEN_SLOTS) * SLOT_BYTES +
	       QUEUE_PAGES * sysconf(_SC_PAGESIZE);
}
