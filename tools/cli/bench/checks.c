// SPDX-License-Identifier: GPL-2.0
/* Finds what an engine cannot do, before any function is taken from its driver. */
#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/bench/bench.h"
#include "common/dpu_window.h"

#define DISK_ADDRESS_ALIGN	4

int bench_check_engine(const struct engine *engine)
{
	if (engine->self_driven)
		return error_set(EOPNOTSUPP,
				 "bench cannot time the engine %s: the device does its own DMA, and the host sees neither its start nor its end; use 'dpuscope recv'",
				 engine->name);
	if (!engine->runs_jobs)
		return error_usage("the engine %s only watches, and moves no bytes", engine->name);
	return 0;
}

static int check_copies(const struct dpuscope_params *params, const struct engine *engine)
{
	if (engine->exports_key && params->initiator == DPUSCOPE_INITIATOR_HOST)
		return error_set(EUSAGE,
				 "with the engine %s only the DPU initiates, so it takes no --initiator host",
				 engine->name);
	if (engine->exports_key && params->op != DPUSCOPE_OP_RMA)
		return error_usage("the engine %s only copies memory, so it takes no --op %s",
				   engine->name, dpuscope_op_names[params->op]);
	return 0;
}

static int check_blocks(const struct dpuscope_params *params, const struct engine *engine)
{
	if (engine->is_disk && params->direction != DPUSCOPE_TO_HOST && !params->write_blocks)
		return error_set(EUSAGE,
				 "to-dpu writes to the namespace and destroys its data; consent with --allow-write FIRST:COUNT");
	if (!engine->is_disk && (params->first_block || params->write_blocks))
		return error_set(EUSAGE,
				 "the engine %s has no blocks, so it takes no --first-block or --allow-write",
				 engine->name);
	if (!engine->is_disk && params->namespace)
		return error_usage("the engine %s has no disk, so it takes no --namespace",
				   engine->name);
	return 0;
}

static int check_windows(const struct dpuscope_params *params, const struct engine *engine)
{
	uint64_t least = dpuscope_dpu_window_least(params->size_bytes, params->queues);

	if (!engine->has_agent && params->dpu_window_bytes)
		return error_usage("the engine %s has no agent, so it takes no --dpu-window",
				   engine->name);
	if (params->window_bytes && params->window_bytes < params->size_bytes)
		return error_usage("--window %s is smaller than the size %s",
				   units_exact(params->window_bytes).text,
				   units_exact(params->size_bytes).text);
	if (params->dpu_window_bytes && params->dpu_window_bytes < least)
		return error_set(EUSAGE,
				 "--dpu-window %s is too small: at the size %s, a slot for each queue takes %s",
				 units_exact(params->dpu_window_bytes).text,
				 units_exact(params->size_bytes).text, units_exact(least).text);
	return 0;
}

int bench_check_job(const struct engine *engine, const struct dpuscope_params *params)
{
	return check_copies(params, engine) ?: check_blocks(params, engine) ?:
	       check_windows(params, engine);
}

static int check_disk(const struct dpuscope_params *params, const struct engine *engine)
{
	if (params->op != DPUSCOPE_OP_RMA)
		return error_set(EDOM, "the engine %s has no op %s", engine->name,
				 dpuscope_op_names[params->op]);
	if (params->initiator == DPUSCOPE_INITIATOR_DPU)
		return error_set(EDOM, "with the engine %s only the host initiates", engine->name);
	if (params->offset_bytes % DISK_ADDRESS_ALIGN)
		return error_set(EDOM, "the engine %s needs an offset that is a multiple of %d",
				 engine->name, DISK_ADDRESS_ALIGN);
	return 0;
}

static int check_sender(const struct dpuscope_params *params)
{
	uint32_t sender = params->direction == DPUSCOPE_TO_HOST ? DPUSCOPE_INITIATOR_DPU :
								  DPUSCOPE_INITIATOR_HOST;

	if (params->op == DPUSCOPE_OP_RMA || !params->initiator ||
	    (params->direction != DPUSCOPE_BOTH && params->initiator == sender))
		return 0;
	return error_set(EDOM,
			 "%s is posted by the side that has the data, so the %s cannot post %s",
			 dpuscope_op_names[params->op], dpuscope_initiator_names[params->initiator],
			 dpuscope_direction_names[params->direction]);
}

int bench_check_possible(const struct engine *engine, const struct dpuscope_params *params)
{
	return bench_check_job(engine, params) ?:
	       (engine->is_disk ? check_disk(params, engine) : check_sender(params));
}
