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

#endif
