/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A load is a second job that runs beside a measured one. It begins before each of that job's
 * runs, and goes on until it is told to stop. The host and the agent both follow these rules,
 * so they are part of the wire protocol.
 */
#ifndef DPUSCOPE_COMMON_LOAD_H
#define DPUSCOPE_COMMON_LOAD_H

#include "dpu_window.h"
#include "pace.h"

/* No link moves this much in one run. */
#define DPUSCOPE_LOAD_BYTES	0x4000000000000000ULL

/* Moves the layout of a load to the first page after the @measured job and its guard. */
static inline void dpuscope_load_place(struct dpuscope_layout *load,
				       const struct dpuscope_layout *measured)
{
	__u64 start = dpuscope_plan_align(measured->bytes + DPUSCOPE_GUARD_BYTES,
					  DPUSCOPE_PLAN_ALIGN);

	load->base[DPUSCOPE_TO_HOST] += start;
	load->base[DPUSCOPE_TO_DPU] += start;
	load->bytes += start;
}

/*
 * Returns why a job with these parameters cannot be a load, or NULL. The receiver of a send must
 * know the count beforehand, and a load has none.
 */
static inline const char *dpuscope_load_refusal(const struct dpuscope_params *p)
{
	if (p->direction == DPUSCOPE_BOTH)
		return "a load has one direction, to-host or to-dpu";
	return p->op == DPUSCOPE_OP_RMA ? NULL : "a load can use only the op rma";
}

/**
 * struct dpuscope_load_quota - the transfers of each of a load's queues in one run
 * @least: it makes this many even if it is stopped sooner. Together the queues have then used
 *	every slot of both windows, so the check knows what each slot must hold
 * @most: its cursor starts with this many, and never gets to the end of them
 */
struct dpuscope_load_quota {
	__u64 least;
	__u64 most;
};

static inline struct dpuscope_load_quota
dpuscope_load_quota_of(const struct dpuscope_layout *l, const struct dpuscope_dpu_window *w,
		       const struct dpuscope_params *p)
{
	__u64 part = (l->slots + p->queues - 1) / p->queues, most = DPUSCOPE_LOAD_BYTES / l->size;

	if (p->rate)
		most = dpuscope_plan_min(most, p->rate * DPUSCOPE_PACE_MAX_S / 2);
	most /= p->queues;
	/* Queue N starts at turn N * most of the host's window, which this makes N * part. */
	return (struct dpuscope_load_quota){
		.least = part > w->per_queue ? part : w->per_queue,
		.most = most - most % l->slots + part,
	};
}

/*
 * Makes the cursor end as soon as its quota allows. One transfer always remains, because the
 * last must ask for a completion. Only the thread that steps the lane may call this.
 */
static inline void dpuscope_load_shorten(struct dpuscope_cursor *c,
					 const struct dpuscope_load_quota *quota)
{
	__u64 taken = quota->most - c->left;

	if (c->left > quota->least)
		c->left = taken < quota->least ? quota->least - taken : 1;
}

/* What a load has completed, at some time or during some time. */
struct dpuscope_load_progress {
	__u64 bytes;
	__u64 ops;
	__u64 time_ns;
};

/* A load's initiator notes its progress at these two moments of the measured run. */
enum dpuscope_load_mark {
	DPUSCOPE_LOAD_RUN_BEGAN,
	DPUSCOPE_LOAD_RUN_ENDED,
	DPUSCOPE_LOAD_NR_MARKS
};

/* Returns what lies between the marks. A short run can end before the DPU hears of its start. */
static inline struct dpuscope_load_progress
dpuscope_load_overlap(const struct dpuscope_load_progress *marks)
{
	const struct dpuscope_load_progress *began = &marks[DPUSCOPE_LOAD_RUN_BEGAN];
	const struct dpuscope_load_progress *ended = &marks[DPUSCOPE_LOAD_RUN_ENDED];

	if (ended->time_ns <= began->time_ns || ended->bytes < began->bytes ||
	    ended->ops < began->ops)
		return (struct dpuscope_load_progress){};
	return (struct dpuscope_load_progress){
		ended->bytes - began->bytes, ended->ops - began->ops,
		ended->time_ns - began->time_ns,
	};
}

#endif
