// SPDX-License-Identifier: GPL-2.0
/* The verbs, with the checks of the kernel's uverbs layer and of mlx5_ib. */
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include "card.h"

#define MAX_CQ_LEN	(1 << 22)
#define MAX_RD_ATOMIC	16
#define NR_VECTORS	4

/* Both directions pad with zeros, as the kernel does for an older or newer program. */
static void take(void *to, size_t size, struct buffer from)
{
	memset(to, 0, size);
	if (from.size)
		memcpy(to, from.data, MIN(size, from.size));
}

static void give(struct buffer to, void *from, size_t size)
{
	if (to.size)
		take(to.data, to.size, (struct buffer){ from, size });
}

#define TAKE(variable, buffer)	take(&(variable), sizeof(variable), buffer)
#define GIVE(buffer, variable)	give(buffer, &(variable), sizeof(variable))

/* The older form of a command starts with the address of its response. */
static struct buffer arguments(const struct verb *verb)
{
	size_t skip = verb->extended ? 0 : MIN(sizeof(uint64_t), verb->in.size);

	return (struct buffer){ (char *)verb->in.data + skip, verb->in.size - skip };
}

static int get_context(struct verb *verb)
{
	struct ib_uverbs_get_context_resp response = { .num_comp_vectors = NR_VECTORS };
	struct mlx5_ib_alloc_ucontext_resp driver = {
		.qp_tab_size = 1 << 20,
		.bf_reg_size = 512,
		.cache_line_size = 64,
		.max_sq_desc_sz = 1024,
		.max_rq_desc_sz = 512,
		.max_send_wqebb = MAX_QUEUE_LEN,
		.max_recv_wr = MAX_QUEUE_LEN,
		.num_ports = 1,
		.response_length = MIN(sizeof(driver), verb->driver_out.size),
		.cqe_version = 1,
		.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
		.log_uar_size = 12,
		.num_uars_per_page = 1,
	};
	struct context *context = verb->context;
	struct mlx5_ib_alloc_ucontext_req_v2 request;
	int err;

	TAKE(request, verb->driver_in);
	if (context->async)
		return -EINVAL;
	context->devx = request.flags & MLX5_IB_ALLOC_UCTX_DEVX;
	err = context->devx ? command_errno(context, CMD_CREATE_UCTX) : 0;
	if (err)
		return err;
	context->async = channel_new(context, sizeof(struct ib_uverbs_async_event_desc));
	if (!context->async)
		return -ENOMEM;
	response.async_fd = context->async->fd;
	GIVE(verb->out, response);
	GIVE(verb->driver_out, driver);
	return 0;
}

static int query_device(struct verb *verb)
{
	const struct context *context = verb->context;
	struct ib_uverbs_ex_query_device_resp response = {
		.base = {
			.node_guid = htobe64(node_guid(context->function)),
			.sys_image_guid = htobe64(sys_image_guid(context->options)),
			.max_mr_size = UINT64_MAX,
			.page_size_cap = ~(PAGE_BYTES - 1ULL),
			.vendor_id = 0x2c9,
			.vendor_part_id = part_id(context->options),
			.max_qp = 4096,
			.max_qp_wr = MAX_QUEUE_LEN,
			.max_sge = 30,
			.max_sge_rd = 30,
			.max_cq = 4096,
			.max_cqe = MAX_CQ_LEN - 1,
			.max_mr = 4096,
			.max_pd = 4096,
			.max_ah = 4096,
			.max_qp_rd_atom = MAX_RD_ATOMIC,
			.max_qp_init_rd_atom = MAX_RD_ATOMIC,
			/* UCX leaves out a device that has no SRQs. */
			.max_srq = 1,
			.max_pkeys = 1,
			.phys_port_cnt = 1,
		},
		.response_length = MIN(sizeof(response), verb->out.size),
	};

	GIVE(verb->out, response);
	give(verb->driver_out, NULL, 0);
	return 0;
}

