// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/movers/mover.h"

/* A lane that waits looks for progress this many times within the mover's stall time. */
#define STALL_CHECKS	6

static struct lane_entry *entry(const struct lane *lane, uint64_t number)
{
	return &lane->entries[number & lane->entry_mask];
}

void lane_fail(struct lane *lane, int errnum, const char *fmt, ...)
{
	va_list args;

	if (lane->state == LANE_FAILED)
		return;
	lane->state = LANE_FAILED;
	lane->fault_errno = errnum;
	va_start(args, fmt);
	vsnprintf(lane->fault, sizeof(lane->fault), fmt, args);
	va_end(args);
}

int lane_error(const struct lane *lane)
{
	if (lane->state != LANE_FAILED)
		return 0;
	return error_set(lane->fault_errno, "%s queue %u: %s",
			 dpuscope_direction_names[lane->flow->direction], lane->queue, lane->fault);
}

static uint64_t next_stall_check_ns(const struct lane *lane, uint64_t now_ns)
{
	if (lane->flow->role != ROLE_INITIATOR || !lane->mover->stall_ms)
		return DPUSCOPE_NEVER;
	return now_ns + lane->mover->stall_ms * NSEC_PER_MSEC / STALL_CHECKS;
}

/*
 * The queues share one device, so a lane may wait for long while the others make progress.
 * With a rate, a lane that has nothing in flight is waiting for its schedule.
 */
static void check_stall(struct lane *lane)
{
	struct progress done = lanes_progress(lane->job->lanes, lane->job->nr_lanes);
	bool resting = lane->job->params.rate && lane->state == LANE_MOVING &&
		       lane->completed == lane->posted;
	bool idle = lane->due_ns && !resting && done.ops == lane->checked_ops;

	lane->idle_checks = idle ? lane->idle_checks + 1 : 0;
	lane->checked_ops = done.ops;
	lane->due_ns = next_stall_check_ns(lane, monotonic_ns());
	if (lane->idle_checks == STALL_CHECKS)
		lane_fail(lane, ETIMEDOUT,
			  "the device stalled: nothing has completed for %g s; the run stopped at %ju bytes and %ju operations",
			  lane->mover->stall_ms / 1000.0, done.bytes, done.ops);
}

static void stamp_starts(struct lane *lane)
{
	uint64_t now_ns = monotonic_ns();

	if (!lane->time.start_ns) {
		lane->time.start_ns = now_ns;
		lane->due_ns = next_stall_check_ns(lane, now_ns);
	}
	while (lane->timing && lane->stamped_transfers < lane->begun_transfers)
		entry(lane, lane->stamped_transfers++)->start_ns = now_ns;
}

/*
 * A lane whose queue is full has nothing to do, so it builds its next operations. A
 * completion then costs the device only the time of a doorbell.
 */
static void build_ahead(struct lane *lane)
{
	uint64_t before = lane->posted;

	if (!lane->ahead || !lane->uniform_len || lane->timing)
		return;
	lane->mover->submit(lane, lane->ahead);
	lane->held = lane->posted - before;
}

static __always_inline bool post(struct lane *lane)
{
	uint64_t before = lane->posted, room = lane->completed + lane->depth - before;
	bool moved = lane->held;

	if (lane->held) {
		if (before > lane->completed + lane->depth)
			return false;
		lane->held = 0;
		lane->mover->commit(lane);
		if (lane->state == LANE_FAILED)
			return true;
	}
	if (!lane->cursor.left)
		return moved;
	if (!room) {
		build_ahead(lane);
		return moved;
	}
	lane->mover->submit(lane, dpuscope_batch_next(&lane->signaller, room, lane->batch));
	if (lane->posted == before)
		return moved;
	if (lane->timing || !lane->time.start_ns)
		stamp_starts(lane);
	lane->mover->commit(lane);
	return true;
}

static void end_transfer(struct lane *lane, uint64_t now_ns)
{
	uint64_t number = lane->ended_transfers++;
	uint64_t start_ns = entry(lane, number)->start_ns;

	if (dpuscope_plan_striped(lane->job->count, lane->job->params.queues))
		lane->stripes[number] = (struct dpuscope_interval){ start_ns, now_ns };
	else
		dpuscope_histogram_add(lane->latency, now_ns - start_ns);
}

