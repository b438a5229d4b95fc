// SPDX-License-Identifier: GPL-2.0
/* Creates and frees a device's watch, and passes the core's job events to its parts. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "core/watcher.h"
#include "trace.h"
#include "watch.h"

static void buffer_made(struct dpuscope_device *dev)
{
	dpuscope_processes_set_owner(&dev->watch->processes);
}

static void job_started(struct dpuscope_job *job)
{
	dpuscope_processes_job_start(&job->dev->watch->processes, job->for_sender);
}

static void run_ended(struct dpuscope_job *job, struct dpuscope_percentiles latency)
{
	u32 direction;

	dpuscope_for_each_flow(direction, job)
		trace_dpuscope_run(job, direction, &job->run.flow[direction]);
	dpuscope_for_each_flow(direction, job)
		dpuscope_profile_add_run(&job->dev->watch->profile, job, direction);
	if (latency.p99_ns)
		dpuscope_processes_set_p99(&job->dev->watch->processes, latency.p99_ns,
					   latency.samples);
}

static void job_ended(struct dpuscope_job *job)
{
	dpuscope_processes_job_end(&job->dev->watch->processes);
}

static void op_completed(const struct dpuscope_lane *lane, u32 tag, u64 bytes)
{
	trace_dpuscope_op(lane, tag, bytes);
}

static void watch_free(struct dpuscope_device *dev)
{
	free_percpu(dev->watch->observer.counts);
	kfree(dev->watch);
}

static const struct dpuscope_watcher watcher = {
	.buffer_made = buffer_made,
	.job_started = job_started,
	.run_ended = run_ended,
	.job_ended = job_ended,
	.op_completed = op_completed,
	.free = watch_free,
};

static int watch_add(struct dpuscope_device *dev)
{
	struct dpuscope_watch *watch = kzalloc(sizeof(*watch), GFP_KERNEL);

	if (!watch)
		return -ENOMEM;
	dev->watch = watch;
	dev->watcher = &watcher;
	mutex_init(&watch->settings_lock);
	mutex_init(&watch->readings_lock);
	mutex_init(&watch->profile.cells_lock);
	dpuscope_settings_init(&watch->settings);
	dpuscope_processes_init(&watch->processes, dev);
	return dpuscope_observer_init(&watch->observer, dev);
}

static void watch_remove(struct dpuscope_device *dev)
{
	dpuscope_settings_unbind(dev);
	dpuscope_observer_unbind(dev);
	dpuscope_processes_unbind(&dev->watch->processes);
}

const struct dpuscope_interface dpuscope_watch_interface = {
	.add = watch_add,
	.remove = watch_remove,
};
