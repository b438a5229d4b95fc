// SPDX-License-Identifier: GPL-2.0
/*
 * As in mlx5, the mlx5dv calls bypass libibverbs and the context's tables, each
 * move to RTS or RESET rewrites wr_complete, and a completion's length cannot be
 * read unless it was asked for. Freed objects are used again, as malloc() would.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "provider.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

/* The signatures are rdma-core's, and most of their arguments mean nothing here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Verbs fail with a positive errno. */
#define FAILURE(errnum)	(errnum)

struct mock_qp {
	struct ibv_qp_ex ex;
	mock_atomic_write_fn room_for_atomic_write;
	pthread_spinlock_t lock;
	uint64_t sge_bytes;
	int err;
};

struct mock_cq {
	struct ibv_cq_ex ex;
	uint64_t wc_flags;
	const struct ibv_wc *current;
	const struct ibv_wc *next;
	int nr;
};

static void *spare_context, *spare_qp;

static void *allocate(void **spare, size_t size)
{
	void *object = (spare ? __atomic_exchange_n(spare, NULL, __ATOMIC_ACQUIRE) : NULL) ?:
		       malloc(size);

	if (!object)
		abort();
	return memset(object, 0, size);
}

struct ibv_device *mock_device(const char *name)
{
	struct ibv_device *device = allocate(NULL, sizeof(*device));

	snprintf(device->name, sizeof(device->name), "%s", name);
	return device;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	while (wr && wr->wr_id != MOCK_REFUSE)
		wr = wr->next;
	if (wr)
		*bad = wr;
	return wr ? ENOMEM : 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	for (; wr; wr = wr->next) {
		if (wr->wr_id == MOCK_REFUSE) {
			*bad = wr;
			return FAILURE(ENOMEM);
		}
	}
	return 0;
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return post_recv(NULL, wr, bad);
}

void mock_complete(struct ibv_cq *cq, const struct ibv_wc *wc, int nr)
{
	((struct mock_cq *)cq)->next = wc;
	((struct mock_cq *)cq)->nr = nr;
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct mock_cq *cq = (struct mock_cq *)ex;

	if (!cq->nr)
		return FAILURE(ENOENT);
	cq->nr--;
	cq->current = cq->next++;
	ex->status = cq->current->status;
	ex->wr_id = cq->current->wr_id;
	return 0;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	return next_poll(ex);
}

static void end_poll(struct ibv_cq_ex *ex)
{
	((struct mock_cq *)ex)->current = NULL;
}

static int poll_cq(struct ibv_cq *cq, int nr, struct ibv_wc *wc)
{
	int found = 0;

	while (found < nr && !next_poll((struct ibv_cq_ex *)cq))
		wc[found++] = *((struct mock_cq *)cq)->current;
	return found;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *ex)
{
	if (ex->status != IBV_WC_SUCCESS)
		abort();
	return ((struct mock_cq *)ex)->current->opcode;
}

static uint32_t read_byte_len(struct ibv_cq_ex *ex)
{
	if (!(((struct mock_cq *)ex)->wc_flags & IBV_WC_EX_WITH_BYTE_LEN))
		abort();
	return ((struct mock_cq *)ex)->current->byte_len;
}

static uint32_t read_qp_num(struct ibv_cq_ex *ex)
{
	return ((struct mock_cq *)ex)->current->qp_num;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct mock_cq *cq = allocate(NULL, sizeof(*cq));

	cq->ex = (struct ibv_cq_ex){
		.context = context, .start_poll = start_poll, .next_poll = next_poll,
		.end_poll = end_poll, .read_opcode = read_opcode, .read_byte_len = read_byte_len,
	};
	cq->ex.read_qp_num = attr->wc_flags & IBV_WC_EX_WITH_QP_NUM ? read_qp_num : NULL;
	cq->wc_flags = attr->wc_flags;
	return &cq->ex;
}

struct ibv_cq_ex *mlx5dv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
				   struct mlx5dv_cq_init_attr *mlx5_attr)
{
	return create_cq_ex(context, attr);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);

static struct ibv_context *open_context(struct ibv_device *device)
{
	struct verbs_context *extended = allocate(&spare_context, sizeof(*extended));

