// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's ioctl interface. For a method that is missing here, libibverbs falls
 * back to sysfs or to the older command, which it sends through INVOKE_WRITE.
 */
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "card.h"

#define METHOD(object, method)	((uint32_t)(object) << 16 | (method))
#define MLX5(object, method)	METHOD(MLX5_IB_OBJECT_##object, MLX5_IB_METHOD_##method)
#define WRITE_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)
#define UMEM_ACCESS	(WRITE_ACCESS | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_RELAXED_ORDERING)

struct call {
	struct context *context;
	struct ib_uverbs_ioctl_hdr *header;
};

static struct ib_uverbs_attr *find(const struct call *call, uint16_t id)
{
	for (int i = 0; i < call->header->num_attrs; i++)
		if (call->header->attrs[i].attr_id == id)
			return &call->header->attrs[i];
	return NULL;
}

static uint64_t number_in(const struct call *call, uint16_t id)
{
	const struct ib_uverbs_attr *attr = find(call, id);

	if (!attr)
		return 0;
	return attr->len == sizeof(uint32_t) ? (uint32_t)attr->data : attr->data;
}

static struct buffer buffer_in(const struct call *call, uint16_t id)
{
	struct ib_uverbs_attr *attr = find(call, id);

	if (!attr)
		return (struct buffer){};
	if (attr->len <= sizeof(attr->data))
		return (struct buffer){ &attr->data, attr->len };
	return (struct buffer){ (void *)attr->data, attr->len };
}

static struct buffer buffer_out(const struct call *call, uint16_t id)
{
	struct ib_uverbs_attr *attr = find(call, id);

	if (!attr)
		return (struct buffer){};
	attr->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
	return (struct buffer){ (void *)attr->data, attr->len };
}

static void number_out(const struct call *call, uint16_t id, uint64_t value)
{
	struct buffer out = buffer_out(call, id);

	if (out.size)
		memcpy(out.data, &value, MIN(out.size, sizeof(value)));
}

/* A handle or a file descriptor goes back in the attribute itself. */
static void handle_out(const struct call *call, uint16_t id, uint64_t value)
{
	struct ib_uverbs_attr *attr = find(call, id);

	if (attr)
		attr->data = value;
}

static int invoke_write(const struct call *call)
{
	uint32_t command = number_in(call, UVERBS_ATTR_WRITE_CMD);
	struct verb verb = {
		.context = call->context,
		.extended = command & IB_USER_VERBS_CMD_FLAG_EXTENDED,
		.in = buffer_in(call, UVERBS_ATTR_CORE_IN),
		.driver_in = buffer_in(call, UVERBS_ATTR_UHW_IN),
		.out = buffer_out(call, UVERBS_ATTR_CORE_OUT),
		.driver_out = buffer_out(call, UVERBS_ATTR_UHW_OUT),
	};

	/* This answer to an empty command tells libibverbs that the method exists. */
	if (!verb.in.size)
		return -ENOSPC;
	return verbs_run(&verb, command & IB_USER_VERBS_CMD_COMMAND_MASK);
}

static int devx_general(const struct call *call)
{
	struct mailbox mailbox = {
		.context = call->context,
		.in = buffer_in(call, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN),
		.out = buffer_out(call, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT),
	};

	return firmware_run(&mailbox, DEVX_GENERAL);
}

static int devx_create(const struct call *call)
{
	struct mailbox mailbox = {
		.context = call->context,
		.in = buffer_in(call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN),
		.out = buffer_out(call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT),
	};
	int err = firmware_run(&mailbox, DEVX_CREATE);

	if (err)
		return err;
	mailbox.object->by_devx = true;
	handle_out(call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE, object_handle(mailbox.object));
	return 0;
}

static int devx_modify(const struct call *call)
{
	uint64_t handle = number_in(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE);
	struct mailbox mailbox = {
		.context = call->context,
		.in = buffer_in(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN),
		.out = buffer_out(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT),
		.object = object_of_handle(call->context, OBJECT_QP, handle),
	};

	return mailbox.object ? firmware_run(&mailbox, DEVX_MODIFY) : -EINVAL;
}

