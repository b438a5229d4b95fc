// SPDX-License-Identifier: GPL-2.0
#include "params.h"

const char *const dpuscope_direction_names[] = { "to-host", "to-dpu", "both", NULL };
EXPORT_SYMBOL_GPL(dpuscope_direction_names);
const char *const dpuscope_initiator_names[] = { "default", "dpu", "host", NULL };
const char *const dpuscope_op_names[] = { "rma", "send", "write-imm", NULL };
EXPORT_SYMBOL_GPL(dpuscope_op_names);
static const char *const pattern_names[] = { "seq", "random", NULL };
static const char *const completion_names[] = { "poll", "irq", NULL };
static const char *const arrival_names[] = { "fixed", "poisson", NULL };

#define PARAM(member)	DPUSCOPE_FIELD(dpuscope_params, member)
#define UNLISTED	(DPUSCOPE_FIELD_NO_OPTION | DPUSCOPE_FIELD_NO_JSON | \
			 DPUSCOPE_FIELD_HOST_ONLY)
#define OPTIONAL	(DPUSCOPE_FIELD_OR_ZERO | DPUSCOPE_FIELD_ZERO_IS_NULL)

/* The help and the JSON list the parameters in this order. */
const struct dpuscope_field dpuscope_param_table[] = {
	{ PARAM(size_bytes), .key = "size", .type = DPUSCOPE_FIELD_SIZE,
	  .min = 1, .max = DPUSCOPE_MAX_SIZE,
	  .flags = DPUSCOPE_FIELD_IN_WIRE_JOB | DPUSCOPE_FIELD_NO_OPTION,
	  .help = "the length of one transfer" },
	{ PARAM(direction), .key = "direction", .type = DPUSCOPE_FIELD_CHOICE,
	  .words = dpuscope_direction_names,
	  .flags = DPUSCOPE_FIELD_IN_WIRE_JOB | DPUSCOPE_FIELD_NO_KEY,
	  .argument = "D", .help = "where the data goes" },
	{ PARAM(initiator), .key = "initiator", .type = DPUSCOPE_FIELD_CHOICE,
	  .words = dpuscope_initiator_names, .flags = DPUSCOPE_FIELD_IN_WIRE_JOB,
	  .argument = "SIDE", .help = "who posts (dpu; host for a disk)" },
	{ PARAM(op), .key = "op", .type = DPUSCOPE_FIELD_CHOICE,
	  .words = dpuscope_op_names, .flags = DPUSCOPE_FIELD_IN_WIRE_JOB,
	  .argument = "OP", .help = "the operation" },
	{ PARAM(depth), .key = "depth", .type = DPUSCOPE_FIELD_NUMBER,
	  .min = 1, .max = DPUSCOPE_MAX_DEPTH, .fallback = DPUSCOPE_DEFAULT_DEPTH,
	  .flags = DPUSCOPE_FIELD_IN_WIRE_JOB,
	  .argument = "N", .help = "operations in flight on each queue, or auto" },
	{ PARAM(queues), .key = "queues", .type = DPUSCOPE_FIELD_NUMBER,
	  .min = 1, .max = DPUSCOPE_MAX_QUEUES, .fallback = 1, .flags = DPUSCOPE_FIELD_IN_WIRE_JOB,
	  .argument = "N", .help = "queues for each direction" },
	{ PARAM(completion), .key = "completion", .type = DPUSCOPE_FIELD_CHOICE,
	  .words = completion_names, .flags = DPUSCOPE_FIELD_IN_WIRE_JOB,
	  .argument = "MODE", .help = "how to wait" },
	{ PARAM(batch), .key = "batch", .type = DPUSCOPE_FIELD_NUMBER,
	  .min = 1, .max = DPUSCOPE_MAX_DEPTH, .flags = OPTIONAL,
	  .argument = "N", .help = "the most operations for each doorbell (up to 128)" },
	{ PARAM(rate), .key = "rate", .type = DPUSCOPE_FIELD_NUMBER,
	  .min = 1, .max = DPUSCOPE_MAX_RATE, .flags = OPTIONAL,
	  .argument = "N", .help = "offer N transfers a second, or N% of the measured peak" },
	{ PARAM(rate_percent), .key = "rate_percent", .type = DPUSCOPE_FIELD_NUMBER,
	  .min = 1, .max = 1000,
	  .flags = OPTIONAL | DPUSCOPE_FIELD_HOST_ONLY | DPUSCOPE_FIELD_NO_OPTION |
		   DPUSCOPE_FIELD_NO_KEY,
	  .help = "the share of the peak from which the command has worked out the rate" },
	{ PARAM(arrival), .key = "arrival", .type = DPUSCOPE_FIELD_CHOICE, .words = arrival_names,
	  .argument = "GAPS", .help = "how transfers become due at that rate" },
	{ PARAM(window_bytes), .key = "window", .type = DPUSCOPE_FIELD_SIZE,
	  .min = 1, .max = DPUSCOPE_MAX_SIZE,
	  .flags = DPUSCOPE_FIELD_IN_WIRE_JOB | DPUSCOPE_FIELD_OR_ZERO,
	  .argument = "SIZE", .help = "spread transfers over this much host memory" },
	{ PARAM(pattern), .key = "pattern", .type = DPUSCOPE_FIELD_CHOICE,
	  .words = pattern_names, .flags = DPUSCOPE_FIELD_IN_WIRE_JOB,
	  .argument = "ORDER", .help = "the order within the window" },
	{ PARAM(offset_bytes), .key = "offset", .type = DPUSCOPE_FIELD_SIZE,
	  .max = DPUSCOPE_MAX_OFFSET, .flags = DPUSCOPE_FIELD_IN_WIRE_JOB,
	  .argument = "BYTES", .help = "distance from an aligned host address" },
	{ PARAM(dpu_window_bytes), .key = "dpu_window", .type = DPUSCOPE_FIELD_SIZE,
	  .min = 1, .max = DPUSCOPE_MAX_SIZE, .flags = DPUSCOPE_FIELD_OR_ZERO,
	  .argument = "SIZE", .help = "divide this much DPU memory among the queues" },
	{ PARAM(first_block), .key = "first_block", .type = DPUSCOPE_FIELD_NUMBER, .max = ~0ULL,
	  .flags = DPUSCOPE_FIELD_HOST_ONLY | DPUSCOPE_FIELD_NO_OPTION,
	  .help = "the block of a disk at which each transfer starts" },
	{ PARAM(namespace), .key = "namespace", .type = DPUSCOPE_FIELD_NUMBER,
	  .min = 1, .max = 0xfffffffe,
	  .flags = DPUSCOPE_FIELD_HOST_ONLY | DPUSCOPE_FIELD_NO_JSON | DPUSCOPE_FIELD_OR_ZERO,
	  .argument = "N", .help = "the NVMe namespace's id (the only one; to read, the lowest)" },
	{ PARAM(write_blocks), .key = "write_blocks", .type = DPUSCOPE_FIELD_NUMBER, .max = ~0ULL,
	  .flags = UNLISTED | DPUSCOPE_FIELD_NO_KEY,
	  .help = "consent to destroy the data in this many blocks from the first" },
	{ PARAM(check), .key = "check", .type = DPUSCOPE_FIELD_SWITCH, .fallback = 1,
	  .flags = UNLISTED, .help = "poison the destination before a run, and check it after" },
	{ PARAM(fill), .key = "fill", .type = DPUSCOPE_FIELD_SWITCH,
	  .flags = UNLISTED, .help = "to-dpu sends generated bytes, not what the buffer holds" },
	{ PARAM(any_node), .key = "any_node", .type = DPUSCOPE_FIELD_SWITCH,
	  .flags = UNLISTED | DPUSCOPE_FIELD_NO_KEY,
	  .help = "workers use all of the caller's CPUs, not only those near the device" },
	{ PARAM(load), .key = "load", .type = DPUSCOPE_FIELD_SWITCH,
	  .flags = UNLISTED | DPUSCOPE_FIELD_NO_KEY,
	  .help = "set up a load, which runs beside each run of the open job" },
	{}
};
