/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Defines where a job lies in the host's buffer, and how a run is cut into operations.
 *
 * This is part of the wire protocol: the receiver of a send must expect exactly the operations that
 * the sender posts, so both sides run the same arithmetic.
 *
 * On the DPU, each direction has one area as large as a transfer. On the host, each direction has a
 * region of one or more slots. A slot is the place for one whole transfer.
 */
#ifndef _UAPI_DPUSCOPE_PLAN_H
#define _UAPI_DPUSCOPE_PLAN_H

#include "dpuscope.h"

/* This alignment is fixed by the protocol, whatever either side's page size is. */
#define DPUSCOPE_PLAN_ALIGN	4096ULL
#define DPUSCOPE_PLAN_MIN_SLOT	64ULL

/**
 * struct dpuscope_layout - a job's place in the host's buffer
 * @size: the bytes in one transfer
 * @offset: the bytes from a slot's start to its data
 * @stride: the bytes from one slot's start to the next's
 * @slots: the number of slots in each region
 * @extent: the bytes from a region's start to the end of its last slot's data
 * @base: where each direction's region starts in the buffer
 * @bytes: the buffer size that the job needs
 * @pattern: enum dpuscope_pattern
 */
struct dpuscope_layout {
	__u64 size;
	__u64 offset;
	__u64 stride;
	__u64 slots;
	__u64 extent;
	__u64 base[DPUSCOPE_NR_DIRECTIONS];
	__u64 bytes;
	__u32 pattern;
};

