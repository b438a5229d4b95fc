// SPDX-License-Identifier: GPL-2.0
/* The set-up, failure and teardown of a job. */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "internal.h"

static int keep_failure(struct dpuscope_job *job, int code, const char *prefix,
			struct va_format *text)
{
	unsigned long flags;

	spin_lock_irqsave(&job->report_lock, flags);
	if (!job->error) {
		dpuscope_error_set(&job->why, code, "%s%pV", prefix, text);
		/* Pairs with the acquire in dpuscope_job_error(). */
		smp_store_release(&job->error, code);
	}
	code = job->error;
	spin_unlock_irqrestore(&job->report_lock, flags);
	return code;
}

/* The measured job fails first, so that it has the words once anyone sees its load fail. */
int dpuscope_job_fail(struct dpuscope_job *job, int code, const char *fmt, ...)
{
	struct dpuscope_job *measured = job->measured ?: job, *load;
	va_list args;
	struct va_format text = { .fmt = fmt, .va = &args };

	va_start(args, fmt);
	code = keep_failure(measured, code, job->measured ? "the load: " : "", &text);
	/* Pairs with the release in dpuscope_job_add_load(). */
	load = smp_load_acquire(&measured->load);
	if (load)
		keep_failure(load, code, "", &text);
	va_end(args);
	wake_up_all(&job->dev->wait);
	return code;
}
EXPORT_SYMBOL_GPL(dpuscope_job_fail);

int dpuscope_job_explain(struct dpuscope_job *job, int ret, struct dpuscope_error *err)
{
	if (!ret)
		return 0;
	ret = dpuscope_job_fail(job, ret, "the job failed: %pe", ERR_PTR(ret));
	*err = job->why;
	job->error_told = true;
	return ret;
}

static int fail_for_signal(struct dpuscope_job *job)
{
	return dpuscope_job_fail(job, -EINTR, "interrupted by a signal on the host");
}

int dpuscope_job_wait(struct dpuscope_job *job, bool (*done)(void *arg), void *arg,
		      unsigned int timeout_ms)
{
	long left = timeout_ms ? msecs_to_jiffies(timeout_ms) : MAX_SCHEDULE_TIMEOUT;

	left = wait_event_interruptible_timeout(job->dev->wait,
						dpuscope_job_error(job) || done(arg), left);
	if (left < 0)
		return fail_for_signal(job);
	return dpuscope_job_error(job) ?: left ? 0 : -ETIME;
}
EXPORT_SYMBOL_GPL(dpuscope_job_wait);

int dpuscope_job_yield(struct dpuscope_job *job)
{
	cond_resched();
	return signal_pending(current) ? fail_for_signal(job) : dpuscope_job_error(job);
}
EXPORT_SYMBOL_GPL(dpuscope_job_yield);

static int create_lanes(struct dpuscope_job *job)
{
	struct dpuscope_lane *lane;
	u32 direction, queue;

	if (!(job->dev->engine->flags & DPUSCOPE_ENGINE_LANES))
		return 0;
	job->lanes = dpuscope_memory_alloc(DPUSCOPE_NR_DIRECTIONS * job->params.queues,
					   sizeof(*job->lanes), NUMA_NO_NODE);
	if (!job->lanes)
		goto no_memory;

	dpuscope_for_each_flow(direction, job) {
		for (queue = 0; queue < job->params.queues; queue++) {
			lane = &job->lanes[job->nr_lanes++];
			lane->job = job;
			lane->direction = direction;
			lane->queue = queue;
			lane->role = dpuscope_job_role(job, direction);
			lane->depth = dpuscope_job_depth(job, direction);
			if (dpuscope_loop_create(lane))
				goto no_memory;
		}
	}
	return 0;

no_memory:
	return dpuscope_job_fail(job, -ENOMEM, "not enough memory for %u queues of depth %u",
				 job->params.queues, job->params.depth);
}

static u64 memory_bytes(const struct dpuscope_job *job)
{
	u64 bytes = job->engine_bytes;
	u32 direction;

	if (!(job->dev->engine->flags & DPUSCOPE_ENGINE_LANES))
		return bytes;
	dpuscope_for_each_flow(direction, job)
		bytes += job->params.queues *
			 (sizeof(struct dpuscope_lane) + dpuscope_worker_memory_bytes() +
			  dpuscope_loop_memory_bytes(dpuscope_job_depth(job, direction)));
	return bytes;
}

