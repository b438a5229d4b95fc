// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the classic posts. A request is read before the provider gets it: once
 * it is accepted, the thread that sees its completion may reuse it.
 */
#include <errno.h>

#include "hook/timed.h"

/* This is IBV_WR_ATOMIC_WRITE, which older headers lack. */
#define OPCODE_ATOMIC_WRITE	15

/* Up to LAST_PLAIN_OPCODE there are no gaps, and a request's length is that of its list. */
#define LAST_PLAIN_OPCODE	IBV_WR_ATOMIC_FETCH_AND_ADD

static const uint16_t opcode_rows[] = {
	[IBV_WR_RDMA_WRITE]		= HOOK_ROW(HOOK_POST_WRITE),
	[IBV_WR_RDMA_WRITE_WITH_IMM]	= HOOK_ROW(HOOK_POST_WRITE_IMM),
	[IBV_WR_SEND]			= HOOK_ROW(HOOK_POST_SEND),
	[IBV_WR_SEND_WITH_IMM]		= HOOK_ROW(HOOK_POST_SEND_IMM),
	[IBV_WR_RDMA_READ]		= HOOK_ROW(HOOK_POST_READ),
	[IBV_WR_ATOMIC_CMP_AND_SWP]	= HOOK_ROW(HOOK_POST_CMP_SWP),
	[IBV_WR_ATOMIC_FETCH_AND_ADD]	= HOOK_ROW(HOOK_POST_FETCH_ADD),
	[IBV_WR_SEND_WITH_INV]		= HOOK_ROW(HOOK_POST_SEND_INV),
	[IBV_WR_TSO]			= HOOK_ROW(HOOK_POST_TSO),
	[OPCODE_ATOMIC_WRITE]		= HOOK_ROW(HOOK_POST_ATOMIC_WRITE),
};

static inline struct hook_request *stage_send(const struct ibv_send_wr *wr)
{
	unsigned int opcode = wr->opcode;
	uint64_t bytes = 0;

	if (opcode >= ARRAY_SIZE(opcode_rows) || !opcode_rows[opcode])
		return hook_stage(wr, HOOK_POST_OTHER, 0);
	if (opcode == OPCODE_ATOMIC_WRITE)
		bytes = sizeof(uint64_t);
	else if (wr->num_sge > 0)
		bytes = hook_sge_bytes(wr->sg_list, wr->num_sge);
	if (opcode == IBV_WR_TSO)
		bytes += wr->tso.hdr_sz;
	return hook_stage(wr, hook_api_of_row(opcode_rows[opcode]), bytes);
}

/*
 * Returns where the refused requests begin among those staged from @first on. @bad is only
 * compared, never followed: some failures leave it unset, and then none is known to be accepted.
 */
static size_t find_refused(size_t first, int err, const void *bad)
{
	size_t end = hook_thread.nr_staged, refused = err ? first : end;

	for (size_t i = first; err && i < end; i++)
		if (hook_thread.staged[i].key == bad)
			refused = i;
	return refused;
}

static int settle_list(struct ledger_counts *counts, size_t first, int err, const void *bad)
{
	size_t end = hook_thread.nr_staged, refused = find_refused(first, err, bad);

	for (size_t i = first; i < end; i++)
		hook_settle(counts, &hook_thread.staged[i], i < refused);
	hook_thread.nr_staged = first;
	return err;
}

static noinline int post_send_list(struct ibv_qp *qp, struct ibv_send_wr *list,
				   struct ibv_send_wr **bad)
{
	struct hook_cursor cursor = hook_context_cursor(qp->context);
	size_t first = hook_thread.nr_staged;
	int err;

	for (const struct ibv_send_wr *wr = list; wr; wr = wr->next)
		stage_send(wr);
	err = cursor.object->context.base.post_send(qp, list, bad);
	return settle_list(cursor.counts, first, err, err && bad ? *bad : NULL);
}

