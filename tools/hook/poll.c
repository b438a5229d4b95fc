// SPDX-License-Identifier: GPL-2.0
/* Counts completions. Only a receive has a length, and after an error only the status is valid. */
#include <errno.h>

#include "hook/timed.h"

static bool is_receive(enum ibv_wc_opcode opcode)
{
	return opcode == IBV_WC_RECV || opcode == IBV_WC_RECV_RDMA_WITH_IMM ||
	       opcode == IBV_WC_TM_RECV || opcode == IBV_WC_TM_NO_TAG;
}

static noinline void count_failure(struct ledger_counts *counts, enum ibv_wc_status status,
				   enum hook_api failed, enum hook_api flushed)
{
	struct ledger_sheet *sheet = hook_sheet_of(counts);

	counts->errors[status == IBV_WC_WR_FLUSH_ERR ? flushed : failed]++;
	if (status != IBV_WC_WR_FLUSH_ERR && !sheet->failure)
		sheet->failure = status;
}

static inline void count_completion(struct ledger_counts *counts, const struct ibv_wc *wc)
{
	if (unlikely(wc->status != IBV_WC_SUCCESS))
		count_failure(counts, wc->status, HOOK_POLL_FAILED, HOOK_POLL_FLUSHED);
	else if (is_receive(wc->opcode))
		hook_count(counts, HOOK_POLL_RX, wc->byte_len);
	else
		counts->cells[HOOK_POLL_TX][0].count++;
}

int hook_poll_cq(struct ibv_cq *cq, int nr, struct ibv_wc *wc)
{
	struct hook_cursor cursor = hook_context_cursor(cq->context);
	int found = cursor.object->context.base.poll_cq(cq, nr, wc);

	if (unlikely(found < 0))
		cursor.counts->errors[HOOK_POLL_FAILED]++;
	for (int i = 0; i < found; i++)
		count_completion(cursor.counts, &wc[i]);
	return found;
}

/* From IBV_WC_RECV on, an opcode is a receive's, or that of a request that the hook cannot see. */
static inline void time_completion(const struct ibv_context *context, const struct ibv_wc *wc,
				   uint64_t now_ns)
{
	struct timed_qp *qp = timed_find_qp(context, wc->qp_num);

	if (unlikely(!qp))
		return;
	if (unlikely(wc->status != IBV_WC_SUCCESS))
		timed_fail(qp, now_ns);
	else if (wc->opcode < IBV_WC_RECV)
		timed_complete(qp, wc->wr_id, now_ns);
}

int hook_poll_cq_timed(struct ibv_cq *cq, int nr, struct ibv_wc *wc)
{
	struct hook_cursor cursor = hook_context_cursor(cq->context);
	int found = cursor.object->context.base.poll_cq(cq, nr, wc);
	uint64_t now_ns = found > 0 ? ledger_now(&hook_clock) : 0;

	if (unlikely(found < 0))
		cursor.counts->errors[HOOK_POLL_FAILED]++;
	timed_count_poll(cq, !found);
	for (int i = 0; i < found; i++) {
		count_completion(cursor.counts, &wc[i]);
		time_completion(cq->context, &wc[i], now_ns);
	}
	return found;
}

int hook_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	struct timed_cq *timed = timed_find_cq(cq);

	if (timed)
		__atomic_fetch_add(&timed->record->armings, 1, __ATOMIC_RELAXED);
	return hook_find(cq->context, HOOK_CONTEXT)->context.base.req_notify_cq(cq, solicited_only);
}

static noinline int count_current(struct ibv_cq_ex *cq, int err)
{
	struct hook_cursor cursor = hook_thread.cq;

	if (unlikely(err))
		cursor.counts->errors[HOOK_CQ_EX_FAILED]++;
	else if (unlikely(cq->status != IBV_WC_SUCCESS))
		count_failure(cursor.counts, cq->status, HOOK_CQ_EX_FAILED, HOOK_CQ_EX_FLUSHED);
	else if (!is_receive(cq->read_opcode(cq)))
		cursor.counts->cells[HOOK_CQ_EX_TX][0].count++;
	else if (cursor.object->cq.has_length)
		hook_count(cursor.counts, HOOK_CQ_EX_RX, cq->read_byte_len(cq));
	else
		cursor.counts->cells[HOOK_CQ_EX_RX_UNSIZED][0].count++;
	return err;
}

static inline const struct hook_cq_ops *originals(const struct ibv_cq_ex *cq)
{
	if (unlikely(hook_thread.cq.object->key != cq))
		hook_seek(&hook_thread.cq, cq, HOOK_CQ);
	return &hook_thread.cq.object->cq;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	int err = originals(cq)->start_poll(cq, attr);

	return err == ENOENT ? err : count_current(cq, err);
}

static int next_poll(struct ibv_cq_ex *cq)
{
	int err = originals(cq)->next_poll(cq);

	return err == ENOENT ? err : count_current(cq, err);
}

static int time_current(struct ibv_cq_ex *cq, int err)
{
	const struct hook_cq_ops *ops = &hook_thread.cq.object->cq;
	struct ibv_wc wc;

	if (err || !ops->read_qp_num)
		return err;
	wc.wr_id = cq->wr_id;
	wc.status = cq->status;
	wc.opcode = cq->status == IBV_WC_SUCCESS ? cq->read_opcode(cq) : IBV_WC_SEND;
	wc.qp_num = ops->read_qp_num(cq);
	time_completion(cq->context, &wc, ledger_now(&hook_clock));
	return 0;
}

static int start_poll_timed(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	int err = time_current(cq, start_poll(cq, attr));

	timed_count_poll(cq, err == ENOENT);
	return err;
}

static int next_poll_timed(struct ibv_cq_ex *cq)
{
	return time_current(cq, next_poll(cq));
}

/* The program's structure may be shorter than ours, so only what its mask names is read. */
struct ibv_cq_init_attr_ex *hook_cq_attr(struct ibv_cq_init_attr_ex *attr,
					 struct ibv_cq_init_attr_ex *copy)
{
	if (!hook_timing ||
	    attr->comp_mask & ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD))
		return attr;
	memset(copy, 0, sizeof(*copy));
	memcpy(copy, attr, offsetof(struct ibv_cq_init_attr_ex, flags));
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS)
		copy->flags = attr->flags;
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
		copy->parent_domain = attr->parent_domain;
	copy->wc_flags |= IBV_WC_EX_WITH_QP_NUM;
	return copy;
}

void hook_adopt_cq(struct ibv_cq_ex *cq, uint64_t wc_flags)
{
	struct hook_object *object;
	int errnum = errno;

	if (!cq || !cq->start_poll || !cq->next_poll || !cq->read_opcode ||
	    cq->start_poll == start_poll || cq->start_poll == start_poll_timed)
		return;
	hook_lock();
	object = hook_add(cq, HOOK_CQ, cq->context);
	if (object) {
		object->cq = (struct hook_cq_ops){
			.start_poll = cq->start_poll,
			.next_poll = cq->next_poll,
			.read_qp_num = cq->read_qp_num,
			.has_length = (wc_flags & IBV_WC_EX_WITH_BYTE_LEN) && cq->read_byte_len,
		};
		cq->start_poll = hook_timing ? start_poll_timed : start_poll;
		cq->next_poll = hook_timing ? next_poll_timed : next_poll;
	}
	hook_unlock();
	errno = errnum;
}
