// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "credit.h"
#include "lane.h"
#include "names.h"

/*
 * After an error only wr_id says what a completion was for. It is one of these,
 * or else a posted operation's number in the run, or a data receive's length.
 */
#define ID_TOKEN_SENT		UINT64_MAX
#define ID_TOKEN_RECEIVED	(UINT64_MAX - 1)

/* A completion is asked for this many times in a queue's length, and after this much data. */
#define SIGNALS_PER_DEPTH	4
#define SIGNAL_BYTES		(256 * 1024)

/**
 * struct lane_slot - two rings that share their size
 * @bytes_through: by operation: the run's bytes, up to and with it
 * @ends_transfer: by operation: it is the last of its transfer
 * @start_ns: by transfer: when its first operation was posted
 */
struct lane_slot {
	uint64_t bytes_through;
	bool ends_transfer;
	uint64_t start_ns;
};

static struct lane_slot *slot(const struct lane *lane, uint64_t number)
{
	return &lane->slots[number & lane->slot_mask];
}

static void fail(struct lane *lane, const char *fault, int code)
{
	if (lane->state == LANE_FAILED)
		return;
	lane->state = LANE_FAILED;
	lane->fault = fault;
	lane->fault_errno = code;
}

int lane_explain(const struct lane *lane)
{
	const char *direction = names_direction(lane->route->direction);
	const struct ibv_wc *wc = &lane->fault_wc;

	if (wc->status != IBV_WC_SUCCESS)
		return error_set(EIO, "%s queue %u: %s: %s (vendor error %#x)", direction,
				 lane->queue, lane->fault, ibv_wc_status_str(wc->status),
				 wc->vendor_err);
	if (lane->fault_errno)
		return error_set(EIO, "%s queue %u: %s: %s", direction, lane->queue,
				 lane->fault, strerror(lane->fault_errno));
	return error_set(EPROTO, "%s queue %u: %s", direction, lane->queue, lane->fault);
}

static int status(const struct lane *lane)
{
	return lane->state == LANE_FAILED ? lane_explain(lane) : 0;
}

static void post_receives(struct lane *lane, struct ibv_recv_wr *wr)
{
	struct ibv_recv_wr *bad;
	int ret = ibv_post_recv(lane->qp, wr, &bad);

	if (ret)
		fail(lane, "cannot post a receive", abs(ret));
}

static void expect_token(struct lane *lane)
{
	struct ibv_recv_wr wr = { .wr_id = ID_TOKEN_RECEIVED }, *bad;
	struct ibv_sge nothing = {};

	if (!ibv_post_recv(lane->qp, &wr, &bad))
		return;
	/* siw wants an entry, though an empty one will do. */
	wr.sg_list = &nothing;
	wr.num_sge = 1;
	post_receives(lane, &wr);
}

static void post_sends(struct lane *lane, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;
	int ret = ibv_post_send(lane->qp, wr, &bad);

	if (ret)
		fail(lane, "cannot post a request", abs(ret));
}

static bool send_token(struct lane *lane)
{
	struct ibv_send_wr wr = {
		.wr_id = ID_TOKEN_SENT,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};

	if (lane->tokens_in_flight == CAPS_TOKEN_SLOTS || lane->state == LANE_FAILED)
		return false;
	lane->tokens_in_flight++;
	post_sends(lane, &wr);
	return true;
}

static void point_at_data(const struct route *route, const struct dpuscope_step *step,
			  struct ibv_sge *sge)
{
	sge->addr = (uintptr_t)(route->data + step->dpu_offset);
	sge->length = step->len;
	sge->lkey = route->mrs[step->dpu_offset >> route->dpu_shift]->lkey;
}

static void point_at_host(const struct route *route, const struct dpuscope_step *step,
			  struct ibv_send_wr *wr)
{
	uint64_t span = step->host_offset >> route->host_shift;
	const struct host_key *key = &route->keys[span - route->first_key];

	wr->wr.rdma.remote_addr = key->addr + (step->host_offset - (span << route->host_shift));
	wr->wr.rdma.rkey = key->rkey;
}

/*
 * mlx5 frees a send slot only when a later completion is polled. So fewer than
 * depth requests in a row go unsignalled, and never the last.
 */
