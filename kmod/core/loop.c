// SPDX-License-Identifier: GPL-2.0
/* The timed path: submit, commit, reap. All of the kernel's timing is done here. */
#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "internal.h"
#include "observe/trace.h"
#include "parse.h"

/* The device starts on a deep queue after this many, while the rest are built. */
#define MAX_BATCH		64
#define MAX_UNSIGNALLED		32

/* A request in flight, by its tag. */
struct flight {
	u32 len;
	u32 transfer;
};

/* A timed transfer in flight. @pending is one too high until its last request is posted. */
struct transfer {
	u64 start_ns;
	u32 pending;
	u32 number;
};

struct span {
	u64 start_ns;
	u64 end_ns;
};

/* Unused numbers. */
struct stack {
	u32 *items;
	u32 nr;
};

/**
 * struct dpuscope_loop - a lane's progress through a run
 * @engine: the device's
 * @flights: by tag
 * @tags: those not in flight
 * @reaped: room for the engine's answer
 * @transfers: one more than the depth, since the open one may have no request out
 * @spare: those of @transfers not in use
 * @open: the transfer whose requests are being posted
 * @nr_opened: transfers begun in this run
 * @signal_every: requests
 * @unsignalled: requests since the last signal
 * @unsignalled_bytes: in them
 * @timing: this lane records latency
 * @striped: into @stripes, since other lanes have parts of the same transfers
 * @done: nothing is left to do in this run
 * @deadline: for the next sign of life, in jiffies
 * @whole: from the first post to the last arrival
 * @bytes: that have completed
 * @ops: that have completed
 * @stripes: by transfer
 * @latency: of the transfers that the lane has to itself
 */
struct dpuscope_loop {
	const struct dpuscope_engine *engine;
	struct flight *flights;
	struct stack tags;
	u32 *reaped;
	struct transfer *transfers;
	struct stack spare;
	u32 open;
	u32 nr_opened;
	u32 signal_every;
	u32 unsignalled;
	u64 unsignalled_bytes;
	bool timing;
	bool striped;
	bool done;
	unsigned long deadline;
	struct span whole;
	u64 bytes;
	u64 ops;
	struct span stripes[DPUSCOPE_MAX_QUEUES];
	struct dpuscope_histogram latency;
};

static void *alloc_near(const struct dpuscope_lane *lane, size_t n, size_t size)
{
	return kvzalloc_node(n * size, GFP_KERNEL | __GFP_NOWARN, lane->job->buffer->node);
}

static void fill_stack(struct stack *stack, u32 nr)
{
	for (stack->nr = 0; stack->nr < nr; stack->nr++)
		stack->items[stack->nr] = nr - 1 - stack->nr;
}

int dpuscope_loop_create(struct dpuscope_lane *lane)
{
	struct dpuscope_loop *loop = alloc_near(lane, 1, sizeof(*loop));
	u32 depth = lane->depth;

	if (!loop)
		return -ENOMEM;
	lane->loop = loop;
	loop->engine = lane->job->dev->engine;
	loop->flights = alloc_near(lane, depth, sizeof(*loop->flights));
	loop->tags.items = alloc_near(lane, depth, sizeof(u32));
	loop->reaped = alloc_near(lane, depth, sizeof(u32));
	loop->transfers = alloc_near(lane, depth + 1, sizeof(*loop->transfers));
	loop->spare.items = alloc_near(lane, depth + 1, sizeof(u32));
	if (!loop->flights || !loop->tags.items || !loop->reaped || !loop->transfers ||
	    !loop->spare.items)
		return -ENOMEM;

	/* A run that succeeds gives all of these back, and none follows one that fails. */
	fill_stack(&loop->tags, depth);
	fill_stack(&loop->spare, depth + 1);
	loop->signal_every = lane->job->always_signals ? 1 :
			     clamp_t(u32, depth / 2, 1, MAX_UNSIGNALLED);
	return 0;
}

void dpuscope_loop_destroy(struct dpuscope_lane *lane)
{
	struct dpuscope_loop *loop = lane->loop;

	if (!loop)
		return;
	kvfree(loop->spare.items);
	kvfree(loop->transfers);
	kvfree(loop->reaped);
	kvfree(loop->tags.items);
	kvfree(loop->flights);
	kvfree(loop);
}

static bool needs_signal(const struct dpuscope_loop *loop, const struct dpuscope_request *req)
{
	return loop->unsignalled + 1 >= loop->signal_every || req->final ||
	       (loop->timing && req->step.last) ||
	       loop->unsignalled_bytes + req->step.len >= DPUSCOPE_SIGNAL_BYTES;
}

