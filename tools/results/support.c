// SPDX-License-Identifier: GPL-2.0
/* Finds the counts that a depth and a window need, by the rules of uapi/dpuscope_plan.h. */
#include <sys/param.h>

#include "common/dpu_window.h"
#include "results/support.h"

uint64_t support_depth_count(const struct dpuscope_params *params, uint64_t max_op_bytes)
{
	uint64_t size = params->size_bytes, depth = params->depth, queues = params->queues;
	uint64_t stripe_ops = size / queues / max_op_bytes;

	/* With fewer transfers than queues, each queue has a stripe of every transfer. */
	if (stripe_ops && dpuscope_plan_striped(howmany(depth, stripe_ops), queues))
		return howmany(depth, stripe_ops);
	return queues * howmany(depth, howmany(size, max_op_bytes));
}

uint64_t support_window_count(const struct dpuscope_params *params)
{
	struct dpuscope_layout layout;

	dpuscope_layout_init(&layout, params->size_bytes, params->window_bytes,
			     params->offset_bytes, params->direction, params->pattern);
	/* A window that needs several of the agent's keys may have fewer slots, and never more. */
	return MAX(layout.slots, dpuscope_dpu_window_of(params, 0).slots);
}
