// SPDX-License-Identifier: GPL-2.0
/*
 * Counts ibv_wr_*(). A batch is built by one thread, under the provider's lock, and counts once
 * wr_complete() has accepted it. The usual batch, of one request on the thread's last queue
 * pair, stays in open_row and open_bytes. Any other goes to the array hook_thread.staged.
 *
 * Each wrapper has a second form for a timed process, so that the others pay nothing for timing.
 */
#include <dlfcn.h>
#include <errno.h>

#include "hook/timed.h"

static int wr_complete(struct ibv_qp_ex *qp);
static int timed_wr_complete(struct ibv_qp_ex *qp);

/* With this interface, it is the setter that makes a request inline. */
static inline unsigned int flags_of(const struct ibv_qp_ex *qp)
{
	return qp->wr_flags & IBV_SEND_SIGNALED;
}

static inline void open_request(const struct ibv_qp_ex *qp, bool timed, enum hook_api api,
				uint64_t bytes)
{
	hook_thread.open_row = HOOK_ROW(api);
	hook_thread.open_bytes = bytes;
	if (timed) {
		hook_thread.open_wr_id = qp->wr_id;
		hook_thread.open_flags = flags_of(qp);
	}
}

static void stage_open_request(void)
{
	struct hook_request *request;

	if (!hook_thread.open_row)
		return;
	request = hook_stage(hook_thread.qp.object->address, hook_api_of_row(hook_thread.open_row),
			     hook_thread.open_bytes);
	if (request) {
		request->wr_id = hook_thread.open_wr_id;
		request->flags = hook_thread.open_flags;
	}
	hook_thread.open_row = 0;
	hook_thread.qp.object = &hook_no_object;
}

/*
 * mlx5 writes wr_complete anew whenever the queue pair enters RTS or RESET. Each
 * request is begun under the provider's lock, so that is where we patch it again.
 */
static void patch_again(struct ibv_qp_ex *qp, struct hook_object *object)
{
	typeof(qp->wr_complete) found = __atomic_load_n(&qp->wr_complete, __ATOMIC_RELAXED);
	typeof(qp->wr_complete) ours = hook_timing ? timed_wr_complete : wr_complete;

	while (found != ours) {
		object->qp.wr_complete = found;
		if (__atomic_compare_exchange_n(&qp->wr_complete, &found, ours, false,
						__ATOMIC_RELEASE, __ATOMIC_RELAXED))
			break;
	}
}

static noinline const struct hook_qp_ops *begin_slowly(struct ibv_qp_ex *qp, enum hook_api api,
						       uint64_t bytes)
{
	struct hook_object *object;

	stage_open_request();
	if (hook_thread.nr_staged) {
		struct hook_request *request = hook_stage(qp, api, bytes);

		if (request) {
			request->wr_id = qp->wr_id;
			request->flags = flags_of(qp);
		}
		object = hook_find(qp, HOOK_QP);
	} else {
		hook_seek(&hook_thread.qp, qp, HOOK_QP);
		object = hook_thread.qp.object;
		open_request(qp, true, api, bytes);
	}
	patch_again(qp, object);
	return &object->qp;
}

static inline bool begin_quickly(const struct ibv_qp_ex *qp, bool timed, enum hook_api api,
				 uint64_t bytes)
{
	if (unlikely(hook_thread.qp.object->key != qp || hook_thread.open_row ||
		     qp->wr_complete != (timed ? timed_wr_complete : wr_complete)))
		return false;
	open_request(qp, timed, api, bytes);
	return true;
}

static inline const struct hook_qp_ops *add_to_staged(struct ibv_qp_ex *qp, uint64_t bytes,
						      unsigned int flags)
{
	for (size_t i = hook_thread.nr_staged; i--;) {
		if (hook_thread.staged[i].key == qp) {
			hook_thread.staged[i].bytes += bytes;
			hook_thread.staged[i].flags |= flags;
			break;
		}
	}
	return &hook_find(qp, HOOK_QP)->qp;
}