static int query_port(struct verb *verb)
{
	struct ib_uverbs_query_port_resp response = {
		.max_msg_sz = 1 << 30,
		.gid_tbl_len = GID_TABLE_LEN,
		.pkey_tbl_len = 1,
		.state = IBV_PORT_ACTIVE,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = IBV_MTU_1024,
		/* Four lanes of 25 Gb/s, and the link is up. */
		.active_width = 2,
		.active_speed = 32,
		.phys_state = 5,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
		.flags = IBV_QPF_GRH_REQUIRED,
	};
	struct ib_uverbs_query_port request;

	TAKE(request, verb->in);
	if (request.port_num != 1)
		return -EINVAL;
	GIVE(verb->out, response);
	return 0;
}

static int alloc_pd(struct verb *verb)
{
	int err = command_errno(verb->context, CMD_ALLOC_PD);
	struct object *pd = err ? NULL : object_new(verb->context, OBJECT_PD, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp response = {};

	if (!pd)
		return err ?: -ENOMEM;
	response.pd_handle = object_handle(pd);
	GIVE(verb->out, response);
	GIVE(verb->driver_out, pd->id);
	return 0;
}

static unsigned int remote_access(uint32_t flags)
{
	return (flags & IBV_ACCESS_REMOTE_READ ? KEY_REMOTE_READ : 0) |
	       (flags & IBV_ACCESS_REMOTE_WRITE ? KEY_REMOTE_WRITE : 0);
}

static int reg_mr(struct verb *verb)
{
	struct ib_uverbs_reg_mr_resp response = {};
	struct ib_uverbs_reg_mr request;
	struct object *pd;
	struct key *key;
	bool writable;
	int err;

	TAKE(request, verb->in);
	pd = object_of_handle(verb->context, OBJECT_PD, request.pd_handle);
	writable = request.access_flags & IBV_ACCESS_LOCAL_WRITE;
	if (!pd || (request.start ^ request.hca_va) % PAGE_BYTES ||
	    (request.access_flags & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
	     !writable))
		return -EINVAL;
	if (request.access_flags & IBV_ACCESS_ON_DEMAND)
		return -EOPNOTSUPP;

	key = key_new(verb->context, KEY_MR, pd);
	if (!key)
		return -ENOMEM;
	err = object_lock_memory(&key->object, request.start, request.length, writable) ?:
	      command_errno(verb->context, CMD_REG_MR);
	if (err) {
		object_destroy(&key->object);
		return err;
	}
	key->access = KEY_READ | (writable ? KEY_WRITE : 0) | remote_access(request.access_flags);
	key->start = request.hca_va;
	key->length = request.length;
	key->address = request.start;
	/* The kernel's keys have varying tags, so a program must not assume 0. */
	key->tag = key->object.id | 1;
	response.mr_handle = object_handle(&key->object);
	response.lkey = key->object.id << 8 | key->tag;
	response.rkey = response.lkey;
	GIVE(verb->out, response);
	return 0;
}

static int create_comp_channel(struct verb *verb)
{
	struct channel *channel;

	channel = channel_new(verb->context, sizeof(struct ib_uverbs_comp_event_desc));
	if (!channel)
		return -ENOMEM;
	GIVE(verb->out, channel->fd);
	return 0;
}

static int create_cq(struct verb *verb)
{
	struct ib_uverbs_ex_create_cq_resp response = { .response_length = sizeof(response) };
	struct ib_uverbs_ex_create_cq request;
	struct mlx5_ib_create_cq driver;
	struct channel *channel;
	struct cq *cq;
	int err;

	TAKE(request, arguments(verb));
	TAKE(driver, verb->driver_in);
	channel = channel_of_fd(verb->context, request.comp_channel);
	if (request.cqe >= MAX_CQ_LEN || !powerof2(request.cqe + 1) ||
	    request.comp_vector >= NR_VECTORS || (request.comp_channel >= 0 && !channel) ||
	    (driver.cqe_size != 64 && driver.cqe_size != 128) || driver.cqe_comp_en)
		return -EINVAL;

	cq = cq_new(verb->context, driver.buf_addr, request.cqe + 1, driver.cqe_size,
		    driver.db_addr);
	if (!cq)
		return -ENOMEM;
	err = object_lock_memory(&cq->object, driver.buf_addr, cq->nr_entries * cq->entry_size,
				 true) ?:
	      command_errno(verb->context, CMD_CREATE_CQ);
	if (err) {
		object_destroy(&cq->object);
		return err;
	}
	cq->user_handle = request.user_handle;
	cq->ignores_overrun = request.flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	if (channel)
		cq_set_channel(cq, channel);
	clock_wrap_polling(cq);
	response.base.cq_handle = object_handle(&cq->object);
	response.base.cqe = request.cqe;
	GIVE(verb->out, response);
	GIVE(verb->driver_out, cq->object.id);
	return 0;
}

static int create_qp(struct verb *verb)
{
	struct ib_uverbs_ex_create_qp_resp response = { .response_length = sizeof(response) };
	struct context *context = verb->context;
	struct ib_uverbs_ex_create_qp request;
	struct mlx5_ib_create_qp driver;
	struct cq *send_cq, *recv_cq;
	uint64_t receive_bytes;
	struct object *pd;
	struct qp *qp;
	int err;

	TAKE(request, arguments(verb));
	TAKE(driver, verb->driver_in);
	if (request.qp_type != IBV_QPT_RC || request.is_srq)
		return -EOPNOTSUPP;
	pd = object_of_handle(context, OBJECT_PD, request.pd_handle);
	send_cq = object_of_handle(context, OBJECT_CQ, request.send_cq_handle);
	recv_cq = object_of_handle(context, OBJECT_CQ, request.recv_cq_handle);
	if (!pd || !send_cq || !recv_cq || driver.sq_wqe_count > MAX_QUEUE_LEN ||
	    !powerof2(driver.sq_wqe_count))
		return -EINVAL;

	/* The send queue follows the receive queue. */
	receive_bytes = (uint64_t)driver.rq_wqe_count << driver.rq_wqe_shift;
	qp = qp_new(pd, send_cq, driver.buf_addr + receive_bytes, driver.sq_wqe_count,
		    driver.db_addr);
	if (!qp)
		return -ENOMEM;
	object_use(&qp->object, &recv_cq->object);
	err = object_lock_memory(&qp->object, driver.buf_addr,
				 receive_bytes + qp->queue_len * BLOCK_BYTES, true) ?:
	      command_errno(context, CMD_CREATE_QP);
	if (err) {
		object_destroy(&qp->object);
		return err;
	}
	qp->receives = (struct receives){
		.queue = (uint8_t *)driver.buf_addr,
		.len = driver.rq_wqe_count,
		.entry_bytes = 1U << driver.rq_wqe_shift,
		.cq = recv_cq,
	};
	qp->user_index = driver.uidx;
	qp->user_handle = request.user_handle;
	response.base = (struct ib_uverbs_create_qp_resp){
		.qp_handle = object_handle(&qp->object),
		.qpn = qp->object.id,
		.max_send_wr = request.max_send_wr,
		.max_recv_wr = request.max_recv_wr,
		.max_send_sge = request.max_send_sge,
		.max_recv_sge = request.max_recv_sge,
		.max_inline_data = request.max_inline_data,
	};
	GIVE(verb->out, response);
	give(verb->driver_out, NULL, 0);
	return 0;
}

/* On Ethernet a path needs a GID, and the kernel must find the MAC address behind it. */
static int check_path(bool is_global, uint8_t port, uint8_t sgid_index, const uint8_t *dgid)
{
	uint8_t gid[GID_LEN];

	if (!is_global || port != 1 || sgid_index >= GID_TABLE_LEN)
		return -EINVAL;
	if (sgid_index >= NR_GIDS)
		return -ENODATA;
	for (int function = 0; function < NR_FUNCTIONS; function++) {
		function_gid(function, gid);
		if (!memcmp(gid, dgid, GID_LEN))
			return 0;
	}
	return -ETIMEDOUT;
}

#define INIT_ATTRS	(IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define RTS_OPTIONS	(IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER)

/* A change of state that is not listed takes no attribute. */
static const struct transition {
	enum ibv_qp_state from, to;
	enum command command;
	uint32_t required, optional;
} transitions[] = {
	{ IBV_QPS_RESET, IBV_QPS_INIT, CMD_RST2INIT_QP, INIT_ATTRS, 0 },
	{ IBV_QPS_INIT, IBV_QPS_INIT, CMD_NONE, 0, INIT_ATTRS },
	{ IBV_QPS_INIT, IBV_QPS_RTR, CMD_INIT2RTR_QP,
	  IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
	  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	  IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX },
	{ IBV_QPS_RTR, IBV_QPS_RTS, CMD_RTR2RTS_QP,
	  IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
	  IBV_QP_MAX_QP_RD_ATOMIC, RTS_OPTIONS },
	{ IBV_QPS_RTS, IBV_QPS_RTS, CMD_NONE, 0, RTS_OPTIONS },
};

static int check_attributes(const struct ib_uverbs_modify_qp *request)
{
	const struct ib_uverbs_qp_dest *path = &request->dest;
	uint32_t mask = request->attr_mask;

	if ((mask & IBV_QP_PORT && request->port_num != 1) ||
	    (mask & IBV_QP_PKEY_INDEX && request->pkey_index) ||
	    (mask & IBV_QP_PATH_MTU &&
	     (request->path_mtu < IBV_MTU_256 || request->path_mtu > IBV_MTU_4096)) ||
	    (mask & IBV_QP_MAX_QP_RD_ATOMIC && request->max_rd_atomic > MAX_RD_ATOMIC) ||
	    (mask & IBV_QP_MAX_DEST_RD_ATOMIC && request->max_dest_rd_atomic > MAX_RD_ATOMIC))
		return -EINVAL;
	if (mask & IBV_QP_AV)
		return check_path(path->is_global, path->port_num, path->sgid_index, path->dgid);
	return 0;
}

static int modify_qp(struct verb *verb)
{
	struct transition transition = {};
	struct ib_uverbs_modify_qp request;
	enum ibv_qp_state state;
	struct qp *qp;
	uint32_t mask;
	int err;

	TAKE(request, verb->in);
	qp = object_of_handle(verb->context, OBJECT_QP, request.qp_handle);
	if (!qp)
		return -EINVAL;
	state = request.attr_mask & IBV_QP_STATE ? request.qp_state : qp->state;
	if (!qp_may_move(qp, state)) {
		refuse(verb->context, "ibv_modify_qp()", REASON_STATE);
		return -EINVAL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++)
		if (transitions[i].from == qp->state && transitions[i].to == state)
			transition = transitions[i];
	mask = request.attr_mask & ~(IBV_QP_STATE | transition.optional);
	err = mask == transition.required ? check_attributes(&request) : -EINVAL;
	if (err)
		refuse(verb->context, "ibv_modify_qp()", REASON_FIELD);
	err = err ?: command_errno(verb->context, transition.command);
	if (err)
		return err;
	if (request.attr_mask & IBV_QP_ACCESS_FLAGS)
		qp->remote_access = remote_access(request.qp_access_flags);
	if (request.attr_mask & IBV_QP_DEST_QPN)
		qp->peer = request.dest_qp_num;
	if (request.attr_mask & IBV_QP_RNR_RETRY)
		qp->rnr_retries = request.rnr_retry;
	qp_move(qp, state);
	return 0;
}

/* Of the attributes, the card reports only the state. */
static int query_qp(struct verb *verb)
{
	struct ib_uverbs_query_qp_resp response = { .port_num = 1 };
	struct ib_uverbs_query_qp request;
	struct qp *qp;

	TAKE(request, verb->in);
	qp = object_of_handle(verb->context, OBJECT_QP, request.qp_handle);
	if (!qp)
		return -EINVAL;
	response.qp_state = qp->state;
	response.cur_qp_state = qp->state;
	GIVE(verb->out, response);
	return 0;
}

static int create_ah(struct verb *verb)
{
	struct ib_uverbs_create_ah_resp response = {};
	struct ib_uverbs_create_ah request;
	const struct ib_uverbs_ah_attr *path = &request.attr;
	struct object *pd, *ah;
	int err;

	TAKE(request, verb->in);
	pd = object_of_handle(verb->context, OBJECT_PD, request.pd_handle);
	err = check_path(path->is_global, path->port_num, path->grh.sgid_index, path->grh.dgid);
	if (err || !pd)
		return err ?: -EINVAL;
	ah = object_new(verb->context, OBJECT_AH, sizeof(*ah));
	if (!ah)
		return -ENOMEM;
	object_use(ah, pd);
	response.ah_handle = object_handle(ah);
	GIVE(verb->out, response);
	give(verb->driver_out, NULL, 0);
	return 0;
}

static void *named_object(const struct verb *verb, struct buffer in, enum object_type type)
{
	uint32_t handle;

	TAKE(handle, in);
	return object_of_handle(verb->context, type, handle);
}

static int destroy(struct verb *verb, enum object_type type)
{
	struct object *object = named_object(verb, verb->in, type);

	return object ? object_destroy(object) : -EINVAL;
}

/* libibverbs waits until the program has acknowledged as many events as it has read. */
static int destroy_cq(struct verb *verb)
{
	struct cq *cq = named_object(verb, arguments(verb), OBJECT_CQ);
	struct ib_uverbs_destroy_cq_resp response = {};

	if (!cq || cq->object.users)
		return cq ? -EBUSY : -EINVAL;
	if (cq->channel)
		response.comp_events_reported =
			cq->nr_events - channel_purge(cq->channel, cq->user_handle);
	response.async_events_reported =
		cq->nr_async_events - channel_purge(verb->context->async, cq->user_handle);
	GIVE(verb->out, response);
	return object_destroy(&cq->object);
}

static int destroy_qp(struct verb *verb)
{
	struct qp *qp = named_object(verb, arguments(verb), OBJECT_QP);
	struct ib_uverbs_destroy_qp_resp response = {};

	if (!qp)
		return -EINVAL;
	response.events_reported =
		qp->nr_async_events - channel_purge(verb->context->async, qp->user_handle);
	GIVE(verb->out, response);
	return object_destroy(&qp->object);
}

int verbs_run(struct verb *verb, uint32_t command)
{
	if (command == IB_USER_VERBS_CMD_GET_CONTEXT)
		return get_context(verb);
	if (!verb->context->async)
		return -EINVAL;

	switch (command) {
	case IB_USER_VERBS_CMD_QUERY_DEVICE:
		return query_device(verb);
	case IB_USER_VERBS_CMD_QUERY_PORT:
		return query_port(verb);
	case IB_USER_VERBS_CMD_ALLOC_PD:
		return alloc_pd(verb);
	case IB_USER_VERBS_CMD_DEALLOC_PD:
		return destroy(verb, OBJECT_PD);
	case IB_USER_VERBS_CMD_REG_MR:
		return reg_mr(verb);
	case IB_USER_VERBS_CMD_DEREG_MR:
		return destroy(verb, OBJECT_KEY);
	case IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL:
		return create_comp_channel(verb);
	case IB_USER_VERBS_CMD_CREATE_CQ:
		return create_cq(verb);
	case IB_USER_VERBS_CMD_DESTROY_CQ:
		return destroy_cq(verb);
	case IB_USER_VERBS_CMD_CREATE_QP:
		return create_qp(verb);
	case IB_USER_VERBS_CMD_MODIFY_QP:
		return modify_qp(verb);
	case IB_USER_VERBS_CMD_QUERY_QP:
		return query_qp(verb);
	case IB_USER_VERBS_CMD_DESTROY_QP:
		return destroy_qp(verb);
	case IB_USER_VERBS_CMD_CREATE_AH:
		return create_ah(verb);
	case IB_USER_VERBS_CMD_DESTROY_AH:
		return destroy(verb, OBJECT_AH);
	default:
		return -EOPNOTSUPP;
	}
}