/* Allocates all that grows with the job, unless the whole of it would not fit. */
static int allocate(struct dpuscope_job *job)
{
	const struct dpuscope_engine *engine = job->dev->engine;
	u64 bytes = memory_bytes(job);
	struct dpuscope_error why;
	int ret;

	ret = dpuscope_memory_promise(bytes, &why);
	if (ret)
		return dpuscope_job_fail(job, ret,
					 "besides its buffer, a job with %u queue%s of depth %u %s; lower the queues, the depth or the size",
					 job->params.queues, job->params.queues > 1 ? "s" : "",
					 job->params.depth, why.text);
	ret = create_lanes(job) ?: dpuscope_workers_create(job);
	if (!ret && engine->lanes_setup)
		ret = engine->lanes_setup(job);
	dpuscope_memory_settle(bytes);
	return ret;
}

static int set_up(struct dpuscope_job *job)
{
	const struct dpuscope_engine *engine = job->dev->engine;
	int ret;

	ret = dpuscope_job_plan(job);
	if (ret)
		return ret;

	job->engaged = true;
	if (engine->job_pick) {
		ret = engine->job_pick(job);
		job->picked = !ret;
		/* job_pick may have lowered the size to that of a sender's input. */
		ret = ret ?: dpuscope_job_plan(job);
		if (ret)
			return ret;
	}
	return engine->job_setup(job) ?: allocate(job) ?: dpuscope_check_setup(job);
}

static void describe(const struct dpuscope_job *job, struct dpuscope_setup *start)
{
	u32 direction;

	memset(start, 0, sizeof(*start));
	start->params = job->params;
	dpuscope_for_each_flow(direction, job) {
		start->flow[direction] = job->flow[direction].info;
		if (!job->checking)
			memset(start->flow[direction].check, 0, DPUSCOPE_NAME_LEN);
	}
	start->max_op_bytes = job->split.max_op;
	if (job->split.host_span)
		start->max_op_bytes = min(start->max_op_bytes, job->split.host_span);
	if (job->split.dpu_span)
		start->max_op_bytes = min(start->max_op_bytes, job->split.dpu_span);
	start->register_ns = job->register_ns;
	start->workers = dpuscope_workers_count(job);
	start->path_flags = job->path_flags;
	start->path_mtu_bytes = job->path_mtu_bytes;
	start->disk = job->disk;
}

static void set_job(struct dpuscope_device *dev, struct dpuscope_job *job)
{
	lockdep_assert_held(&dev->work_lock);
	spin_lock_irq(&dev->state_lock);
	dev->job = job;
	/* A halt, or the end of receiving, that came before this point had no job to fail. */
	if (job && dev->halted)
		dpuscope_job_fail(job, -ENODEV, "%s", dev->halted);
	if (job && job->for_sender && !dev->receiving)
		dpuscope_job_fail(job, -ECANCELED, "the host no longer receives");
	spin_unlock_irq(&dev->state_lock);
}

static int no_job(bool for_sender, struct dpuscope_error *err)
{
	return dpuscope_error_set(err, for_sender ? -EAGAIN : -ENOMEM,
				  "not enough memory for a job");
}

static struct dpuscope_job *create(struct dpuscope_device *dev,
				   const struct dpuscope_params *params)
{
	struct dpuscope_job *job = kvzalloc(sizeof(*job), GFP_KERNEL);

	if (!job)
		return NULL;
	spin_lock_init(&job->report_lock);
	job->dev = dev;
	job->buffer = dev->buffer;
	job->params = *params;
	job->grain = DPUSCOPE_PLAN_ALIGN;
	return job;
}

int dpuscope_job_start(struct dpuscope_device *dev, struct dpuscope_setup *start,
		       bool for_sender, struct dpuscope_error *err)
{
	struct dpuscope_error ignored;
	struct dpuscope_job *job;
	int ret;

	if (dev->stuck)
		return dpuscope_error_set(err, -EIO,
					  "%s did not stop after its last job, and may still be using the buffer",
					  dpuscope_device_name(dev));
	job = create(dev, &start->params);
	if (!job)
		return no_job(for_sender, err);
	job->for_sender = for_sender;
	set_job(dev, job);
	if (dev->watcher)
		dev->watcher->job_started(job);

	ret = dpuscope_job_explain(job, dpuscope_job_error(job) ?: set_up(job), err);
	if (ret == -ENOMEM && for_sender && !job->picked)
		ret = no_job(for_sender, err);
	if (ret) {
		dpuscope_job_end(dev, &ignored);
		return ret;
	}
	describe(job, start);
	return 0;
}