static noinline int send_refused(const struct ledger_cell *cell, int err)
{
	struct ledger_counts *counts = hook_thread.context.counts;

	counts->errors[hook_api_of_row((const char *)cell - (const char *)counts->cells)]++;
	return err;
}

/* Says whether this is one ordinary request, on the thread's last device. */
static __always_inline bool is_plain(const struct ibv_qp *qp, const struct ibv_send_wr *wr)
{
	return likely(hook_thread.context.object->key == qp->context) && likely(wr) &&
	       likely(!wr->next) && likely(wr->num_sge == 1) &&
	       likely((unsigned int)wr->opcode <= LAST_PLAIN_OPCODE);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	const struct hook_object *object = hook_thread.context.object;
	struct ledger_cell *cell;
	uint64_t bytes;
	int err;

	if (unlikely(!is_plain(qp, wr)))
		return post_send_list(qp, wr, bad);
	bytes = wr->sg_list->length;
	cell = hook_cell(hook_thread.context.counts, opcode_rows[wr->opcode], bytes);
	err = object->context.base.post_send(qp, wr, bad);
	if (unlikely(err))
		return send_refused(cell, err);
	hook_add_to(cell, bytes);
	return 0;
}

static noinline int post_send_list_timed(struct ibv_qp *qp, struct ibv_send_wr *list,
					 struct ibv_send_wr **bad)
{
	struct timed_qp *timed = timed_find_qp(qp->context, qp->qp_num);
	struct hook_cursor cursor = hook_context_cursor(qp->context);
	size_t first = hook_thread.nr_staged, refused;
	const void *culprit;
	int err;

	for (const struct ibv_send_wr *wr = list; wr; wr = wr->next) {
		struct hook_request *request = stage_send(wr);

		if (request) {
			request->wr_id = wr->wr_id;
			request->flags = wr->send_flags;
		}
	}
	if (timed && hook_thread.nr_staged > first)
		timed_post_staged(timed, first, NULL);
	err = cursor.object->context.base.post_send(qp, list, bad);
	culprit = err && bad ? *bad : NULL;
	refused = find_refused(first, err, culprit);
	if (!timed)
		hook_sheet_of(cursor.counts)->untimed += refused - first;
	for (size_t i = hook_thread.nr_staged; timed && i > refused; i--)
		timed_refuse(timed, &hook_thread.staged[i - 1], i - 1 == first);
	return settle_list(cursor.counts, first, err, culprit);
}

static inline struct hook_request plain_request(const struct ibv_send_wr *wr)
{
	return (struct hook_request){
		.flags = wr->send_flags, .bytes = wr->sg_list->length, .wr_id = wr->wr_id,
	};
}

/* A refused request is still the caller's, so it may be read again. */
static noinline int timed_send_refused(struct timed_qp *timed, const struct ibv_send_wr *wr,
				       int err)
{
	struct hook_request request = plain_request(wr);

	timed_refuse(timed, &request, true);
	hook_thread.context.counts->errors[hook_api_of_row(opcode_rows[wr->opcode])]++;
	return err;
}

static int post_send_timed(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct timed_qp *timed = timed_find_qp(qp->context, qp->qp_num);
	struct hook_request request;
	struct ledger_cell *cell;
	int err;

	if (unlikely(!timed || !is_plain(qp, wr)))
		return post_send_list_timed(qp, wr, bad);
	request = plain_request(wr);
	timed_post_one(timed, &request);
	cell = hook_cell(hook_thread.context.counts, opcode_rows[wr->opcode], request.bytes);
	err = hook_thread.context.object->context.base.post_send(qp, wr, bad);
	if (unlikely(err))
		return timed_send_refused(timed, wr, err);
	hook_add_to(cell, request.bytes);
	return 0;
}

static noinline int post_recv_list(const struct ibv_context *context, void *queue,
				   enum hook_api api, struct ibv_recv_wr *list,
				   struct ibv_recv_wr **bad)
{
	struct hook_cursor cursor = hook_context_cursor(context);
	const struct ibv_context_ops *ops = &cursor.object->context.base;
	size_t first = hook_thread.nr_staged;
	int err;

