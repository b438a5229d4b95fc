// SPDX-License-Identifier: GPL-2.0
/* The timed path. uapi/dpuscope_wire.h says what the notices mean. */
#include "queue.h"

#define ID_KIND(id)	((id) >> 56)
#define ID_VALUE(id)	((u32)(id))

int dpuscope_rdma_lane_fail(struct dpuscope_lane *lane, int code, const char *fmt, ...)
{
	struct va_format text = { .fmt = fmt };
	va_list args;

	va_start(args, fmt);
	text.va = &args;
	code = dpuscope_job_fail(lane->job, code, "%s queue %u: %pV",
				 dpuscope_direction_names[lane->direction], lane->queue, &text);
	va_end(args);
	return code;
}

static int check_post(struct dpuscope_rdma_queue *queue, int ret)
{
	if (likely(!ret))
		return 0;
	return dpuscope_rdma_lane_fail(queue->lane, -EIO,
				       "the device refused a request (%pe): it has failed, or the agent disconnected",
				       ERR_PTR(ret));
}

static int violation(struct dpuscope_rdma_queue *queue, const char *what)
{
	return dpuscope_rdma_lane_fail(queue->lane, -EPROTO,
				       "the agent broke the protocol: it sent %s", what);
}

int dpuscope_rdma_lane_expect_notice(struct dpuscope_rdma_queue *queue)
{
	struct ib_recv_wr wr = { .wr_id = dpuscope_rdma_id(DPUSCOPE_RDMA_NOTICE_IN, 0) };

	return ib_post_recv(queue->conn.qp, &wr, NULL);
}

/* The send queue must have room. */
static int send_notice(struct dpuscope_rdma_queue *queue)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .send_flags = IB_SEND_SIGNALED };

	dpuscope_rdma_sq_take(&queue->sq, 1, true);
	wr.wr_id = dpuscope_rdma_id(DPUSCOPE_RDMA_NOTICE_OUT, queue->sq.taken);
	return check_post(queue, ib_post_send(queue->conn.qp, &wr, NULL));
}

/* A notice that finds the send queue full is sent once a completion has made room. */
static int send_credit(struct dpuscope_rdma_queue *queue)
{
	int ret = 0;

	while (!ret && dpuscope_credit_due(&queue->credit, queue->all_posted) &&
	       dpuscope_rdma_sq_room(&queue->sq)) {
		dpuscope_credit_grant(&queue->credit);
		ret = send_notice(queue);
	}
	return ret;
}

static void prepare_chain(struct dpuscope_rdma_queue *queue)
{
	const struct dpuscope_lane *lane = queue->lane;
	struct dpuscope_rdma_work *work;

	for (work = queue->chain; work < queue->chain + DPUSCOPE_MAX_BATCH; work++) {
		if (lane->role == DPUSCOPE_ROLE_RECEIVER)
			work->receive = (struct ib_recv_wr){
				.next = &work[1].receive,
				.sg_list = &work->sge,
				.num_sge = lane->job->params.op == DPUSCOPE_OP_SEND,
			};
		else
			work->send.wr = (struct ib_send_wr){
				.next = &work[1].send.wr,
				.sg_list = &work->sge,
				.num_sge = 1,
				.opcode = queue->route->opcode,
			};
	}
}

void dpuscope_rdma_lane_begin(struct dpuscope_lane *lane)
{
	struct dpuscope_rdma_queue *queue = lane->priv;

	prepare_chain(queue);
	dpuscope_credit_init(&queue->credit, lane->job->ring);
	queue->all_posted = !lane->cursor.left;
	queue->notice_sent = false;
	queue->notice_received = false;
	if (lane->role == DPUSCOPE_ROLE_RECEIVER && queue->all_posted)
		check_post(queue, dpuscope_rdma_lane_expect_notice(queue));
}

static struct ib_sge sge_of(const struct dpuscope_rdma_route *route,
			    const struct dpuscope_step *step)
{
	u64 span = step->host_offset >> route->host_shift;

	return (struct ib_sge){
		.addr = step->host_offset,
		.length = step->len,
		.lkey = route->region.mrs[span - route->region.extent.first]->lkey,
	};
}

static void chain_receives(struct dpuscope_rdma_queue *queue, const struct dpuscope_series *series)
{
	struct dpuscope_rdma_work *work = &queue->chain[queue->nr_chained];
	struct dpuscope_rdma_work *end = work + series->nr;
	struct ib_sge sge = sge_of(queue->route, &series->step);

	for (; work < end; work++, sge.addr += series->stride) {
		work->sge = sge;
		work->receive.wr_id = dpuscope_rdma_id(DPUSCOPE_RDMA_DATA_IN, sge.length);
	}
}

