/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A published buffer: where agents connect, and those that have.
 *
 * Locks, outermost first: rdma_cm's handler mutexes, session_lock, peers_lock.
 * Destroying an id takes its handler mutex, so neither of ours may be held then.
 */
#ifndef DPUSCOPE_RDMA_LISTENER_H
#define DPUSCOPE_RDMA_LISTENER_H

#include "adapter.h"
#include "address.h"
#include "link.h"

#define DPUSCOPE_RDMA_MAX_PEERS	16

/**
 * struct dpuscope_rdma_listener - lives from publish to unpublish
 * @dev: its device. This and the next six are constant
 * @ibdev: the bound RDMA device
 * @id: listens
 * @address: where
 * @limits: of the port that has @address
 * @token: what a peer must show
 * @workqueue: runs the peers, and @reap_work
 * @reap_work: destroys the peers that are lost and have no job
 * @session_lock: guards @session
 * @session: the job whose lanes may connect now, or NULL
 * @peers_lock: guards the rest, and each peer's state
 * @peers: oldest first
 * @nr_peers: with those that are being destroyed
 * @nr_mismatches: callers that had the token, but no version in common
 * @trouble: why the last caller or peer was turned away, or empty
 */
struct dpuscope_rdma_listener {
	struct dpuscope_device *dev;
	struct ib_device *ibdev;
	struct rdma_cm_id *id;
	union dpuscope_rdma_address address;
	struct dpuscope_rdma_limits limits;
	u8 token[DPUSCOPE_WIRE_TOKEN_LEN];
	struct workqueue_struct *workqueue;
	struct work_struct reap_work;

	struct mutex session_lock;	/* see above */
	struct dpuscope_rdma_session *session;

	spinlock_t peers_lock;		/* see above; never taken in an interrupt */
	struct list_head peers;
	u32 nr_peers;
	u32 nr_mismatches;
	struct dpuscope_error trouble;
};

static inline struct dpuscope_rdma_listener *dpuscope_rdma_listener_of(struct dpuscope_device *dev)
{
	return ((struct dpuscope_rdma_adapter *)dev->attachment.priv)->listener;
}

/* The engine's callbacks of the same names. */
int dpuscope_rdma_listener_publish(struct dpuscope_device *dev,
				   const struct dpuscope_buffer_params *params,
				   struct dpuscope_error *err);
bool dpuscope_rdma_listener_unpublish(struct dpuscope_device *dev, const char *why);
void dpuscope_rdma_listener_descriptor(struct dpuscope_device *dev, struct dpuscope_text *out);
void dpuscope_rdma_listener_info(struct dpuscope_device *dev, struct dpuscope_text *out);

#endif
