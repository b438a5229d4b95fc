// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "descriptor.h"
#include "message.h"

static const size_t request_bytes[] = {
	[DPUSCOPE_WIRE_JOB]		= sizeof(struct dpuscope_wire_job),
	[DPUSCOPE_WIRE_CONNECT]		= sizeof(struct dpuscope_wire_connect),
	[DPUSCOPE_WIRE_GREET]		= sizeof(struct dpuscope_wire_header),
	[DPUSCOPE_WIRE_PUT_KEYS]	= sizeof(struct dpuscope_wire_keys),
	[DPUSCOPE_WIRE_GET_KEYS]	= sizeof(struct dpuscope_wire_keys),
	[DPUSCOPE_WIRE_DIGEST]		= sizeof(struct dpuscope_wire_digest),
	[DPUSCOPE_WIRE_ARM]		= sizeof(struct dpuscope_wire_arm),
	[DPUSCOPE_WIRE_GO]		= sizeof(struct dpuscope_wire_header),
	[DPUSCOPE_WIRE_HISTOGRAM]	= sizeof(struct dpuscope_wire_histogram),
	[DPUSCOPE_WIRE_END]		= sizeof(struct dpuscope_wire_verdict),
	[DPUSCOPE_WIRE_BYE]		= sizeof(struct dpuscope_wire_verdict),
};

static const char *const refusals[] = {
	[DPUSCOPE_WIRE_BAD_TOKEN] =
		"the token is wrong, so the descriptor is stale or damaged; copy the current one",
	[DPUSCOPE_WIRE_BAD_REQUEST] =
		"it did not expect this request",
	[DPUSCOPE_WIRE_TOO_MANY] =
		"it has too many agents; let one finish first",
	[DPUSCOPE_WIRE_NOT_RECEIVING] =
		"its buffer takes no senders; run \"dpuscope recv\" there, or \"serve\" here",
	[DPUSCOPE_WIRE_NO_RESOURCES] =
		"it is out of memory or RDMA resources",
};

int message_check(const union message *message, size_t received_bytes)
{
	unsigned int type = message_type(message);
	uint64_t want_bytes;

	if (received_bytes < sizeof(message->header) ||
	    received_bytes != le16_to_cpu(message->header.len))
		return error_set(EPROTO, "the host sent a message of %zu bytes with a false length",
				 received_bytes);
	if (type >= ARRAY_SIZE(request_bytes) || !request_bytes[type])
		return error_set(EPROTO, "the host sent a request of unknown type %u", type);

	want_bytes = request_bytes[type];
	if (type == DPUSCOPE_WIRE_PUT_KEYS && received_bytes >= want_bytes)
		want_bytes += (uint64_t)le32_to_cpu(message->keys.nr) * sizeof(*message->keys.keys);
	if (received_bytes != want_bytes)
		return error_set(EPROTO,
				 "the host sent a request of type %u in %zu bytes, where it takes %ju",
				 type, received_bytes, want_bytes);
	return 0;
}

static int check_range(const char *what, uint64_t value, uint64_t min, uint64_t max)
{
	if (value >= min && value <= max)
		return 0;
	return error_set(EPROTO, "the host gave %s %ju, which is outside %ju to %ju",
			 what, value, min, max);
}

static int parse_flow(struct job_params *params, const struct dpuscope_wire_job *job,
		      uint32_t direction)
{
	unsigned int initiator = job->initiator[direction];
	unsigned int min = DPUSCOPE_INITIATOR_DPU, max = DPUSCOPE_INITIATOR_HOST;

	params->has[direction] = job->direction == DPUSCOPE_BOTH || job->direction == direction;
	if (!params->has[direction])
		return check_range("an absent direction's initiator", initiator, 0, 0);

	if (job->op != DPUSCOPE_OP_RMA && direction == DPUSCOPE_TO_HOST)
		max = min;
	else if (job->op != DPUSCOPE_OP_RMA)
		min = max;
	if (initiator == DPUSCOPE_INITIATOR_DPU)
		params->role[direction] = ROLE_INITIATOR;
	else
		params->role[direction] = job->op == DPUSCOPE_OP_RMA ? ROLE_TARGET : ROLE_RECEIVER;
	return check_range("initiator", initiator, min, max);
}