static void chain_sends(struct dpuscope_rdma_queue *queue, const struct dpuscope_series *series)
{
	struct dpuscope_rdma_work *work = &queue->chain[queue->nr_chained];
	struct dpuscope_rdma_work *end = work + series->nr;
	const struct dpuscope_rdma_route *route = queue->route;
	struct ib_sge sge = sge_of(route, &series->step);
	u64 offset = series->step.dpu_offset, stride = series->stride;
	struct dpuscope_rdma_key key = {};
	u32 number = queue->sq.taken;

	if (route->keys) {
		key = route->keys[offset >> route->dpu_shift];
		key.addr += offset & (BIT_ULL(route->dpu_shift) - 1);
	}
	for (; work < end; work++, sge.addr += stride) {
		work->sge = sge;
		work->send.wr.wr_id = dpuscope_rdma_id(DPUSCOPE_RDMA_DATA_OUT, ++number);
		work->send.wr.send_flags = 0;
		work->send.remote_addr = key.addr;
		work->send.rkey = key.rkey;
	}
	if (series->dpu_stride)
		for (work = end - series->nr; work < end; work++, key.addr += series->dpu_stride)
			work->send.remote_addr = key.addr;
	if (dpuscope_rdma_sq_take(&queue->sq, series->nr, series->signal))
		end[-1].send.wr.send_flags = IB_SEND_SIGNALED;
}

int dpuscope_rdma_lane_submit(struct dpuscope_lane *lane, struct dpuscope_request *req)
{
	struct dpuscope_rdma_queue *queue = lane->priv;
	u32 room = dpuscope_rdma_sq_room(&queue->sq);

	if (lane->role == DPUSCOPE_ROLE_RECEIVER) {
		chain_receives(queue, &req->series);
	} else {
		if (queue->uses_credit)
			room = min_t(u64, room, dpuscope_credit_left(&queue->credit));
		if (!room)
			return -EAGAIN;
		if (room < req->series.nr)
			dpuscope_request_shorten(req, room);
		chain_sends(queue, &req->series);
	}
	queue->nr_chained += req->series.nr;
	queue->credit.posted += req->series.nr;
	queue->all_posted = req->final;
	return 0;
}

int dpuscope_rdma_lane_commit(struct dpuscope_lane *lane)
{
	struct dpuscope_rdma_queue *queue = lane->priv;
	struct dpuscope_rdma_work *last = &queue->chain[queue->nr_chained - 1];
	struct ib_qp *qp = queue->conn.qp;
	int ret;

	queue->nr_chained = 0;
	if (lane->role != DPUSCOPE_ROLE_RECEIVER) {
		last->send.wr.next = NULL;
		ret = ib_post_send(qp, &queue->chain->send.wr, NULL);
		last->send.wr.next = &last[1].send.wr;
		return check_post(queue, ret);
	}

	last->receive.next = NULL;
	ret = ib_post_recv(qp, &queue->chain->receive, NULL);
	last->receive.next = &last[1].receive;
	if (!ret && queue->all_posted)
		ret = dpuscope_rdma_lane_expect_notice(queue);
	return check_post(queue, ret) ?: send_credit(queue);
}

static int reap_failure(struct dpuscope_rdma_queue *queue, const struct ib_wc *wc)
{
	static const char *const kinds[] = {
		[DPUSCOPE_RDMA_DATA_OUT]	= "an operation",
		[DPUSCOPE_RDMA_DATA_IN]		= "a receive",
		[DPUSCOPE_RDMA_NOTICE_OUT]	= "a notice to the agent",
		[DPUSCOPE_RDMA_NOTICE_IN]	= "a notice from the agent",
		[DPUSCOPE_RDMA_REGISTRATION]	= "a memory registration",
	};
	struct dpuscope_lane *lane = queue->lane;
	u64 kind = ID_KIND(wc->wr_id);

	/* An error ends the QP, and so fails every operation that the host has in flight. */
	if (lane->role == DPUSCOPE_ROLE_INITIATOR && !queue->notice_sent &&
	    queue->phase == DPUSCOPE_RDMA_RUNNING)
		lane->errors += dpuscope_rdma_sq_used(&queue->sq);
	if (wc->status == IB_WC_WR_FLUSH_ERR || kind >= ARRAY_SIZE(kinds))
		return dpuscope_rdma_lane_fail(lane, -ECONNRESET,
					       "the connection broke: the agent disconnected, or one of its operations was refused");
	return dpuscope_rdma_lane_fail(lane, -EIO, "%s failed: %s (vendor error %#x)%s",
				       kinds[kind], ib_wc_status_msg(wc->status), wc->vendor_err,
				       wc->status == IB_WC_RETRY_EXC_ERR ?
				       "; the agent is gone, or the link is down" : "");
}