static int destroy(const struct call *call, uint16_t id, enum object_type type)
{
	struct object *object = object_of_handle(call->context, type, number_in(call, id));

	if (!object)
		return -ENOENT;
	if (type == OBJECT_KEY)
		return command_errno(call->context, CMD_DESTROY_MKEY) ?: object_destroy(object);
	return object_destroy(object);
}

static int devx_destroy(const struct call *call)
{
	static const enum object_type types[] = { OBJECT_KEY, OBJECT_CQ, OBJECT_QP };
	int err = -ENOENT;

	for (size_t i = 0; i < ARRAY_SIZE(types) && err == -ENOENT; i++)
		err = destroy(call, MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE, types[i]);
	return err;
}

static int register_umem(const struct call *call)
{
	uint64_t access = number_in(call, MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS);
	struct umem *umem;
	int err;

	if (find(call, MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD))
		return -EPROTONOSUPPORT;
	if (!call->context->devx || access & ~UMEM_ACCESS ||
	    (access & WRITE_ACCESS) == IBV_ACCESS_REMOTE_WRITE)
		return -EINVAL;
	/* Nothing says that the memory has pages of a larger size. */
	if (find(call, MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP) &&
	    !(number_in(call, MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP) & PAGE_BYTES))
		return -EINVAL;

	umem = object_new(call->context, OBJECT_UMEM, sizeof(*umem));
	if (!umem)
		return -ENOMEM;
	umem->address = number_in(call, MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR);
	umem->length = number_in(call, MLX5_IB_ATTR_DEVX_UMEM_REG_LEN);
	umem->writable = access & WRITE_ACCESS;
	err = object_lock_memory(&umem->object, umem->address, umem->length, umem->writable) ?:
	      command_errno(call->context, CMD_CREATE_UMEM);
	if (err) {
		object_destroy(&umem->object);
		return err;
	}
	number_out(call, MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, umem->object.id);
	handle_out(call, MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE, object_handle(&umem->object));
	return 0;
}

static int allocate_uar(const struct call *call)
{
	struct object *uar = object_new(call->context, OBJECT_UAR, sizeof(*uar));

	if (!uar)
		return -ENOMEM;
	number_out(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, 0);
	number_out(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, PAGE_BYTES);
	number_out(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, uar->id);
	handle_out(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, object_handle(uar));
	return 0;
}

/* UCX subscribes to the events of its DEVX queues. The card sends it none. */
static int allocate_devx_events(const struct call *call)
{
	struct channel *channel = channel_new(call->context, sizeof(uint64_t));

	if (!channel)
		return -ENOMEM;
	handle_out(call, MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_HANDLE, channel->fd);
	return 0;
}

int uverbs_ioctl(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	const struct call call = { context, header };

	switch (METHOD(header->object_id, header->method_id)) {
	case METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE):
		return invoke_write(&call);
	case MLX5(DEVX, DEVX_OTHER):
		return devx_general(&call);
	case MLX5(DEVX_OBJ, DEVX_OBJ_CREATE):
		return devx_create(&call);
	case MLX5(DEVX_OBJ, DEVX_OBJ_MODIFY):
		return devx_modify(&call);
	case MLX5(DEVX_OBJ, DEVX_OBJ_DESTROY):
		return devx_destroy(&call);
	case MLX5(DEVX_UMEM, DEVX_UMEM_REG):
		return register_umem(&call);
	case MLX5(DEVX_UMEM, DEVX_UMEM_DEREG):
		return destroy(&call, MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE, OBJECT_UMEM);
	case MLX5(UAR, UAR_OBJ_ALLOC):
		return allocate_uar(&call);
	case MLX5(UAR, UAR_OBJ_DESTROY):
		return destroy(&call, MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE, OBJECT_UAR);
	case MLX5(DEVX_ASYNC_EVENT_FD, DEVX_ASYNC_EVENT_FD_ALLOC):
		return allocate_devx_events(&call);
	case MLX5(DEVX, DEVX_QUERY_EQN):
		number_out(&call, MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN, 0);
		return 0;
	case MLX5(DEVX, DEVX_SUBSCRIBE_EVENT):
		return 0;
	default:
		return -EPROTONOSUPPORT;
	}
}
