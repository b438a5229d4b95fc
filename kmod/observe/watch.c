// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/slab.h>

#include "hooks.h"
#include "trace.h"
#include "watch.h"

static int watch_add(struct dpuscope_device *dev)
{
	struct dpuscope_watch *watch = kzalloc(sizeof(*watch), GFP_KERNEL);

	if (!watch)
		return -ENOMEM;
	dev->watch = watch;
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

void dpuscope_watch_free(struct dpuscope_watch *watch)
{
	if (watch)
		free_percpu(watch->observer.counts);
	kfree(watch);
}

void dpuscope_watch_owner(struct dpuscope_device *dev)
{
	if (dev->watch)
		dpuscope_processes_set_owner(&dev->watch->processes);
}

void dpuscope_watch_job_start(struct dpuscope_job *job)
{
	if (job->dev->watch)
		dpuscope_processes_job_start(&job->dev->watch->processes, job->for_sender);
}

void dpuscope_watch_job_end(struct dpuscope_job *job)
{
	if (job->dev->watch)
		dpuscope_processes_job_end(&job->dev->watch->processes);
}

void dpuscope_watch_run(struct dpuscope_job *job, u64 p99_ns)
{
	u32 direction;

	if (!job->dev->watch)
		return;
	dpuscope_for_each_flow(direction, job)
		trace_dpuscope_run(job, direction, &job->run.flow[direction]);
	dpuscope_for_each_flow(direction, job)
		dpuscope_profile_add_run(&job->dev->watch->profile, job, direction);
	if (p99_ns)
		dpuscope_processes_set_p99(&job->dev->watch->processes, p99_ns);
}
