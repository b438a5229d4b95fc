// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <infiniband/mlx5dv.h>
#include <pthread.h>

#include "base/error.h"
#include "dma/library.h"

struct dma_library dma_library;

#define UMEM_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

static struct {
	struct ibv_context *(*open_device)(struct ibv_device *device,
					   struct mlx5dv_context_attr *attr);
	int (*init_obj)(struct mlx5dv_obj *object, uint64_t type);
	int (*query_device)(struct ibv_context *verbs, struct mlx5dv_context *attr);
	struct mlx5dv_devx_umem *(*devx_umem_reg)(struct ibv_context *verbs, void *data, size_t len,
						  uint32_t access);
	struct mlx5dv_devx_umem *(*devx_umem_reg_ex)(struct ibv_context *verbs,
						     struct mlx5dv_devx_umem_in *in);
	struct ibv_qp *(*create_qp)(struct ibv_context *verbs, struct ibv_qp_init_attr_ex *attr,
				    struct mlx5dv_qp_init_attr *mlx5_attr);
	struct mlx5dv_qp_ex *(*qp_ex_from_ibv_qp_ex)(struct ibv_qp_ex *qp);
} mlx5;

static struct ibv_context *open_devx(struct ibv_device *device)
{
	struct mlx5dv_context_attr attr = { .flags = MLX5DV_CONTEXT_FLAGS_DEVX };

	return mlx5.open_device(device, &attr);
}

static int pd_number(struct ibv_pd *pd, uint32_t *number)
{
	struct mlx5dv_pd out = {};
	struct mlx5dv_obj object = { .pd = { .in = pd, .out = &out } };
	int errnum = mlx5.init_obj(&object, MLX5DV_OBJ_PD);

	*number = out.pdn;
	return errnum;
}

/* libmlx5 clears the bits of the mask that it does not know. */
static bool can_copy(struct ibv_context *verbs)
{
	struct mlx5dv_context attr = { .comp_mask = MLX5DV_CONTEXT_MASK_WR_MEMCPY_LENGTH };

	return !mlx5.query_device(verbs, &attr) &&
	       attr.comp_mask & MLX5DV_CONTEXT_MASK_WR_MEMCPY_LENGTH;
}

/*
 * The key will start at the virtual address, and the card takes the offset into a page from
 * that address. So the kernel may choose no page size that the address is not aligned to.
 */
static void *register_umem(struct ibv_context *verbs, void *data, size_t len, uint32_t *id)
{
	uint64_t addr = (uintptr_t)data;
	struct mlx5dv_devx_umem_in in = {
		.addr = data,
		.size = len,
		.access = UMEM_ACCESS,
		.pgsz_bitmap = addr ^ (addr - 1),
	};
	struct mlx5dv_devx_umem *umem = mlx5.devx_umem_reg_ex(verbs, &in);

	/* This kernel is too old to take page sizes. */
	if (!umem && errno == EPROTONOSUPPORT)
		umem = mlx5.devx_umem_reg(verbs, data, len, UMEM_ACCESS);
	if (umem)
		*id = umem->umem_id;
	return umem;
}

static int create_copy_qp(struct dma_queue *queue, struct ibv_qp_init_attr_ex *attr)
{
	struct mlx5dv_qp_init_attr mlx5_attr = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS,
		.send_ops_flags = MLX5DV_QP_EX_WITH_MEMCPY,
	};
	struct ibv_qp *qp = mlx5.create_qp(attr->pd->context, attr, &mlx5_attr);

	if (!qp)
		return errno ?: EINVAL;
	queue->qp = dma_library.qp_to_qp_ex(qp);
	queue->mlx5 = mlx5.qp_ex_from_ibv_qp_ex(queue->qp);
	queue->copy = queue->mlx5->wr_memcpy;
	return 0;
}

#define SYMBOL(prefix, table, name)	{ #prefix #name, (void **)&(table).name }

static const struct symbol {
	const char *name;
	void **pointer;
} symbols[] = {
	SYMBOL(ibv_, dma_library, get_device_list),
	SYMBOL(ibv_, dma_library, free_device_list),
	SYMBOL(ibv_, dma_library, close_device),
	SYMBOL(ibv_, dma_library, query_device),
	SYMBOL(ibv_, dma_library, query_port),
	SYMBOL(ibv_, dma_library, query_gid),
	SYMBOL(ibv_, dma_library, alloc_pd),
	SYMBOL(ibv_, dma_library, dealloc_pd),
	SYMBOL(ibv_, dma_library, reg_mr),
	SYMBOL(ibv_, dma_library, dereg_mr),
	SYMBOL(ibv_, dma_library, destroy_cq),
	SYMBOL(ibv_, dma_library, modify_qp),
	SYMBOL(ibv_, dma_library, destroy_qp),
	SYMBOL(ibv_, dma_library, qp_to_qp_ex),
	SYMBOL(ibv_, dma_library, wc_status_str),
	SYMBOL(mlx5dv_, dma_library, is_supported),
	SYMBOL(mlx5dv_, dma_library, devx_general_cmd),
	SYMBOL(mlx5dv_, dma_library, devx_obj_create),
	SYMBOL(mlx5dv_, dma_library, devx_obj_destroy),
	SYMBOL(mlx5dv_, dma_library, devx_umem_dereg),
	SYMBOL(mlx5dv_, mlx5, open_device),
	SYMBOL(mlx5dv_, mlx5, init_obj),
	SYMBOL(mlx5dv_, mlx5, query_device),
	SYMBOL(mlx5dv_, mlx5, devx_umem_reg),
	SYMBOL(mlx5dv_, mlx5, devx_umem_reg_ex),
	SYMBOL(mlx5dv_, mlx5, create_qp),
	SYMBOL(mlx5dv_, mlx5, qp_ex_from_ibv_qp_ex),
};

/*
 * Loading libmlx5 also registers it with libibverbs, which would otherwise need a file in
 * libibverbs.d. Symbols come from the global scope, so that LD_PRELOAD works as it would
 * if the libraries were linked.
 */
static int open_libraries(void)
{
	static const char *const files[] = { "libibverbs.so.1", "libmlx5.so.1" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (!dlopen(files[i], RTLD_NOW | RTLD_GLOBAL))
			return error_set(ELIBACC,
					 "the engine dma needs %s, which does not load (%s); install rdma-core 38 or later (on Debian and Ubuntu, ibverbs-providers)",
					 files[i], dlerror());
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		*symbols[i].pointer = dlsym(RTLD_DEFAULT, symbols[i].name);
		if (!*symbols[i].pointer)
			return error_set(ELIBACC,
					 "libmlx5 is too old for the engine dma, as it lacks %s; install rdma-core 38 or later",
					 symbols[i].name);
	}
	dma_library.open_devx = open_devx;
	dma_library.pd_number = pd_number;
	dma_library.can_copy = can_copy;
	dma_library.register_umem = register_umem;
	dma_library.create_copy_qp = create_copy_qp;
	return 0;
}

int dma_library_load(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool loaded;
	int err;

	pthread_mutex_lock(&lock);
	err = loaded ? 0 : open_libraries();
	loaded = !err;
	pthread_mutex_unlock(&lock);
	return err;
}