static noinline const struct hook_qp_ops *lengthen_slowly(struct ibv_qp_ex *qp, uint64_t bytes)
{
	return add_to_staged(qp, bytes, 0);
}

static inline bool lengthen_quickly(const struct ibv_qp_ex *qp, bool timed __maybe_unused,
				    uint64_t bytes)
{
	if (unlikely(hook_thread.qp.object->key != qp))
		return false;
	hook_thread.open_bytes += bytes;
	return true;
}

static noinline const struct hook_qp_ops *copy_slowly(struct ibv_qp_ex *qp, uint64_t bytes)
{
	return add_to_staged(qp, bytes, IBV_SEND_INLINE);
}

static inline bool copy_quickly(const struct ibv_qp_ex *qp, bool timed, uint64_t bytes)
{
	if (!lengthen_quickly(qp, timed, bytes))
		return false;
	if (timed)
		hook_thread.open_flags |= IBV_SEND_INLINE;
	return true;
}

/* Removes @qp's requests from the staged ones, and counts them unless @counts is NULL. */
static void end_batch(const struct ibv_qp_ex *qp, struct ledger_counts *counts, bool accepted)
{
	size_t kept = 0;

	stage_open_request();
	for (size_t i = 0; i < hook_thread.nr_staged; i++) {
		const struct hook_request *request = &hook_thread.staged[i];

		if (request->key != qp)
			hook_thread.staged[kept++] = *request;
		else if (counts)
			hook_settle(counts, request, accepted);
	}
	hook_thread.nr_staged = kept;
}

static noinline int complete_slowly(struct ibv_qp_ex *qp)
{
	const struct hook_object *object = hook_find(qp, HOOK_QP);
	int err = object->qp.wr_complete(qp);

	end_batch(qp, hook_sheet(object->device), !err);
	return err;
}

static noinline int open_request_refused(int err)
{
	hook_thread.qp.counts->errors[hook_api_of_row(hook_thread.open_row)]++;
	hook_thread.open_row = 0;
	return err;
}

static inline void count_open_request(void)
{
	uint64_t bytes = hook_thread.open_bytes;

	hook_add_to(hook_cell(hook_thread.qp.counts, hook_thread.open_row, bytes), bytes);
	hook_thread.open_row = 0;
}

static int wr_complete(struct ibv_qp_ex *qp)
{
	const struct hook_object *object = hook_thread.qp.object;
	int err;

	if (unlikely(object->key != qp))
		return complete_slowly(qp);
	err = object->qp.wr_complete(qp);
	if (unlikely(err))
		return open_request_refused(err);
	count_open_request();
	return err;
}

static noinline int timed_complete_slowly(struct ibv_qp_ex *qp, struct timed_qp *timed)
{
	const struct hook_object *object = hook_find(qp, HOOK_QP);
	struct ledger_counts *counts = hook_sheet(object->device);
	size_t nr = 0;
	int err;

	stage_open_request();
	for (size_t i = 0; i < hook_thread.nr_staged; i++)
		nr += hook_thread.staged[i].key == qp;
	if (nr && timed)
		timed_post_staged(timed, 0, qp);
	err = object->qp.wr_complete(qp);
	if (!timed && !err)
		hook_sheet_of(counts)->untimed += nr;
	for (size_t i = hook_thread.nr_staged; timed && err && i--;)
		if (hook_thread.staged[i].key == qp)
			timed_refuse(timed, &hook_thread.staged[i], !--nr);
	end_batch(qp, counts, !err);
	return err;
}

static inline struct hook_request the_open_request(void)
{
	return (struct hook_request){
		.flags = hook_thread.open_flags, .bytes = hook_thread.open_bytes,
		.wr_id = hook_thread.open_wr_id,
	};
}

static noinline int timed_request_refused(struct timed_qp *timed, int err)
{
	struct hook_request request = the_open_request();

	timed_refuse(timed, &request, true);
	return open_request_refused(err);
}

