/* SPDX-License-Identifier: GPL-2.0 */
/* One reliable connection, for control or for a lane. Everything here may sleep. */
#ifndef DPUSCOPE_RDMA_LINK_H
#define DPUSCOPE_RDMA_LINK_H

#include <rdma/rdma_cm.h>

#include "limits.h"
#include "message.h"

struct dpuscope_rdma_link;

/**
 * struct dpuscope_rdma_link_ops - how a link calls its owner
 * @completion: the armed CQ has something. Any context; the link is its context
 * @fault: optional: an asynchronous event of the QP or CQ, likewise
 * @prime: post the first receives; the QP exists but is not yet connected
 * @hangup: the connection is over, or never came about. Must not wait for its owner
 */
struct dpuscope_rdma_link_ops {
	ib_comp_handler completion;
	void (*fault)(struct ib_event *event, void *link);
	int (*prime)(struct dpuscope_rdma_link *link);
	void (*hangup)(struct dpuscope_rdma_link *link);
};

/**
 * struct dpuscope_rdma_link - starts as all zero
 * @ops: this and the next three, from dpuscope_rdma_link_init()
 * @pd: its owner's
 * @shape: of @qp and @cq
 * @cq: for both queues; its owner polls it
 * @id: this and the next two, from dpuscope_rdma_link_accept()
 * @qp: NULL again once it is destroyed
 * @reads_out: READs that the host may have under way
 */
struct dpuscope_rdma_link {
	const struct dpuscope_rdma_link_ops *ops;
	struct ib_pd *pd;
	struct dpuscope_rdma_shape shape;
	struct ib_cq *cq;
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	u8 reads_out;
};

/* A connection request, for as long as its event handler runs. */
struct dpuscope_rdma_call {
	struct rdma_cm_id *id;
	const struct rdma_conn_param *param;
	const struct dpuscope_rdma_limits *limits;
	struct dpuscope_rdma_caller caller;
};

static inline struct dpuscope_wire_prefix dpuscope_rdma_prefix(void)
{
	return (struct dpuscope_wire_prefix){
		.magic = cpu_to_le32(DPUSCOPE_WIRE_MAGIC),
		.version_min = cpu_to_le16(DPUSCOPE_WIRE_VERSION_MIN),
		.version_max = cpu_to_le16(DPUSCOPE_WIRE_VERSION_MAX),
	};
}

/* Makes the CQ. Links with different @number get different interrupts, where there are any. */
int dpuscope_rdma_link_init(struct dpuscope_rdma_link *link,
			    const struct dpuscope_rdma_link_ops *ops, struct ib_pd *pd,
			    struct dpuscope_rdma_shape shape, u32 number);

/* Whether the device grants a QP of @shape, which its limits cannot tell. 0 or -errno. */
int dpuscope_rdma_link_try(struct ib_pd *pd, u32 port, struct dpuscope_rdma_shape shape);

/* On success the link owns call->id. Otherwise refuse the call. */
int dpuscope_rdma_link_accept(struct dpuscope_rdma_link *link,
			      const struct dpuscope_rdma_call *call);
void dpuscope_rdma_link_refuse(const struct dpuscope_rdma_call *call, u32 refusal);

/*
 * Disconnects and destroys the QP, without draining it. No @hangup follows.
 * Not from the link's own handlers. Returns false if the QP may still run: the
 * link, and all that it can reach, must then never be freed.
 */
bool dpuscope_rdma_link_stop(struct dpuscope_rdma_link *link);

/* Between stopping links and freeing them: lets late completion handlers finish. */
void dpuscope_rdma_link_settle(struct ib_device *ibdev);
void dpuscope_rdma_link_free(struct dpuscope_rdma_link *link);

#endif
