// SPDX-License-Identifier: GPL-2.0
/* The timed path: submit, commit, reap. All of the kernel's timing is done here. */
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "internal.h"

/* An operation in flight, by its tag. */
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

/* A stack of the numbers that are not in use. */
struct stack {
	u32 *items;
	u32 nr;
};

/**
 * struct dpuscope_loop - a lane's progress through a run
 * @engine: the device's engine
 * @flights: the operations in flight, indexed by their tags. See @follows_each
 * @tags: a ring of the lane's depth. Operations take their tags at @next, and return them
 *	at @oldest. If they complete in order, it never changes
 * @next: see @tags
 * @oldest: see @tags
 * @in_flight: how many operations have been posted and not reaped
 * @reaped: where the engine's reap stores the tags that have completed
 * @transfers: the timed transfers: depth + 1, since the open one may have nothing in flight
 * @spare: the indexes in @transfers that are not in use
 * @open: the transfer whose requests are being posted
 * @nr_opened: transfers begun in this run
 * @signaller: chooses the requests that ask for a completion
 * @dpu: the lane's position in the DPU's window
 * @batch: the most operations between two commits
 * @uniform_len: the length of every operation of the run, or 0 if they differ
 * @follows_each: each series is one operation, and has its entry in @flights
 * @timing: this lane records latency
 * @striped: other lanes move parts of the same transfers, so their times go into @stripes
 * @done: nothing is left to do in this run
 * @whole: the time from the lane's first post to its last arrival
 * @bytes: the bytes that have completed
 * @ops: the operations that have completed
 * @pace: with a rate, the lane's schedule. Its origin is the start of @whole
 * @stripes: the time of this lane's part in each striped transfer
 * @latency: the latencies of the transfers that are not striped
 */
struct dpuscope_loop {
	const struct dpuscope_engine *engine;
	struct flight *flights;
	u32 *tags;
	u32 next;
	u32 oldest;
	u32 in_flight;
	u32 *reaped;
	struct transfer *transfers;
	struct stack spare;
	u32 open;
	u32 nr_opened;
	struct dpuscope_signaller signaller;
	struct dpuscope_dpu_cursor dpu;
	u32 batch;
	u32 uniform_len;
	bool follows_each;
	bool timing;
	bool striped;
	bool done;
	struct dpuscope_interval whole;
	u64 bytes;
	u64 ops;
	struct dpuscope_pace pace;
	struct dpuscope_interval stripes[DPUSCOPE_MAX_QUEUES];
	struct dpuscope_histogram latency;
};

static void *alloc_near(const struct dpuscope_lane *lane, size_t n, size_t size)
{
	return dpuscope_memory_alloc(n, size, lane->job->buffer->node);
}

static void fill_stack(struct stack *stack, u32 nr)
{
	for (stack->nr = 0; stack->nr < nr; stack->nr++)
		stack->items[stack->nr] = nr - 1 - stack->nr;
}

/* kvmalloc() may round each size up to a power of two. */
u64 dpuscope_loop_memory_bytes(u32 depth)
{
	u64 entry_bytes = sizeof(struct flight) + sizeof(struct transfer) + 3 * sizeof(u32);

	return 2 * (sizeof(struct dpuscope_loop) + (depth + 1) * entry_bytes);
}

int dpuscope_loop_create(struct dpuscope_lane *lane)
{
	struct dpuscope_loop *loop = alloc_near(lane, 1, sizeof(*loop));
	u32 depth = lane->depth, i;

	if (!loop)
		return -ENOMEM;
	lane->loop = loop;
	loop->engine = lane->job->dev->engine;
	loop->batch = dpuscope_batch_for(lane->job->params.batch);
	loop->flights = alloc_near(lane, depth, sizeof(*loop->flights));
	loop->tags = alloc_near(lane, depth, sizeof(u32));
	loop->reaped = alloc_near(lane, depth, sizeof(u32));
	loop->transfers = alloc_near(lane, depth + 1, sizeof(*loop->transfers));
	loop->spare.items = alloc_near(lane, depth + 1, sizeof(u32));
	if (!loop->flights || !loop->tags || !loop->reaped || !loop->transfers ||
	    !loop->spare.items)
		return -ENOMEM;

	/* Once is enough: a good run returns every number, and no run follows a failed one. */
	for (i = 0; i < depth; i++)
		loop->tags[i] = i;
	fill_stack(&loop->spare, depth + 1);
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
	kvfree(loop->tags);
	kvfree(loop->flights);
	kvfree(loop);
}

