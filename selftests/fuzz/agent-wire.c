// SPDX-License-Identifier: GPL-2.0
/* What the agent accepts from a host. */
#include "agent/control/message.h"
#include "fuzz.h"

static struct job job;

static void check_job(const union message *message)
{
	memset(&job, 0, sizeof(job));
	if (message_parse_job(&job, message)) {
		fuzz_check_text(error_text(), ERROR_TEXT_LEN);
		return;
	}
	assert(job.flows[DPUSCOPE_TO_HOST].role || job.flows[DPUSCOPE_TO_DPU].role);
	assert(job.params.queues && job.params.queues <= DPUSCOPE_MAX_QUEUES);
	assert(job.layout.size && job.layout.bytes >= job.layout.size);
	assert(dpuscope_layout_slot(&job.layout, job.layout.slots - 1) < job.layout.slots);
}

static void check_connect(const struct dpuscope_wire_connect *wire, uint32_t op)
{
	const struct limits limits = { .max_op_bytes = 1 << 30, .max_depth = 128 };

	job.params.op = op;
	job.limits = limits;
	if (message_parse_connect(&job, wire))
		return;
	assert(job.split.max_op && job.split.max_op <= limits.max_op_bytes);
	assert(job.depth && job.depth <= limits.max_depth);
	assert(op == DPUSCOPE_OP_RMA || (job.ring && job.ring <= limits.max_depth));
}

static void check_message(const union message *message, size_t bytes)
{
	if (bytes > sizeof(*message) || message_check(message, bytes, DPUSCOPE_WIRE_FEATURE_PARAMS))
		return;
	switch (message_type(message)) {
	case DPUSCOPE_WIRE_JOB:
		check_job(message);
		break;
	case DPUSCOPE_WIRE_CONNECT:
		check_connect(&message->connect, DPUSCOPE_OP_RMA);
		check_connect(&message->connect, DPUSCOPE_OP_SEND);
		break;
	case DPUSCOPE_WIRE_PUT_KEYS:
		assert(le32_to_cpu(message->keys.nr) <= DPUSCOPE_WIRE_MAX_KEYS);
		break;
	case DPUSCOPE_WIRE_END:
	case DPUSCOPE_WIRE_BYE:
		message_verdict_error(&message->verdict, "");
		fuzz_check_text(error_text(), sizeof(": ") - 1 + DPUSCOPE_TEXT_LEN);
	}
}

void fuzz(char *text, size_t len)
{
	union message *message = fuzz_block(text, len, sizeof(*message));
	uint32_t features;

	if (!message_check_answer(text, len, &features))
		assert(len >= sizeof(struct dpuscope_wire_answer));
	check_message(message, len);
	check_message(message, fuzz_message_bytes(text, len));
	free(message);
}
