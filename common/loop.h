/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rules of the two job loops, kmod/core/loop.c and the agent's. Both follow
 * them, so that comparing initiators compares paths and not our policies.
 *
 * One step of a loop builds a batch of operations, reads the clock, and then hands
 * the batch to the device. That reading is the start of the run, and of each
 * transfer that begins in the batch. A transfer ends at the reading that follows
 * the poll which returned its last completion. In a job with a rate, pace.h gives the starts.
 */
#ifndef DPUSCOPE_COMMON_LOOP_H
#define DPUSCOPE_COMMON_LOOP_H

#include "common.h"

/* The device starts on a deep queue after this many operations, while the rest are built. */
#define DPUSCOPE_BATCH			64
/* While the CPU sets the pace, the device is idle anyway, and a batch may be this long. */
#define DPUSCOPE_MAX_BATCH		128

/* Returns the most operations in a batch, for a job whose parameter "batch" is @asked. */
static inline __u32 dpuscope_batch_for(__u32 asked)
{
	return asked && asked < DPUSCOPE_MAX_BATCH ? asked : DPUSCOPE_MAX_BATCH;
}

/* While the lane waits for the device, it asks for this many completions in its depth, */
#define DPUSCOPE_SIGNALS_PER_DEPTH	8
/* and at least one in this many operations. */
#define DPUSCOPE_SIGNAL_OPS		32
/* It always asks after this much data, which takes far longer to move than a completion. */
#define DPUSCOPE_SIGNAL_BYTES		(64 * 1024)

/* The CPU sets the pace once this many polls in a row empty the queue. An interrupt makes one. */
#define DPUSCOPE_DRAINED_POLLS		3

enum dpuscope_step_state {
	/* It posted or reaped something, and the next step may do more at once. */
	DPUSCOPE_STEP_MOVED,
	/* Nothing is due until a completion arrives, or until the time that the step gave. */
	DPUSCOPE_STEP_WAITING,
	/* The lane has finished its run, or has failed. */
	DPUSCOPE_STEP_DONE,
};

/* The time that a step gives when only a completion can give it more to do. */
#define DPUSCOPE_NEVER	(~0ULL)

/**
 * struct dpuscope_signaller - chooses the operations of a lane that ask for a completion
 * @every: the longest distance between two such operations, which is one of the next two
 * @dense: that distance while the device sets the pace. The queue is refilled only at a
 *	completion, so rare ones would leave part of the depth unused
 * @sparse: that distance while the CPU sets the pace, and each completion costs it time
 * @drained_polls: how many of the latest polls, in a row, have emptied the queue
 * @ops: operations since the last that asked
 * @bytes: the data in those operations
 */
struct dpuscope_signaller {
	__u32 every;
	__u32 dense;
	__u32 sparse;
	__u32 drained_polls;
	__u32 ops;
	__u32 bytes;
};

static inline struct dpuscope_signaller dpuscope_signaller_for(__u32 depth)
{
	__u32 part = depth / DPUSCOPE_SIGNALS_PER_DEPTH ?: 1;
	__u32 dense = part < DPUSCOPE_SIGNAL_OPS ? part : DPUSCOPE_SIGNAL_OPS;

	return (struct dpuscope_signaller){
		.every = dense,
		.dense = dense,
		.sparse = depth < DPUSCOPE_MAX_BATCH ? depth : DPUSCOPE_MAX_BATCH,
	};
}

/* Returns how many of @room operations go in the next batch, and at most @most. */
static inline __u32 dpuscope_batch_next(const struct dpuscope_signaller *s, __u32 room, __u32 most)
{
	if (room > DPUSCOPE_BATCH && s->every <= DPUSCOPE_BATCH)
		room = DPUSCOPE_BATCH;
	return room < most ? room : most;
}

/* Notes a poll that found nothing. */
static inline void dpuscope_signal_waited(struct dpuscope_signaller *s)
{
	s->drained_polls = 0;
}

/*
 * Notes a poll that found completions, and whether the queue is now @empty. If the device
 * keeps finishing everything before the lane looks, then the CPU is the slower one.
 */
static inline void dpuscope_signal_reaped(struct dpuscope_signaller *s, bool empty)
{
	if (!empty)
		s->drained_polls = 0;
	else if (s->drained_polls < DPUSCOPE_DRAINED_POLLS)
		s->drained_polls++;
	s->every = s->drained_polls == DPUSCOPE_DRAINED_POLLS ? s->sparse : s->dense;
}

/*
 * Returns whether the next operation, of @len bytes, asks for a completion. @needed
 * says that it is the lane's last in the run, or the last of a transfer that is timed.
 *
 * mlx5 frees an entry of the send queue only when a later completion is polled. So
 * fewer operations than the depth may go in a row without one.
 */
static inline bool dpuscope_signal_due(const struct dpuscope_signaller *s, __u32 len, bool needed)
{
	return needed || s->ops + 1 >= s->every || len >= DPUSCOPE_SIGNAL_BYTES - s->bytes;
}

/* Returns how many operations of @len bytes follow, up to and including the next that is due. */
static inline __u32 dpuscope_signal_gap(const struct dpuscope_signaller *s, __u32 len)
{
	__u32 gap = s->every > s->ops ? s->every - s->ops : 1;
	__u32 bytes = DPUSCOPE_SIGNAL_BYTES - s->bytes;

	return (__u64)gap * len <= bytes ? gap : (bytes - 1) / len + 1;
}

/* Counts @nr operations that were queued. @signal says that the last asks for a completion. */
static inline void dpuscope_signal_count(struct dpuscope_signaller *s, __u32 nr, __u32 len,
					 bool signal)
{
	s->ops = signal ? 0 : s->ops + nr;
	s->bytes = signal ? 0 : s->bytes + nr * len;
}

/* The time from a first post to a last completion. With a start of 0 it is empty. */
struct dpuscope_interval {
	__u64 start_ns;
	__u64 end_ns;
};

/* Widens @all to cover @one. This joins the lanes of a run, and the stripes of a transfer. */
static inline void dpuscope_interval_merge(struct dpuscope_interval *all,
					   const struct dpuscope_interval *one)
{
	if (!one->start_ns)
		return;
	if (!all->start_ns || one->start_ns < all->start_ns)
		all->start_ns = one->start_ns;
	if (one->end_ns > all->end_ns)
		all->end_ns = one->end_ns;
}

#endif
