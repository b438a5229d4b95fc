// SPDX-License-Identifier: GPL-2.0
/* A QP that is connected to itself, and copies on it. */
#include <poll.h>

#include "client.h"

#define COPY_TIMEOUT_MS	10000

void queue_create(struct queue *queue, const struct device *device, int depth, int cq_len)
{
	struct mlx5dv_qp_init_attr dv = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS,
		.send_ops_flags = MLX5DV_QP_EX_WITH_MEMCPY,
	};
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = depth, .max_send_sge = 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = device->pd,
	};

	queue->channel = ibv_create_comp_channel(device->verbs);
	must(queue->channel, "ibv_create_comp_channel");
	queue->cq = ibv_create_cq(device->verbs, cq_len, NULL, queue->channel, 0);
	must(queue->cq, "ibv_create_cq");
	attr.send_cq = queue->cq;
	attr.recv_cq = queue->cq;
	queue->qp = mlx5dv_create_qp(device->verbs, &attr, &dv);
	must(queue->qp, "mlx5dv_create_qp");
	queue->ex = ibv_qp_to_qp_ex(queue->qp);
}

int queue_attributes(const struct queue *queue, enum ibv_qp_state state, struct ibv_qp_attr *attr)
{
	*attr = (struct ibv_qp_attr){
		.qp_state = state,
		.port_num = 1,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = queue->qp->qp_num,
		.ah_attr = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 },
	};
	must(!ibv_query_gid(queue->qp->context, 1, 0, &attr->ah_attr.grh.dgid), "ibv_query_gid");
	switch (state) {
	case IBV_QPS_INIT:
		return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	case IBV_QPS_RTR:
		return IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
		       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	case IBV_QPS_RTS:
		return IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		       IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
	default:
		return IBV_QP_STATE;
	}
}

void queue_connect(struct queue *queue, enum ibv_qp_state last)
{
	static const char *const steps[] = { NULL, "to INIT", "to RTR", "to RTS" };
	struct ibv_qp_attr attr;

	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= last; state++) {
		int mask = queue_attributes(queue, state, &attr);

		must_succeed(ibv_modify_qp(queue->qp, &attr, mask), steps[state]);
	}
}

void queue_new(struct queue *queue, const struct device *device, int depth)
{
	queue_create(queue, device, depth, 2 * depth);
	queue_connect(queue, IBV_QPS_RTS);
}

void queue_add(struct queue *queue, struct region to, struct region from, size_t length, int flags)
{
	queue->ex->wr_flags = flags;
	mlx5dv_wr_memcpy(mlx5dv_qp_ex_from_ibv_qp_ex(queue->ex), to.lkey, (uintptr_t)to.data,
			 from.lkey, (uintptr_t)from.data, length);
}

void queue_post(struct queue *queue, struct region to, struct region from, size_t length,
		int flags)
{
	ibv_wr_start(queue->ex);
	queue_add(queue, to, from, length, flags);
	must_succeed(ibv_wr_complete(queue->ex), "ibv_wr_complete");
}

struct outcome queue_poll(struct queue *queue, int timeout_ms)
{
	uint64_t deadline = now_ns() + timeout_ms * 1000000ULL;
	struct outcome outcome;
	bool is_last;

	/* The last poll comes after the deadline, so a thread that was held up misses nothing. */
	do {
		is_last = now_ns() >= deadline;
		outcome.completed = ibv_poll_cq(queue->cq, 1, &outcome.wc) == 1;
	} while (!outcome.completed && !is_last);
	return outcome;
}

struct outcome queue_sleep(struct queue *queue, int timeout_ms)
{
	struct pollfd readable = { .fd = queue->channel->fd, .events = POLLIN };
	struct outcome outcome = queue_poll(queue, 0);
	struct ibv_cq *cq;
	void *unused;

	while (!outcome.completed) {
		must_succeed(ibv_req_notify_cq(queue->cq, 0), "ibv_req_notify_cq");
		if (poll(&readable, 1, timeout_ms) != 1)
			break;
		must(!ibv_get_cq_event(queue->channel, &cq, &unused), "ibv_get_cq_event");
		ibv_ack_cq_events(cq, 1);
		outcome = queue_poll(queue, 0);
	}
	return outcome;
}

void print_outcome(struct outcome outcome)
{
	if (!outcome.completed)
		puts("no completion");
	else if (outcome.wc.status)
		printf("%s, reason %u\n", ibv_wc_status_str(outcome.wc.status),
		       outcome.wc.vendor_err);
	else
		puts("success");
}

void queue_copy(struct queue *queue, struct region to, struct region from, size_t length,
		int flags)
{
	struct outcome outcome;

	queue_post(queue, to, from, length, flags);
	outcome = queue_poll(queue, COPY_TIMEOUT_MS);
	if (outcome.completed && !outcome.wc.status)
		return;
	print_outcome(outcome);
	exit(1);
}