/* Sends complete in order, so a completion also covers the unsignalled sends before it. */
static int reap_send(struct dpuscope_rdma_queue *queue, const struct ib_wc *wc)
{
	u32 nr = dpuscope_rdma_sq_free(&queue->sq, ID_VALUE(wc->wr_id));

	if (ID_KIND(wc->wr_id) != DPUSCOPE_RDMA_DATA_OUT) {
		queue->reaped_unseen = true;
		return queue->lane->role == DPUSCOPE_ROLE_RECEIVER ? send_credit(queue) : 0;
	}
	return nr;
}

static int reap_receive(struct dpuscope_rdma_queue *queue, const struct ib_wc *wc)
{
	bool is_send = queue->lane->job->params.op == DPUSCOPE_OP_SEND;

	if (unlikely(wc->opcode != (is_send ? IB_WC_RECV : IB_WC_RECV_RDMA_WITH_IMM) ||
		     wc->byte_len != ID_VALUE(wc->wr_id)))
		return violation(queue, "an operation of the wrong kind or length");
	return 1;
}

/*
 * The host needs all of its credit before it can post its last operation. So a notice
 * brings credit until the host has sent its closing notice, and the next one answers that.
 */
static int reap_notice(struct dpuscope_rdma_queue *queue, const struct ib_wc *wc)
{
	enum dpuscope_role role = queue->lane->role;
	bool is_credit = role == DPUSCOPE_ROLE_INITIATOR && !queue->notice_sent &&
			 queue->phase == DPUSCOPE_RDMA_RUNNING;

	if (wc->opcode != IB_WC_RECV || wc->byte_len)
		return violation(queue, "data in place of a notice");
	if (is_credit ? !queue->uses_credit || !dpuscope_credit_expected(&queue->credit) :
			queue->notice_received)
		return violation(queue, "a notice out of turn");
	if (is_credit)
		dpuscope_credit_grant(&queue->credit);
	else
		queue->notice_received = true;
	queue->reaped_unseen = true;
	if (role == DPUSCOPE_ROLE_RECEIVER)
		return 0;
	return check_post(queue, dpuscope_rdma_lane_expect_notice(queue));
}

static int reap_one(struct dpuscope_rdma_queue *queue, const struct ib_wc *wc)
{
	if (unlikely(wc->status != IB_WC_SUCCESS))
		return reap_failure(queue, wc);
	switch (ID_KIND(wc->wr_id)) {
	case DPUSCOPE_RDMA_DATA_IN:
		return reap_receive(queue, wc);
	case DPUSCOPE_RDMA_NOTICE_IN:
		return reap_notice(queue, wc);
	default:
		return reap_send(queue, wc);
	}
}

int dpuscope_rdma_lane_reap(struct dpuscope_lane *lane, u32 *tags)
{
	struct dpuscope_rdma_queue *queue = lane->priv;
	int polled, nr = 0, i;

	polled = ib_poll_cq(queue->conn.cq, DPUSCOPE_RDMA_POLL, queue->completions);
	if (unlikely(polled < 0))
		return dpuscope_rdma_lane_fail(lane, -EIO, "the device cannot be polled: %pe",
					       ERR_PTR(polled));
	for (i = 0; i < polled; i++) {
		int ret = reap_one(queue, &queue->completions[i]);

		if (unlikely(ret < 0))
			return nr ?: ret;
		nr += ret;
	}
	return nr;
}

int dpuscope_rdma_lane_flush(struct dpuscope_lane *lane)
{
	struct dpuscope_rdma_queue *queue = lane->priv;
	bool may_send = lane->role == DPUSCOPE_ROLE_INITIATOR || queue->notice_received;

	if (!queue->notice_sent && may_send && dpuscope_rdma_sq_room(&queue->sq)) {
		queue->notice_sent = true;
		return send_notice(queue) ?: -EAGAIN;
	}
	/* The next run starts with an empty send queue, which reap_send() relies on. */
	if (queue->notice_sent && queue->notice_received && !dpuscope_rdma_sq_used(&queue->sq))
		return 0;
	return -EAGAIN;
}

bool dpuscope_rdma_lane_arm(struct dpuscope_lane *lane)
{
	struct dpuscope_rdma_queue *queue = lane->priv;

	/* A notice may have made room for a submit that the core has not tried again. */
	if (queue->reaped_unseen) {
		queue->reaped_unseen = false;
		return true;
	}
	return ib_req_notify_cq(queue->conn.cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0;
}
