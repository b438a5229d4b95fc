// SPDX-License-Identifier: GPL-2.0
/* Runs a job's load around each run of that job. common/load.h has the rules. */
#include <linux/ktime.h>

#include "internal.h"

static struct dpuscope_flow_figures *figures_of(struct dpuscope_job *load)
{
	return &load->run.flow[load->params.direction];
}

static bool host_initiates(const struct dpuscope_job *load)
{
	return dpuscope_job_role(load, load->params.direction) == DPUSCOPE_ROLE_INITIATOR;
}

int dpuscope_load_begin(struct dpuscope_job *load)
{
	struct dpuscope_run_figures run = { .warmup = true };
	int ret;

	load->quota = dpuscope_load_quota_of(&load->layout, &load->dpu_window, &load->params);
	load->stopping = false;
	run.count = load->quota.most * load->params.queues;
	if (!dpuscope_pace_fits(&load->params, run.count))
		return dpuscope_job_fail(load, -EINVAL, "its rate is too low for its window");
	ret = dpuscope_run_prepare(load, &run);
	if (ret)
		return ret;
	load->running = true;
	dpuscope_device_set_busy(load->dev, true);
	dpuscope_workers_start(load);
	return dpuscope_job_follow(load, dpuscope_workers_have_posted, load);
}

void dpuscope_load_mark(struct dpuscope_job *load, enum dpuscope_load_mark mark)
{
	struct dpuscope_flow_figures sum = {};
	struct dpuscope_lane *lane;

	if (!load)
		return;
	dpuscope_for_each_lane(lane, load)
		dpuscope_loop_add_progress(lane, &sum);
	load->marks[mark] = (struct dpuscope_load_progress){ sum.bytes, sum.ops, ktime_get_ns() };
}

/* From here on the load is judged like any run that was asked for what it has moved. */
static int settle_count(struct dpuscope_job *load)
{
	u64 least = load->quota.least * load->params.queues;

	load->run.count = figures_of(load)->bytes / load->params.size_bytes;
	if (load->run.count < least)
		return dpuscope_job_fail(load, -EIO,
					 "it stopped after %llu of at least %llu transfers",
					 load->run.count, least);
	return 0;
}

int dpuscope_load_end(struct dpuscope_job *load)
{
	struct dpuscope_load_figures *out = &load->measured->run.load;
	int ret;

	if (!load->running)
		return dpuscope_job_error(load);
	load->running = false;
	WRITE_ONCE(load->stopping, true);
	ret = dpuscope_run_conclude(load, dpuscope_run_move(load) ?: settle_count(load));

	out->moved_bytes = figures_of(load)->bytes;
	out->moved_ops = figures_of(load)->ops;
	if (ret)
		return ret;
	if (host_initiates(load))
		load->overlap = dpuscope_load_overlap(load->marks);
	out->bytes = load->overlap.bytes;
	out->ops = load->overlap.ops;
	out->time_ns = load->overlap.time_ns;
	out->verified_bytes = figures_of(load)->verified_bytes;
	return 0;
}
