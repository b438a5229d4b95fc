// SPDX-License-Identifier: GPL-2.0
/* The symbols that we take over from libibverbs and libmlx5; exports.map has their versions. */
#include <dlfcn.h>
#include <errno.h>

#include "hook/timed.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#define VERBS	"libibverbs.so.1"
#define MLX5	"libmlx5.so.1"

struct symbol {
	const char *library;
	const char *name;
	const char *version;
	void *address;
};

/* These are declared here so that the library builds the same with any rdma-core's headers. */
struct ibv_mr_init_attr;

struct ibv_context *ibv_import_device(int cmd_fd);
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access);
struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *attr);
struct ibv_context *mlx5dv_open_device(struct ibv_device *device, void *attr);
struct ibv_cq_ex *mlx5dv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
				   void *mlx5_attr);
struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				void *mlx5_attr);

/* One real call to register memory may make another through us. Only the outermost counts. */
static __thread unsigned int registering __static_tls;
static __thread uint64_t registering_since_ns __static_tls;

/*
 * RTLD_NEXT misses a library that a plugin brought in with RTLD_LOCAL, and plain
 * dlsym() can give a 1.0 symbol, which takes other structures. The handle is kept
 * so that the address stays valid.
 */
static noinline void *look_up(struct symbol *symbol)
{
	int errnum = errno;
	void *library = dlopen(symbol->library, RTLD_LAZY | RTLD_NOLOAD);
	void *address = dlvsym(RTLD_NEXT, symbol->name, symbol->version);

	if (!address && library)
		address = dlvsym(library, symbol->name, symbol->version);
	if (!address)
		address = dlsym(RTLD_NEXT, symbol->name);
	dlerror();
	__atomic_store_n(&symbol->address, address, __ATOMIC_RELEASE);
	errno = address ? errnum : EOPNOTSUPP;
	return address;
}

static void *resolve(struct symbol *symbol)
{
	return __atomic_load_n(&symbol->address, __ATOMIC_ACQUIRE) ?: look_up(symbol);
}

#define CALL_OR(missing, library, function, version, ...) ({			\
	static struct symbol symbol = { library, #function, version, NULL };	\
	typeof(function) (*real) = resolve(&symbol);				\
	real ? real(__VA_ARGS__) : (missing);					\
})

/* A call that does not exist fails with NULL, or with an errno if it returns a number. */
#define CALL_REAL(...)		CALL_OR(NULL, __VA_ARGS__)
#define CALL_REAL_INT(...)	CALL_OR(EOPNOTSUPP, __VA_ARGS__)

static struct ibv_context *opened(struct ibv_context *context)
{
	hook_adopt_context(context);
	return context;
}

/* Adopts a context that was opened without passing through us, as with dlopen() and dlsym(). */
static struct hook_object *adopt_late(struct ibv_context *context)
{
	if (!hook_find(context, HOOK_CONTEXT))
		hook_adopt_context(context);
	return hook_find(context, HOOK_CONTEXT);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	return opened(CALL_REAL(VERBS, ibv_open_device, "IBVERBS_1.1", device));
}

struct ibv_context *ibv_import_device(int cmd_fd)
{
	return opened(CALL_REAL(VERBS, ibv_import_device, "IBVERBS_1.10", cmd_fd));
}

struct ibv_context *mlx5dv_open_device(struct ibv_device *device, void *attr)
{
	return opened(CALL_REAL(MLX5, mlx5dv_open_device, "MLX5_1.7", device, attr));
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	adopt_late(context);
	return CALL_REAL(VERBS, ibv_alloc_pd, "IBVERBS_1.1", context);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	adopt_late(context);
	return CALL_REAL(VERBS, ibv_create_cq, "IBVERBS_1.1", context, cqe, cq_context, channel,
			 comp_vector);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp *qp;

