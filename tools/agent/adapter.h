/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA device that routes to the host. */
#ifndef AGENT_ADAPTER_H
#define AGENT_ADAPTER_H

#include <rdma/rdma_cma.h>

#include "caps.h"

/**
 * struct adapter - the device, as every connection shares it
 * @verbs: librdmacm's
 * @pd: for the lanes and their data
 * @control_pd: for the control connection, where no key may work
 * @caps: its limits
 * @pinned_bytes: all that the agent has pinned or is about to, for error messages
 */
struct adapter {
	struct ibv_context *verbs;
	struct ibv_pd *pd;
	struct ibv_pd *control_pd;
	struct caps caps;
	uint64_t pinned_bytes;
};

/* Takes the device of @id, whose address is resolved. Call adapter_close() either way. */
int adapter_open(struct adapter *adapter, struct rdma_cm_id *id);
void adapter_close(struct adapter *adapter);

static inline const char *adapter_name(const struct adapter *adapter)
{
	return ibv_get_device_name(adapter->verbs->device);
}

/* The device's max_depth, lowered if a queue of @depth turns out not to fit. */
uint32_t adapter_max_depth(const struct adapter *adapter, uint32_t depth);

/* An upper estimate of what a provider pins for a queue pair of @depth and its CQ. */
uint64_t adapter_queue_bytes(uint32_t depth);

#endif