static uint64_t completed_bytes(const struct lane *lane)
{
	if (lane->uniform_len)
		return lane->completed * lane->uniform_len;
	return entry(lane, lane->completed - 1)->bytes_through;
}

static __always_inline bool reap(struct lane *lane)
{
	uint64_t numbers[DPUSCOPE_BATCH], now_ns = 0;
	uint32_t nr = lane->mover->reap(lane, numbers);

	if (!nr) {
		dpuscope_signal_waited(&lane->signaller);
		lane->completed_at_wait = lane->completed;
		return false;
	}
	if (lane->timing && lane->state != LANE_FAILED) {
		now_ns = monotonic_ns();
		for (uint32_t i = 0; i < nr; i++)
			if (entry(lane, numbers[i])->ends_transfer)
				end_transfer(lane, now_ns);
	}
	lane->completed = numbers[nr - 1] + 1;
	dpuscope_signal_reaped(&lane->signaller, lane->completed == lane->posted);
	if (!lane->cursor.left && lane->state == LANE_MOVING && lane->completed == lane->posted) {
		lane->time.end_ns = now_ns ?: monotonic_ns();
		lane->state = LANE_FLUSHING;
	}
	atomic_store_explicit(&lane->shown_bytes, completed_bytes(lane), memory_order_relaxed);
	atomic_store_explicit(&lane->shown_ops, lane->completed, memory_order_relaxed);
	return true;
}

static void flush(struct lane *lane)
{
	if ((lane->mover->flush && !lane->mover->flush(lane)) || lane->state == LANE_FAILED)
		return;
	if (lane->flow->early_completion && lane->posted)
		lane->time.end_ns = monotonic_ns();
	lane->state = LANE_DONE;
}

static __always_inline enum dpuscope_step_state finish_step(struct lane *lane, bool moved,
							    uint64_t now_ns)
{
	if (!moved && now_ns >= lane->due_ns && lane_running(lane))
		check_stall(lane);
	if (lane_running(lane))
		return moved ? DPUSCOPE_STEP_MOVED : DPUSCOPE_STEP_WAITING;
	if (lane->fault_errno == EIO)
		atomic_store(&lane->shown_errors, lane->posted - lane->held - lane->completed);
	return DPUSCOPE_STEP_DONE;
}

enum dpuscope_step_state lane_step(struct lane *lane, uint64_t now_ns)
{
	bool moved = reap(lane);

	if (lane->state == LANE_MOVING)
		moved |= post(lane);
	else if (lane->state == LANE_FLUSHING)
		flush(lane);
	return finish_step(lane, moved, now_ns);
}

/* The first lane to come sets the origin for all. It also makes each run's arrivals differ. */
static void begin_schedule(struct lane *lane, uint64_t now_ns)
{
	const struct job *job = lane->job;
	unsigned long long origin_ns = 0;

	if (atomic_compare_exchange_strong(&lane->flow->lanes->schedule.origin_ns, &origin_ns,
					   now_ns))
		origin_ns = now_ns;
	lane->time.start_ns = origin_ns;
	lane->due_ns = next_stall_check_ns(lane, now_ns);
	lane->schedule.cursor = lane->cursor;
	lane->schedule.pace = dpuscope_pace_of(&job->params, job->count, lane->queue,
					       origin_ns + lane->flow->direction);
}

/*
 * Admits up to a batch of the operations that are due. Returns when the next one is due, or
 * DPUSCOPE_NEVER if it is not the schedule that holds the lane back.
 */
static uint64_t admit(struct lane *lane, uint64_t now_ns)
{
	uint64_t most = MIN(lane->completed + lane->depth, lane->posted + lane->batch);
	struct lane_schedule *schedule = &lane->schedule;
	struct dpuscope_step step;

	for (; schedule->cursor.left && schedule->admitted < most; schedule->admitted++) {
		if (schedule->cursor.at == schedule->cursor.begin) {
			uint64_t due_ns = lane->time.start_ns + schedule->pace.due_ns;

			if (due_ns > now_ns)
				return due_ns;
			entry(lane, lane->stamped_transfers++)->start_ns = due_ns;
			dpuscope_pace_advance(&schedule->pace);
		}
		dpuscope_cursor_peek(&schedule->cursor, &step);
		dpuscope_cursor_take(&schedule->cursor, &step);
	}
	return DPUSCOPE_NEVER;
}

