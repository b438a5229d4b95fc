/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a job's transfers lie on the DPU. Like uapi/dpuscope_plan.h, this is part of the wire
 * protocol: the host addresses and checks the DPU's memory, so both sides run this arithmetic.
 *
 * Without the parameter dpu_window_bytes, each direction has one slot, which its queues share.
 * With it, each queue has an equal number of slots in a row, and uses them in order. In a striped
 * run the queues share each transfer, and transfer N uses slot N. Slots and stripes start on
 * cache lines, so no two queues use the same line.
 *
 * A window only moves the operations of the cursor. It never changes where they are cut.
 */
#ifndef DPUSCOPE_COMMON_DPU_WINDOW_H
#define DPUSCOPE_COMMON_DPU_WINDOW_H

#include "params.h"
#include "series.h"

/**
 * struct dpuscope_dpu_window - the DPU's memory for one direction
 * @stride: the bytes from one slot's start to the next's, or 0 if there is only one slot
 * @per_queue: the number of slots that each queue has
 * @slots: the number of slots in all
 * @bytes: from the start of the first slot to the end of the last one's data
 */
struct dpuscope_dpu_window {
	__u64 stride;
	__u64 per_queue;
	__u64 slots;
	__u64 bytes;
};

/* Slots are as far apart as those of the host's window, when that has no offset. */
static inline __u64 dpuscope_dpu_stride(__u64 size)
{
	struct dpuscope_layout layout;

	dpuscope_layout_init(&layout, size, 0, 0, DPUSCOPE_TO_DPU, DPUSCOPE_PATTERN_SEQ);
	return layout.stride;
}

/* Returns the least dpu_window_bytes that gives each queue a slot. */
static inline __u64 dpuscope_dpu_window_least(__u64 size, __u32 queues)
{
	return (queues - 1) * dpuscope_dpu_stride(size) + size;
}

/* @span is what one of the agent's keys covers: a power of two from 4096, or 0 for no limit. */
static inline struct dpuscope_dpu_window dpuscope_dpu_window_of(const struct dpuscope_params *p,
								__u64 span)
{
	__u64 stride = dpuscope_dpu_stride(p->size_bytes), unit = DPUSCOPE_PLAN_ALIGN;
	struct dpuscope_dpu_window w = { .per_queue = 1, .slots = 1, .bytes = p->size_bytes };

	if (!p->dpu_window_bytes)
		return w;
	/* A slot lies within one span or starts at one, so that no operation needs two keys. */
	if (span && p->dpu_window_bytes > span) {
		while (unit < span && unit < stride)
			unit *= 2;
		if (stride > DPUSCOPE_PLAN_ALIGN)
			stride = dpuscope_plan_align(stride, unit);
	}
	w.per_queue = p->dpu_window_bytes / stride / p->queues ?: 1;
	w.slots = w.per_queue * p->queues;
	w.stride = w.slots > 1 ? stride : 0;
	w.bytes += (w.slots - 1) * stride;
	return w;
}

/* Returns whether a run of @count transfers uses @slot. Every run uses slot 0. */
static inline bool dpuscope_dpu_slot_used(const struct dpuscope_dpu_window *w, __u64 slot,
					  __u64 count, __u32 queues)
{
	if (dpuscope_plan_striped(count, queues))
		return slot < count;
	return slot % w->per_queue < count / queues + (slot / w->per_queue < count % queues);
}

/**
 * struct dpuscope_dpu_cursor - one queue's position in the DPU's window
 * @stride: that of the window. If it is 0, a loop need not call the functions below
 * @first: the queue's first slot
 * @end: the slot after its last
 * @slot: the slot of the current transfer
 */
struct dpuscope_dpu_cursor {
	__u64 stride;
	__u64 first;
	__u64 end;
	__u64 slot;
};

static inline struct dpuscope_dpu_cursor dpuscope_dpu_cursor_of(const struct dpuscope_dpu_window *w,
								__u64 count, __u32 queue,
								__u32 queues)
{
	__u64 first = queue * w->per_queue;

	if (!w->stride)
		return (struct dpuscope_dpu_cursor){ .end = 1 };
	if (dpuscope_plan_striped(count, queues))
		return (struct dpuscope_dpu_cursor){ w->stride, 0, w->slots, 0 };
	return (struct dpuscope_dpu_cursor){ w->stride, first, first + w->per_queue, first };
}

/* Returns what dpuscope_uniform_len() does, or 0 if the queue's slots need several keys. */
static inline __u32 dpuscope_dpu_uniform_len(const struct dpuscope_dpu_cursor *d,
					     const struct dpuscope_cursor *c)
{
	if (!c->left || dpuscope_spans_differ(d->first * d->stride, (d->end - 1) * d->stride,
					      c->split->dpu_span))
		return 0;
	return dpuscope_uniform_len(c);
}

/* Moves a series from dpuscope_series_peek() to its slots, and ends it at the queue's last. */
static __always_inline void dpuscope_dpu_place(const struct dpuscope_dpu_cursor *d,
					       struct dpuscope_series *series)
{
	series->step.dpu_offset += d->slot * d->stride;
	if (d->end - d->first == 1)
		return;
	series->dpu_stride = d->stride;
	if (series->nr > d->end - d->slot) {
		series->nr = d->end - d->slot;
		series->signal = false;
	}
}

/* Advances past a series that dpuscope_dpu_place() has moved. */
static __always_inline void dpuscope_dpu_take(struct dpuscope_dpu_cursor *d,
					      const struct dpuscope_series *series)
{
	if (series->step.last)
		d->slot += series->nr;
	if (d->slot >= d->end)
		d->slot = d->first;
}

#endif