static void join_transfer(struct dpuscope_loop *loop, const struct dpuscope_request *req,
			  u64 now_ns)
{
	if (req->step.first) {
		loop->open = loop->spare.items[--loop->spare.nr];
		loop->transfers[loop->open] = (struct transfer){ now_ns, 1, loop->nr_opened++ };
	}
	loop->transfers[loop->open].pending += !req->step.last;
	loop->flights[req->tag].transfer = loop->open;
}

static void leave_transfer(struct dpuscope_loop *loop, u32 index, u64 now_ns)
{
	struct transfer *transfer = &loop->transfers[index];

	if (--transfer->pending)
		return;
	if (unlikely(loop->striped))
		loop->stripes[transfer->number] = (struct span){ transfer->start_ns, now_ns };
	else
		dpuscope_histogram_add(&loop->latency, now_ns - transfer->start_ns);
	loop->spare.items[loop->spare.nr++] = index;
}

/* Returns how many requests went out, or -errno. */
static int post(struct dpuscope_lane *lane)
{
	struct dpuscope_cursor *cursor = &lane->cursor;
	struct dpuscope_loop *loop = lane->loop;
	struct dpuscope_request req;
	int posted = 0, ret = 0;
	u64 now_ns = 0;

	if (loop->timing || unlikely(!loop->whole.start_ns))
		now_ns = ktime_get_ns();

	while (cursor->left && loop->tags.nr && posted < MAX_BATCH) {
		dpuscope_cursor_peek(cursor, &req.step);
		req.tag = loop->tags.items[loop->tags.nr - 1];
		req.final = req.step.last && cursor->left == 1;
		req.signal = needs_signal(loop, &req);
		ret = loop->engine->submit(lane, &req);
		if (ret)
			break;

		dpuscope_cursor_take(cursor, &req.step);
		loop->tags.nr--;
		loop->flights[req.tag].len = req.step.len;
		loop->unsignalled = req.signal ? 0 : loop->unsignalled + 1;
		loop->unsignalled_bytes = req.signal ? 0 : loop->unsignalled_bytes + req.step.len;
		if (loop->timing)
			join_transfer(loop, &req, now_ns);
		posted++;
	}
	if (unlikely(ret) && ret != -EAGAIN)
		return ret;
	if (!posted)
		return 0;
	if (unlikely(!loop->whole.start_ns))
		loop->whole.start_ns = now_ns;
	return loop->engine->commit(lane) ?: posted;
}

static bool drained(const struct dpuscope_lane *lane)
{
	return !lane->cursor.left && lane->loop->tags.nr == lane->depth;
}

static noinline void trace_reaped(const struct dpuscope_lane *lane, int nr)
{
	const struct dpuscope_loop *loop = lane->loop;
	int i;

	for (i = 0; i < nr && READ_ONCE(lane->job->dev->trace_ops); i++)
		trace_dpuscope_op(lane, loop->reaped[i], loop->flights[loop->reaped[i]].len);
}

/* Returns how many requests came back, or -errno. */
static int reap(struct dpuscope_lane *lane)
{
	struct dpuscope_loop *loop = lane->loop;
	int nr = loop->engine->reap(lane, loop->reaped);
	u64 now_ns = 0, bytes = 0;
	int i;

	if (nr <= 0)
		return nr;
	if (unlikely(nr > lane->depth - loop->tags.nr))
		return dpuscope_job_fail(lane->job, -EPROTO,
					 "more operations completed than were posted");
	if (loop->timing || !lane->cursor.left)
		now_ns = ktime_get_ns();

	for (i = 0; i < nr; i++) {
		u32 tag = loop->reaped[i];

		bytes += loop->flights[tag].len;
		loop->tags.items[loop->tags.nr++] = tag;
		if (loop->timing)
			leave_transfer(loop, loop->flights[tag].transfer, now_ns);
	}
	loop->whole.end_ns = now_ns;
	loop->bytes += bytes;
	loop->ops += nr;
	if (lane->role == DPUSCOPE_ROLE_INITIATOR)
		dpuscope_job_account(lane->job, lane->direction, bytes, nr, 0);
	if (trace_dpuscope_op_enabled())
		trace_reaped(lane, nr);
	return nr;
}

static int flush(struct dpuscope_lane *lane)
{
	struct dpuscope_loop *loop = lane->loop;
	int ret = loop->engine->flush ? loop->engine->flush(lane) : 0;

	if (ret)
		return ret == -EAGAIN ? 0 : ret;
	if (lane->job->flow[lane->direction].early_completion)
		loop->whole.end_ns = ktime_get_ns();
	loop->done = true;
	return 0;
}

