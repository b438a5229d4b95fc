// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "adapter.h"
#include "connection.h"
#include "core/memory.h"
#include "core/orphan.h"

/* If the agent never posts a receive, the conversation's deadlines end the connection. */
#define RNR_RETRY_FOREVER	7

int dpuscope_rdma_conn_init(struct dpuscope_rdma_conn *conn,
			    const struct dpuscope_rdma_conn_ops *ops, struct ib_pd *pd,
			    struct dpuscope_rdma_shape shape, u32 number)
{
	struct ib_cq_init_attr attr = {
		.cqe = shape.cqes,
		.comp_vector = number % max(pd->device->num_comp_vectors, 1),
	};
	struct ib_cq *cq;

	conn->ops = ops;
	conn->pd = pd;
	conn->shape = shape;
	cq = ib_create_cq(pd->device, ops->completion, ops->fault, conn, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	conn->cq = cq;
	return 0;
}

static void describe_qp(struct dpuscope_rdma_conn *conn, struct ib_qp_init_attr *attr)
{
	*attr = (struct ib_qp_init_attr){
		.event_handler = conn->ops->fault,
		.qp_context = conn,
		.send_cq = conn->cq,
		.recv_cq = conn->cq,
		.cap = {
			.max_send_wr = conn->shape.sends,
			.max_recv_wr = conn->shape.receives,
			.max_send_sge = 1,
			.max_recv_sge = 1,
		},
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
}

int dpuscope_rdma_conn_try(struct ib_pd *pd, u32 port, struct dpuscope_rdma_shape shape)
{
	static const struct dpuscope_rdma_conn_ops never_called;
	struct dpuscope_rdma_conn conn = {};
	struct ib_qp_init_attr attr;
	struct ib_qp *qp;
	int ret;

	ret = dpuscope_rdma_conn_init(&conn, &never_called, pd, shape, 0);
	if (ret)
		return ret;
	describe_qp(&conn, &attr);
	attr.port_num = port;
	qp = ib_create_qp(pd, &attr);
	ret = IS_ERR(qp) ? PTR_ERR(qp) : ib_destroy_qp(qp);
	if (IS_ERR(qp) || !ret)
		dpuscope_rdma_conn_free(&conn);
	return ret;
}

static int conn_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct dpuscope_rdma_conn *conn = id->context;

	if (event->event != RDMA_CM_EVENT_ESTABLISHED &&
	    event->event != RDMA_CM_EVENT_ADDR_CHANGE)
		conn->ops->hangup(conn);
	return 0;
}

int dpuscope_rdma_conn_accept(struct dpuscope_rdma_conn *conn,
			      const struct dpuscope_rdma_request *request)
{
	struct dpuscope_wire_answer answer = dpuscope_message_answer(&request->caller, 0);
	/* rdma_cm has already swapped the request's two depths to this side's view. */
	const struct rdma_conn_param *asked = request->param;
	struct rdma_conn_param param = {
		.private_data = &answer,
		.private_data_len = sizeof(answer),
		.responder_resources = dpuscope_rdma_limits_reads(request->limits->reads_in,
								  asked->responder_resources),
		.initiator_depth = dpuscope_rdma_limits_reads(request->limits->reads_out,
							      asked->initiator_depth),
		.rnr_retry_count = RNR_RETRY_FOREVER,
	};
	u8 ack_timeout = dpuscope_rdma_adapter_is_software(request->id->device) ?
			 DPUSCOPE_WIRE_ACK_TIMEOUT_SOFTWARE : DPUSCOPE_WIRE_ACK_TIMEOUT;
	struct ib_qp_init_attr attr;
	int ret;

	/* An agent on this machine may have taken memory since the job was checked. */
	if (!dpuscope_memory_remains(dpuscope_rdma_shape_bytes(conn->shape)))
		return -ENOMEM;
	describe_qp(conn, &attr);
	ret = rdma_set_ack_timeout(request->id, ack_timeout) ?:
	      rdma_create_qp(request->id, conn->pd, &attr);
	if (ret)
		return ret;
	conn->qp = request->id->qp;
	conn->reads_out = param.initiator_depth;
	if (request->id->route.path_rec)
		conn->mtu_bytes = ib_mtu_enum_to_int(request->id->route.path_rec->mtu);
	ret = conn->ops->post_receives(conn) ?: rdma_accept(request->id, &param);
	if (ret) {
		rdma_destroy_qp(request->id);
		conn->qp = NULL;
		return ret;
	}
	/* The id's next event waits until the handler that called us returns. */
	conn->id = request->id;
	conn->id->context = conn;
	conn->id->event_handler = conn_event;
	return 0;
}

/*
 * The QP and its CQ may still call their handlers, so this module must stay. If it is already
 * being unloaded, they get other handlers, and the calls that are under way are waited for.
 */
static void keep_handlers(struct dpuscope_rdma_conn *conn)
{
	if (try_module_get(THIS_MODULE))
		return;
	dpuscope_orphan_adopt();
	WRITE_ONCE(conn->cq->comp_handler, dpuscope_orphan_completion);
	WRITE_ONCE(conn->cq->event_handler, dpuscope_orphan_event);
	WRITE_ONCE(conn->qp->event_handler, dpuscope_orphan_event);
	synchronize_rcu();
}

/* rdma_destroy_qp() would hide a failure, so the id and the QP are destroyed separately. */
bool dpuscope_rdma_conn_stop(struct dpuscope_rdma_conn *conn)
{
	if (conn->id) {
		rdma_disconnect(conn->id);
		rdma_destroy_id(conn->id);
		conn->id = NULL;
	}
	if (conn->qp && ib_destroy_qp(conn->qp)) {
		keep_handlers(conn);
		return false;
	}
	conn->qp = NULL;
	return true;
}

/* Before Linux 6.4, rxe calls the handler from a tasklet, and frees a CQ under it. */
void dpuscope_rdma_conn_settle(struct ib_device *ibdev)
{
	if (ibdev->ops.driver_id == RDMA_DRIVER_RXE)
		synchronize_rcu();
}

void dpuscope_rdma_conn_free(struct dpuscope_rdma_conn *conn)
{
	if (conn->cq)
		ib_destroy_cq(conn->cq);
	conn->cq = NULL;
}
