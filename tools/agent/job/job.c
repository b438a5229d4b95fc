// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/param.h>

#include "agent/movers/mover.h"
#include "base/memory.h"
#include "memory.h"
#include "workers.h"

/* The kernel and the device list pinned pages, in up to 32 bytes for each page of 4 KiB. */
#define PAGE_LIST_SHARE	128
/* What a lane takes at any depth: its histogram, its mover's batches, and a thread. */
#define LANE_BYTES	(128 << 10)

static uint32_t nr_flows(const struct job *job)
{
	return job->params.direction == DPUSCOPE_BOTH ? DPUSCOPE_NR_DIRECTIONS : 1;
}

/* The input file is only for the measured job. */
static bool reads_input(const struct job *job)
{
	return job->agent->input_fd >= 0 && !job->measured;
}

static int check_job(const struct job *job)
{
	const struct agent *agent = job->agent;
	enum role to_host = job->flows[DPUSCOPE_TO_HOST].role;
	uint64_t window = job->params.dpu_window_bytes;

	if (window && window < dpuscope_dpu_window_least(job->layout.size, job->params.queues))
		return error_set(EPROTO,
				 "the host gave dpu_window_bytes %ju, too few for a slot for each queue",
				 window);
	if (job->layout.bytes > agent->descriptor.size_bytes)
		return error_set(EPROTO, "the host's job takes %ju bytes, and its buffer has %ju",
				 (uint64_t)job->layout.bytes, agent->descriptor.size_bytes);
	if (job->measured && dpuscope_load_refusal(&job->params))
		return error_set(EPROTO, "%s", dpuscope_load_refusal(&job->params));
	if (agent_is_sender(agent) &&
	    (nr_flows(job) > 1 || to_host != ROLE_INITIATOR || job->measured))
		return error_set(EPROTO,
				 "the host asked a sender for something other than its file");
	if (to_host && reads_input(job) && agent->input_bytes < job->layout.size)
		return error_set(ENODATA,
				 "the input has %ju bytes, fewer than the size of %ju (%s)",
				 agent->input_bytes, (uint64_t)job->layout.size,
				 agent->options.input);
	return 0;
}

static void plan_pinning(const struct job *job, uint32_t depth)
{
	const struct job *measured = job->measured;
	uint64_t beside = 0;

	if (measured)
		beside = memory_plan_pinning(nr_flows(measured), measured->dpu_window.bytes,
					     measured->params.queues, measured->depth);
	memory_plan_pinning(nr_flows(job), job->dpu_window.bytes, job->params.queues, depth);
	memory_plan_more(beside);
}

/* Returns what the lanes will take. A target posts nothing, so its queues are short. */
static uint64_t lanes_bytes(struct job *job, uint32_t depth, uint32_t ring)
{
	uint64_t bytes = 0;

	job_for_each_flow(flow, job) {
		uint32_t own = flow->role == ROLE_RECEIVER ? ring : depth;

		bytes += LANE_BYTES + 2 * own * sizeof(*flow->lanes->entries) +
			 memory_queue_bytes(flow->role == ROLE_TARGET ? 0 : own);
	}
	return job->params.queues * bytes;
}

static int check_memory(const struct job *job, uint64_t bytes)
{
	if (!memory_check(bytes, "on the DPU, a job with %u queue%s of depth %u",
			  job->params.queues, job->params.queues > 1 ? "s" : "", job->params.depth))
		return 0;
	return error_set(ENOMEM, "%s; lower the %s, the queues or the depth", error_text(),
			 job->params.dpu_window_bytes ? "DPU's window" : "size");
}

static int start_flow(struct job *job, struct flow *flow)
{
	const struct agent *agent = job->agent;
	struct region *region = &flow->region;
	uint64_t size = job->layout.size;
	int ret;

	ret = region_map(region, job->dpu_window.bytes) ?: agent->mover->flow_setup(job, flow);
	if (ret || flow->direction == DPUSCOPE_TO_DPU)
		return ret;
	if (!reads_input(job))
		ret = region_generate(region, size, job->measured ? ~job->id : job->id);
	else
		ret = region_load(region, size, agent->input_fd, agent->options.input);
	return ret ?: region_replicate(region, size, job->dpu_window.stride);
}

int job_start(struct job *job)
{
	int ret = check_job(job) ?: job->agent->mover->job_setup(job);
	uint32_t depth = MIN(job->params.depth, job->limits.max_depth);
	uint64_t data;

	job->dpu_window = dpuscope_dpu_window_of(&job->params, job->limits.span_bytes);
	data = nr_flows(job) * job->dpu_window.bytes;
	plan_pinning(job, depth);
	/* A receiver's ring may be longer than the depth, so job_connect() checks again. */
	ret = ret ?: check_memory(job, data + data / PAGE_LIST_SHARE +
					 lanes_bytes(job, depth, depth));
	job_for_each_flow(flow, job)
		ret = ret ?: start_flow(job, flow);
	return ret;
}

static int connect_flow(struct job *job, struct flow *flow)
{
	int ret = 0;

	flow->lanes = &job->lanes[job->nr_lanes];
	for (uint32_t queue = 0; queue < job->params.queues && !ret; queue++)
		ret = lane_init(&job->lanes[job->nr_lanes++], job, flow, queue);
	return ret ?: job->agent->mover->flow_connect(job, flow);
}

int job_connect(struct job *job)
{
	uint32_t nr = nr_flows(job) * job->params.queues;
	int ret = check_memory(job, lanes_bytes(job, job->depth, job->ring));

	if (ret)
		return ret;
	plan_pinning(job, job->depth);
	job->lanes = aligned_alloc(__alignof__(*job->lanes), nr * sizeof(*job->lanes));
	if (!job->lanes)
		return error_set(ENOMEM, "no memory for %u queues", nr);
	job_for_each_flow(flow, job)
		ret = ret ?: connect_flow(job, flow);
	ret = ret ?: workers_create(job);
	if (!ret && job->measured)
		job->measured->load = job;
	return ret;
}

void job_disconnect(struct job *job)
{
	/* The measured job's workers read the progress of the load's lanes. */
	if (job->measured) {
		workers_collect(job->measured->workers);
		job->measured->load = NULL;
	}
	workers_destroy(job->workers);
	job->workers = NULL;
	job->agent->mover->job_teardown(job);
}

void job_free(struct job *job)
{
	struct job *measured = job->measured;
	struct agent *agent = job->agent;

	job_disconnect(job);
	for (uint32_t i = 0; i < job->nr_lanes; i++)
		lane_free(&job->lanes[i]);
	free(job->lanes);
	job_for_each_flow(flow, job)
		region_free(&flow->region);
	memset(job, 0, sizeof(*job));
	job->agent = agent;
	job->measured = measured;
}
