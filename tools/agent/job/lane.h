/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One queue of one direction. This is the timed path, and it follows common/loop.h.
 * One thread at a time drives a lane, and any thread may call lanes_progress().
 */
#ifndef AGENT_JOB_LANE_H
#define AGENT_JOB_LANE_H

#include <stdatomic.h>

#include "job.h"

/* A deeper queue keeps the device busy while the lane builds, and gains nothing from this. */
#define LANE_MAX_AHEAD	4

struct progress {
	uint64_t bytes;
	uint64_t ops;
	uint64_t errors;
};

enum lane_state {
	LANE_IDLE,
	/* Operations remain to be posted or to complete. */
	LANE_MOVING,
	/* They have completed, and the mover is making sure that their data has arrived. */
	LANE_FLUSHING,
	LANE_DONE,
	LANE_FAILED,
};

/**
 * struct lane_entry - an entry of two rings that have the same size
 * @bytes_through: by operation, if their lengths differ: the run's bytes up to and including it
 * @ends_transfer: by operation, in a timed run: it is the last of its transfer
 * @start_ns: by transfer: when its first operation was posted, or with a rate, was due
 */
struct lane_entry {
	uint64_t bytes_through;
	bool ends_transfer;
	uint64_t start_ns;
};

/**
 * struct lane_schedule - the operations that have become due, in a job with a rate
 * @origin_ns: in a flow's first lane: when the first of its lanes began the run
 * @pace: when the next transfer is due, from the start of the lane's time
 * @cursor: the operations that are not yet admitted. It runs ahead of the lane's cursor
 * @admitted: how many are due and have room in the depth, including those already posted
 */
struct lane_schedule {
	atomic_ullong origin_ns;
	struct dpuscope_pace pace;
	struct dpuscope_cursor cursor;
	uint64_t admitted;
};

/**
 * struct lane - a queue, and how far it has come in a run
 * @job: the job that it belongs to
 * @flow: its direction of that job
 * @mover: the job's mover
 * @queue: its number within the direction
 * @depth: the most operations, or receives, that it has in flight
 * @batch: the most of them that it hands to the device at once
 * @ahead: how many more it may build, and hold back until others have completed
 * @own: belongs to the mover
 * @event_fd: the mover's file descriptor, on which a worker sleeps
 * @latency: the latencies of a timed run of whole transfers
 * @entries: the operations and transfers in flight
 * @entry_mask: the number of @entries, less one
 * @state: where the run stands. lane_arm() clears this and all that follows
 * @cursor: the operations that are still to be posted
 * @dpu: where the next of them lies in the DPU's window
 * @posted: how many have been posted or are held, which is also the number of the next
 * @held: how many of those the device has not been given yet
 * @completed: how many have completed
 * @due_ns: after a step that waits: when the next is due even without a completion
 * @time: from the first post to the last completion
 * @stripes: this lane's part in each transfer of a timed and striped run
 */
struct lane {
	const struct job *job;
	const struct flow *flow;
	const struct mover *mover;
	uint32_t queue;
	uint32_t depth;
	uint32_t batch;
	uint32_t ahead;
	void *own;
	int event_fd;
	struct dpuscope_histogram *latency;
	struct lane_entry *entries;
	uint32_t entry_mask;

	enum lane_state state;
	struct dpuscope_cursor cursor;
	struct dpuscope_dpu_cursor dpu;
	uint64_t posted;
	uint32_t held;
	uint64_t completed;
	uint64_t due_ns;
	struct dpuscope_interval time;
	struct dpuscope_interval stripes[DPUSCOPE_MAX_QUEUES];

