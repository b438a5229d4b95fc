// SPDX-License-Identifier: GPL-2.0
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
	[DPUSCOPE_WIRE_COUNTERS]	= sizeof(struct dpuscope_wire_header),
	[DPUSCOPE_WIRE_OVERLAP]		= sizeof(struct dpuscope_wire_header),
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

int message_check(const union message *message, size_t received_bytes, uint32_t features)
{
	unsigned int type = message_type(message);
	uint64_t want_bytes;

	if (received_bytes < sizeof(message->header) ||
	    received_bytes != le16_to_cpu(message->header.len))
		return error_set(EPROTO, "the host sent a message of %zu bytes with a false length",
				 received_bytes);
	if (type >= ARRAY_SIZE(request_bytes) || !request_bytes[type] ||
	    (message_is_for_load(message) ? !(features & DPUSCOPE_WIRE_FEATURE_LOAD) :
					    type == DPUSCOPE_WIRE_OVERLAP))
		return error_set(EPROTO, "the host sent a request of unknown type %u",
				 le16_to_cpu(message->header.type));

	want_bytes = request_bytes[type];
	if (type == DPUSCOPE_WIRE_PUT_KEYS && received_bytes >= want_bytes)
		want_bytes += (uint64_t)le32_to_cpu(message->keys.nr) * sizeof(*message->keys.keys);
	if (type == DPUSCOPE_WIRE_JOB && received_bytes >= want_bytes &&
	    (features & DPUSCOPE_WIRE_FEATURE_PARAMS))
		want_bytes = received_bytes -
			     (received_bytes - want_bytes) % sizeof(struct dpuscope_wire_param);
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

/* Copies a field of @size bytes from the host, so that it is terminated and safe to print. */
static void copy_printable(char *text, const char *field, size_t size)
{
	size_t len = strnlen(field, size - 1);

	for (size_t i = 0; i < len; i++)
		text[i] = field[i] >= ' ' && field[i] <= '~' ? field[i] : '?';
	text[len] = '\0';
}

/* An error calls the parameter by its @name if @named, and otherwise by its shorter key. */
static int set_param(struct job *job, const char *name, uint64_t value, bool named)
{
	const struct dpuscope_field *field = dpuscope_field_find(dpuscope_param_table, name);

	if (!field || (field->flags & DPUSCOPE_FIELD_HOST_ONLY))
		return error_set(EOPNOTSUPP,
				 "this agent lacks the parameter %s; install the host's release on the DPU",
				 name);
	if (!dpuscope_field_allows(field, value))
		return check_range(named ? name : field->key, value,
				   field->flags & DPUSCOPE_FIELD_OR_ZERO ? 0 : field->min,
				   dpuscope_field_max(field));
	dpuscope_field_set(field, &job->params, value);
	return 0;
}

static int parse_params(struct job *job, const union message *message)
{
	const struct dpuscope_wire_job *wire = &message->job;
	const struct dpuscope_wire_param *param = (const void *)(message->bytes + sizeof(*wire));
	const void *end = message->bytes + le16_to_cpu(message->header.len);
	char name[DPUSCOPE_NAME_LEN];
	int ret;

	job->params = dpuscope_default_params();
	ret = set_param(job, "size_bytes", le64_to_cpu(wire->size_bytes), false) ?:
	      set_param(job, "window_bytes", le64_to_cpu(wire->window_bytes), false) ?:
	      set_param(job, "offset_bytes", le64_to_cpu(wire->offset_bytes), false) ?:
	      set_param(job, "depth", le32_to_cpu(wire->depth), false) ?:
	      set_param(job, "queues", le16_to_cpu(wire->queues), false) ?:
	      set_param(job, "direction", wire->direction, false) ?:
	      set_param(job, "op", wire->op, false) ?:
	      set_param(job, "pattern", wire->pattern, false) ?:
	      set_param(job, "completion", wire->completion, false);
	for (; !ret && (const void *)(param + 1) <= end; param++) {
		copy_printable(name, param->name, sizeof(name));
		ret = set_param(job, name, le64_to_cpu(param->value), true);
	}
	return ret;
}

static int parse_flow(struct job *job, uint32_t direction, unsigned int initiator)
{
	unsigned int min = DPUSCOPE_INITIATOR_DPU, max = DPUSCOPE_INITIATOR_HOST;
	struct flow *flow = &job->flows[direction];
	bool rma = job->params.op == DPUSCOPE_OP_RMA;

	if (job->params.direction != DPUSCOPE_BOTH && job->params.direction != direction)
		return check_range("an absent direction's initiator", initiator, 0, 0);

	/* With send and write-imm, the side that has the data initiates. */
	if (!rma && direction == DPUSCOPE_TO_HOST)
		max = min;
	else if (!rma)
		min = max;
	initiator = job->params.initiator ?: initiator;
	flow->direction = direction;
	flow->role = initiator == DPUSCOPE_INITIATOR_DPU ? ROLE_INITIATOR :
		     rma ? ROLE_TARGET : ROLE_RECEIVER;
	return check_range("initiator", initiator, min, max);
}

int message_parse_job(struct job *job, const union message *message)
{
	const struct dpuscope_params *params = &job->params;
	int ret = parse_params(job, message);

	job->id = le64_to_cpu(message->job.job_id);
	for (uint32_t direction = 0; direction < DPUSCOPE_NR_DIRECTIONS && !ret; direction++)
		ret = parse_flow(job, direction, message->job.initiator[direction]);
	if (!ret)
		dpuscope_layout_init(&job->layout, params->size_bytes, params->window_bytes,
				     params->offset_bytes, params->direction, params->pattern);
	if (!ret && job->measured)
		dpuscope_load_place(&job->layout, &job->measured->layout);
	return ret;
}

int message_parse_connect(struct job *job, const struct dpuscope_wire_connect *connect)
{
	uint64_t span_bytes = le64_to_cpu(connect->host_span_bytes);
	bool credit = job->params.op != DPUSCOPE_OP_RMA;
	const struct limits *limits = &job->limits;

	job->split.max_op = le64_to_cpu(connect->max_op_bytes);
	job->split.host_span = span_bytes;
	job->split.dpu_span = limits->span_bytes;
	job->depth = le32_to_cpu(connect->depth);
	job->ring = le32_to_cpu(connect->ring);
	if (span_bytes & (span_bytes - 1))
		return error_set(EPROTO, "the host gave span %ju, which is no power of two",
				 span_bytes);
	if (credit && job->ring % DPUSCOPE_WIRE_CREDIT_PARTS)
		return error_set(EPROTO, "the host gave ring %u, which is no multiple of %u",
				 job->ring, DPUSCOPE_WIRE_CREDIT_PARTS);
	return check_range("operation length", job->split.max_op, 1, limits->max_op_bytes) ?:
	       check_range("depth", job->depth, 1, limits->max_depth) ?:
	       check_range("ring", job->ring, credit, credit ? limits->max_depth : UINT32_MAX);
}

struct flow *message_flow(struct job *job, __le32 direction)
{
	uint32_t index = le32_to_cpu(direction);

	if (index < DPUSCOPE_NR_DIRECTIONS && job->flows[index].role)
		return &job->flows[index];
	error_set(EPROTO, "the host named direction %u, which the job lacks", index);
	return NULL;
}

int message_verdict_error(const struct dpuscope_wire_verdict *verdict, const char *intro)
{
	char text[DPUSCOPE_TEXT_LEN];

	copy_printable(text, verdict->text, sizeof(text));
	return error_set(EIO, "%s: %s", intro, *text ? text : "it gave no reason");
}

struct dpuscope_wire_request message_request(const struct descriptor *descriptor)
{
	struct dpuscope_wire_request request = {
		.prefix.magic = cpu_to_le32(DPUSCOPE_WIRE_MAGIC),
		.prefix.version_min = cpu_to_le16(DPUSCOPE_WIRE_VERSION_MIN),
		.prefix.version_max = cpu_to_le16(DPUSCOPE_WIRE_VERSION_MAX),
	};

	memcpy(request.token, descriptor->secret, sizeof(request.token));
	return request;
}

int message_check_answer(const void *data, size_t len, uint32_t *features)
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
	*features = le32_to_cpu(answer.features);
	version = le16_to_cpu(answer.version);
	return check_range("protocol version", version, DPUSCOPE_WIRE_VERSION_MIN,
			   DPUSCOPE_WIRE_VERSION_MAX);
}