	for (const struct ibv_recv_wr *wr = list; wr; wr = wr->next)
		hook_stage(wr, api, 0);
	err = api == HOOK_POST_RECV ? ops->post_recv(queue, list, bad) :
				      ops->post_srq_recv(queue, list, bad);
	return settle_list(cursor.counts, first, err, err && bad ? *bad : NULL);
}

static inline int settle_recv(enum hook_api api, int err)
{
	hook_settle(hook_thread.context.counts, &(struct hook_request){ .api = api }, !err);
	return err;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	const struct hook_object *object = hook_thread.context.object;

	if (unlikely(object->key != qp->context || !wr || wr->next))
		return post_recv_list(qp->context, qp, HOOK_POST_RECV, wr, bad);
	return settle_recv(HOOK_POST_RECV, object->context.base.post_recv(qp, wr, bad));
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	const struct hook_object *object = hook_thread.context.object;

	if (unlikely(object->key != srq->context || !wr || wr->next))
		return post_recv_list(srq->context, srq, HOOK_POST_SRQ_RECV, wr, bad);
	return settle_recv(HOOK_POST_SRQ_RECV, object->context.base.post_srq_recv(srq, wr, bad));
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	const struct hook_object *object = hook_find(context, HOOK_CONTEXT);
	struct ibv_cq_init_attr_ex copy;
	struct ibv_cq_ex *cq = object->context.create_cq_ex(context, hook_cq_attr(attr, &copy));

	if (cq)
		hook_adopt_cq(cq, attr->wc_flags);
	return cq;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp *qp = hook_find(context, HOOK_CONTEXT)->context.create_qp_ex(context, attr);

	if (qp)
		timed_add_qp(qp, &attr->cap, attr->sq_sig_all);
	return qp;
}

static void patch_context(struct ibv_context *context, struct hook_context_ops *saved)
{
	struct verbs_context *extended = verbs_get_ctx_op(context, create_cq_ex);
	struct verbs_context *makes_qps = verbs_get_ctx_op(context, create_qp_ex);
	struct ibv_context_ops *ops = &context->ops;

	saved->base = *ops;
	saved->create_cq_ex = extended ? extended->create_cq_ex : NULL;
	saved->create_qp_ex = makes_qps ? makes_qps->create_qp_ex : NULL;
	/* Another thread may be using a context that we adopt late. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (extended)
		extended->create_cq_ex = create_cq_ex;
	if (makes_qps && hook_timing)
		makes_qps->create_qp_ex = create_qp_ex;
	if (ops->req_notify_cq && hook_timing)
		ops->req_notify_cq = hook_req_notify_cq;
	if (ops->post_send)
		ops->post_send = hook_timing ? post_send_timed : post_send;
	ops->post_recv = ops->post_recv ? post_recv : NULL;
	ops->post_srq_recv = ops->post_srq_recv ? post_srq_recv : NULL;
	if (ops->poll_cq)
		ops->poll_cq = hook_timing ? hook_poll_cq_timed : hook_poll_cq;
}

/* One entry of ours is proof enough, because another tool may have wrapped the others. */
static bool is_patched(const struct ibv_context_ops *ops)
{
	return ops->post_send == post_send || ops->post_recv == post_recv ||
	       ops->post_srq_recv == post_srq_recv || ops->poll_cq == hook_poll_cq ||
	       ops->post_send == post_send_timed || ops->poll_cq == hook_poll_cq_timed;
}

void hook_adopt_context(struct ibv_context *context)
{
	struct hook_object *object;
	int errnum = errno;

	if (!context)
		return;
	hook_lock();
	object = is_patched(&context->ops) ? NULL : hook_add(context, HOOK_CONTEXT, context);
	if (object)
		patch_context(context, &object->context);
	hook_unlock();
	errno = errnum;
}
