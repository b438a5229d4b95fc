// SPDX-License-Identifier: GPL-2.0
/* What a job may ask for. */
#include "internal.h"
#include "parse.h"

static int check_ranges(struct dpuscope_job *job)
{
	const struct dpuscope_params *p = &job->params;
	const struct dpuscope_field *field;
	struct dpuscope_error err;
	u64 least;

	dpuscope_for_each_field(field, dpuscope_param_table)
		if (dpuscope_check_param(field, dpuscope_field_get(field, p), &err))
			return dpuscope_job_fail(job, -EINVAL, "%s", err.text);
	if (p->window_bytes && p->window_bytes < p->size_bytes)
		return dpuscope_job_fail(job, -EINVAL,
					 "window %llu is out of range: it may be %llu to %llu",
					 p->window_bytes, p->size_bytes, DPUSCOPE_MAX_SIZE);
	if (!p->rate && (p->arrival || p->rate_percent))
		return dpuscope_job_fail(job, -EINVAL, "%s needs a rate",
					 p->arrival ? "arrival" : "rate_percent");
	least = dpuscope_dpu_window_least(p->size_bytes, p->queues);
	if (p->dpu_window_bytes && p->dpu_window_bytes < least)
		return dpuscope_job_fail(job, -EINVAL,
					 "dpu_window %llu is too small: a slot for each queue takes %llu",
					 p->dpu_window_bytes, least);
	return 0;
}

/* Returns the side that initiates unless the user says otherwise. */
static u32 usual_initiator(const struct dpuscope_engine *engine)
{
	return engine->flags & DPUSCOPE_ENGINE_AGENT ? DPUSCOPE_INITIATOR_DPU :
						       DPUSCOPE_INITIATOR_HOST;
}

static int check_engine(struct dpuscope_job *job)
{
	const struct dpuscope_engine *engine = job->dev->engine;
	u32 initiator = job->params.initiator;

	if (engine->flags & DPUSCOPE_ENGINE_SELF_DRIVEN)
		return dpuscope_job_fail(job, -EOPNOTSUPP,
					 "with engine %s the device does its own DMA, so the host has nothing to start or time",
					 engine->name);
	if (!(engine->ops_mask & BIT(job->params.op)))
		return dpuscope_job_fail(job, -EOPNOTSUPP, "engine %s has no op %s", engine->name,
					 dpuscope_op_names[job->params.op]);
	if (job->params.dpu_window_bytes && !(engine->flags & DPUSCOPE_ENGINE_AGENT))
		return dpuscope_job_fail(job, -EOPNOTSUPP,
					 "engine %s has no agent, so it takes no dpu_window",
					 engine->name);
	if ((initiator == DPUSCOPE_INITIATOR_DPU && !(engine->flags & DPUSCOPE_ENGINE_AGENT)) ||
	    (initiator == DPUSCOPE_INITIATOR_HOST && !(engine->flags & DPUSCOPE_ENGINE_LANES)))
		return dpuscope_job_fail(job, -EOPNOTSUPP, "with engine %s only the %s initiates",
					 engine->name,
					 initiator == DPUSCOPE_INITIATOR_DPU ? "host" : "DPU");
	return 0;
}

static int plan_flow(struct dpuscope_job *job, u32 direction)
{
	const struct dpuscope_params *p = &job->params;
	struct dpuscope_flow_setup *info = &job->flow[direction].info;
	u32 source = direction == DPUSCOPE_TO_HOST ? DPUSCOPE_INITIATOR_DPU :
						     DPUSCOPE_INITIATOR_HOST;
	u32 usual = usual_initiator(job->dev->engine);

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
	const struct dpuscope_params *p = &job->params;
	int ret;

	ret = check_ranges(job) ?: check_engine(job);
	if (ret)
		return ret;

	dpuscope_layout_init(&job->layout, p->size_bytes, p->window_bytes, p->offset_bytes,
			     p->direction, p->pattern);
	if (job->measured && dpuscope_load_refusal(p))
		return dpuscope_job_fail(job, -EINVAL, "%s", dpuscope_load_refusal(p));
	if (job->measured)
		dpuscope_load_place(&job->layout, &job->measured->layout);
	if (job->layout.bytes > job->buffer->size)
		return dpuscope_job_fail(job, -ENOSPC,
					 "the job needs a buffer of %llu bytes, and this one has %llu",
					 job->layout.bytes, job->buffer->size);
	job->checking = p->check;
	return plan_flow(job, DPUSCOPE_TO_HOST) ?: plan_flow(job, DPUSCOPE_TO_DPU);
}