	/* private: */
	struct dpuscope_signaller signaller;
	uint64_t completed_at_wait;
	uint32_t uniform_len;
	bool timing;
	uint64_t posted_bytes;
	uint64_t begun_transfers;
	uint64_t stamped_transfers;
	uint64_t ended_transfers;
	uint64_t checked_ops;
	uint32_t idle_checks;
	atomic_ullong shown_bytes;
	atomic_ullong shown_ops;
	atomic_ullong shown_errors;
	struct lane_schedule schedule;
	int fault_errno;
	char fault[DPUSCOPE_TEXT_LEN];
} __attribute__((aligned(128)));

/* Call lane_free() whatever lane_init() returns. */
int lane_init(struct lane *lane, const struct job *job, const struct flow *flow, uint32_t queue);
void lane_free(struct lane *lane);

/* Gets ready for the job's next run. A receiver posts its ring. */
int lane_arm(struct lane *lane);

/*
 * Reaps and posts what it can. An initiator's first step starts its clock. @now_ns is the
 * worker's last reading of the clock, which the step compares with @lane->due_ns.
 */
enum dpuscope_step_state lane_step(struct lane *lane, uint64_t now_ns);

/* The same for an initiator with a rate. If it waits, it adds to @wait what it waits for. */
enum dpuscope_step_state lane_step_paced(struct lane *lane, struct dpuscope_wait *wait);

static inline bool lane_running(const struct lane *lane)
{
	return lane->state == LANE_MOVING || lane->state == LANE_FLUSHING;
}

/* Returns 0, or the error of a lane that has failed. */
int lane_error(const struct lane *lane);

/* Returns the sum of what @nr lanes have completed in this run. */
struct progress lanes_progress(struct lane *lanes, uint32_t nr);

/* For the mover. EIO stands for an error completion, which loses all that is in flight. */
void lane_fail(struct lane *lane, int errnum, const char *fmt, ...) __printf(3, 4);

/* For the mover: whether the lane has gone round its queue twice without waiting for the device. */
static inline bool lane_is_cpu_bound(const struct lane *lane)
{
	return lane->completed - lane->completed_at_wait >= 2 * lane->depth;
}

/*
 * For the mover: gives the next series, and returns its number of operations, which is
 * from 1 to @room. The first of them is number @lane->posted. @dpu_window is whether
 * @lane->dpu has a stride. Where it is a constant, a job with no window pays nothing for it.
 */
static __always_inline uint32_t lane_take(struct lane *lane, uint32_t room, bool dpu_window,
					  struct dpuscope_series *series)
{
	dpuscope_series_peek(&lane->cursor, &lane->signaller, lane->uniform_len, room,
			     lane->timing, series);
	if (dpu_window) {
		dpuscope_dpu_place(&lane->dpu, series);
		dpuscope_dpu_take(&lane->dpu, series);
	}
	dpuscope_series_take(&lane->cursor, &lane->signaller, series);
	if (!lane->uniform_len || lane->timing) {
		struct lane_entry *entry = &lane->entries[lane->posted & lane->entry_mask];

		lane->posted_bytes += series->step.len;
		lane->begun_transfers += series->step.first;
		entry->bytes_through = lane->posted_bytes;
		entry->ends_transfer = series->step.last;
	}
	lane->posted += series->nr;
	return series->nr;
}

/* For the mover: whether all the run's operations are the same, and none is timed. */
static inline bool lane_repeats(const struct lane *lane)
{
	return lane->uniform_len && lane->job->layout.slots == 1 && !lane->dpu.stride &&
	       !lane->timing;
}

/* For the mover: lane_take() for a lane that repeats. Its cursor stays at that one operation. */
static __always_inline uint32_t lane_take_repeats(struct lane *lane, uint32_t room, bool *signal)
{
	uint32_t gap = dpuscope_signal_gap(&lane->signaller, lane->uniform_len), nr;

	gap = dpuscope_plan_min(gap, lane->cursor.left);
	*signal = gap <= room;
	nr = *signal ? gap : room;
	dpuscope_signal_count(&lane->signaller, nr, lane->uniform_len, *signal);
	lane->cursor.left -= nr;
	lane->posted += nr;
	return nr;
}

#endif
