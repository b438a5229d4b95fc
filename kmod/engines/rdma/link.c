// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <rdma/ib_cm.h>

#include "link.h"

/* The protocol's own deadlines end a connection that stays unready. */
#define RNR_RETRY_FOREVER	7

int dpuscope_rdma_link_init(struct dpuscope_rdma_link *link,
			    const struct dpuscope_rdma_link_ops *ops, struct ib_pd *pd,
			    struct dpuscope_rdma_shape shape, u32 number)
{
	struct ib_cq_init_attr attr = {
		.cqe = shape.cqes,
		.comp_vector = number % max(pd->device->num_comp_vectors, 1),
	};
	struct ib_cq *cq;

	link->ops = ops;
	link->pd = pd;
	link->shape = shape;
	cq = ib_create_cq(pd->device, ops->completion, ops->fault, link, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	link->cq = cq;
	return 0;
}

static void describe_qp(struct dpuscope_rdma_link *link, struct ib_qp_init_attr *attr)
{
	*attr = (struct ib_qp_init_attr){
		.event_handler = link->ops->fault,
		.qp_context = link,
		.send_cq = link->cq,
		.recv_cq = link->cq,
		.cap = {
			.max_send_wr = link->shape.sends,
			.max_recv_wr = link->shape.receives,
			.max_send_sge = 1,
			.max_recv_sge = 1,
		},
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
}

int dpuscope_rdma_link_try(struct ib_pd *pd, u32 port, struct dpuscope_rdma_shape shape)
{
	static const struct dpuscope_rdma_link_ops never_called;
	struct dpuscope_rdma_link link = {};
	struct ib_qp_init_attr attr;
	struct ib_qp *qp;
	int ret;

	ret = dpuscope_rdma_link_init(&link, &never_called, pd, shape, 0);
	if (ret)
		return ret;
	describe_qp(&link, &attr);
	attr.port_num = port;
	qp = ib_create_qp(pd, &attr);
	ret = IS_ERR(qp) ? PTR_ERR(qp) : ib_destroy_qp(qp);
	if (IS_ERR(qp) || !ret)
		dpuscope_rdma_link_free(&link);
	return ret;
}

static int link_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct dpuscope_rdma_link *link = id->context;

	if (event->event != RDMA_CM_EVENT_ESTABLISHED &&
	    event->event != RDMA_CM_EVENT_ADDR_CHANGE)
		link->ops->hangup(link);
	return 0;
}

static struct dpuscope_wire_answer answer_of(const struct dpuscope_rdma_call *call, u32 refusal)
{
	return (struct dpuscope_wire_answer){
		.prefix = dpuscope_rdma_prefix(),
		.version = cpu_to_le16(call->caller.version),
		.refusal = cpu_to_le16(refusal),
	};
}

int dpuscope_rdma_link_accept(struct dpuscope_rdma_link *link,
			      const struct dpuscope_rdma_call *call)
{
	struct dpuscope_wire_answer answer = answer_of(call, DPUSCOPE_WIRE_ACCEPTED);
	/* The request's two depths have been swapped to this side's view already. */
	struct rdma_conn_param param = {
		.private_data = &answer,
		.private_data_len = sizeof(answer),
		.responder_resources = dpuscope_rdma_limits_reads(call->limits->reads_in,
								  call->param->responder_resources),
		.initiator_depth = dpuscope_rdma_limits_reads(call->limits->reads_out,
							      call->param->initiator_depth),
		.rnr_retry_count = RNR_RETRY_FOREVER,
	};
	struct ib_qp_init_attr attr;
	int ret;

	describe_qp(link, &attr);
	ret = rdma_create_qp(call->id, link->pd, &attr);
	if (ret)
		return ret;
	link->qp = call->id->qp;
	link->reads_out = param.initiator_depth;
	ret = link->ops->prime(link) ?: rdma_accept(call->id, &param);
	if (ret) {
		rdma_destroy_qp(call->id);
		link->qp = NULL;
		return ret;
	}
	/* The id's next event waits until the handler that called us returns. */
	link->id = call->id;
	link->id->context = link;
	link->id->event_handler = link_event;
	return 0;
}

void dpuscope_rdma_link_refuse(const struct dpuscope_rdma_call *call, u32 refusal)
{
	struct dpuscope_wire_answer answer = answer_of(call, refusal);

	rdma_reject(call->id, &answer, sizeof(answer), IB_CM_REJ_CONSUMER_DEFINED);
}

/* rdma_destroy_qp() would hide a failure, so the id goes first and the QP by itself. */
bool dpuscope_rdma_link_stop(struct dpuscope_rdma_link *link)
{
	if (link->id) {
		rdma_disconnect(link->id);
		rdma_destroy_id(link->id);
		link->id = NULL;
	}
	if (link->qp && ib_destroy_qp(link->qp)) {
		/* Its handlers are this module's code. */
		try_module_get(THIS_MODULE);
		return false;
	}
	link->qp = NULL;
	return true;
}

/* Before Linux 6.4, rxe calls the handler from a tasklet, and frees a CQ under it. */
void dpuscope_rdma_link_settle(struct ib_device *ibdev)
{
	if (ibdev->ops.driver_id == RDMA_DRIVER_RXE)
		synchronize_rcu();
}

void dpuscope_rdma_link_free(struct dpuscope_rdma_link *link)
{
	if (link->cq)
		ib_destroy_cq(link->cq);
	link->cq = NULL;
}