	extended->sz = sizeof(*extended);
	extended->create_cq_ex = create_cq_ex;
	extended->create_qp_ex = create_qp_ex;
	extended->context = (struct ibv_context){
		.device = device,
		.abi_compat = __VERBS_ABI_IS_EXTENDED,
		.ops = { .post_send = post_send, .post_recv = post_recv,
			 .post_srq_recv = post_srq_recv, .poll_cq = poll_cq },
	};
	return &extended->context;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	return open_context(device);
}

struct ibv_context *mlx5dv_open_device(struct ibv_device *device, struct mlx5dv_context_attr *attr)
{
	return open_context(device);
}

struct ibv_context *ibv_import_device(int cmd_fd)
{
	return open_context(mock_device("mock0"));
}

int ibv_close_device(struct ibv_context *context)
{
	free(__atomic_exchange_n(&spare_context, verbs_get_ctx(context), __ATOMIC_ACQ_REL));
	return 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = allocate(NULL, sizeof(*pd));

	pd->context = context;
	return pd;
}

static struct ibv_mr *make_region(size_t length)
{
	struct ibv_mr *mr = length ? allocate(NULL, sizeof(*mr)) : NULL;

	if (mr)
		mr->length = length;
	else
		errno = ENOMEM;
	return mr;
}

__attribute__((__noinline__))
struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	return make_region(length);
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			       int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access)
{
	return make_region(length);
}

static void wr_start(struct ibv_qp_ex *ex)
{
	pthread_spin_lock(&((struct mock_qp *)ex)->lock);
	((struct mock_qp *)ex)->err = 0;
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	pthread_spin_unlock(&((struct mock_qp *)ex)->lock);
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	int err = ((struct mock_qp *)ex)->err;

	wr_abort(ex);
	return err;
}

static int wr_complete_not_ready(struct ibv_qp_ex *ex)
{
	wr_abort(ex);
	return FAILURE(EINVAL);
}

static void wr_send(struct ibv_qp_ex *ex)
{
	if (ex->wr_id == MOCK_REFUSE)
		((struct mock_qp *)ex)->err = ENOMEM;
}

static void wr_rdma(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr)
{
	wr_send(ex);
}

static void wr_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, uint64_t add)
{
	wr_send(ex);
}

static void wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t addr, const void *value)
{
	wr_send(ex);
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t addr, uint32_t length)
{
	((struct mock_qp *)ex)->sge_bytes += length;
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t nr, const struct ibv_sge *list)
{
	while (nr--)
		wr_set_sge(ex, 0, 0, list[nr].length);
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *addr, size_t length)
{
}

static void wr_set_inline_list(struct ibv_qp_ex *ex, size_t nr, const struct ibv_data_buf *list)
{
}

uint64_t mock_sge_bytes(const struct ibv_qp *qp)
{
	return ((const struct mock_qp *)qp)->sge_bytes;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct mock_qp *qp = allocate(&spare_qp, sizeof(*qp));
	static uint32_t nr_made;

	qp->ex = (struct ibv_qp_ex){
		.qp_base.context = context, .wr_start = wr_start, .wr_abort = wr_abort,
		.wr_complete = wr_complete_not_ready, .wr_send = wr_send, .wr_rdma_read = wr_rdma,
		.wr_rdma_write = wr_rdma, .wr_atomic_fetch_add = wr_fetch_add,
		.wr_set_sge = wr_set_sge,
		.wr_set_sge_list = wr_set_sge_list, .wr_set_inline_data = wr_set_inline_data,
		.wr_set_inline_data_list = wr_set_inline_list,
	};
	qp->ex.qp_base.qp_num = __atomic_add_fetch(&nr_made, 1, __ATOMIC_RELAXED);
	qp->ex.qp_base.send_cq = attr->send_cq;
	*mock_atomic_write(&qp->ex) = wr_atomic_write;
	pthread_spin_init(&qp->lock, PTHREAD_PROCESS_PRIVATE);
	return &qp->ex.qp_base;
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				struct mlx5dv_qp_init_attr *mlx5_attr)
{
	return create_qp_ex(context, attr);
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	return (struct ibv_qp_ex *)qp;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	((struct ibv_qp_ex *)qp)->wr_complete =
		attr->qp_state == IBV_QPS_RTS ? wr_complete : wr_complete_not_ready;
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	free(__atomic_exchange_n(&spare_qp, qp, __ATOMIC_ACQ_REL));
	return 0;
}
