// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "dma/failure.h"
#include "dma/port.h"

#define SCRATCH_BYTES	64
/* A request and a completion, in rings whose lengths are rounded up to a power of two. */
#define ENTRY_BYTES	(2 * (64 + 64))

/* A copy on an idle card takes a few microseconds. */
#define SPIN_NS		(100 * NSEC_PER_USEC)
#define MAX_SLEEP_US	1000

/* No packet is sent, so these only have to be valid. */
#define RD_ATOMIC	1
#define RNR_TIMER	12
#define ACK_TIMEOUT	14
#define RETRIES		7
#define HOP_LIMIT	64

static int modify(struct dma_queue *queue, struct ibv_qp_attr *attr, int mask)
{
	return dma_library.modify_qp(&queue->qp->qp_base, attr, IBV_QP_STATE | mask);
}

/* On a card with dma_mmo_qp, libmlx5 turns the engine on with a second command of its own. */
static int to_init(struct dma_queue *queue, struct dma_card *card)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = DMA_PORT,
		.qp_access_flags = IBV_ACCESS_LOCAL_WRITE,
	};
	int errnum = modify(queue, &attr, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);

	if (!errnum)
		return 0;
	if (card->caps.engine_on_qp) {
		dma_fail_errno(card, "INIT2INIT_QP", errnum);
		return error_prefix(-errnum,
				    "cannot start a queue (RST2INIT_QP) and turn its DMA engine on, which libmlx5 37.0 and 37.1 get wrong");
	}
	return dma_fail_errno(card, "RST2INIT_QP", errnum);
}

/*
 * RoCE needs a GID. The first is normally a link-local one of RoCE v1, which needs no IP
 * address, and from which the kernel gets a MAC address without a route. Any other that
 * the kernel can resolve does as well.
 */
static int to_ready_to_receive(struct dma_queue *queue, struct dma_card *card)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.dest_qp_num = queue->qp->qp_base.qp_num,
		.max_dest_rd_atomic = RD_ATOMIC,
		.min_rnr_timer = RNR_TIMER,
		.ah_attr = { .port_num = DMA_PORT, .grh.hop_limit = HOP_LIMIT },
	};
	struct ibv_global_route *route = &attr.ah_attr.grh;
	int index = -1, first_errnum = 0;
	struct ibv_port_attr port;
	int err = dma_port_query(card, &port);

	if (err)
		return err;
	attr.path_mtu = port.active_mtu ? MIN(port.active_mtu, IBV_MTU_1024) : IBV_MTU_256;
	attr.ah_attr.dlid = port.lid;
	attr.ah_attr.is_global = card->caps.ethernet || port.flags & IBV_QPF_GRH_REQUIRED;
	while ((index = dma_port_next_gid(card, &port, index + 1, &route->dgid)) >= 0) {
		int errnum;

		route->sgid_index = index;
		errnum = modify(queue, &attr,
				IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
		if (!errnum)
			return 0;
		first_errnum = first_errnum ?: errnum;
	}
	return dma_fail_errno(card, "INIT2RTR_QP", first_errnum ?: EADDRNOTAVAIL);
}

static int to_ready_to_send(struct dma_queue *queue, struct dma_card *card)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTS,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = RETRIES,
		.rnr_retry = RETRIES,
		.max_rd_atomic = RD_ATOMIC,
	};
	int errnum = modify(queue, &attr,
			    IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
			    IBV_QP_MAX_QP_RD_ATOMIC);

	return errnum ? dma_fail_errno(card, "RTR2RTS_QP", errnum) : 0;
}

static int next_vector(const struct dma_card *card)
{
	static unsigned int nr_made;

	return __atomic_fetch_add(&nr_made, 1, __ATOMIC_RELAXED) %
	       (card->verbs->num_comp_vectors ?: 1);
}

static int create_rings(struct dma_queue *queue, struct dma_card *card, uint32_t depth,
			struct ibv_comp_channel *channel)
{
	/* With no larger operation than SEND, each request takes one entry of 64 bytes. */
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC,
		.cap.max_send_wr = depth,
		.cap.max_send_sge = 1,
		.cap.max_recv_wr = 1,
		.cap.max_recv_sge = 1,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = card->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_cq_init_attr_ex completions = {
		.cqe = depth,
		.channel = channel,
		.comp_vector = next_vector(card),
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED,
	};
	uint64_t bytes = (uint64_t)depth * ENTRY_BYTES + 2 * sysconf(_SC_PAGESIZE);
	int errnum;

