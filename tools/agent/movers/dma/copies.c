// SPDX-License-Identifier: GPL-2.0
/*
 * The timed path of the DMA mover. A queue has room for the lane's depth, and the lane
 * counts an entry as free only after a completion at or past it, so none is ever overrun.
 */
#include "agent/movers/completions.h"
#include "dma.h"

static __always_inline void build_batch(struct lane *lane, uint32_t room, bool to_host,
					bool dpu_window)
{
	struct dma_lane *own = lane->own;
	struct dpuscope_series series;

	do {
		struct dma_place host = own->host, dpu = own->dpu;
		uint64_t number = lane->posted, last;

		room -= lane_take(lane, room, dpu_window, &series);
		last = series.step.host_offset + (series.nr - 1) * series.stride;
		if (last + series.step.len > own->host_bytes) {
			lane_fail(lane, ERANGE, "a copy at %ju would leave the host's buffer",
				  last);
			return;
		}
		host.addr += series.step.host_offset;
		dpu.addr += series.step.dpu_offset;
		dma_queue_copies(&own->queue, number, series.nr,
				 series.signal ? IBV_SEND_SIGNALED : 0,
				 to_host ? host : dpu, to_host ? series.stride : series.dpu_stride,
				 to_host ? dpu : host, to_host ? series.dpu_stride : series.stride,
				 series.step.len);
	} while (room && lane->cursor.left);
}

static noinline void build_in_window(struct lane *lane, uint32_t room, bool to_host)
{
	build_batch(lane, room, to_host, true);
}

void copies_submit(struct lane *lane, uint32_t room)
{
	bool to_host = lane->flow->direction == DPUSCOPE_TO_HOST;
	struct dma_lane *own = lane->own;

	dma_queue_begin(&own->queue);
	if (lane->dpu.stride)
		build_in_window(lane, room, to_host);
	else if (to_host)
		build_batch(lane, room, true, false);
	else
		build_batch(lane, room, false, false);
}

void copies_commit(struct lane *lane)
{
	struct dma_lane *own = lane->own;
	int errnum = dma_queue_commit(&own->queue);

	if (errnum)
		lane_fail(lane, EPIPE, "cannot post a copy: %s", strerror(errnum));
}

/* The queue has nothing but copies, so any other completion is a failure. */
static noinline bool end_poll_and_fail(struct lane *lane, struct ibv_cq_ex *cq, uint64_t *number)
{
	struct ibv_wc wc = {
		.wr_id = cq->wr_id,
		.status = cq->status,
		.vendor_err = ibv_wc_read_vendor_err(cq),
	};

	ibv_end_poll(cq);
	dma_queue_failure(&wc);
	lane_fail(lane, EIO, "%s", error_text());
	*number = wc.wr_id - 1;
	/* The unsignalled copies before a flushed one may have been lost as well. */
	return wc.status != IBV_WC_WR_FLUSH_ERR && wc.wr_id > lane->completed;
}

uint32_t copies_reap(struct lane *lane, uint64_t *numbers)
{
	struct ibv_cq_ex *cq = ((struct dma_lane *)lane->own)->queue.poller;
	int ret = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){});

	if (ret)
		return ret == ENOENT ? 0 : completions_fail(lane);
	return completions_take(lane, cq, numbers, end_poll_and_fail);
}

void copies_request_event(struct lane *lane)
{
	struct dma_lane *own = lane->own;

	ibv_req_notify_cq(own->queue.cq, 0);
}

void copies_take_event(struct lane *lane)
{
	struct dma_lane *own = lane->own;
	struct ibv_cq *cq;
	void *context;

	if (!ibv_get_cq_event(own->channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
}
