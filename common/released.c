// SPDX-License-Identifier: GPL-2.0
#include "released.h"

static struct dpuscope_params params_from_released(const struct dpuscope_job_params *from)
{
	struct dpuscope_params to = dpuscope_default_params();

	to.size_bytes = from->size_bytes;
	to.window_bytes = from->window_bytes;
	to.offset_bytes = from->offset_bytes;
	to.first_block = from->first_block;
	to.write_blocks = from->flags & DPUSCOPE_JOB_ALLOW_WRITE ? from->write_blocks : 0;
	to.direction = from->direction;
	to.initiator = from->initiator;
	to.op = from->op;
	to.pattern = from->pattern;
	to.completion = from->completion;
	to.depth = from->depth ?: to.depth;
	to.queues = from->queues ?: to.queues;
	to.check = !(from->flags & DPUSCOPE_JOB_NO_CHECK);
	to.fill = !!(from->flags & DPUSCOPE_JOB_FILL);
	to.any_node = !!(from->flags & DPUSCOPE_JOB_ANY_NODE);
	return to;
}

static struct dpuscope_job_params params_to_released(const struct dpuscope_params *from)
{
	return (struct dpuscope_job_params){
		.size_bytes = from->size_bytes,
		.window_bytes = from->window_bytes,
		.offset_bytes = from->offset_bytes,
		.first_block = from->first_block,
		.write_blocks = from->write_blocks,
		.direction = from->direction,
		.initiator = from->initiator,
		.op = from->op,
		.pattern = from->pattern,
		.completion = from->completion,
		.depth = from->depth,
		.queues = from->queues,
		.flags = (from->check ? 0 : DPUSCOPE_JOB_NO_CHECK) |
			 (from->fill ? DPUSCOPE_JOB_FILL : 0) |
			 (from->write_blocks ? DPUSCOPE_JOB_ALLOW_WRITE : 0) |
			 (from->any_node ? DPUSCOPE_JOB_ANY_NODE : 0),
	};
}

/*
 * Each of the core's structures for one direction begins with the members of its
 * released counterpart, and grows after them. So those members are copied whole.
 */
#define SAME_PLACE(core, released, member) \
	(offsetof(struct core, member) == offsetof(struct released, member))

static_assert(SAME_PLACE(dpuscope_flow_setup, dpuscope_flow_info, check) &&
	      SAME_PLACE(dpuscope_flow_figures, dpuscope_flow_result, verified_bytes) &&
	      SAME_PLACE(dpuscope_percentiles, dpuscope_latency, max_ns),
	      "a new member must come after the released ones");

static void copy_flows(void *to, size_t to_size, const void *from, size_t from_size)
{
	size_t to_one = to_size / DPUSCOPE_NR_DIRECTIONS;
	size_t from_one = from_size / DPUSCOPE_NR_DIRECTIONS, i;

	for (i = 0; i < DPUSCOPE_NR_DIRECTIONS; i++)
		memcpy(to + i * to_one, from + i * from_one, to_one < from_one ? to_one : from_one);
}

void dpuscope_setup_from_released(struct dpuscope_setup *to, const struct dpuscope_job_start *from)
{
	*to = (struct dpuscope_setup){
		.params = params_from_released(&from->params),
		.max_op_bytes = from->max_op_bytes,
		.register_ns = from->register_ns,
		.workers = from->workers,
		.path_flags = from->path_flags,
	};
	copy_flows(to->flow, sizeof(to->flow), from->flow, sizeof(from->flow));
}

void dpuscope_setup_to_released(struct dpuscope_job_start *to, const struct dpuscope_setup *from)
{
	to->params = params_to_released(&from->params);
	to->max_op_bytes = from->max_op_bytes;
	to->register_ns = from->register_ns;
	to->workers = from->workers;
	to->path_flags = from->path_flags;
	copy_flows(to->flow, sizeof(to->flow), from->flow, sizeof(from->flow));
}

void dpuscope_run_from_released(struct dpuscope_run_figures *to, const struct dpuscope_run *from)
{
	*to = (struct dpuscope_run_figures){
		.count = from->count,
		.warmup = !!(from->flags & DPUSCOPE_RUN_WARMUP),
		.latency = !!(from->flags & DPUSCOPE_RUN_LATENCY),
		.host_cpu_ns = from->host_cpu_ns,
		.dpu_cpu_ns = from->dpu_cpu_ns,
		.sync_ns = from->sync_ns,
	};
	copy_flows(to->flow, sizeof(to->flow), from->flow, sizeof(from->flow));
}

void dpuscope_run_to_released(struct dpuscope_run *to, const struct dpuscope_run_figures *from)
{
	*to = (struct dpuscope_run){
		.count = from->count,
		.flags = dpuscope_run_flags(from),
		.host_cpu_ns = from->host_cpu_ns,
		.dpu_cpu_ns = from->dpu_cpu_ns,
		.sync_ns = from->sync_ns,
	};
	copy_flows(to->flow, sizeof(to->flow), from->flow, sizeof(from->flow));
}

void dpuscope_latency_from_released(struct dpuscope_latency_figures *to,
				    const struct dpuscope_job_latency *from)
{
	*to = (struct dpuscope_latency_figures){ .count = from->count };
	copy_flows(to->flow, sizeof(to->flow), from->flow, sizeof(from->flow));
}

void dpuscope_latency_to_released(struct dpuscope_job_latency *to,
				  const struct dpuscope_latency_figures *from)
{
	to->count = from->count;
	copy_flows(to->flow, sizeof(to->flow), from->flow, sizeof(from->flow));
}