static void join_transfer(struct dpuscope_loop *loop, const struct dpuscope_request *req)
{
	if (req->series.step.first) {
		loop->open = loop->spare.items[--loop->spare.nr];
		loop->transfers[loop->open] = (struct transfer){ 0, 1, loop->nr_opened++ };
	}
	loop->transfers[loop->open].pending += !req->series.step.last;
	loop->flights[req->tag].transfer = loop->open;
}

/* The batch took its transfers from the top of @loop->spare, which was @nr_spare high. */
static void stamp_starts(struct dpuscope_loop *loop, u32 nr_spare)
{
	u64 now_ns = ktime_get_ns();

	loop->whole.start_ns = loop->whole.start_ns ?: now_ns;
	while (nr_spare-- > loop->spare.nr)
		loop->transfers[loop->spare.items[nr_spare]].start_ns = now_ns;
}

static void leave_transfer(struct dpuscope_loop *loop, u32 index, u64 now_ns)
{
	struct transfer *transfer = &loop->transfers[index];

	if (--transfer->pending)
		return;
	if (unlikely(loop->striped))
		loop->stripes[transfer->number] =
			(struct dpuscope_interval){ transfer->start_ns, now_ns };
	else
		dpuscope_histogram_add(&loop->latency, now_ns - transfer->start_ns);
	loop->spare.items[loop->spare.nr++] = index;
}

/* Returns the index in @loop->tags that is @nr after @index. @nr is at most the depth. */
static u32 ring_after(const struct dpuscope_lane *lane, u32 index, u32 nr)
{
	return index + nr - (index + nr >= lane->depth ? lane->depth : 0);
}

/* Returns when the lane's next operation is due. Only the first of a transfer has to wait. */
static u64 next_due_ns(const struct dpuscope_lane *lane)
{
	const struct dpuscope_loop *loop = lane->loop;

	return lane->cursor.at == lane->cursor.begin ? loop->whole.start_ns + loop->pace.due_ns : 0;
}

static void start_on_schedule(struct dpuscope_loop *loop)
{
	loop->transfers[loop->open].start_ns = loop->whole.start_ns + loop->pace.due_ns;
	dpuscope_pace_advance(&loop->pace);
}

/* Returns how many operations went out, or -errno. If @paced, they are those due by @now_ns. */
static __always_inline int post_batch(struct dpuscope_lane *lane, bool dpu_window, bool paced,
				      u64 now_ns)
{
	struct dpuscope_cursor *cursor = &lane->cursor;
	struct dpuscope_loop *loop = lane->loop;
	u32 room = dpuscope_batch_next(&loop->signaller, lane->depth - loop->in_flight,
				       loop->batch);
	u32 nr_spare = loop->spare.nr;
	struct dpuscope_request req;
	int posted = 0, ret = 0;

	while (cursor->left && posted < room) {
		if (paced && next_due_ns(lane) > now_ns)
			break;
		dpuscope_series_peek(cursor, &loop->signaller, loop->uniform_len, room - posted,
				     loop->timing, &req.series);
		if (dpu_window)
			dpuscope_dpu_place(&loop->dpu, &req.series);
		req.tag = loop->tags[loop->next];
		req.final = req.series.step.last && cursor->left == req.series.nr;
		ret = loop->engine->submit(lane, &req);
		if (ret)
			break;

		dpuscope_series_take(cursor, &loop->signaller, &req.series);
		if (dpu_window)
			dpuscope_dpu_take(&loop->dpu, &req.series);
		loop->next = ring_after(lane, loop->next, req.series.nr);
		if (loop->follows_each)
			loop->flights[req.tag].len = req.series.step.len;
		if (loop->timing)
			join_transfer(loop, &req);
		if (paced && req.series.step.first)
			start_on_schedule(loop);
		posted += req.series.nr;
	}
	loop->in_flight += posted;
	if (unlikely(ret) && ret != -EAGAIN)
		return ret;
	if (!posted)
		return 0;
	if (!paced && (loop->timing || unlikely(!loop->whole.start_ns)))
		stamp_starts(loop, nr_spare);
	return loop->engine->commit(lane) ?: posted;
}