int message_parse_job(struct job_params *params, const struct dpuscope_wire_job *job)
{
	uint64_t window_bytes = le64_to_cpu(job->window_bytes);
	uint64_t offset_bytes = le64_to_cpu(job->offset_bytes);
	uint64_t size_bytes = le64_to_cpu(job->size_bytes);
	int ret;

	*params = (struct job_params) {
		.id = le64_to_cpu(job->job_id),
		.depth = le32_to_cpu(job->depth),
		.queues = le16_to_cpu(job->queues),
		.op = job->op,
		.sleepy = job->completion == DPUSCOPE_COMPLETION_IRQ,
	};
	ret = check_range("size", size_bytes, 1, DPUSCOPE_MAX_SIZE) ?:
	      check_range("window", window_bytes, 0, DPUSCOPE_MAX_SIZE) ?:
	      check_range("offset", offset_bytes, 0, DPUSCOPE_MAX_SIZE) ?:
	      check_range("depth", params->depth, 1, DPUSCOPE_MAX_DEPTH) ?:
	      check_range("queues", params->queues, 1, DPUSCOPE_MAX_QUEUES) ?:
	      check_range("direction", job->direction, 0, DPUSCOPE_BOTH) ?:
	      check_range("op", job->op, 0, DPUSCOPE_OP_WRITE_IMM) ?:
	      check_range("pattern", job->pattern, 0, DPUSCOPE_PATTERN_RANDOM) ?:
	      check_range("completion", job->completion, 0, DPUSCOPE_COMPLETION_IRQ) ?:
	      parse_flow(params, job, DPUSCOPE_TO_HOST) ?:
	      parse_flow(params, job, DPUSCOPE_TO_DPU);
	if (!ret)
		dpuscope_layout_init(&params->layout, size_bytes, window_bytes, offset_bytes,
				     job->direction, job->pattern);
	return ret;
}

int message_parse_connect(struct connect_params *params, const struct job_params *job,
			  const struct caps *caps, const struct dpuscope_wire_connect *connect)
{
	uint64_t span_bytes = le64_to_cpu(connect->host_span_bytes);
	bool credit = job->op != DPUSCOPE_OP_RMA;

	*params = (struct connect_params) {
		.split.max_op = le64_to_cpu(connect->max_op_bytes),
		.split.host_span = span_bytes,
		.split.dpu_span = caps->span_bytes,
		.depth = le32_to_cpu(connect->depth),
		.ring = le32_to_cpu(connect->ring),
	};
	if (span_bytes & (span_bytes - 1))
		return error_set(EPROTO, "the host gave span %ju, which is no power of two",
				 span_bytes);
	if (credit && params->ring % DPUSCOPE_WIRE_CREDIT_PARTS)
		return error_set(EPROTO, "the host gave ring %u, which is no multiple of %u",
				 params->ring, DPUSCOPE_WIRE_CREDIT_PARTS);
	return check_range("operation length", params->split.max_op, 1, caps->max_op_bytes) ?:
	       check_range("depth", params->depth, 1, caps->max_depth) ?:
	       check_range("ring", params->ring, credit, credit ? caps->max_depth : UINT32_MAX);
}

void message_text(char text[DPUSCOPE_TEXT_LEN], const struct dpuscope_wire_verdict *verdict)
{
	size_t len = strnlen(verdict->text, DPUSCOPE_TEXT_LEN - 1);

	for (size_t i = 0; i < len; i++)
		text[i] = verdict->text[i] >= ' ' && verdict->text[i] <= '~' ?
			  verdict->text[i] : '?';
	text[len] = '\0';
	if (!len)
		snprintf(text, DPUSCOPE_TEXT_LEN, "it gave no reason");
}

int message_check_answer(const void *data, size_t len)
{
	struct dpuscope_wire_answer answer = {};
	unsigned int refusal, version;
	int ret;

	if (data && len >= sizeof(answer))
		memcpy(&answer, data, sizeof(answer));
	if (le32_to_cpu(answer.prefix.magic) != DPUSCOPE_WIRE_MAGIC)
		return error_set(ECONNREFUSED,
				 "dpuscope is not listening there, so the descriptor is stale; copy the current one");

	ret = descriptor_check_versions(le16_to_cpu(answer.prefix.version_min),
					le16_to_cpu(answer.prefix.version_max));
	if (ret)
		return ret;
	refusal = le16_to_cpu(answer.refusal);
	if (refusal < ARRAY_SIZE(refusals) && refusals[refusal])
		return error_set(EACCES, "the host refused: %s", refusals[refusal]);
	if (refusal)
		return error_set(EACCES, "the host refused, for reason %u", refusal);
	version = le16_to_cpu(answer.version);
	return check_range("protocol version", version, DPUSCOPE_WIRE_VERSION_MIN,
			   DPUSCOPE_WIRE_VERSION_MAX);
}