int dpuscope_loop_begin(struct dpuscope_lane *lane)
{
	struct dpuscope_loop *loop = lane->loop;
	struct dpuscope_job *job = lane->job;
	int ret = 0;

	dpuscope_cursor_init(&lane->cursor, &job->layout, &job->split, lane->direction,
			     job->run.count, lane->queue, job->params.queues, job->grain);
	if (lane->role == DPUSCOPE_ROLE_TARGET)
		lane->cursor.left = 0;
	lane->errors = 0;
	loop->timing = job->timing && lane->role == DPUSCOPE_ROLE_INITIATOR;
	loop->striped = dpuscope_plan_striped(job->run.count, job->params.queues);
	loop->done = false;
	loop->deadline = 0;
	loop->whole = (struct span){};
	loop->nr_opened = 0;
	loop->bytes = 0;
	loop->ops = 0;

	if (loop->engine->lane_begin)
		loop->engine->lane_begin(lane);
	if (lane->role == DPUSCOPE_ROLE_RECEIVER) {
		do
			ret = post(lane);
		while (ret > 0);
	}
	return ret;
}

/* Where the DPU initiates, the engine watches over the agent instead. */
static int check_stall(struct dpuscope_lane *lane)
{
	struct dpuscope_loop *loop = lane->loop;

	if (!loop->deadline)
		loop->deadline = (jiffies + DPUSCOPE_STALL_TIMEOUT_MS / MSEC_PER_SEC * HZ) | 1;
	if (likely(time_before(jiffies, loop->deadline)) || lane->role != DPUSCOPE_ROLE_INITIATOR)
		return 0;
	lane->errors += lane->depth - loop->tags.nr;
	return dpuscope_job_fail(lane->job, -ETIMEDOUT, "%s: queue %u completed nothing for %lu s",
				 dpuscope_direction_names[lane->direction], lane->queue,
				 DPUSCOPE_STALL_TIMEOUT_MS / MSEC_PER_SEC);
}

enum dpuscope_loop_state dpuscope_loop_step(struct dpuscope_lane *lane)
{
	struct dpuscope_loop *loop = lane->loop;
	int posted = 0, ret;

	if (unlikely(loop->done))
		return DPUSCOPE_LOOP_DONE;

	if (lane->cursor.left && loop->tags.nr)
		posted = post(lane);
	ret = posted < 0 ? posted : reap(lane);
	if (ret >= 0 && (posted || ret)) {
		loop->deadline = 0;
		return DPUSCOPE_LOOP_MOVED;
	}
	if (!ret && drained(lane))
		ret = flush(lane);
	if (!ret && !loop->done)
		ret = check_stall(lane);

	if (unlikely(ret)) {
		dpuscope_job_fail(lane->job, ret, "queue %u: %pe", lane->queue, ERR_PTR(ret));
		loop->done = true;
	}
	return loop->done ? DPUSCOPE_LOOP_DONE : DPUSCOPE_LOOP_IDLE;
}

static void widen(struct span *all, const struct span *one)
{
	if (!all->start_ns || one->start_ns < all->start_ns)
		all->start_ns = one->start_ns;
	all->end_ns = max(all->end_ns, one->end_ns);
}

static void join_stripes(struct dpuscope_job *job, u32 direction)
{
	struct dpuscope_lane *lane;
	u32 i;

	for (i = 0; i < job->run.count; i++) {
		struct span all = {};

		dpuscope_for_each_lane(lane, job)
			if (lane->direction == direction && lane->loop->ops)
				widen(&all, &lane->loop->stripes[i]);
		dpuscope_histogram_add(&job->flow[direction].run_latency,
				       all.end_ns - all.start_ns);
	}
}

void dpuscope_loop_collect(struct dpuscope_job *job, u32 direction)
{
	struct dpuscope_flow_result *result = &job->run.flow[direction];
	struct dpuscope_lane *lane;
	struct span all = {};

	dpuscope_for_each_lane(lane, job) {
		if (lane->direction != direction || !lane->loop->ops)
			continue;
		result->bytes += lane->loop->bytes;
		result->ops += lane->loop->ops;
		widen(&all, &lane->loop->whole);
		dpuscope_histogram_move(&job->flow[direction].run_latency, &lane->loop->latency);
	}
	if (dpuscope_job_error(job))
		return;
	result->time_ns = all.end_ns - all.start_ns;
	if (dpuscope_plan_striped(job->run.count, job->params.queues))
		join_stripes(job, direction);
}