static int timed_wr_complete(struct ibv_qp_ex *qp)
{
	struct timed_qp *timed = timed_find_qp(qp->qp_base.context, qp->qp_base.qp_num);
	struct hook_request request;
	int err;

	if (unlikely(!timed || hook_thread.qp.object->key != qp || !hook_thread.open_row))
		return timed_complete_slowly(qp, timed);
	request = the_open_request();
	timed_post_one(timed, &request);
	err = hook_thread.qp.object->qp.wr_complete(qp);
	if (unlikely(err))
		return timed_request_refused(timed, err);
	count_open_request();
	return 0;
}

static void wr_abort(struct ibv_qp_ex *qp)
{
	end_batch(qp, NULL, false);
	hook_find(qp, HOOK_QP)->qp.wr_abort(qp);
}

static uint64_t buffer_bytes(const struct ibv_data_buf *list, size_t nr)
{
	uint64_t bytes = 0;

	while (nr--)
		bytes += list[nr].length;
	return bytes;
}

#define UNWRAP(...)	__VA_ARGS__

#define QUICK_WRAPPER(function, timed, name, step, noted, params, args) \
static void function(UNWRAP params) \
{ \
	if (step##_quickly(qp, timed, UNWRAP noted)) \
		hook_thread.qp.object->qp.wr_##name(UNWRAP args); \
	else \
		slow_##name(UNWRAP args); \
}

/*
 * Defines wr_NAME(PARAMS) and timed_wr_NAME(), which take STEP(qp, NOTED) and then call the
 * original with ARGS. The slow way is a function of its own with the same
 * parameters, so that the quick way need save none of them: that halves its cost.
 */
#define WRAPPER(name, step, noted, params, args) \
static noinline void slow_##name(UNWRAP params) \
{ \
	step##_slowly(qp, UNWRAP noted)->wr_##name(UNWRAP args); \
} \
QUICK_WRAPPER(wr_##name, false, name, step, noted, params, args) \
QUICK_WRAPPER(timed_wr_##name, true, name, step, noted, params, args)

WRAPPER(atomic_cmp_swp, begin, (HOOK_WR_CMP_SWP, 0),
	(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t compare, uint64_t swap),
	(qp, rkey, addr, compare, swap))

WRAPPER(atomic_fetch_add, begin, (HOOK_WR_FETCH_ADD, 0),
	(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t add),
	(qp, rkey, addr, add))

WRAPPER(atomic_write, begin, (HOOK_WR_ATOMIC_WRITE, sizeof(uint64_t)),
	(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, const void *value),
	(qp, rkey, addr, value))

WRAPPER(bind_mw, begin, (HOOK_WR_BIND_MW, 0),
	(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey, const struct ibv_mw_bind_info *to),
	(qp, mw, rkey, to))

WRAPPER(local_inv, begin, (HOOK_WR_LOCAL_INV, 0),
	(struct ibv_qp_ex *qp, uint32_t rkey),
	(qp, rkey))

WRAPPER(rdma_read, begin, (HOOK_WR_READ, 0),
	(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr),
	(qp, rkey, addr))

WRAPPER(rdma_write, begin, (HOOK_WR_WRITE, 0),
	(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr),
	(qp, rkey, addr))

WRAPPER(rdma_write_imm, begin, (HOOK_WR_WRITE_IMM, 0),
	(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, __be32 imm),
	(qp, rkey, addr, imm))

WRAPPER(send, begin, (HOOK_WR_SEND, 0),
	(struct ibv_qp_ex *qp),
	(qp))

WRAPPER(send_imm, begin, (HOOK_WR_SEND_IMM, 0),
	(struct ibv_qp_ex *qp, __be32 imm),
	(qp, imm))

WRAPPER(send_inv, begin, (HOOK_WR_SEND_INV, 0),
	(struct ibv_qp_ex *qp, uint32_t rkey),
	(qp, rkey))

WRAPPER(send_tso, begin, (HOOK_WR_TSO, header_bytes),
	(struct ibv_qp_ex *qp, void *header, uint16_t header_bytes, uint16_t mss),
	(qp, header, header_bytes, mss))

WRAPPER(set_inline_data, copy, (length),
	(struct ibv_qp_ex *qp, void *addr, size_t length),
	(qp, addr, length))

WRAPPER(set_inline_data_list, copy, (buffer_bytes(list, nr)),
	(struct ibv_qp_ex *qp, size_t nr, const struct ibv_data_buf *list),
	(qp, nr, list))

WRAPPER(set_sge, lengthen, (length),
	(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length),
	(qp, lkey, addr, length))

WRAPPER(set_sge_list, lengthen, (hook_sge_bytes(list, nr)),
	(struct ibv_qp_ex *qp, size_t nr, const struct ibv_sge *list),
	(qp, nr, list))

/* rdma-core 44 added wr_atomic_write after wr_abort. Before that, other data is in its place. */
struct qp_tail {
	void (*wr_abort)(struct ibv_qp_ex *qp);
	void (*wr_atomic_write)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr,
				const void *value);
};

static struct qp_tail *find_tail(struct ibv_qp_ex *qp)
{
	struct qp_tail *tail = (void *)((char *)qp + offsetof(struct ibv_qp_ex, wr_abort));
	Dl_info library;

	return tail->wr_atomic_write && dladdr(tail->wr_atomic_write, &library) ? tail : NULL;
}

/* A null entry stays null, since programs test the entries. */
#define PATCH(table, saved, name) \
	((saved)->wr_##name = (table)->wr_##name, \
	 (table)->wr_##name = !(saved)->wr_##name ? NULL : \
			      hook_timing ? timed_wr_##name : wr_##name)

static void patch_qp(struct ibv_qp_ex *qp, struct qp_tail *tail, struct hook_qp_ops *saved)
{
	PATCH(qp, saved, atomic_cmp_swp);
	PATCH(qp, saved, atomic_fetch_add);
	PATCH(qp, saved, bind_mw);
	PATCH(qp, saved, local_inv);
	PATCH(qp, saved, rdma_read);
	PATCH(qp, saved, rdma_write);
	PATCH(qp, saved, rdma_write_imm);
	PATCH(qp, saved, send);
	PATCH(qp, saved, send_imm);
	PATCH(qp, saved, send_inv);
	PATCH(qp, saved, send_tso);
	PATCH(qp, saved, set_inline_data);
	PATCH(qp, saved, set_inline_data_list);
	PATCH(qp, saved, set_sge);
	PATCH(qp, saved, set_sge_list);
	PATCH(qp, saved, complete);
	if (tail)
		PATCH(tail, saved, atomic_write);
	saved->wr_abort = qp->wr_abort;
	__atomic_store_n(&qp->wr_abort, wr_abort, __ATOMIC_RELEASE);
}

static noinline void adopt_qp(struct ibv_qp_ex *qp)
{
	int errnum = errno;
	/*
	 * dladdr() takes the loader's lock, under which constructors take ours, so call it
	 * first.
	 */
	struct qp_tail *tail = find_tail(qp);
	struct hook_object *object;

	hook_lock();
	object = qp->wr_abort == wr_abort ? NULL : hook_add(qp, HOOK_QP, qp->qp_base.context);
	if (object)
		patch_qp(qp, tail, &object->qp);
	hook_unlock();
	errno = errnum;
}

/* Some programs convert their queue pair for every post, so the second time takes no lock. */
void hook_adopt_qp(struct ibv_qp_ex *qp)
{
	if (qp && __atomic_load_n(&qp->wr_abort, __ATOMIC_ACQUIRE) != wr_abort && qp->wr_abort &&
	    qp->wr_complete)
		adopt_qp(qp);
}
