// SPDX-License-Identifier: GPL-2.0
/*
 * The send queues and the model of time. A request gets its due time when it is
 * read, from the end of the service before it, so being late once shifts nothing.
 * Its data moves as soon as possible, and its completion waits until it is due.
 */
#include "card.h"
#include "layout.h"

uint64_t engine_active_ns;

/* When each function will have served all that it has read. It keeps fractions. */
static long double free_ns[NR_FUNCTIONS];

static double service_ns(const struct options *options, uint64_t length)
{
	double by_ops = options->ops ? 1e9 / options->ops : 0;
	double by_rate = options->rate ? 1e9 * length / options->rate : 0;

	return MAX(by_ops, by_rate);
}

static void schedule(const struct context *context, struct request *request, double service,
		     uint64_t now)
{
	long double *free = &free_ns[context->function];

	*free = MAX(*free, now) + service;
	request->served_ns = *free;
	request->due_ns = request->served_ns + context->options->latency_ns;
}

void engine_reschedule(void)
{
	struct qp *qp;

	memset(free_ns, 0, sizeof(free_ns));
	LIST_FOREACH(qp, &all_qps, link) {
		long double *free = &free_ns[qp->object.context->function];

		if (qp->state != IBV_QPS_ERR && qp->completed < qp->fetched)
			*free = MAX(*free, request_at(qp, qp->fetched - 1)->served_ns);
	}
}

static const uint8_t *queue_entry(const struct qp *qp, uint64_t number)
{
	return qp->queue + (number & (qp->queue_len - 1)) * REQUEST_BYTES;
}

static enum reason check_control(const struct qp *qp, const uint8_t *wqe)
{
	uint8_t opcode = field_get(wqe, WQE_OPCODE);

	if (qp->state != IBV_QPS_RTS)
		return REASON_STATE;
	if (field_get(wqe, WQE_INDEX) != (uint16_t)qp->fetched ||
	    field_get(wqe, WQE_QPN) != qp->object.id)
		return REASON_FIELD;
	if (opcode != WQE_OPCODE_NOP && opcode != WQE_OPCODE_MMO)
		return REASON_UNSUPPORTED;
	return REASON_NONE;
}

static void fetch_one(struct qp *qp, uint64_t now)
{
	const struct context *context = qp->object.context;
	struct request *request = request_at(qp, qp->fetched);
	double service = 0;

	*request = (struct request){};
	memcpy(request->wqe, queue_entry(qp, qp->fetched), REQUEST_BYTES);
	request->reason = check_control(qp, request->wqe);
	if (request->reason) {
		request->syndrome = SYNDROME_QP_OPERATION;
	} else if (field_get(request->wqe, WQE_OPCODE) == WQE_OPCODE_MMO) {
		bool far = copy_admit(qp, request);

		if (!request->syndrome)
			service = service_ns(context->options, request->length) * (far ? 2 : 1);
	}
	schedule(context, request, service, now);
	qp->fetched++;
}

static void fetch(struct qp *qp)
{
	uint16_t posted;

	if (qp->state == IBV_QPS_RESET || !qp->queue_len)
		return;
	posted = be32toh(__atomic_load_n(&qp->record[1], __ATOMIC_ACQUIRE));
	if (posted == (uint16_t)qp->fetched)
		return;
	if ((uint16_t)(posted - qp->completed) > qp->queue_len) {
		qp_fail(qp, REASON_OVERRUN);
		return;
	}
	engine_active_ns = now_ns();
	while ((uint16_t)qp->fetched != posted)
		fetch_one(qp, engine_active_ns);
}

static void complete_one(struct qp *qp)
{
	uint64_t number = qp->completed++;
	struct request *request = request_at(qp, number);

	if (qp->state == IBV_QPS_ERR) {
		request->syndrome = SYNDROME_FLUSHED;
		request->reason = REASON_NONE;
		qp->executed = MAX(qp->executed, qp->completed);
	} else if (memcmp(request->wqe, queue_entry(qp, number), REQUEST_BYTES)) {
		/* libmlx5 writes over the newest request when it is given one too many. */
		request->syndrome = SYNDROME_QP_OPERATION;
		request->reason = REASON_OVERRUN;
	}
	if (!request->syndrome && !field_get(request->wqe, WQE_SIGNALED))
		return;
	refuse(qp->object.context, "a work request", request->reason);
	if (!cq_complete(qp, number))
		qp_fail(qp, REASON_OVERRUN);
	else if (request->syndrome && qp->state != IBV_QPS_ERR)
		qp_move(qp, IBV_QPS_ERR);
}

/* When the oldest request of @qp can complete. */
static uint64_t completion_ns(const struct qp *qp)
{
	if (qp->state == IBV_QPS_ERR)
		return qp->completed < qp->fetched ? 0 : NEVER;
	return qp->completed < qp->executed ? request_at(qp, qp->completed)->due_ns : NEVER;
}

/* Returns whether any request completed. */
static bool complete_all(void)
{
	uint64_t now = now_ns();
	bool any = false;
	struct qp *qp;

	LIST_FOREACH(qp, &all_qps, link) {
		cq_poll_arming(qp->cq);
		if (qp->held.length && qp->held.until_ns <= now)
			copy_land_held(qp);
		while (completion_ns(qp) <= now) {
			complete_one(qp);
			engine_active_ns = now;
			any = true;
		}
	}
	return any;
}

static bool can_execute(const struct qp *qp)
{
	if (qp->state == IBV_QPS_ERR || qp->executed == qp->fetched)
		return false;
	/* Nothing runs after a request that has failed. */
	if (qp->completed < qp->executed && request_at(qp, qp->executed - 1)->syndrome)
		return false;
	return request_at(qp, qp->executed)->fault != FAULT_STALL;
}

static struct qp *most_urgent(void)
{
	uint64_t earliest = NEVER;
	struct qp *qp, *best = NULL;

	LIST_FOREACH(qp, &all_qps, link) {
		if (can_execute(qp) && request_at(qp, qp->executed)->due_ns < earliest) {
			earliest = request_at(qp, qp->executed)->due_ns;
			best = qp;
		}
	}
	return best;
}

uint64_t engine_step(void)
{
	uint64_t next = NEVER;
	struct qp *qp;

	LIST_FOREACH(qp, &all_qps, link)
		fetch(qp);
	/* The caller may be waiting for a completion, and a copy would delay it. */
	if (!complete_all()) {
		qp = most_urgent();
		if (qp) {
			copy_execute(qp);
			complete_all();
		}
	}
	LIST_FOREACH(qp, &all_qps, link)
		next = can_execute(qp) ? 0 : MIN(next, completion_ns(qp));
	return next;
}
