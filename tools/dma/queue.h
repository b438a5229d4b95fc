/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A queue of copies for the DMA engine. One thread uses it at a time.
 *
 * Copies complete in order, but those without IBV_SEND_FENCE may be made in any
 * order. A copy to the host may complete before the host's CPU can see it, so a
 * run ends with dma_queue_read_back().
 */
#ifndef DPUSCOPE_DMA_QUEUE_H
#define DPUSCOPE_DMA_QUEUE_H

#include <infiniband/verbs.h>

#include "dma/key.h"

struct mlx5dv_qp_ex;

/* One end of a copy: a place in a struct dma_alias or a struct dma_local. */
struct dma_place {
	uint32_t lkey;
	uint64_t addr;
};

/**
 * struct dma_queue - a queue pair that is connected to itself; all zero is destroyed
 * @cq: arm it with ibv_req_notify_cq()
 * @poller: the same CQ, for ibv_start_poll(). That takes no lock, so one thread at a time polls
 */
struct dma_queue {
	struct ibv_cq *cq;
	struct ibv_cq_ex *poller;

	/* private: */
	struct ibv_qp_ex *qp;
	struct mlx5dv_qp_ex *mlx5;
	void (*copy)(struct mlx5dv_qp_ex *mlx5, uint32_t to_lkey, uint64_t to_addr,
		     uint32_t from_lkey, uint64_t from_addr, size_t len);
	void *scratch;
	struct dma_local scratch_key;
	uint64_t pinned_bytes;
};

/*
 * It has room for @depth copies, from 1 to the card's max_depth. Completions wake
 * @channel, which several queues may share, or it is NULL. A card's queues take its
 * interrupt vectors in turn.
 */
int dma_queue_create(struct dma_queue *queue, struct dma_card *card, uint32_t depth,
		     struct ibv_comp_channel *channel);

/* The card makes no more of its copies afterwards. Acknowledge its channel's events first. */
void dma_queue_destroy(struct dma_queue *queue);

/* A batch is begin, one or more copies, and commit, which rings the doorbell once. */
static inline void dma_queue_begin(struct dma_queue *queue)
{
	ibv_wr_start(queue->qp);
}

/*
 * @flags are IBV_SEND_SIGNALED and IBV_SEND_FENCE. @len is from 1 to the card's
 * max_copy_bytes. The caller must count entries, because libmlx5 answers a copy too
 * many by damaging the one before it. An entry is free again once the completion of
 * its copy, or of a later one, has been polled.
 */
static inline void dma_queue_copy(struct dma_queue *queue, uint64_t id, unsigned int flags,
				  struct dma_place to, struct dma_place from, size_t len)
{
	queue->qp->wr_id = id;
	queue->qp->wr_flags = flags;
	queue->copy(queue->mlx5, to.lkey, to.addr, from.lkey, from.addr, len);
}

/*
 * Queues @nr such copies, with ids from @id on. Each starts a stride further on than the
 * one before it, and only the last has @flags.
 */
static __always_inline void dma_queue_copies(struct dma_queue *queue, uint64_t id, uint32_t nr,
					     unsigned int flags, struct dma_place to,
					     uint64_t to_stride, struct dma_place from,
					     uint64_t from_stride, size_t len)
{
	typeof(queue->copy) copy = queue->copy;
	struct mlx5dv_qp_ex *mlx5 = queue->mlx5;
	struct ibv_qp_ex *qp = queue->qp;

	qp->wr_id = id;
	qp->wr_flags = 0;
	while (--nr) {
		copy(mlx5, to.lkey, to.addr, from.lkey, from.addr, len);
		to.addr += to_stride;
		from.addr += from_stride;
		qp->wr_id++;
	}
	qp->wr_flags = flags;
	copy(mlx5, to.lkey, to.addr, from.lkey, from.addr, len);
}

/* Returns 0 or a positive errno, after which none of the batch was posted. Records no error. */
static inline int dma_queue_commit(struct dma_queue *queue)
{
	return ibv_wr_complete(queue->qp);
}

/* Records and returns the error of a completion that failed, with its vendor syndrome. */
int dma_queue_failure(const struct ibv_wc *wc);

/* Waits for one completion, by polling and then in short sleeps. -ETIMEDOUT is a stall. */
int dma_queue_wait(struct dma_queue *queue, unsigned int timeout_ms);

/* Makes one fenced copy and waits for it. No other completion may be outstanding. */
int dma_queue_copy_now(struct dma_queue *queue, struct dma_place to, struct dma_place from,
		       size_t len, unsigned int timeout_ms);

/* Does that with a few bytes from @alias. The host can then see all that this queue wrote. */
int dma_queue_read_back(struct dma_queue *queue, const struct dma_alias *alias,
			unsigned int timeout_ms);

#endif