int dpuscope_job_add_load(struct dpuscope_job *job, struct dpuscope_setup *start,
			  struct dpuscope_error *err)
{
	struct dpuscope_job *load;
	int ret;

	if (job->load)
		return dpuscope_error_set(err, -EBUSY, "the job already has a load");
	load = create(job->dev, &start->params);
	if (!load)
		return no_job(false, err);
	load->measured = job;
	spin_lock_irq(&job->report_lock);
	/* Pairs with the acquire in dpuscope_job_fail(). With the lock, no failure is missed. */
	smp_store_release(&job->load, load);
	spin_unlock_irq(&job->report_lock);

	ret = dpuscope_job_explain(job, dpuscope_job_error(job) ?: set_up(load), err);
	if (!ret)
		describe(load, start);
	return ret;
}

static void tear_down(struct dpuscope_job *job)
{
	dpuscope_workers_stop(job);
	if (job->engaged && !job->dev->engine->job_teardown(job)) {
		job->dev->stuck = true;
		dpuscope_job_fail(job, -EIO, "the device did not stop");
	}
	dpuscope_check_teardown(job);
}

static void destroy(struct dpuscope_job *job)
{
	struct dpuscope_lane *lane;

	dpuscope_workers_free(job);
	dpuscope_for_each_lane(lane, job)
		dpuscope_loop_destroy(lane);
	kvfree(job->lanes);
	kvfree(job);
}

int dpuscope_job_end(struct dpuscope_device *dev, struct dpuscope_error *err)
{
	struct dpuscope_job *job = dev->job;
	int ret = 0;

	lockdep_assert_held(&dev->work_lock);
	if (job->load)
		tear_down(job->load);
	tear_down(job);
	if (!job->error_told)
		ret = dpuscope_job_explain(job, dpuscope_job_error(job), err);
	if (dev->watcher)
		dev->watcher->job_ended(job);
	set_job(dev, NULL);

	if (job->load)
		destroy(job->load);
	destroy(job);
	return ret;
}

static int run_once(struct dpuscope_device *dev, struct dpuscope_outcome *out)
{
	struct dpuscope_job *job = dev->job;
	struct dpuscope_error ignored;
	u32 direction;
	int ret;

	ret = out->run.duration_ns ? dpuscope_job_calibrate(job, &out->run, &out->why) : 0;
	ret = ret ?: dpuscope_job_run(job, &out->run, &out->why);
	if (ret) {
		dpuscope_job_fail(job, ret, "%s", out->why.text);
		dpuscope_job_end(dev, &ignored);
		return ret;
	}
	dpuscope_for_each_flow(direction, job)
		dpuscope_latency_summarise(&job->flow[direction].latency, &out->latency[direction]);
	out->hash = job->flow[DPUSCOPE_TO_HOST].source_hash;
	return dpuscope_job_end(dev, &out->why);
}

int dpuscope_job_once(struct dpuscope_device *dev, const struct dpuscope_params *params,
		      const struct dpuscope_run_figures *run, bool for_sender,
		      struct dpuscope_error *err)
{
	struct dpuscope_outcome *out = kzalloc(sizeof(*out), GFP_KERNEL);
	int ret;

	if (!out)
		return no_job(for_sender, err);
	out->valid = true;
	out->from_sender = for_sender;
	strscpy(out->path, dev->attachment.path, sizeof(out->path));
	strscpy(out->via, dev->attachment.via, sizeof(out->via));
	out->emulated = dev->attachment.emulated;
	out->start.params = *params;
	out->run = *run;

	ret = dpuscope_job_start(dev, &out->start, for_sender, &out->why);
	if (for_sender && (ret == -ENOENT || ret == -EAGAIN))
		goto out_free;
	ret = ret ?: run_once(dev, out);
	out->error = ret;

	spin_lock_irq(&dev->state_lock);
	out->successes = dev->outcome.successes + !ret;
	out->serial = dev->outcome.serial + 1;
	dev->outcome = *out;
	spin_unlock_irq(&dev->state_lock);
out_free:
	*err = out->why;
	kfree(out);
	return ret;
}
