// SPDX-License-Identifier: GPL-2.0
/* The timed path of the RDMA mover: receives, notices and completions on one queue pair. */
#include <stdlib.h>
#include <sys/param.h>

#include "agent/movers/completions.h"
#include "rdma.h"

/*
 * After an error, only wr_id says what a completion was for. It is one of these,
 * or an operation's number in the run, or the length that a receive expects.
 */
#define ID_NOTICE_SENT		UINT64_MAX
#define ID_NOTICE_RECEIVED	COMPLETIONS_FIRST_OTHER_ID

static void post_receives(struct lane *lane, struct ibv_recv_wr *wr)
{
	struct rdma_queue *queue = lane->own;
	struct ibv_recv_wr *bad;
	int ret = ibv_post_recv(queue->connection.qp, wr, &bad);

	if (ret)
		lane_fail(lane, EPIPE, "cannot post a receive: %s", strerror(abs(ret)));
}

static void expect_notice(struct lane *lane)
{
	struct ibv_recv_wr wr = { .wr_id = ID_NOTICE_RECEIVED }, *bad;
	struct rdma_queue *queue = lane->own;
	struct ibv_sge nothing = {};

	if (!ibv_post_recv(queue->connection.qp, &wr, &bad))
		return;
	/* siw refuses a receive that has no scatter entry, and accepts an empty entry. */
	wr.sg_list = &nothing;
	wr.num_sge = 1;
	post_receives(lane, &wr);
}

static bool send_notice(struct lane *lane)
{
	struct rdma_queue *queue = lane->own;
	struct ibv_send_wr *bad, wr = {
		.wr_id = ID_NOTICE_SENT,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};
	int ret;

	if (queue->notices_in_flight == ADAPTER_NOTICES || lane->state == LANE_FAILED)
		return false;
	queue->notices_in_flight++;
	ret = ibv_post_send(queue->connection.qp, &wr, &bad);
	if (ret)
		lane_fail(lane, EPIPE, "cannot post a request: %s", strerror(abs(ret)));
	return true;
}

static void give_credit(struct lane *lane)
{
	struct rdma_queue *queue = lane->own;

	while (dpuscope_credit_due(&queue->credit, !lane->cursor.left) && send_notice(lane))
		dpuscope_credit_grant(&queue->credit);
}

static void submit_receives(struct lane *lane, uint32_t room)
{
	struct rdma_queue *queue = lane->own;
	struct dpuscope_series series;
	uint32_t nr = 0;

	while (nr < room && lane->cursor.left) {
		uint32_t end = nr + lane_take(lane, room - nr, lane->dpu.stride, &series);
		struct ibv_sge data = keys_dpu_data(lane->flow, &series.step);

		for (; nr < end; nr++, data.addr += series.dpu_stride) {
			queue->sges[nr] = data;
			queue->receives[nr].wr_id = data.length;
		}
	}
	queue->nr_queued = nr;
}

static noinline void commit_receives(struct lane *lane)
{
	struct rdma_queue *queue = lane->own;
	uint32_t nr = queue->nr_queued;

	queue->credit.posted += nr;
	queue->receives[nr - 1].next = NULL;
	post_receives(lane, queue->receives);
	queue->receives[nr - 1].next = &queue->receives[nr];
	if (!lane->cursor.left)
		expect_notice(lane);
	give_credit(lane);
}

void queue_submit(struct lane *lane, uint32_t room)
{
	struct rdma_queue *queue = lane->own;

	queue->submit(lane, room);
}

void queue_commit(struct lane *lane)
{
	if (lane->flow->role == ROLE_INITIATOR)
		sends_commit(lane);
	else
		commit_receives(lane);
}

/* Returns whether the failure shows that the operations before it have succeeded. */
static bool take_failure(struct lane *lane, const struct ibv_wc *wc)
{
	bool notice = wc->wr_id >= ID_NOTICE_RECEIVED, receiver = lane->flow->role == ROLE_RECEIVER;

	lane_fail(lane, EIO, "%s: %s (vendor error %#x)", notice ? "the connection broke" :
		  receiver ? "a receive failed" : "an operation failed",
		  ibv_wc_status_str(wc->status), wc->vendor_err);
	/* The unsignalled operations before a flushed one may have been lost as well. */
	return !notice && !receiver && wc->wr_id > lane->completed &&
	       wc->status != IBV_WC_WR_FLUSH_ERR;
}

static void take_notice(struct lane *lane, const struct ibv_wc *wc)
{
	bool initiator = lane->flow->role == ROLE_INITIATOR;
	struct rdma_queue *queue = lane->own;

	if (lane->flow->role != ROLE_RECEIVER)
		expect_notice(lane);
	if (wc->opcode != IBV_WC_RECV)
		lane_fail(lane, EPROTO, "the host sent an operation in place of a notice");
	else if (initiator && lane->job->params.op != DPUSCOPE_OP_RMA && lane->cursor.left)
		dpuscope_credit_grant(&queue->credit);
	else if (queue->closing_received || (initiator && !queue->closing_sent))
		lane_fail(lane, EPROTO, "the host sent a notice out of turn");
	else
		queue->closing_received = true;
}