/* The constants give a job with no window on the DPU a loop that does not test for one. */
static int post(struct dpuscope_lane *lane)
{
	return lane->loop->dpu.stride ? post_batch(lane, true, false, 0) :
					post_batch(lane, false, false, 0);
}

static bool drained(const struct dpuscope_lane *lane)
{
	return !lane->cursor.left && !lane->loop->in_flight;
}

static noinline void trace_reaped(const struct dpuscope_lane *lane, int nr)
{
	const struct dpuscope_loop *loop = lane->loop;
	int i;

	for (i = 0; i < nr; i++) {
		u32 tag = loop->tags[ring_after(lane, loop->oldest, i)];

		lane->job->dev->watcher->op_completed(lane, tag,
						      loop->uniform_len ?: loop->flights[tag].len);
	}
}

static void return_tags(struct dpuscope_lane *lane, int nr)
{
	struct dpuscope_loop *loop = lane->loop;
	int i;

	for (i = 0; i < nr; i++)
		loop->tags[ring_after(lane, loop->oldest, i)] = loop->reaped[i];
}

/* Returns the bytes of the @nr operations that have just completed, and ends their transfers. */
static u64 end_flights(struct dpuscope_lane *lane, int nr, u64 now_ns)
{
	struct dpuscope_loop *loop = lane->loop;
	u64 bytes = 0;
	int i;

	for (i = 0; i < nr; i++) {
		const struct flight *flight =
			&loop->flights[loop->tags[ring_after(lane, loop->oldest, i)]];

		bytes += flight->len;
		if (loop->timing)
			leave_transfer(loop, flight->transfer, now_ns);
	}
	return bytes;
}