static bool needs_signal(struct lane *lane, const struct dpuscope_step *step)
{
	lane->quiet_bytes += step->len;
	if (++lane->quiet_ops < lane->signal_ops && lane->quiet_bytes < SIGNAL_BYTES &&
	    lane->cursor.left && !(lane->timing && step->last))
		return false;
	lane->quiet_ops = 0;
	lane->quiet_bytes = 0;
	return true;
}

/* Returns whether the operation starts a transfer. */
static bool build_operation(struct lane *lane, struct ibv_send_wr *wr)
{
	const struct route *route = lane->route;
	struct lane_slot *own = slot(lane, lane->posted);
	struct dpuscope_step step;

	dpuscope_cursor_peek(&lane->cursor, &step);
	dpuscope_cursor_take(&lane->cursor, &step);
	point_at_data(route, &step, wr->sg_list);
	if (route->keys)
		point_at_host(route, &step, wr);
	wr->wr_id = lane->posted++;
	wr->send_flags = (needs_signal(lane, &step) ? IBV_SEND_SIGNALED : 0) |
			 (step.len <= lane->inline_bytes ? IBV_SEND_INLINE : 0);
	lane->posted_bytes += step.len;
	own->bytes_through = lane->posted_bytes;
	own->ends_transfer = step.last;
	return step.first;
}

static uint32_t send_room(const struct lane *lane)
{
	const struct route *route = lane->route;
	uint64_t limit = lane->completed + route->depth;

	if (route->op != DPUSCOPE_OP_RMA)
		limit = MIN(limit, credit_granted(route->ring, lane->tokens_received));
	return MIN(limit - lane->posted, LANE_BATCH);
}

static void stamp_starts(struct lane *lane, uint32_t transfers)
{
	uint64_t now_ns = monotonic_ns();

	if (!lane->time.start_ns)
		lane->time.start_ns = now_ns;
	while (lane->timing && transfers--)
		slot(lane, lane->started_transfers++)->start_ns = now_ns;
}

static bool post_operations(struct lane *lane)
{
	uint32_t room = send_room(lane), nr, transfers = 0;
	struct ibv_send_wr *last;

	for (nr = 0; nr < room && lane->cursor.left; nr++)
		transfers += build_operation(lane, &lane->sends[nr]);
	if (!nr)
		return false;

	last = &lane->sends[nr - 1];
	last->next = NULL;
	if (lane->timing || !lane->time.start_ns)
		stamp_starts(lane, transfers);
	post_sends(lane, lane->sends);
	last->next = last + 1;
	return true;
}

static bool post_data_receives(struct lane *lane)
{
	const struct route *route = lane->route;
	uint32_t room = MIN(lane->completed + route->ring - lane->posted, LANE_BATCH), nr;
	struct ibv_recv_wr *wr = NULL;
	struct dpuscope_step step;

	for (nr = 0; nr < room && lane->cursor.left; nr++) {
		wr = &lane->receives[nr];
		dpuscope_cursor_peek(&lane->cursor, &step);
		dpuscope_cursor_take(&lane->cursor, &step);
		point_at_data(route, &step, wr->sg_list);
		wr->wr_id = step.len;
	}
	if (!nr)
		return false;

	lane->posted += nr;
	wr->next = NULL;
	post_receives(lane, lane->receives);
	wr->next = wr + 1;
	if (!lane->cursor.left)
		expect_token(lane);
	return true;
}

static void end_transfer(struct lane *lane, uint64_t now_ns)
{
	uint64_t number = lane->ended_transfers++;
	uint64_t start_ns = slot(lane, number)->start_ns;

	if (lane->striped)
		lane->stripes[number] = (struct interval){ start_ns, now_ns };
	else
		dpuscope_histogram_add(lane->latency, now_ns - start_ns);
}

/* A queue completes in order, so one completion stands for all before it. */
static void complete_through(struct lane *lane, uint64_t number)
{
	lane->completed = number + 1;
	lane->completed_bytes = slot(lane, number)->bytes_through;
}

static void take_failure(struct lane *lane, const struct ibv_wc *wc)
{
	if (wc->wr_id >= ID_TOKEN_RECEIVED) {
		fail(lane, "the connection broke", 0);
	} else if (lane->route->role == ROLE_RECEIVER) {
		fail(lane, "a receive failed", 0);
	} else {
		/* What a flush skips over may have been lost as well. */
		if (wc->wr_id > lane->completed && wc->status != IBV_WC_WR_FLUSH_ERR)
			complete_through(lane, wc->wr_id - 1);
		fail(lane, "an operation failed", 0);
	}
	lane->fault_wc = *wc;
	/* An error ends the queue pair, and with it all that is in flight. */
	atomic_store(&lane->shown_errors, lane->posted - lane->completed);
}

