// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "agent/movers/mover.h"
#include "task.h"
#include "workers.h"

int run_arm(struct job *job)
{
	int ret = 0;

	if (job->poisoned)
		ret = region_poison(&job->flows[DPUSCOPE_TO_DPU].region, job->poison);
	for (uint32_t i = 0; i < job->nr_lanes && !ret; i++)
		ret = lane_arm(&job->lanes[i]);
	if (ret)
		return ret;
	workers_arm(job->workers);
	if (job->measured)
		workers_start_load(job->workers);
	return 0;
}

void run_progress(struct job *job, struct dpuscope_wire_progress *progress)
{
	job_for_each_flow(flow, job) {
		struct progress sum;

		if (flow->role != ROLE_INITIATOR)
			continue;
		sum = lanes_progress(flow->lanes, job->params.queues);
		progress[flow->direction] = (struct dpuscope_wire_progress) {
			.bytes = cpu_to_le64(sum.bytes),
			.ops = cpu_to_le64(sum.ops),
			.errors = cpu_to_le64(sum.errors),
		};
	}
}

static void gather_stripes(const struct job *job, struct flow *flow)
{
	for (uint64_t transfer = 0; transfer < job->count; transfer++) {
		struct dpuscope_interval whole = {};

		for (uint32_t queue = 0; queue < job->params.queues; queue++)
			dpuscope_interval_merge(&whole, &flow->lanes[queue].stripes[transfer]);
		if (whole.start_ns)
			dpuscope_histogram_add(&flow->latency, whole.end_ns - whole.start_ns);
	}
}

static void gather(const struct job *job, struct flow *flow)
{
	struct dpuscope_interval whole = {};

	if (flow->latency.samples)
		memset(&flow->latency, 0, sizeof(flow->latency));
	for (uint32_t queue = 0; queue < job->params.queues; queue++) {
		dpuscope_interval_merge(&whole, &flow->lanes[queue].time);
		dpuscope_histogram_move(&flow->latency, flow->lanes[queue].latency);
	}
	if (dpuscope_plan_striped(job->count, job->params.queues))
		gather_stripes(job, flow);
	/* A coarse clock may not have moved, and a rate needs a time. */
	flow->time_ns = MAX(whole.end_ns - whole.start_ns, 1);
}

static int end_lanes(struct job *job)
{
	const struct mover *mover = job->agent->mover;
	int ret = 0;

	for (uint32_t i = 0; i < job->nr_lanes; i++)
		if (job->lanes[i].state == LANE_FAILED)
			return lane_error(&job->lanes[i]);
	for (uint32_t i = 0; i < job->nr_lanes; i++)
		if (job->lanes[i].state != LANE_DONE)
			return error_set(ECANCELED, "the run was called off");
	for (uint32_t i = 0; mover->lane_end && i < job->nr_lanes && !ret; i++)
		ret = task_cancelled() ?: mover->lane_end(&job->lanes[i]);
	return ret;
}

int run_finish(struct job *job, struct dpuscope_wire_done *done)
{
	const struct region *destination = &job->flows[DPUSCOPE_TO_DPU].region;
	uint64_t cpu_ns = workers_collect(job->workers);
	int ret = end_lanes(job);

	if (ret)
		return ret;
	job_for_each_flow(flow, job) {
		if (flow->role == ROLE_INITIATOR)
			gather(job, flow);
		done->time_ns[flow->direction] = cpu_to_le64(flow->time_ns);
	}
	run_progress(job, done->flow);
	done->cpu_ns = cpu_to_le64(cpu_ns);
	done->guard_broken = cpu_to_le32(job->poisoned &&
					 !region_guards_hold(destination, job->poison));
	job->nr_runs++;
	return 0;
}
