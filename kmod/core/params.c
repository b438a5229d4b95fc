// SPDX-License-Identifier: GPL-2.0
/* What a job may ask for. */
#include "internal.h"
#include "parse.h"

#define KNOWN_FLAGS	(DPUSCOPE_JOB_NO_CHECK | DPUSCOPE_JOB_FILL | DPUSCOPE_JOB_ALLOW_WRITE | \
			 DPUSCOPE_JOB_ANY_NODE)

static int check_range(struct dpuscope_job *job, const char *what, u64 value, u64 low, u64 high)
{
	if (value >= low && value <= high)
		return 0;
	return dpuscope_job_fail(job, -EINVAL, "%s %llu is out of range: it may be %llu to %llu",
				 what, value, low, high);
}

static int check_ranges(struct dpuscope_job *job)
{
	const struct dpuscope_job_params *p = &job->params;

	if (p->flags & ~KNOWN_FLAGS)
		return dpuscope_job_fail(job, -EINVAL, "unknown job flags %#x", p->flags);
	return check_range(job, "size", p->size_bytes, 1, DPUSCOPE_MAX_SIZE) ?:
	       check_range(job, "window", p->window_bytes ?: p->size_bytes, p->size_bytes,
			   DPUSCOPE_MAX_SIZE) ?:
	       check_range(job, "offset", p->offset_bytes, 0, DPUSCOPE_MAX_OFFSET) ?:
	       check_range(job, "depth", p->depth, 1, DPUSCOPE_MAX_DEPTH) ?:
	       check_range(job, "queues", p->queues, 1, DPUSCOPE_MAX_QUEUES) ?:
	       check_range(job, "direction", p->direction, 0, DPUSCOPE_BOTH) ?:
	       check_range(job, "initiator", p->initiator, 0, DPUSCOPE_INITIATOR_HOST) ?:
	       check_range(job, "op", p->op, 0, DPUSCOPE_OP_WRITE_IMM) ?:
	       check_range(job, "pattern", p->pattern, 0, DPUSCOPE_PATTERN_RANDOM) ?:
	       check_range(job, "completion", p->completion, 0, DPUSCOPE_COMPLETION_IRQ);
}

static int check_engine(struct dpuscope_job *job)
{
	const struct dpuscope_engine *engine = job->dev->engine;

	if (!engine->ops_mask)
		return dpuscope_job_fail(job, -EOPNOTSUPP,
					 "with engine %s the device does its own DMA, so the host has nothing to start or time",
					 engine->name);
	if (!(engine->ops_mask & BIT(job->params.op)))
		return dpuscope_job_fail(job, -EOPNOTSUPP, "engine %s has no op %s", engine->name,
					 dpuscope_op_names[job->params.op]);
	if (job->params.initiator == DPUSCOPE_INITIATOR_DPU && !engine->needs_agent)
		return dpuscope_job_fail(job, -EOPNOTSUPP, "with engine %s only the host initiates",
					 engine->name);
	return 0;
}

static int plan_flow(struct dpuscope_job *job, u32 direction)
{
	const struct dpuscope_job_params *p = &job->params;
	struct dpuscope_flow_info *info = &job->flow[direction].info;
	u32 source = direction == DPUSCOPE_TO_HOST ? DPUSCOPE_INITIATOR_DPU :
						     DPUSCOPE_INITIATOR_HOST;
	u32 usual = job->dev->engine->needs_agent ? DPUSCOPE_INITIATOR_DPU :
						    DPUSCOPE_INITIATOR_HOST;

	if (p->direction != direction && p->direction != DPUSCOPE_BOTH)
		return 0;
	if (p->op != DPUSCOPE_OP_RMA && p->initiator && p->initiator != source)
		return dpuscope_job_fail(job, -EINVAL,
					 "%s is posted by the side that has the data, so %s needs initiator %s",
					 dpuscope_op_names[p->op],
					 dpuscope_direction_names[direction],
					 dpuscope_initiator_names[source]);
	info->initiator = p->op == DPUSCOPE_OP_RMA ? p->initiator ?: usual : source;
	info->buffer_offset = dpuscope_layout_data(&job->layout, direction, 0);
	return 0;
}

int dpuscope_job_plan(struct dpuscope_job *job)
{
	struct dpuscope_job_params *p = &job->params;
	int ret;

	p->depth = p->depth ?: DPUSCOPE_DEFAULT_DEPTH;
	p->queues = p->queues ?: 1;
	ret = check_ranges(job) ?: check_engine(job);
	if (ret)
		return ret;

	dpuscope_layout_init(&job->layout, p->size_bytes, p->window_bytes, p->offset_bytes,
			     p->direction, p->pattern);
	if (job->layout.bytes > job->buffer->size)
		return dpuscope_job_fail(job, -ENOSPC,
					 "the job needs a buffer of %llu bytes, and this one has %llu",
					 job->layout.bytes, job->buffer->size);
	job->checking = !(p->flags & DPUSCOPE_JOB_NO_CHECK);
	return plan_flow(job, DPUSCOPE_TO_HOST) ?: plan_flow(job, DPUSCOPE_TO_DPU);
}