static void take_token(struct lane *lane, const struct ibv_wc *wc)
{
	const struct route *route = lane->route;
	bool credit = route->role == ROLE_INITIATOR && route->op != DPUSCOPE_OP_RMA &&
		      lane->cursor.left;

	if (route->role != ROLE_RECEIVER)
		expect_token(lane);
	if (wc->opcode != IBV_WC_RECV) {
		fail(lane, "the host sent an operation in place of a token", 0);
	} else if (credit) {
		lane->tokens_received++;
	} else if (lane->closed || (route->role == ROLE_INITIATOR && !lane->tokens_sent)) {
		fail(lane, "the host sent a token out of turn", 0);
	} else {
		lane->closed = true;
		if (route->early_completion && lane->posted)
			lane->time.end_ns = monotonic_ns();
	}
}

static void take_data(struct lane *lane, const struct ibv_wc *wc)
{
	bool send = lane->route->op == DPUSCOPE_OP_SEND;

	if (wc->byte_len != wc->wr_id ||
	    wc->opcode != (send ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM))
		fail(lane, "the host sent an operation of the wrong length or kind", 0);
	lane->completed++;
}

static void take(struct lane *lane, const struct ibv_wc *wc, uint64_t now_ns)
{
	if (wc->status != IBV_WC_SUCCESS) {
		take_failure(lane, wc);
	} else if (wc->wr_id == ID_TOKEN_SENT) {
		lane->tokens_in_flight--;
	} else if (wc->wr_id == ID_TOKEN_RECEIVED) {
		take_token(lane, wc);
	} else if (lane->route->role == ROLE_RECEIVER) {
		take_data(lane, wc);
	} else {
		complete_through(lane, wc->wr_id);
		if (lane->timing && slot(lane, wc->wr_id)->ends_transfer)
			end_transfer(lane, now_ns);
	}
}

static bool all_completed(const struct lane *lane)
{
	return !lane->cursor.left && lane->completed == lane->posted;
}

static bool reap(struct lane *lane)
{
	struct ibv_wc wcs[LANE_BATCH];
	int nr = ibv_poll_cq(lane->cq, LANE_BATCH, wcs);
	uint64_t now_ns;

	if (nr <= 0) {
		if (nr)
			fail(lane, "cannot poll for completions", EIO);
		return false;
	}
	now_ns = lane->timing ? monotonic_ns() : 0;
	for (int i = 0; i < nr && lane->state != LANE_FAILED; i++)
		take(lane, &wcs[i], now_ns);

	if (lane->state == LANE_MOVING && all_completed(lane)) {
		if (lane->time.start_ns)
			lane->time.end_ns = now_ns ?: monotonic_ns();
		lane->state = LANE_CLOSING;
	}
	atomic_store_explicit(&lane->shown_bytes, lane->completed_bytes, memory_order_relaxed);
	atomic_store_explicit(&lane->shown_ops, lane->completed, memory_order_relaxed);
	return true;
}

/* All that this side should have sent in the run by now: credit first, then the closing one. */
static uint64_t tokens_due(const struct lane *lane)
{
	const struct route *route = lane->route;

	if (route->role == ROLE_INITIATOR)
		return lane->state == LANE_CLOSING;
	if (route->role == ROLE_TARGET)
		return lane->closed;
	return credit_tokens(route->ring, lane->posted, !lane->cursor.left) + lane->closed;
}

static void send_tokens(struct lane *lane)
{
	uint64_t due = tokens_due(lane);

	while (lane->tokens_sent < due && send_token(lane))
		lane->tokens_sent++;
	if (lane->state == LANE_CLOSING && lane->closed && !lane->tokens_in_flight)
		lane->state = LANE_DONE;
}

bool lane_step(struct lane *lane)
{
	bool initiator = lane->route->role == ROLE_INITIATOR;
	bool busy = reap(lane);

	if (lane->state == LANE_MOVING)
		busy |= initiator ? post_operations(lane) : post_data_receives(lane);
	if (lane->state == LANE_CLOSING || (busy && !initiator))
		send_tokens(lane);
	return busy;
}