	adopt_late(pd->context);
	qp = CALL_REAL(VERBS, ibv_create_qp, "IBVERBS_1.1", pd, attr);
	if (qp)
		timed_add_qp(qp, &attr->cap, attr->sq_sig_all);
	return qp;
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				void *mlx5_attr)
{
	struct ibv_qp *qp;

	adopt_late(context);
	qp = CALL_REAL(MLX5, mlx5dv_create_qp, "MLX5_1.3", context, attr, mlx5_attr);
	if (qp)
		timed_add_qp(qp, &attr->cap, attr->sq_sig_all);
	return qp;
}

/* A reset empties the send queue without a completion. */
int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	int err = CALL_REAL_INT(VERBS, ibv_modify_qp, "IBVERBS_1.1", qp, attr, mask);

	if (!err && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET)
		timed_reset_qp(qp);
	return err;
}

/* A queue is forgotten first, because another thread may get its number or address at once. */
int ibv_destroy_qp(struct ibv_qp *qp)
{
	timed_remove_qp(qp);
	return CALL_REAL_INT(VERBS, ibv_destroy_qp, "IBVERBS_1.1", qp);
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	timed_remove_cq(cq);
	return CALL_REAL_INT(VERBS, ibv_destroy_cq, "IBVERBS_1.1", cq);
}

struct ibv_cq_ex *mlx5dv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
				   void *mlx5_attr)
{
	struct ibv_cq_init_attr_ex copy;
	struct ibv_cq_ex *cq;

	adopt_late(context);
	cq = CALL_REAL(MLX5, mlx5dv_create_cq, "MLX5_1.1", context, hook_cq_attr(attr, &copy),
		       mlx5_attr);
	if (cq)
		hook_adopt_cq(cq, attr->wc_flags);
	return cq;
}

/* Every program calls this before ibv_wr_*(), whichever call made the queue pair. */
struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	struct ibv_qp_ex *extended = CALL_REAL(VERBS, ibv_qp_to_qp_ex, "IBVERBS_1.6", qp);

	hook_adopt_qp(extended);
	return extended;
}

static void begin_registration(void)
{
	if (!registering++)
		registering_since_ns = timed_begin_registration();
}

static struct ibv_mr *registered(struct ibv_pd *pd, enum hook_api api, struct ibv_mr *mr)
{
	struct hook_object *object = --registering ? NULL : adopt_late(pd->context);
	struct hook_request request = { .api = api, .bytes = mr ? mr->length : 0 };

	/* An implicit on-demand region has the length SIZE_MAX, and pins nothing. */
	if (request.bytes == SIZE_MAX)
		request.bytes = 0;
	if (object) {
		timed_end_registration(pd->context, registering_since_ns, 1);
		hook_settle(hook_sheet(object->device), &request, mr);
	}
	return mr;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	uint64_t began_ns = registering ? 0 : timed_begin_registration();
	struct ibv_context *context = mr->context;
	int err = CALL_REAL_INT(VERBS, ibv_dereg_mr, "IBVERBS_1.1", mr);

	timed_end_registration(context, began_ns, 0);
	return err;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	begin_registration();
	return registered(pd, HOOK_REG_MR,
			  CALL_REAL(VERBS, ibv_reg_mr, "IBVERBS_1.1", pd, addr, length, access));
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			       int access)
{
	begin_registration();
	return registered(pd, HOOK_REG_MR, CALL_REAL(VERBS, ibv_reg_mr_iova, "IBVERBS_1.7", pd,
						     addr, length, iova, access));
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	begin_registration();
	return registered(pd, HOOK_REG_MR, CALL_REAL(VERBS, ibv_reg_mr_iova2, "IBVERBS_1.8", pd,
						     addr, length, iova, access));
}

struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd, struct ibv_mr_init_attr *attr)
{
	begin_registration();
	return registered(pd, HOOK_REG_MR,
			  CALL_REAL(VERBS, ibv_reg_mr_ex, "IBVERBS_1.15", pd, attr));
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access)
{
	begin_registration();
	return registered(pd, HOOK_REG_DMABUF_MR,
			  CALL_REAL(VERBS, ibv_reg_dmabuf_mr, "IBVERBS_1.12", pd, offset, length,
				    iova, fd, access));
}