static inline __u64 dpuscope_plan_min(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

/* @to is a power of two. */
static inline __u64 dpuscope_plan_align(__u64 value, __u64 to)
{
	return (value + to - 1) & ~(to - 1);
}

/* @size is 1 to DPUSCOPE_MAX_SIZE; @window and @offset are at most that too. */
static inline void dpuscope_layout_init(struct dpuscope_layout *l, __u64 size, __u64 window,
					__u64 offset, __u32 direction, __u32 pattern)
{
	__u64 unit = DPUSCOPE_PLAN_MIN_SLOT;

	while (unit < DPUSCOPE_PLAN_ALIGN && unit < offset + size)
		unit *= 2;
	l->size = size;
	l->offset = offset;
	l->pattern = pattern;
	l->stride = dpuscope_plan_align(offset + size, unit);
	l->slots = window > l->stride ? window / l->stride : 1;
	l->extent = (l->slots - 1) * l->stride + offset + size;
	/* The to-host region comes last, so that the guard bytes can follow it. */
	l->base[DPUSCOPE_TO_DPU] = 0;
	l->base[DPUSCOPE_TO_HOST] = direction == DPUSCOPE_BOTH ?
		dpuscope_plan_align(l->extent, DPUSCOPE_PLAN_ALIGN) : 0;
	l->bytes = l->base[DPUSCOPE_TO_HOST] + l->extent;
}

/*
 * Returns the slot for @turn, which is a position from 0 to slots - 1 in the order of visiting.
 * Each slot has one turn, and turn 0 is slot 0. Odd multipliers and xor-shifts permute a
 * power-of-two range, and repeating them until the value fits permutes any smaller one.
 */
static inline __u64 dpuscope_layout_slot(const struct dpuscope_layout *l, __u64 turn)
{
	__u32 bits;
	__u64 mask;

	if (l->pattern == DPUSCOPE_PATTERN_SEQ || !turn)
		return turn;
	bits = 64 - __builtin_clzll(l->slots - 1);
	mask = (1ULL << bits) - 1;
	do {
		turn = (turn * 0x9e3779b97f4a7c15ULL) & mask;
		turn ^= turn >> (bits / 2 + 1);
		turn = (turn * 0xd6e8feb86659fd93ULL) & mask;
		turn ^= turn >> (bits / 2 + 1);
	} while (turn >= l->slots);
	return turn;
}

/* Returns the offset of a slot's data in the buffer. */
static inline __u64 dpuscope_layout_data(const struct dpuscope_layout *l, __u32 direction,
					 __u64 slot)
{
	return l->base[direction] + slot * l->stride + l->offset;
}

/**
 * struct dpuscope_split - where a transfer must be cut
 * @max_op: the longest operation
 * @host_span: no operation crosses a multiple of this in the host's buffer. A
 *	power of two, or 0 for no such limit
 * @dpu_span: the same limit on the DPU, counted from the start of its data
 */
struct dpuscope_split {
	__u64 max_op;
	__u64 host_span;
	__u64 dpu_span;
};

/* One operation. @first and @last say that it starts or ends its queue's part of a transfer. */
struct dpuscope_step {
	__u64 host_offset;
	__u64 dpu_offset;
	__u32 len;
	__u8 first;
	__u8 last;
};

/**
 * struct dpuscope_cursor - one queue's position in a run
 * @layout: the job's layout
 * @split: the job's limits on an operation
 * @direction: the queue's direction
 * @left: the transfers whose operations have not all been taken; the queue is done at 0
 * @turn: the current transfer's turn in the window
 * @data: the offset of the current slot's data in the host's buffer
 * @begin: where this queue's part of each transfer starts
 * @end: where that part ends
 * @at: the offset of the next operation within the current transfer
 */
struct dpuscope_cursor {
	const struct dpuscope_layout *layout;
	const struct dpuscope_split *split;
	__u32 direction;
	__u64 left;
	__u64 turn;
	__u64 data;
	__u64 begin;
	__u64 end;
	__u64 at;
};

/*
 * Normally each queue gets whole transfers. If there are fewer transfers than queues, each queue
 * takes a stripe of every transfer. A transfer's latency then runs from its first post on any queue
 * to its last completion on any queue.
 */
static inline int dpuscope_plan_striped(__u64 count, __u32 queues)
{
	return count < queues;
}

/* @grain is a power of two: stripes start at multiples of it. */
static inline void dpuscope_cursor_init(struct dpuscope_cursor *c, const struct dpuscope_layout *l,
					const struct dpuscope_split *split, __u32 direction,
					__u64 count, __u32 queue, __u32 queues, __u64 grain)
{
	c->layout = l;
	c->split = split;
	c->direction = direction;
	if (dpuscope_plan_striped(count, queues)) {
		__u64 stripe = dpuscope_plan_align((l->size + queues - 1) / queues, grain);

		c->begin = dpuscope_plan_min(stripe * queue, l->size);
		c->end = dpuscope_plan_min(c->begin + stripe, l->size);
		c->left = c->begin < c->end ? count : 0;
		c->turn = 0;
	} else {
		__u64 share = count / queues, spare = count % queues;

		c->begin = 0;
		c->end = l->size;
		c->left = share + (queue < spare);
		c->turn = (share * queue + dpuscope_plan_min(queue, spare)) % l->slots;
	}
	c->at = c->begin;
	c->data = dpuscope_layout_data(l, direction, dpuscope_layout_slot(l, c->turn));
}

/* Gets the next operation without advancing the cursor. c->left must not be 0. */
static inline void dpuscope_cursor_peek(const struct dpuscope_cursor *c, struct dpuscope_step *step)
{
	const struct dpuscope_split *s = c->split;
	__u64 len = dpuscope_plan_min(c->end - c->at, s->max_op);
	__u64 host = c->data + c->at;

	if (s->host_span)
		len = dpuscope_plan_min(len, s->host_span - (host & (s->host_span - 1)));
	if (s->dpu_span)
		len = dpuscope_plan_min(len, s->dpu_span - (c->at & (s->dpu_span - 1)));
	step->host_offset = host;
	step->dpu_offset = c->at;
	step->len = (__u32)len;
	step->first = c->at == c->begin;
	step->last = c->at + len == c->end;
}

static inline void dpuscope_cursor_take(struct dpuscope_cursor *c, const struct dpuscope_step *step)
{
	const struct dpuscope_layout *l = c->layout;

	if (!step->last) {
		c->at += step->len;
		return;
	}
	c->at = c->begin;
	c->left--;
	if (l->slots == 1)
		return;
	if (++c->turn == l->slots)
		c->turn = 0;
	c->data = dpuscope_layout_data(l, c->direction, dpuscope_layout_slot(l, c->turn));
}

/* Returns word @index of the generated data, to be stored little-endian. No two are equal. */
static inline __u64 dpuscope_plan_fill(__u64 seed, __u64 index)
{
	__u64 word = (seed + index) * 0x9e3779b97f4a7c15ULL;

	return word ^ (word >> 29);
}

#endif