static void reset(struct lane *lane)
{
	lane->time = (struct interval){};
	lane->closed = false;
	lane->posted = 0;
	lane->posted_bytes = 0;
	lane->completed = 0;
	lane->completed_bytes = 0;
	lane->started_transfers = 0;
	lane->ended_transfers = 0;
	lane->tokens_received = 0;
	lane->tokens_sent = 0;
	memset(lane->stripes, 0, sizeof(lane->stripes));
	atomic_store(&lane->shown_bytes, 0);
	atomic_store(&lane->shown_ops, 0);
}

int lane_arm(struct lane *lane, uint64_t count, bool timing)
{
	const struct route *route = lane->route;

	reset(lane);
	lane->timing = timing && route->role == ROLE_INITIATOR && !route->early_completion;
	lane->striped = dpuscope_plan_striped(count, route->queues);
	dpuscope_cursor_init(&lane->cursor, &route->layout, &route->split, route->direction, count,
			     lane->queue, route->queues, DPUSCOPE_PLAN_ALIGN);
	if (route->role == ROLE_TARGET)
		lane->cursor.left = 0;
	lane->state = lane->cursor.left ? LANE_MOVING : LANE_CLOSING;

	if (route->role == ROLE_RECEIVER) {
		if (!lane->cursor.left)
			expect_token(lane);
		while (lane->state == LANE_MOVING && post_data_receives(lane))
			;
	}
	return status(lane);
}

int lane_greet(struct lane *lane)
{
	send_token(lane);
	return status(lane);
}

void lane_progress(struct lane *lane, struct progress *sum)
{
	sum->bytes += atomic_load_explicit(&lane->shown_bytes, memory_order_relaxed);
	sum->ops += atomic_load_explicit(&lane->shown_ops, memory_order_relaxed);
	sum->errors += atomic_load_explicit(&lane->shown_errors, memory_order_relaxed);
}

static enum ibv_wr_opcode opcode(const struct route *route)
{
	if (route->op == DPUSCOPE_OP_SEND)
		return IBV_WR_SEND;
	if (route->op == DPUSCOPE_OP_WRITE_IMM)
		return IBV_WR_RDMA_WRITE_WITH_IMM;
	return route->direction == DPUSCOPE_TO_HOST ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ;
}

static bool init_initiator(struct lane *lane)
{
	uint32_t depth = lane->route->depth, slots = 1;

	while (slots < depth)
		slots *= 2;
	lane->slot_mask = slots - 1;
	lane->signal_ops = MIN(MAX(depth / SIGNALS_PER_DEPTH, 1), LANE_BATCH);
	lane->slots = calloc(slots, sizeof(*lane->slots));
	lane->sends = calloc(LANE_BATCH, sizeof(*lane->sends));
	lane->latency = calloc(1, sizeof(*lane->latency));
	if (!lane->slots || !lane->sends || !lane->latency)
		return false;

	for (int i = 0; i < LANE_BATCH; i++)
		lane->sends[i] = (struct ibv_send_wr) {
			.next = &lane->sends[i + 1],
			.sg_list = &lane->sges[i],
			.num_sge = 1,
			.opcode = opcode(lane->route),
		};
	return true;
}

static bool init_receiver(struct lane *lane)
{
	lane->receives = calloc(LANE_BATCH, sizeof(*lane->receives));
	if (!lane->receives)
		return false;

	for (int i = 0; i < LANE_BATCH; i++)
		lane->receives[i] = (struct ibv_recv_wr) {
			.next = &lane->receives[i + 1],
			.sg_list = &lane->sges[i],
			.num_sge = lane->route->op == DPUSCOPE_OP_SEND,
		};
	return true;
}

int lane_init(struct lane *lane)
{
	enum role role = lane->route->role;

	lane->sges = calloc(LANE_BATCH, sizeof(*lane->sges));
	if (!lane->sges || (role == ROLE_INITIATOR && !init_initiator(lane)) ||
	    (role == ROLE_RECEIVER && !init_receiver(lane)))
		return error_set(ENOMEM, "no memory for a queue of depth %u",
				 lane->route->depth);

	/* A receiver has none standing, since the host's data would land in them. */
	for (int i = 0; role != ROLE_RECEIVER && i < CAPS_TOKEN_SLOTS; i++)
		expect_token(lane);
	return status(lane);
}

void lane_free(struct lane *lane)
{
	free(lane->latency);
	free(lane->slots);
	free(lane->sends);
	free(lane->receives);
	free(lane->sges);
}
