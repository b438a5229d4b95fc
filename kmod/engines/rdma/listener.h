/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where agents connect to a published buffer, for control and for lanes.
 *
 * Locks, outermost first: rdma_cm's handler mutexes, admit_lock, the agents' lock.
 * Destroying an id takes its handler mutex, so neither of the others may be held then.
 */
#ifndef DPUSCOPE_RDMA_LISTENER_H
#define DPUSCOPE_RDMA_LISTENER_H

#include "adapter.h"
#include "address.h"
#include "connection.h"

/**
 * struct dpuscope_rdma_listener - it lives from publish to unpublish
 * @dev: its device. The members up to @secret are constant
 * @ibdev: the bound RDMA device
 * @id: the listening id
 * @address: the address and the port on which it listens
 * @limits: the limits of the port that has @address
 * @secret: what every connection request must contain
 * @admit_lock: guards @admitting
 * @admitting: the job whose lanes may connect now, or NULL
 */
struct dpuscope_rdma_listener {
	struct dpuscope_device *dev;
	struct ib_device *ibdev;
	struct rdma_cm_id *id;
	union dpuscope_rdma_address address;
	struct dpuscope_rdma_limits limits;
	u8 secret[DPUSCOPE_WIRE_TOKEN_LEN];
	struct mutex admit_lock;	/* see above */
	struct dpuscope_job *admitting;
};

/* Its open takes a struct dpuscope_rdma_request. */
extern const struct dpuscope_transport dpuscope_rdma_transport;

static inline struct dpuscope_rdma_listener *dpuscope_rdma_listener_of(struct dpuscope_device *dev)
{
	return ((struct dpuscope_rdma_adapter *)dev->attachment.priv)->listener;
}

/* The engine's callbacks of the same names. */
int dpuscope_rdma_publish(struct dpuscope_device *dev, const struct dpuscope_buffer_params *params,
			  struct dpuscope_error *err);
bool dpuscope_rdma_unpublish(struct dpuscope_device *dev, const char *why);
void dpuscope_rdma_descriptor(struct dpuscope_device *dev, struct dpuscope_text *out);
void dpuscope_rdma_info(struct dpuscope_device *dev, struct dpuscope_text *out);

#endif
