// SPDX-License-Identifier: GPL-2.0
/*
 * The send queues. A request gets its due time from timing.h when it is read, so being
 * late once shifts nothing. Its data moves as soon as possible, and its completion
 * waits until it is due.
 */
#include "card.h"
#include "wqe.h"

uint64_t engine_active_ns;

void engine_reschedule(void)
{
	struct qp *qp;

	LIST_FOREACH(qp, &all_qps, link)
		qp->object.context->timing->free = 0;
	LIST_FOREACH(qp, &all_qps, link) {
		struct timing *timing = qp->object.context->timing;

		if (qp->state != IBV_QPS_ERR && qp->completed < qp->fetched)
			timing_hold_until(timing, request_at(qp, qp->fetched - 1)->due_ns -
						  timing->latency_ns);
	}
}

/* With no data and no limits, the card saves the program the time of reading a clock. */
static uint64_t time_for(const struct qp *qp)
{
	const struct context *context = qp->object.context;

	if (!context->options->data && timing_is_instant(context->timing))
		return engine_active_ns;
	return now_ns();
}

static bool is_rdma(uint8_t opcode)
{
	return opcode == WQE_OPCODE_READ ||
	       (opcode >= WQE_OPCODE_WRITE && opcode <= WQE_OPCODE_SEND_IMM);
}

static inline uint16_t blocks_of(const uint8_t *wqe)
{
	return howmany(field_get(wqe, WQE_SEGMENTS) * SEGMENT_BYTES, BLOCK_BYTES) ?: 1;
}

static inline uint64_t rdma_length(const struct qp *qp, const uint8_t *wqe, uint16_t block)
{
	uint64_t length = 0;

	for (uint32_t at = wqe_first_data(field_get(wqe, WQE_OPCODE));
	     at < field_get(wqe, WQE_SEGMENTS); at++) {
		const uint8_t *segment = wqe_segment(qp, block, at);

		length += field_get(segment, SEGMENT_LENGTH);
		if (field_get(segment, SEGMENT_INLINE))
			break;
	}
	return length;
}

static enum reason check_control(const struct qp *qp, const uint8_t *wqe)
{
	uint8_t opcode = field_get(wqe, WQE_OPCODE);

	if (qp->state != IBV_QPS_RTS)
		return REASON_STATE;
	if (field_get(wqe, WQE_INDEX) != qp->fetched_blocks ||
	    field_get(wqe, WQE_QPN) != qp->object.id)
		return REASON_FIELD;
	if (opcode == WQE_OPCODE_NOP || opcode == WQE_OPCODE_MMO)
		return REASON_NONE;
	return is_rdma(opcode) && !qp->object.by_devx ? REASON_NONE : REASON_UNSUPPORTED;
}

static void fetch_one(struct qp *qp, uint16_t posted)
{
	struct timing *timing = qp->object.context->timing;
	struct request *request = request_at(qp, qp->fetched);
	const uint8_t *wqe = request->wqe;
	__uint128_t service = 0;

	*request = (struct request){ .block = qp->fetched_blocks };
	memcpy(request->wqe, wqe_segment(qp, request->block, 0), BLOCK_BYTES);
	request->next_block = request->block + MIN(blocks_of(wqe),
						   (uint16_t)(posted - request->block));
	request->reason = check_control(qp, wqe);
	if (request->reason) {
		request->syndrome = SYNDROME_QP_OPERATION;
	} else if (field_get(wqe, WQE_OPCODE) == WQE_OPCODE_MMO) {
		bool far = copy_admit(qp, request);

		if (!request->syndrome)
			service = timing_service(timing, request->length) * (far ? 2 : 1);
	} else if (is_rdma(field_get(wqe, WQE_OPCODE))) {
		request->for_peer = true;
		request->length = rdma_length(qp, wqe, request->block);
		service = timing_service(timing, request->length);
	}
	request->due_ns = timing_serve(timing, service);
	qp->meter.requests++;
	qp->meter.bytes += request->length;
	qp->fetched_blocks = request->next_block;
	qp->fetched++;
}

static inline void keep_for_completion(struct qp *qp, const uint8_t *wqe, uint16_t block,
				       uint64_t length, uint64_t due_ns)
{
	struct request *request = request_at(qp, qp->fetched);

	memcpy(request->wqe, wqe, SEGMENT_BYTES);
	request->block = block;
	request->next_block = block + blocks_of(wqe);
	request->for_peer = false;
	request->only_timed = true;
	request->due_ns = due_ns;
	request->length = length;
	request->fault = FAULT_NONE;
	request->syndrome = 0;
	request->reason = REASON_NONE;
	qp->executed += qp->executed == qp->fetched;
	qp->fetched++;
}

/*
 * With data=0, this reads writes, reads and copies until it meets something else. It runs
 * for each request of a benchmark, so it checks nothing and keeps only what is signalled.
 * @timing is NULL if every request is due at once.
 */
static inline __attribute__((always_inline)) void fetch_only_timed(struct qp *qp, uint16_t posted,
								   struct timing *timing)
{
	uint32_t mask = qp->queue_len - 1, block = qp->fetched_blocks;
	uint32_t end = block + (uint16_t)(posted - block);
	uint64_t requests = 0, bytes = 0, due_ns = 0;
	const uint8_t *queue = qp->queue;