	queue->poller = ibv_create_cq_ex(card->verbs, &completions);
	if (!queue->poller)
		return dma_fail_pin(card, "CREATE_CQ", errno, bytes);
	queue->cq = ibv_cq_ex_to_cq(queue->poller);
	attr.send_cq = queue->cq;
	attr.recv_cq = queue->cq;
	errnum = dma_library.create_copy_qp(queue, &attr);
	if (errnum)
		return dma_fail_pin(card, "CREATE_QP", errnum, bytes);
	queue->pinned_bytes = bytes;
	dma_count_pinned(bytes);
	return 0;
}

static int create_scratch(struct dma_queue *queue, struct dma_card *card)
{
	queue->scratch = aligned_alloc(SCRATCH_BYTES, SCRATCH_BYTES);
	if (!queue->scratch)
		return error_errno(ENOMEM, "cannot create a queue");
	return dma_local_register(&queue->scratch_key, card, queue->scratch, SCRATCH_BYTES);
}

int dma_queue_create(struct dma_queue *queue, struct dma_card *card, uint32_t depth,
		     struct ibv_comp_channel *channel)
{
	int err;

	*queue = (struct dma_queue){};
	err = create_scratch(queue, card) ?: create_rings(queue, card, depth, channel) ?:
	      to_init(queue, card) ?: to_ready_to_receive(queue, card) ?:
	      to_ready_to_send(queue, card);
	if (err)
		dma_queue_destroy(queue);
	return err;
}

void dma_queue_destroy(struct dma_queue *queue)
{
	if (queue->qp)
		dma_library.destroy_qp(&queue->qp->qp_base);
	if (queue->cq)
		dma_library.destroy_cq(queue->cq);
	dma_count_unpinned(queue->pinned_bytes);
	dma_local_release(&queue->scratch_key);
	free(queue->scratch);
	*queue = (struct dma_queue){};
}

int dma_queue_failure(const struct ibv_wc *wc)
{
	return error_set(EIO, "a copy failed with status %u (%s), vendor syndrome %#x", wc->status,
			 dma_library.wc_status_str(wc->status), wc->vendor_err);
}

int dma_queue_wait(struct dma_queue *queue, unsigned int timeout_ms)
{
	uint64_t start_ns = monotonic_ns();

	for (;;) {
		/* Read first, so that a thread that was stopped polls once more. */
		uint64_t waited_ns = monotonic_ns() - start_ns;
		struct ibv_wc wc;
		int nr = ibv_poll_cq(queue->cq, 1, &wc);

		if (nr < 0)
			return error_set(EIO, "the completion queue failed");
		if (nr)
			return wc.status == IBV_WC_SUCCESS ? 0 : dma_queue_failure(&wc);
		if (waited_ns > timeout_ms * NSEC_PER_MSEC)
			return error_set(ETIMEDOUT,
					 "the DMA engine has stalled: a copy did not complete in %u ms",
					 timeout_ms);
		if (waited_ns > SPIN_NS)
			usleep(MIN(waited_ns / 4 / NSEC_PER_USEC, MAX_SLEEP_US));
	}
}

int dma_queue_copy_now(struct dma_queue *queue, struct dma_place to, struct dma_place from,
		       size_t len, unsigned int timeout_ms)
{
	int errnum;

	dma_queue_begin(queue);
	dma_queue_copy(queue, 0, IBV_SEND_SIGNALED | IBV_SEND_FENCE, to, from, len);
	errnum = dma_queue_commit(queue);
	if (errnum)
		return error_errno(errnum, "cannot post a copy");
	return dma_queue_wait(queue, timeout_ms);
}

int dma_queue_read_back(struct dma_queue *queue, const struct dma_alias *alias,
			unsigned int timeout_ms)
{
	struct dma_place to = { queue->scratch_key.lkey, (uintptr_t)queue->scratch };
	struct dma_place from = { alias->lkey, alias->addr };

	return dma_queue_copy_now(queue, to, from, MIN(alias->len, sizeof(uint64_t)), timeout_ms);
}
