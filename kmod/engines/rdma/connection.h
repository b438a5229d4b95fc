/* SPDX-License-Identifier: GPL-2.0 */
/* One reliable connection, for control or for a lane. Every function here may sleep. */
#ifndef DPUSCOPE_RDMA_CONNECTION_H
#define DPUSCOPE_RDMA_CONNECTION_H

#include <rdma/rdma_cm.h>

#include "conversation/conversation.h"
#include "limits.h"

struct dpuscope_rdma_conn;

/**
 * struct dpuscope_rdma_conn_ops - how a connection calls its owner
 * @completion: the armed CQ has a completion. It is called in any context
 * @fault: optional: the QP or the CQ has an asynchronous event. It is called in any context
 * @post_receives: post the first receives. The QP exists, but is not yet connected
 * @hangup: the connection has ended, or was never established. It must not wait for the owner
 */
struct dpuscope_rdma_conn_ops {
	void (*completion)(struct ib_cq *cq, void *conn);
	void (*fault)(struct ib_event *event, void *conn);
	int (*post_receives)(struct dpuscope_rdma_conn *conn);
	void (*hangup)(struct dpuscope_rdma_conn *conn);
};

/**
 * struct dpuscope_rdma_conn - a connection, which starts as all zero
 * @ops: its owner's callbacks. dpuscope_rdma_conn_init() sets the members up to @cq
 * @pd: its owner's PD
 * @shape: the sizes of @qp and @cq
 * @cq: takes the completions of both queues. The owner polls it
 * @id: the connected id. dpuscope_rdma_conn_accept() sets the members from here on
 * @qp: the QP, or NULL once it is destroyed
 * @reads_out: how many READs the host may have in flight
 * @mtu_bytes: the path MTU, which the agent's side has chosen. iWARP has none, and so has 0
 */
struct dpuscope_rdma_conn {
	const struct dpuscope_rdma_conn_ops *ops;
	struct ib_pd *pd;
	struct dpuscope_rdma_shape shape;
	struct ib_cq *cq;
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	u8 reads_out;
	int mtu_bytes;
};

/* A connection request. It is valid for as long as its event handler runs. */
struct dpuscope_rdma_request {
	struct rdma_cm_id *id;
	const struct rdma_conn_param *param;
	const struct dpuscope_rdma_limits *limits;
	struct dpuscope_caller caller;
};

/* Creates the CQ. Each @number gets another interrupt, as far as the device has them. */
int dpuscope_rdma_conn_init(struct dpuscope_rdma_conn *conn,
			    const struct dpuscope_rdma_conn_ops *ops, struct ib_pd *pd,
			    struct dpuscope_rdma_shape shape, u32 number);

/* Returns 0 if the device grants a QP of @shape, which cannot be told from its limits. */
int dpuscope_rdma_conn_try(struct ib_pd *pd, u32 port, struct dpuscope_rdma_shape shape);

/* On success the connection owns request->id. On failure the caller must reject the request. */
int dpuscope_rdma_conn_accept(struct dpuscope_rdma_conn *conn,
			      const struct dpuscope_rdma_request *request);

/*
 * Disconnects and destroys the QP without draining it, after which hangup is not called.
 * The connection's own callbacks must not call this. It returns false if the QP may still
 * run. The connection, and all memory that it can reach, must then never be freed.
 */
bool dpuscope_rdma_conn_stop(struct dpuscope_rdma_conn *conn);

/* Waits for late completion handlers. Call it between stopping connections and freeing them. */
void dpuscope_rdma_conn_settle(struct ib_device *ibdev);
void dpuscope_rdma_conn_free(struct dpuscope_rdma_conn *conn);

#endif
