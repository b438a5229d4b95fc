/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libibverbs and libmlx5, loaded when they are first needed. This is private to the folder,
 * and library.c is the only file that includes mlx5dv.h, which a build may lack.
 */
#ifndef DPUSCOPE_DMA_LIBRARY_H
#define DPUSCOPE_DMA_LIBRARY_H

#include "dma/queue.h"

/* Each fails as the library's function does: with NULL and errno, or with a positive errno. */
struct dma_library {
	struct ibv_device **(*get_device_list)(int *nr);
	void (*free_device_list)(struct ibv_device **list);
	int (*close_device)(struct ibv_context *verbs);
	int (*query_device)(struct ibv_context *verbs, struct ibv_device_attr *attr);
	/* Zero @attr first: the exported function fills only its older fields. */
	int (*query_port)(struct ibv_context *verbs, uint8_t port, struct ibv_port_attr *attr);
	int (*query_gid)(struct ibv_context *verbs, uint8_t port, int index, union ibv_gid *gid);
	struct ibv_pd *(*alloc_pd)(struct ibv_context *verbs);
	int (*dealloc_pd)(struct ibv_pd *pd);
	struct ibv_mr *(*reg_mr)(struct ibv_pd *pd, void *data, size_t len, int access);
	int (*dereg_mr)(struct ibv_mr *mr);
	int (*destroy_cq)(struct ibv_cq *cq);
	int (*modify_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
	int (*destroy_qp)(struct ibv_qp *qp);
	struct ibv_qp_ex *(*qp_to_qp_ex)(struct ibv_qp *qp);
	const char *(*wc_status_str)(enum ibv_wc_status status);

	bool (*is_supported)(struct ibv_device *device);
	int (*devx_general_cmd)(struct ibv_context *verbs, const void *in, size_t in_len,
				void *out, size_t out_len);
	void *(*devx_obj_create)(struct ibv_context *verbs, const void *in, size_t in_len,
				 void *out, size_t out_len);
	int (*devx_obj_destroy)(void *object);
	int (*devx_umem_dereg)(void *umem);

	/* These stand for calls that take the structures of mlx5dv.h. */
	struct ibv_context *(*open_devx)(struct ibv_device *device);
	int (*pd_number)(struct ibv_pd *pd, uint32_t *number);
	bool (*can_copy)(struct ibv_context *verbs);
	void *(*register_umem)(struct ibv_context *verbs, void *data, size_t len, uint32_t *id);
	/* Sets the queue's qp, mlx5 and copy. */
	int (*create_copy_qp)(struct dma_queue *queue, struct ibv_qp_init_attr_ex *attr);
};

/* Valid once dma_library_load() has succeeded. */
extern struct dma_library dma_library;

/* The libraries then stay for the life of the process. */
int dma_library_load(void);

#endif