	for (; block < end; requests++) {
		const uint8_t *wqe = queue + (block & mask) * BLOCK_BYTES;
		uint8_t opcode = field_get(wqe, WQE_OPCODE);
		uint32_t segments = field_get(wqe, WQE_SEGMENTS), blocks = 1;
		/* The third segment of each has its length, unless a list goes on from there. */
		uint64_t length = field_get(wqe + 2 * SEGMENT_BYTES, SEGMENT_LENGTH);

		if (opcode != WQE_OPCODE_MMO) {
			if (opcode != WQE_OPCODE_WRITE && opcode != WQE_OPCODE_READ)
				break;
			if (segments != 3) {
				length = rdma_length(qp, wqe, block);
				blocks = MIN(blocks_of(wqe), end - block);
			}
		}
		bytes += length;
		if (timing)
			due_ns = timing_serve(timing, timing_service(timing, length));
		if (field_get(wqe, WQE_SIGNALED))
			keep_for_completion(qp, wqe, block, length, due_ns);
		block += blocks;
	}
	qp->fetched_blocks = block;
	qp->meter.requests += requests;
	qp->meter.bytes += bytes;
}

static inline bool has_doorbell(const struct qp *qp, uint16_t *posted)
{
	if (qp->state == IBV_QPS_RESET || !qp->queue_len)
		return false;
	*posted = be32toh(__atomic_load_n(&qp->record[1], __ATOMIC_ACQUIRE));
	return *posted != qp->fetched_blocks;
}

static void fetch(struct qp *qp, uint16_t posted)
{
	const struct context *context = qp->object.context;
	bool only_timed = !context->options->data && qp->state == IBV_QPS_RTS;

	if ((uint16_t)(posted - qp->completed_blocks) > qp->queue_len) {
		qp_fail(qp, REASON_OVERRUN);
		return;
	}
	engine_active_ns = time_for(qp);
	timing_hold_until(context->timing, engine_active_ns);
	while (qp->fetched_blocks != posted) {
		if (only_timed && timing_is_instant(context->timing))
			fetch_only_timed(qp, posted, NULL);
		else if (only_timed)
			fetch_only_timed(qp, posted, context->timing);
		if (qp->fetched_blocks != posted)
			fetch_one(qp, posted);
	}
	meter_doorbell(&qp->meter);
}

void engine_fetch(struct qp *qp)
{
	uint16_t posted;

	if (has_doorbell(qp, &posted))
		fetch(qp, posted);
}

static void complete_one(struct qp *qp)
{
	struct request *request = request_at(qp, qp->completed++);

	qp->completed_blocks = request->next_block;
	if (qp->state == IBV_QPS_ERR) {
		request->syndrome = SYNDROME_FLUSHED;
		request->reason = REASON_NONE;
		qp->executed = MAX(qp->executed, qp->completed);
	} else if (!request->only_timed &&
		   memcmp(request->wqe, wqe_segment(qp, request->block, 0), BLOCK_BYTES)) {
		/* libmlx5 writes over the newest request when it is given one too many. */
		request->syndrome = SYNDROME_QP_OPERATION;
		request->reason = REASON_OVERRUN;
	}
	if (request->syndrome)
		refuse(qp->object.context, "a work request", request->reason);
	else if (!field_get(request->wqe, WQE_SIGNALED))
		return;
	if (!cq_complete(qp, request))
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
static inline bool complete_due(struct qp *qp)
{
	uint64_t completed = qp->completed, now;

	if (qp->cq->channel)
		cq_poll_arming(qp->cq);
	if (completed == qp->fetched && !qp->held.length)
		return false;
	now = time_for(qp);
	if (qp->held.length && qp->held.until_ns <= now)
		copy_land_held(qp);
	while (completion_ns(qp) <= now) {
		complete_one(qp);
		engine_active_ns = now;
	}
	return qp->completed != completed;
}

static inline void step_requester(struct qp *qp)
{
	const struct request *next = qp_next_request(qp);

	if (next && next->for_peer)
		requester_step(qp);
	while ((next = qp_next_request(qp)) && next->only_timed)
		qp->executed++;
}

static inline void step_responder(struct qp *qp)
{
	if (qp->receives.cq != qp->cq && qp->receives.cq)
		cq_poll_arming(qp->receives.cq);
	if (qp->inbound && (qp->state == IBV_QPS_ERR || qp->inbound->answered !=
			    __atomic_load_n(&qp->inbound->sent, __ATOMIC_RELAXED)))
		responder_step(qp);
}

static inline bool can_copy(const struct qp *qp)
{
	const struct request *next = qp_next_request(qp);

	return next && !next->for_peer && next->fault != FAULT_STALL;
}

void engine_step(void)
{
	struct qp *qp, *urgent = NULL;
	bool completed = false;

	LIST_FOREACH(qp, &all_qps, link) {
		engine_fetch(qp);
		step_requester(qp);
		completed |= complete_due(qp);
		step_responder(qp);
		if (can_copy(qp) &&
		    (!urgent || qp_next_request(qp)->due_ns < qp_next_request(urgent)->due_ns))
			urgent = qp;
	}
	/* The caller may be waiting for a completion, and a copy would delay it. */
	if (completed || !urgent)
		return;
	copy_execute(urgent);
	LIST_FOREACH(qp, &all_qps, link)
		complete_due(qp);
}

uint64_t engine_next_ns(void)
{
	uint64_t next = NEVER;
	struct qp *qp;

	LIST_FOREACH(qp, &all_qps, link)
		next = can_copy(qp) ? 0 : MIN(next, completion_ns(qp));
	return next;
}
