/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stand-in for libibverbs and libmlx5 that needs no device. It moves nothing,
 * and has the habits of mlx5 that the lab's devices lack: see provider.c.
 */
#ifndef DPUSCOPE_MOCK_PROVIDER_H
#define DPUSCOPE_MOCK_PROVIDER_H

#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>

/* A request with this wr_id is refused with ENOMEM, and so is a region of length 0. */
#define MOCK_REFUSE	0xbad

/* Any name will do. */
struct ibv_device *mock_device(const char *name);

/* The next poll of @cq gives these, which must last until then. */
void mock_complete(struct ibv_cq *cq, const struct ibv_wc *wc, int nr);

/* The bytes that reached the provider's @qp through ibv_wr_set_sge(). */
uint64_t mock_sge_bytes(const struct ibv_qp *qp);

/* The mock has these parts of rdma-core 44 even where the headers are older. */
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access);

#define MOCK_WR_ATOMIC_WRITE	((enum ibv_wr_opcode)15)

typedef void (*mock_atomic_write_fn)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr,
				     const void *value);

static inline mock_atomic_write_fn *mock_atomic_write(struct ibv_qp_ex *qp)
{
	return (void *)((char *)qp + offsetof(struct ibv_qp_ex, wr_abort) + sizeof(qp->wr_abort));
}

#endif
