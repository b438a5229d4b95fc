// SPDX-License-Identifier: GPL-2.0
/* Queue pairs and their states. Each is reliable-connected. */
#include <unistd.h>

#include "card.h"

struct qp_list all_qps;
uint64_t qp_epoch;

static void drop_requests(struct qp *qp)
{
	copy_land_held(qp);
	requester_withdraw(qp);
	link_close(qp);
	qp->outbound = NULL;
	qp->receives.used = 0;
	qp->completed_blocks = 0;
	qp->fetched_blocks = 0;
	qp->completed = 0;
	qp->executed = 0;
	qp->fetched = 0;
	engine_reschedule();
}

static void release_qp(struct object *object)
{
	struct qp *qp = (struct qp *)object;

	if (object->context->options->counts && qp->meter.requests)
		meter_print(&qp->meter, STDERR_FILENO);
	drop_requests(qp);
	LIST_REMOVE(qp, link);
	free(qp->requests);
}

struct qp *qp_new(struct object *pd, struct cq *cq, uint64_t queue, uint32_t queue_len,
		  uint64_t record)
{
	struct request *requests = calloc(queue_len ?: 1, sizeof(*requests));
	struct qp *qp = NULL;

	if (requests && !clock_start())
		qp = object_new(pd->context, OBJECT_QP, sizeof(*qp));
	if (!qp) {
		free(requests);
		return NULL;
	}
	qp->object.release = release_qp;
	qp->pd = pd;
	qp->cq = cq;
	qp->queue = (uint8_t *)queue;
	qp->queue_len = queue_len;
	qp->record = (uint32_t *)record;
	qp->requests = requests;
	object_use(&qp->object, pd);
	object_use(&qp->object, &cq->object);
	LIST_INSERT_HEAD(&all_qps, qp, link);
	qp_epoch++;
	return qp;
}

bool qp_may_move(const struct qp *qp, enum ibv_qp_state state)
{
	switch (state) {
	case IBV_QPS_RESET:
		return true;
	case IBV_QPS_INIT:
		return qp->state == IBV_QPS_RESET || qp->state == IBV_QPS_INIT;
	case IBV_QPS_RTR:
		return qp->state == IBV_QPS_INIT;
	case IBV_QPS_RTS:
		return qp->state == IBV_QPS_RTR || qp->state == IBV_QPS_RTS;
	case IBV_QPS_ERR:
		return qp->state != IBV_QPS_RESET;
	default:
		return false;
	}
}

void qp_move(struct qp *qp, enum ibv_qp_state state)
{
	qp->state = state;
	engine_active_ns = now_ns();
	if (state == IBV_QPS_RESET) {
		drop_requests(qp);
		qp->copies_enabled = false;
	} else if (state == IBV_QPS_ERR) {
		requester_withdraw(qp);
		link_stop(qp);
		engine_reschedule();
	} else if (state == IBV_QPS_RTR && !qp->object.by_devx) {
		link_open(qp);
	}
	/* libmlx5 sets its posting functions again. */
	qp->wrapping_tried = false;
}

void qp_fail(struct qp *qp, enum reason reason)
{
	struct context *context = qp->object.context;

	if (qp->state == IBV_QPS_ERR)
		return;
	refuse(context, "a QP", reason);
	qp_move(qp, IBV_QPS_ERR);
	if (!qp->object.by_devx)
		qp->nr_async_events += channel_send(context->async, qp->user_handle,
						    IBV_EVENT_QP_FATAL);
}