/* Returns how many operations came back, or -errno. */
static __always_inline int reap(struct dpuscope_lane *lane)
{
	struct dpuscope_loop *loop = lane->loop;
	int nr = loop->engine->reap(lane, loop->reaped);
	u64 now_ns = 0, bytes;

	if (nr <= 0) {
		dpuscope_signal_waited(&loop->signaller);
		return nr;
	}
	if (unlikely(nr > loop->in_flight))
		return dpuscope_job_fail(lane->job, -EPROTO,
					 "more operations completed than were posted");
	if (loop->timing || !lane->cursor.left)
		now_ns = ktime_get_ns();

	if (lane->job->always_signals)
		return_tags(lane, nr);
	bytes = loop->follows_each ? end_flights(lane, nr, now_ns) : (u64)nr * loop->uniform_len;
	loop->in_flight -= nr;
	dpuscope_signal_reaped(&loop->signaller, !loop->in_flight);
	loop->whole.end_ns = now_ns;
	WRITE_ONCE(loop->bytes, loop->bytes + bytes);
	WRITE_ONCE(loop->ops, loop->ops + nr);
	if (lane->role == DPUSCOPE_ROLE_INITIATOR)
		dpuscope_job_account(lane->job, lane->direction, bytes, nr, 0);
	if (unlikely(READ_ONCE(lane->job->dev->trace_ops)))
		trace_reaped(lane, nr);
	loop->oldest = ring_after(lane, loop->oldest, nr);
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
	WRITE_ONCE(loop->done, true);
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
	loop->dpu = dpuscope_dpu_cursor_of(&job->dpu_window, job->run.count, lane->queue,
					   job->params.queues);
	loop->uniform_len = dpuscope_dpu_uniform_len(&loop->dpu, &lane->cursor);
	loop->follows_each = loop->timing || !loop->uniform_len;
	loop->signaller = dpuscope_signaller_for(job->always_signals ? 1 : lane->depth);
	loop->striped = dpuscope_plan_striped(job->run.count, job->params.queues);
	loop->done = false;
	loop->whole = (struct dpuscope_interval){};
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

static bool may_post(const struct dpuscope_lane *lane)
{
	return lane->cursor.left && lane->loop->in_flight < lane->depth;
}

/* The rest of a step, after a post that returned @posted. */
static __always_inline enum dpuscope_step_state finish_step(struct dpuscope_lane *lane, int posted)
{
	struct dpuscope_loop *loop = lane->loop;
	int ret = posted < 0 ? posted : reap(lane);

	if (ret >= 0 && (posted || ret))
		return DPUSCOPE_STEP_MOVED;
	if (!ret && drained(lane))
		ret = flush(lane);

	if (unlikely(ret)) {
		dpuscope_job_fail(lane->job, ret, "queue %u: %pe", lane->queue, ERR_PTR(ret));
		WRITE_ONCE(loop->done, true);
	}
	return loop->done ? DPUSCOPE_STEP_DONE : DPUSCOPE_STEP_WAITING;
}

enum dpuscope_step_state dpuscope_loop_step(struct dpuscope_lane *lane)
{
	if (unlikely(lane->loop->done))
		return DPUSCOPE_STEP_DONE;
	return finish_step(lane, may_post(lane) ? post(lane) : 0);
}

/* The first lane to come sets the origin for all. It also makes each run's arrivals differ. */
static void begin_schedule(struct dpuscope_lane *lane, u64 now_ns)
{
	struct dpuscope_job *job = lane->job;
	u64 origin_ns = cmpxchg(&job->origin_ns, 0, now_ns) ?: now_ns;

	lane->loop->whole.start_ns = origin_ns;
	lane->loop->pace = dpuscope_pace_of(&job->params, job->run.count, lane->queue,
					    origin_ns + lane->direction);
}

enum dpuscope_step_state dpuscope_loop_step_paced(struct dpuscope_lane *lane,
						  struct dpuscope_wait *wait)
{
	struct dpuscope_loop *loop = lane->loop;
	enum dpuscope_step_state state;
	bool early = false;
	u64 now_ns;

	if (lane->role == DPUSCOPE_ROLE_INITIATOR && may_post(lane) && !loop->done) {
		now_ns = ktime_get_ns();
		if (!loop->whole.start_ns)
			begin_schedule(lane, now_ns);
		early = next_due_ns(lane) > now_ns;
		state = finish_step(lane,
				    early ? 0 : post_batch(lane, loop->dpu.stride, true, now_ns));
	} else {
		state = dpuscope_loop_step(lane);
	}
	if (state == DPUSCOPE_STEP_WAITING)
		dpuscope_wait_add(wait, early ? next_due_ns(lane) : DPUSCOPE_NEVER,
				  early && !loop->in_flight);
	return state;
}

void dpuscope_loop_add_progress(const struct dpuscope_lane *lane, struct dpuscope_flow_figures *sum)
{
	sum->bytes += READ_ONCE(lane->loop->bytes);
	sum->ops += READ_ONCE(lane->loop->ops);
}

bool dpuscope_loop_done(const struct dpuscope_lane *lane)
{
	return READ_ONCE(lane->loop->done);
}

static void join_stripes(struct dpuscope_job *job, u32 direction)
{
	struct dpuscope_lane *lane;
	u32 i;

	for (i = 0; i < job->run.count; i++) {
		struct dpuscope_interval all = {};

		dpuscope_for_each_lane(lane, job)
			if (lane->direction == direction && lane->loop->ops)
				dpuscope_interval_merge(&all, &lane->loop->stripes[i]);
		dpuscope_histogram_add(&job->flow[direction].run_latency,
				       all.end_ns - all.start_ns);
	}
}

void dpuscope_loop_collect(struct dpuscope_job *job, u32 direction)
{
	struct dpuscope_flow_figures *result = &job->run.flow[direction];
	struct dpuscope_lane *lane;
	struct dpuscope_interval all = {};

	dpuscope_for_each_lane(lane, job) {
		if (lane->direction != direction)
			continue;
		/* What is in flight when a run times out has failed. */
		if (dpuscope_job_error(job) == -ETIMEDOUT && !lane->errors)
			lane->errors = lane->loop->in_flight;
		if (!lane->loop->ops)
			continue;
		result->bytes += lane->loop->bytes;
		result->ops += lane->loop->ops;
		dpuscope_interval_merge(&all, &lane->loop->whole);
		dpuscope_histogram_move(&job->flow[direction].run_latency, &lane->loop->latency);
	}
	if (dpuscope_job_error(job))
		return;
	result->time_ns = all.end_ns - all.start_ns;
	if (dpuscope_plan_striped(job->run.count, job->params.queues))
		join_stripes(job, direction);
}
