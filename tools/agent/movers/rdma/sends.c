// SPDX-License-Identifier: GPL-2.0
/*
 * Builds an initiator's requests. A queue pair that has ibv_wr_*() gets them straight in
 * its send queue, and any other in a list for ibv_post_send().
 */
#include <stdlib.h>
#include <sys/param.h>

#include "rdma.h"

_Static_assert(LANE_MAX_AHEAD < ADAPTER_NOTICES, "the send queue has no room to build ahead");

static __always_inline struct ends find_ends(const struct flow *flow,
					     const struct dpuscope_step *step)
{
	const struct rdma_keys *keys = flow->own;
	struct ends ends = { .dpu = keys_dpu_data(flow, step) };
	uint64_t span = step->host_offset >> keys->host_shift;

	if (keys->host) {
		ends.host = keys->host[span - keys->first];
		ends.host.addr += step->host_offset - (span << keys->host_shift);
	}
	return ends;
}

static __always_inline void build_one(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode,
				      bool is_inline, const struct ends *ends)
{
	if (opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, ends->host.rkey, ends->host.addr);
	else if (opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(qp, ends->host.rkey, ends->host.addr);
	else if (opcode == IBV_WR_SEND)
		ibv_wr_send(qp);
	else
		ibv_wr_rdma_write_imm(qp, ends->host.rkey, ends->host.addr, 0);
	if (is_inline)
		ibv_wr_set_inline_data(qp, (void *)(uintptr_t)ends->dpu.addr, ends->dpu.length);
	else
		ibv_wr_set_sge(qp, ends->dpu.lkey, ends->dpu.addr, ends->dpu.length);
}

static __always_inline void build_series(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode,
					 bool is_inline, struct ends ends,
					 const struct dpuscope_series *series)
{
	uint32_t left = series->nr - 1;

	qp->wr_flags = 0;
	for (; left; left--, qp->wr_id++) {
		build_one(qp, opcode, is_inline, &ends);
		ends.host.addr += series->stride;
		ends.dpu.addr += series->dpu_stride;
	}
	qp->wr_flags = series->signal ? IBV_SEND_SIGNALED : 0;
	build_one(qp, opcode, is_inline, &ends);
}

/*
 * Inline data saves the device time, and costs the CPU some. So a lane that never waits for
 * the device is faster without it. A timed run keeps it, so that its samples are of one kind.
 */
static inline uint32_t inline_bytes(const struct lane *lane)
{
	return lane_is_cpu_bound(lane) && !lane->timing ? 0 : lane->flow->inline_bytes;
}

static __always_inline void build_batch(struct lane *lane, struct ibv_qp_ex *qp,
					enum ibv_wr_opcode opcode, uint32_t room, bool dpu_window)
{
	struct dpuscope_series series;
	struct ends ends;

	ibv_wr_start(qp);
	do {
		qp->wr_id = lane->posted;
		room -= lane_take(lane, room, dpu_window, &series);
		ends = find_ends(lane->flow, &series.step);
		if (opcode != IBV_WR_RDMA_READ && series.step.len <= inline_bytes(lane))
			build_series(qp, opcode, true, ends, &series);
		else
			build_series(qp, opcode, false, ends, &series);
	} while (room && lane->cursor.left);
}

/* A constant opcode gives a loop that tests nothing for each request. */
static __always_inline void build_by_opcode(struct lane *lane, struct ibv_qp_ex *qp,
					    enum ibv_wr_opcode opcode, uint32_t room,
					    bool dpu_window)
{
	if (opcode == IBV_WR_RDMA_WRITE)
		build_batch(lane, qp, IBV_WR_RDMA_WRITE, room, dpu_window);
	else if (opcode == IBV_WR_RDMA_READ)
		build_batch(lane, qp, IBV_WR_RDMA_READ, room, dpu_window);
	else
		build_batch(lane, qp, opcode, room, dpu_window);
}

static noinline void build_in_window(struct lane *lane, struct ibv_qp_ex *qp,
				     enum ibv_wr_opcode opcode, uint32_t room)
{
	build_by_opcode(lane, qp, opcode, room, true);
}

static noinline void list_batch(struct lane *lane, uint32_t room)
{
	struct rdma_queue *queue = lane->own;
	struct ibv_send_wr *wr = queue->sends;
	struct dpuscope_series series;

	do {
		uint64_t number = lane->posted;
		unsigned int flags;
		struct ends ends;

		room -= lane_take(lane, room, lane->dpu.stride, &series);
		ends = find_ends(lane->flow, &series.step);
		flags = series.step.len <= lane->flow->inline_bytes ? IBV_SEND_INLINE : 0;
		for (; number < lane->posted; wr++, ends.host.addr += series.stride) {
			wr->wr_id = number++;
			wr->send_flags = flags;
			*wr->sg_list = ends.dpu;
			wr->wr.rdma.remote_addr = ends.host.addr;
			wr->wr.rdma.rkey = ends.host.rkey;
			ends.dpu.addr += series.dpu_stride;
		}
		wr[-1].send_flags |= series.signal ? IBV_SEND_SIGNALED : 0;
	} while (room && lane->cursor.left);
	queue->nr_queued = wr - queue->sends;
}

static void submit_any(struct lane *lane, uint32_t room)
{
	struct rdma_queue *queue = lane->own;
	struct ibv_qp_ex *qp = queue->connection.builder;
	enum ibv_wr_opcode opcode = queue->opcode;

	if (opcode != IBV_WR_RDMA_WRITE && opcode != IBV_WR_RDMA_READ) {
		queue->credit.posted = lane->posted;
		room = MIN(room, dpuscope_credit_left(&queue->credit));
		if (!room)
			return;
	}
	if (!qp)
		list_batch(lane, room);
	else if (lane->dpu.stride)
		build_in_window(lane, qp, opcode, room);
	else
		build_by_opcode(lane, qp, opcode, room, false);
}

static __always_inline void repeat(struct lane *lane, enum ibv_wr_opcode opcode, bool is_inline,
				   uint32_t room)
{
	struct rdma_queue *queue = lane->own;
	struct ibv_qp_ex *qp = queue->connection.builder;
	struct dpuscope_series series = {};

	ibv_wr_start(qp);
	do {
		qp->wr_id = lane->posted;
		series.nr = lane_take_repeats(lane, room, &series.signal);
		room -= series.nr;
		build_series(qp, opcode, is_inline, queue->repeated, &series);
	} while (room && lane->cursor.left);
}

static void repeat_write(struct lane *lane, uint32_t room)
{
	if (lane->uniform_len <= inline_bytes(lane))
		repeat(lane, IBV_WR_RDMA_WRITE, true, room);
	else
		repeat(lane, IBV_WR_RDMA_WRITE, false, room);
}

static void repeat_read(struct lane *lane, uint32_t room)
{
	repeat(lane, IBV_WR_RDMA_READ, false, room);
}

/* The default job repeats one write or read, so its addresses and keys are looked up only here. */
void sends_begin(struct lane *lane)
{
	struct rdma_queue *queue = lane->own;
	struct dpuscope_step step;

	queue->submit = submit_any;
	if (!queue->connection.builder || lane->job->params.op != DPUSCOPE_OP_RMA ||
	    !lane_repeats(lane))
		return;
	dpuscope_cursor_peek(&lane->cursor, &step);
	queue->repeated = find_ends(lane->flow, &step);
	queue->submit = queue->opcode == IBV_WR_RDMA_READ ? repeat_read : repeat_write;
}

static noinline int post_list(struct rdma_queue *queue)
{
	struct ibv_send_wr *last = &queue->sends[queue->nr_queued - 1], *bad;
	int ret;

	last->next = NULL;
	ret = ibv_post_send(queue->connection.qp, queue->sends, &bad);
	last->next = last + 1;
	return ret;
}

void sends_commit(struct lane *lane)
{
	struct rdma_queue *queue = lane->own;
	struct ibv_qp_ex *qp = queue->connection.builder;
	int ret = qp ? ibv_wr_complete(qp) : post_list(queue);

	if (ret)
		lane_fail(lane, EPIPE, "cannot post a request: %s", strerror(abs(ret)));
}

void sends_init(struct lane *lane)
{
	struct rdma_queue *queue = lane->own;

	queue->opcode = adapter_opcode(lane->job->params.op, lane->flow->direction);
	for (int i = 0; i < DPUSCOPE_MAX_BATCH; i++)
		queue->sends[i] = (struct ibv_send_wr) {
			.next = &queue->sends[i + 1],
			.sg_list = &queue->sges[i],
			.num_sge = 1,
			.opcode = queue->opcode,
		};
}
