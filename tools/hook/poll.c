// SPDX-License-Identifier: GPL-2.0
/* Counts completions. Only a receive has a length, and after an error only the status is valid. */
#include <errno.h>

#include "hook/hook.h"

static bool is_receive(enum ibv_wc_opcode opcode)
{
	return opcode == IBV_WC_RECV || opcode == IBV_WC_RECV_RDMA_WITH_IMM ||
	       opcode == IBV_WC_TM_RECV || opcode == IBV_WC_TM_NO_TAG;
}

static void count_completion(struct ledger_counts *counts, const struct ibv_wc *wc)
{
	if (unlikely(wc->status != IBV_WC_SUCCESS))
		counts->errors[wc->status == IBV_WC_WR_FLUSH_ERR ? HOOK_POLL_FLUSHED :
								   HOOK_POLL_FAILED]++;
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

static noinline int count_current(struct ibv_cq_ex *cq, int err)
{
	struct hook_cursor cursor = hook_thread.cq;

	if (unlikely(err || cq->status != IBV_WC_SUCCESS))
		cursor.counts->errors[!err && cq->status == IBV_WC_WR_FLUSH_ERR ?
				      HOOK_CQ_EX_FLUSHED : HOOK_CQ_EX_FAILED]++;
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

void hook_adopt_cq(struct ibv_cq_ex *cq, uint64_t wc_flags)
{
	struct hook_object *object;
	int errnum = errno;

	if (!cq || !cq->start_poll || !cq->next_poll || !cq->read_opcode ||
	    cq->start_poll == start_poll)
		return;
	hook_lock();
	object = hook_add(cq, HOOK_CQ, cq->context);
	if (object) {
		object->cq = (struct hook_cq_ops){
			.start_poll = cq->start_poll,
			.next_poll = cq->next_poll,
			.has_length = (wc_flags & IBV_WC_EX_WITH_BYTE_LEN) && cq->read_byte_len,
		};
		cq->start_poll = start_poll;
		cq->next_poll = next_poll;
	}
	hook_unlock();
	errno = errnum;
}