static bool post_admitted(struct lane *lane)
{
	uint64_t before = lane->posted;

	if (lane->schedule.admitted == before)
		return false;
	lane->mover->submit(lane, lane->schedule.admitted - before);
	if (lane->posted == before)
		return false;
	lane->mover->commit(lane);
	return true;
}

enum dpuscope_step_state lane_step_paced(struct lane *lane, struct dpuscope_wait *wait)
{
	bool moved = reap(lane);
	uint64_t now_ns = monotonic_ns(), due_ns = DPUSCOPE_NEVER;
	enum dpuscope_step_state state;

	if (lane->state == LANE_MOVING) {
		if (!lane->time.start_ns)
			begin_schedule(lane, now_ns);
		due_ns = admit(lane, now_ns);
		moved |= post_admitted(lane);
	} else if (lane->state == LANE_FLUSHING) {
		flush(lane);
	}
	state = finish_step(lane, moved, now_ns);
	if (state == DPUSCOPE_STEP_WAITING)
		dpuscope_wait_add(wait, MIN(due_ns, lane->due_ns),
				  due_ns != DPUSCOPE_NEVER &&
				  lane->completed == lane->schedule.admitted);
	return state;
}

int lane_arm(struct lane *lane)
{
	const struct flow *flow = lane->flow;
	const struct job *job = lane->job;
	int ret;

	memset(&lane->state, 0, sizeof(*lane) - offsetof(struct lane, state));
	lane->signaller = dpuscope_signaller_for(lane->depth);
	/* With a rate, each transfer asks for a completion, since the next may be far off. */
	lane->timing = flow->role == ROLE_INITIATOR &&
		       (job->params.rate || (job->timing && !flow->early_completion));
	if (flow->role != ROLE_TARGET)
		dpuscope_cursor_init(&lane->cursor, &job->layout, &job->split, flow->direction,
				     job->count, lane->queue, job->params.queues,
				     DPUSCOPE_PLAN_ALIGN);
	lane->dpu = dpuscope_dpu_cursor_of(&job->dpu_window, job->count, lane->queue,
					   job->params.queues);
	lane->uniform_len = dpuscope_dpu_uniform_len(&lane->dpu, &lane->cursor);
	lane->state = lane->cursor.left ? LANE_MOVING : LANE_FLUSHING;
	ret = lane->mover->lane_begin ? lane->mover->lane_begin(lane) : 0;
	while (!ret && flow->role == ROLE_RECEIVER && lane->state == LANE_MOVING && post(lane))
		;
	return ret ?: lane_error(lane);
}

struct progress lanes_progress(struct lane *lanes, uint32_t nr)
{
	struct progress sum = {};

	for (struct lane *lane = lanes; lane < lanes + nr; lane++) {
		sum.bytes += atomic_load_explicit(&lane->shown_bytes, memory_order_relaxed);
		sum.ops += atomic_load_explicit(&lane->shown_ops, memory_order_relaxed);
		sum.errors += atomic_load_explicit(&lane->shown_errors, memory_order_relaxed);
	}
	return sum;
}

int lane_init(struct lane *lane, const struct job *job, const struct flow *flow, uint32_t queue)
{
	uint32_t dense = dpuscope_signaller_for(job->depth).dense;

	*lane = (struct lane) {
		.job = job,
		.flow = flow,
		.mover = job->agent->mover,
		.queue = queue,
		.depth = flow->role == ROLE_RECEIVER ? job->ring : job->depth,
		.batch = dpuscope_batch_for(job->params.batch),
	};
	if (flow->role == ROLE_INITIATOR && dense <= MIN(LANE_MAX_AHEAD, lane->batch))
		lane->ahead = dense;
	while (lane->entry_mask + 1 < lane->depth)
		lane->entry_mask = 2 * lane->entry_mask + 1;
	lane->entries = calloc(lane->entry_mask + 1, sizeof(*lane->entries));
	lane->latency = calloc(1, sizeof(*lane->latency));
	if (!lane->entries || !lane->latency)
		return error_set(ENOMEM, "no memory for a queue of depth %u", lane->depth);
	return 0;
}

void lane_free(struct lane *lane)
{
	free(lane->latency);
	free(lane->entries);
}
