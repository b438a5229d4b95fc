/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the entries of a lane's send queue. It is arithmetic only, for the timed path. */
#ifndef DPUSCOPE_RDMA_SEND_QUEUE_H
#define DPUSCOPE_RDMA_SEND_QUEUE_H

#include <linux/types.h>

/**
 * struct dpuscope_rdma_sq - a send queue, as mlx5 sees it
 * @size: how many requests it holds
 * @taken: the number of the last request. Numbers wrap
 * @freed: the number of the last request whose entry is free again
 * @signalled: the number of the last request that will have a completion
 *
 * mlx5 frees an entry only when the completion of its request, or of a later one,
 * is polled. rxe frees it sooner, which would hide a mistake here.
 */
struct dpuscope_rdma_sq {
	u32 size;
	u32 taken;
	u32 freed;
	u32 signalled;
};

static inline u32 dpuscope_rdma_sq_used(const struct dpuscope_rdma_sq *sq)
{
	return sq->taken - sq->freed;
}

static inline u32 dpuscope_rdma_sq_room(const struct dpuscope_rdma_sq *sq)
{
	return sq->size - dpuscope_rdma_sq_used(sq);
}

/*
 * Takes @nr entries, which must be available, the last for request number sq->taken. Returns
 * whether to signal that one, which is so if @signal is set or the queue could not drain.
 */
static inline bool dpuscope_rdma_sq_take(struct dpuscope_rdma_sq *sq, u32 nr, bool signal)
{
	sq->taken += nr;
	if (!signal && sq->taken - sq->signalled < sq->size)
		return false;
	sq->signalled = sq->taken;
	return true;
}

/* Returns how many entries the completion of request @number frees; 0 if it is not in flight. */
static inline u32 dpuscope_rdma_sq_free(struct dpuscope_rdma_sq *sq, u32 number)
{
	u32 nr = number - sq->freed;

	if (nr > dpuscope_rdma_sq_used(sq))
		return 0;
	sq->freed = number;
	return nr;
}

#endif
