// SPDX-License-Identifier: GPL-2.0
/*
 * The timed path of the DMA mover. A queue has room for the lane's depth, and the lane
 * counts an entry as free only after a completion at or past it, so none is ever overrun.
 */
#include "dma.h"

void copies_submit(struct lane *lane, uint32_t room)
{
	bool to_host = lane->flow->direction == DPUSCOPE_TO_HOST;
	struct dma_lane *own = lane->own;

	dma_queue_begin(&own->queue);
	for (; room && lane->cursor.left; room--) {
		struct dma_place host = own->host, dpu = own->dpu;
		uint64_t number = lane->posted;
		struct dpuscope_step step;
		unsigned int flags = lane_take(lane, &step) ? IBV_SEND_SIGNALED : 0;

		if (step.host_offset + step.len > own->host_bytes) {
			lane_fail(lane, ERANGE, "a copy at %llu would leave the host's buffer",
				  step.host_offset);
			return;
		}
		host.addr += step.host_offset;
		dpu.addr += step.dpu_offset;
		dma_queue_copy(&own->queue, number, flags, to_host ? host : dpu,
			       to_host ? dpu : host, step.len);
	}
}

void copies_commit(struct lane *lane)
{
	struct dma_lane *own = lane->own;
	int errnum = dma_queue_commit(&own->queue);

	if (errnum)
		lane_fail(lane, EPIPE, "cannot post a copy: %s", strerror(errnum));
}

uint32_t copies_reap(struct lane *lane, uint64_t *numbers)
{
	struct dma_lane *own = lane->own;
	struct ibv_wc wcs[DPUSCOPE_BATCH];
	int polled = ibv_poll_cq(own->queue.cq, DPUSCOPE_BATCH, wcs), nr;

	for (nr = 0; nr < polled && wcs[nr].status == IBV_WC_SUCCESS; nr++)
		numbers[nr] = wcs[nr].wr_id;
	if (nr == polled)
		return nr;
	if (polled < 0) {
		lane_fail(lane, EPIPE, "cannot poll for completions");
		return 0;
	}

	dma_queue_failure(&wcs[nr]);
	lane_fail(lane, EIO, "%s", error_text());
	/* The copies before a failed one have succeeded, unless it was only flushed. */
	if (wcs[nr].status == IBV_WC_WR_FLUSH_ERR || wcs[nr].wr_id <= lane->completed)
		return nr;
	numbers[nr] = wcs[nr].wr_id - 1;
	return nr + 1;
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
