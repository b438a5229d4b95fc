// SPDX-License-Identifier: GPL-2.0
/* What the agent accepts from a host. */
#include "agent/message.h"
#include "fuzz.h"

static void check_job(const struct dpuscope_wire_job *wire)
{
	struct job_params job;

	if (message_parse_job(&job, wire))
		return;
	assert(job.has[DPUSCOPE_TO_HOST] || job.has[DPUSCOPE_TO_DPU]);
	assert(job.queues && job.queues <= DPUSCOPE_MAX_QUEUES);
	assert(job.layout.size && job.layout.bytes >= job.layout.size);
	assert(dpuscope_layout_slot(&job.layout, job.layout.slots - 1) < job.layout.slots);
}

static void check_connect(const struct dpuscope_wire_connect *wire, uint32_t op)
{
	const struct caps caps = { .max_op_bytes = 1 << 30, .span_bytes = 4096, .max_depth = 128 };
	const struct job_params job = { .op = op };
	struct connect_params got;

	if (message_parse_connect(&got, &job, &caps, wire))
		return;
	assert(got.split.max_op && got.split.max_op <= caps.max_op_bytes);
	assert(got.depth && got.depth <= caps.max_depth);
	assert(op == DPUSCOPE_OP_RMA || (got.ring && got.ring <= caps.max_depth));
}

static void check_message(const union message *message, size_t bytes)
{
	char text[DPUSCOPE_TEXT_LEN];

	if (bytes > sizeof(*message) || message_check(message, bytes))
		return;
	switch (message_type(message)) {
	case DPUSCOPE_WIRE_JOB:
		check_job(&message->job);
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
		message_text(text, &message->verdict);
		fuzz_check_text(text, sizeof(text));
	}
}

void fuzz(char *text, size_t len)
{
	union message *message = fuzz_block(text, len, sizeof(*message));

	if (!message_check_answer(text, len))
		assert(len >= sizeof(struct dpuscope_wire_answer));
	check_message(message, len);
	check_message(message, fuzz_message_bytes(text, len));
	free(message);
}
