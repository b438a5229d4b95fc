/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cuts a lane's run into series: operations in a row that differ only in their place in
 * memory, and of which only the last may ask for a completion. A loop works
 * out a series once, and then only has to repeat a request.
 *
 * The operations are exactly those that the cursor of uapi/dpuscope_plan.h gives.
 */
#ifndef DPUSCOPE_COMMON_SERIES_H
#define DPUSCOPE_COMMON_SERIES_H

#include "loop.h"
#include "uapi/dpuscope_plan.h"

/**
 * struct dpuscope_series - some operations in a row
 * @step: the first of them
 * @stride: how much further on in the host's buffer each of the others is. They all lie
 *	within one of its spans
 * @dpu_stride: the same on the DPU. It is 0 unless dpuscope_dpu_place() sets it
 * @nr: how many there are
 * @signal: the last one asks for a completion
 */
struct dpuscope_series {
	struct dpuscope_step step;
	__u64 stride;
	__u64 dpu_stride;
	__u32 nr;
	bool signal;
};

/* Whether the bytes @first and @last are in different spans. A @span of 0 is no limit. */
static inline bool dpuscope_spans_differ(__u64 first, __u64 last, __u64 span)
{
	return span && (first ^ last) >= span;
}

/*
 * Returns the length of every operation of a new cursor, if each is a whole transfer or
 * stripe and they all use the same keys. Otherwise it returns 0, and no series is longer
 * than one operation.
 */
static inline __u32 dpuscope_uniform_len(const struct dpuscope_cursor *c)
{
	const struct dpuscope_layout *l = c->layout;
	__u64 first = dpuscope_layout_data(l, c->direction, 0) + c->begin;
	__u64 last = dpuscope_layout_data(l, c->direction, l->slots - 1) + c->end - 1;

	if (c->end - c->begin > c->split->max_op ||
	    dpuscope_spans_differ(c->begin, c->end - 1, c->split->dpu_span) ||
	    dpuscope_spans_differ(first, last, c->split->host_span))
		return 0;
	return c->end - c->begin;
}

/**
 * dpuscope_series_peek() - get the next series without advancing
 * @c: a cursor that has operations left
 * @s: the lane's signaller
 * @uniform_len: what dpuscope_uniform_len() said of the cursor
 * @room: the most operations to give, at least 1
 * @timing: each transfer's end asks for a completion
 * @series: the result
 */
static __always_inline void dpuscope_series_peek(const struct dpuscope_cursor *c,
						 const struct dpuscope_signaller *s,
						 __u32 uniform_len, __u32 room, bool timing,
						 struct dpuscope_series *series)
{
	const struct dpuscope_layout *l = c->layout;
	__u32 gap;

	series->stride = 0;
	series->dpu_stride = 0;
	if (!uniform_len) {
		dpuscope_cursor_peek(c, &series->step);
		series->nr = 1;
		series->signal = dpuscope_signal_due(s, series->step.len,
						     series->step.last && (timing || c->left == 1));
		return;
	}
	series->step = (struct dpuscope_step){ c->data + c->begin, c->begin, uniform_len, 1, 1 };
	gap = timing ? 1 : dpuscope_plan_min(dpuscope_signal_gap(s, uniform_len), c->left);
	if (l->slots > 1) {
		series->stride = l->stride;
		room = l->pattern != DPUSCOPE_PATTERN_SEQ ? 1 :
		       dpuscope_plan_min(room, l->slots - c->turn);
	}
	series->signal = gap <= room;
	series->nr = series->signal ? gap : room;
}

/* Advances past a series that dpuscope_series_peek() gave. */
static __always_inline void dpuscope_series_take(struct dpuscope_cursor *c,
						 struct dpuscope_signaller *s,
						 const struct dpuscope_series *series)
{
	c->left -= series->nr - 1;
	if (series->stride)
		c->turn += series->nr - 1;
	dpuscope_cursor_take(c, &series->step);
	dpuscope_signal_count(s, series->nr, series->step.len, series->signal);
}

#endif