/* Returns the number of the receive. */
static uint64_t take_data(struct lane *lane, const struct ibv_wc *wc)
{
	bool send = lane->job->params.op == DPUSCOPE_OP_SEND;
	struct rdma_queue *queue = lane->own;

	if (wc->byte_len != wc->wr_id ||
	    wc->opcode != (send ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM))
		lane_fail(lane, EPROTO, "the host sent an operation of the wrong length or kind");
	return queue->received++;
}

/* Returns whether @wc stands for an operation that has completed, and then gives its @number. */
static bool take(struct lane *lane, const struct ibv_wc *wc, uint64_t *number)
{
	struct rdma_queue *queue = lane->own;

	if (wc->status != IBV_WC_SUCCESS) {
		*number = wc->wr_id - 1;
		return take_failure(lane, wc);
	}
	if (wc->wr_id < ID_NOTICE_RECEIVED) {
		*number = lane->flow->role == ROLE_RECEIVER ? take_data(lane, wc) : wc->wr_id;
		return true;
	}
	if (wc->wr_id == ID_NOTICE_SENT)
		queue->notices_in_flight--;
	else
		take_notice(lane, wc);
	return false;
}

static noinline uint32_t reap_into_array(struct lane *lane, uint64_t *numbers)
{
	struct rdma_queue *queue = lane->own;
	struct ibv_wc wcs[DPUSCOPE_BATCH];
	int polled = ibv_poll_cq(queue->connection.cq, DPUSCOPE_BATCH, wcs);
	uint32_t nr = 0;

	if (polled <= 0)
		return polled ? completions_fail(lane) : 0;
	for (struct ibv_wc *wc = wcs; wc < wcs + polled && lane->state != LANE_FAILED; wc++)
		nr += take(lane, wc, &numbers[nr]);
	if (lane->flow->role == ROLE_RECEIVER)
		give_credit(lane);
	return nr;
}

/* The poll ends first, since a notice posts a receive, whose completion needs room in the CQ. */
static noinline bool end_poll_and_take(struct lane *lane, struct ibv_cq_ex *cq, uint64_t *number)
{
	struct ibv_wc wc = { .wr_id = cq->wr_id, .status = cq->status };

	if (wc.status == IBV_WC_SUCCESS)
		wc.opcode = ibv_wc_read_opcode(cq);
	else
		wc.vendor_err = ibv_wc_read_vendor_err(cq);
	ibv_end_poll(cq);
	return take(lane, &wc, number);
}

/*
 * Reads an initiator's completions where they are. It looks past notices, since a worker
 * that has been given no operation may go to sleep.
 */
static uint32_t reap_in_place(struct lane *lane, struct ibv_cq_ex *cq, uint64_t *numbers)
{
	for (int notices = 0; notices < DPUSCOPE_BATCH; notices++) {
		int ret = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){});

		if (ret)
			return ret == ENOENT ? 0 : completions_fail(lane);
		if (completions_at_operation(cq))
			return completions_take(lane, cq, numbers, end_poll_and_take);
		if (end_poll_and_take(lane, cq, numbers))
			return 1;
		if (lane->state == LANE_FAILED)
			break;
	}
	return 0;
}

uint32_t queue_reap(struct lane *lane, uint64_t *numbers)
{
	struct rdma_queue *queue = lane->own;
	struct ibv_cq_ex *cq = queue->connection.poller;

	return cq ? reap_in_place(lane, cq, numbers) : reap_into_array(lane, numbers);
}

/* The initiator sends a closing notice, and the other side answers it with one. */
bool queue_flush(struct lane *lane)
{
	struct rdma_queue *queue = lane->own;

	if (!queue->closing_sent && (lane->flow->role == ROLE_INITIATOR || queue->closing_received))
		queue->closing_sent = send_notice(lane);
	return queue->closing_sent && queue->closing_received && !queue->notices_in_flight;
}

int queue_begin(struct lane *lane)
{
	const struct rdma_keys *keys = lane->flow->own;
	struct rdma_queue *queue = lane->own;

	if (keys->known != keys->wanted)
		return error_set(EPROTO, "the host asked for a run before it had sent its %s keys",
				 dpuscope_direction_names[lane->flow->direction]);
	dpuscope_credit_init(&queue->credit, lane->job->ring);
	queue->received = 0;
	queue->closing_sent = false;
	queue->closing_received = false;
	if (lane->flow->role == ROLE_INITIATOR)
		sends_begin(lane);
	else
		queue->submit = submit_receives;
	if (lane->flow->role == ROLE_RECEIVER && !lane->cursor.left)
		expect_notice(lane);
	return 0;
}

int queue_greet(struct lane *lane)
{
	send_notice(lane);
	return lane_error(lane);
}

int queue_init(struct lane *lane)
{
	bool receiver = lane->flow->role == ROLE_RECEIVER;
	struct rdma_queue *queue = lane->own;

	if (lane->flow->role == ROLE_INITIATOR)
		sends_init(lane);
	for (int i = 0; receiver && i < DPUSCOPE_MAX_BATCH; i++)
		queue->receives[i] = (struct ibv_recv_wr) {
			.next = &queue->receives[i + 1],
			.sg_list = &queue->sges[i],
			.num_sge = lane->job->params.op == DPUSCOPE_OP_SEND,
		};
	/* A receiver keeps no receives for notices posted, since data would land in them. */
	for (int i = 0; !receiver && i < ADAPTER_NOTICES; i++)
		expect_notice(lane);
	return lane_error(lane);
}
