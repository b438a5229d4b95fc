// SPDX-License-Identifier: GPL-2.0
#include "message.h"

#define HOST_FEATURES		(DPUSCOPE_WIRE_FEATURE_PARAMS | DPUSCOPE_WIRE_FEATURE_COUNTERS | \
				 DPUSCOPE_WIRE_FEATURE_LOAD)
#define MIN_SPAN_BYTES		4096
#define MAX_INLINE_BYTES	65536
/* Two machines' clocks differ in rate, and in resolution. */
#define CLOCK_SLACK_SHIFT	3
#define CLOCK_SLACK_NS		10000000

/* This takes constant time. The empty asm keeps the compiler from leaving the loop early. */
static bool secret_equal(const __u8 *a, const __u8 *b)
{
	unsigned int differences = 0, i;

	for (i = 0; i < DPUSCOPE_WIRE_TOKEN_LEN; i++) {
		differences |= a[i] ^ b[i];
		__asm__("" : "+r" (differences));
	}
	return !differences;
}

/* InfiniBand pads private data, so only a lower bound on its length means anything. */
__u32 dpuscope_message_request(const void *data, size_t len, const __u8 *secret,
			       struct dpuscope_caller *caller)
{
	struct dpuscope_wire_request request = {};

	*caller = (struct dpuscope_caller){};
	if (!data || len < sizeof(request.prefix))
		return DPUSCOPE_WIRE_BAD_REQUEST;
	memcpy(&request, data, len < sizeof(request) ? len : sizeof(request));
	if (__le32_to_cpu(request.prefix.magic) != DPUSCOPE_WIRE_MAGIC)
		return DPUSCOPE_WIRE_BAD_REQUEST;

	caller->trusted = len >= sizeof(request) &&
			  (!secret || secret_equal(request.token, secret));
	caller->version_min = __le16_to_cpu(request.prefix.version_min);
	caller->version_max = __le16_to_cpu(request.prefix.version_max);
	caller->version = caller->version_max < DPUSCOPE_WIRE_VERSION_MAX ?
			  caller->version_max : DPUSCOPE_WIRE_VERSION_MAX;
	if (caller->version < caller->version_min || caller->version < DPUSCOPE_WIRE_VERSION_MIN) {
		caller->version = 0;
		return DPUSCOPE_WIRE_BAD_VERSION;
	}
	if (len < sizeof(request))
		return DPUSCOPE_WIRE_BAD_REQUEST;
	if (!caller->trusted)
		return DPUSCOPE_WIRE_BAD_TOKEN;

	caller->role = request.role;
	if (request.role == DPUSCOPE_WIRE_SERVE || request.role == DPUSCOPE_WIRE_SENDER) {
		caller->features = __le32_to_cpu(request.features) & HOST_FEATURES;
		return DPUSCOPE_WIRE_ACCEPTED;
	}
	if (request.role != DPUSCOPE_WIRE_LANE || request.direction >= DPUSCOPE_NR_DIRECTIONS)
		return DPUSCOPE_WIRE_BAD_REQUEST;
	caller->direction = request.direction;
	caller->queue = __le16_to_cpu(request.queue);
	caller->job_id = __le64_to_cpu(request.job_id);
	return DPUSCOPE_WIRE_ACCEPTED;
}
EXPORT_SYMBOL_GPL(dpuscope_message_request);

const struct dpuscope_field *dpuscope_message_add_params(struct dpuscope_job_message *message,
							 size_t *len,
							 const struct dpuscope_field *table,
							 const void *params, __u32 features)
{
	bool by_name = features & DPUSCOPE_WIRE_FEATURE_PARAMS;
	struct dpuscope_wire_param *to = message->params;
	const struct dpuscope_field *field;

	dpuscope_for_each_field(field, table) {
		__u64 value = dpuscope_field_get(field, params);

		if ((field->flags & DPUSCOPE_FIELD_HOST_ONLY) || value == field->fallback ||
		    (!by_name && (field->flags & DPUSCOPE_FIELD_IN_WIRE_JOB)))
			continue;
		if (!by_name || to == message->params + DPUSCOPE_MAX_WIRE_PARAMS)
			return field;
		*to = (struct dpuscope_wire_param){ .value = __cpu_to_le64(value) };
		memcpy(to->name, field->name, strnlen(field->name, sizeof(to->name) - 1));
		to++;
	}
	*len = (char *)to - (char *)message;
	return NULL;
}

__u32 dpuscope_turn_ask(struct dpuscope_turn *turn, __u32 type)
{
	if (!++turn->seq)
		turn->seq = 1;
	turn->overtaken = turn->open;
	turn->open = (struct dpuscope_pending){ turn->seq, type };
	return turn->seq;
}

static bool length_fits(const void *message, size_t len, __u32 type)
{
	const struct dpuscope_wire_histogram *histogram = message;
	const struct dpuscope_wire_keys *keys = message;

	switch (type) {
	case DPUSCOPE_WIRE_HELLO:
		return len == sizeof(struct dpuscope_wire_hello);
	case DPUSCOPE_WIRE_PULSE:
		return len == sizeof(struct dpuscope_wire_pulse);
	case DPUSCOPE_WIRE_JOB:
		return len == sizeof(struct dpuscope_wire_limits);
	case DPUSCOPE_WIRE_CONNECT:
		return len == sizeof(struct dpuscope_wire_connected);
	case DPUSCOPE_WIRE_GET_KEYS:
		return len >= sizeof(*keys) &&
		       len - sizeof(*keys) == (__u64)__le32_to_cpu(keys->nr) * sizeof(*keys->keys);
	case DPUSCOPE_WIRE_DIGEST:
		return len == sizeof(struct dpuscope_wire_digested);
	case DPUSCOPE_WIRE_GO:
		return len == sizeof(struct dpuscope_wire_done);
	case DPUSCOPE_WIRE_HISTOGRAM:
		return len >= sizeof(*histogram) && len - sizeof(*histogram) ==
		       (__u64)__le32_to_cpu(histogram->nr) * sizeof(*histogram->buckets);
	case DPUSCOPE_WIRE_COUNTERS:
		return len == sizeof(struct dpuscope_wire_counters);
	case DPUSCOPE_WIRE_OVERLAP:
		return len == sizeof(struct dpuscope_wire_overlap);
	case DPUSCOPE_WIRE_FAILED:
		return len == sizeof(struct dpuscope_wire_failed);
	default:
		return len == sizeof(struct dpuscope_wire_header);
	}
}

static bool answers(const struct dpuscope_pending *request, __u32 type, __u32 seq)
{
	return request->type && seq == request->seq &&
	       (type == request->type || type == DPUSCOPE_WIRE_FAILED);
}

const char *dpuscope_turn_check(struct dpuscope_turn *turn, const void *message,
				size_t len, struct dpuscope_pending *answered)
{
	const struct dpuscope_wire_header *header = message;
	__u32 type, seq;

	*answered = (struct dpuscope_pending){};
	if (len > DPUSCOPE_WIRE_MAX_MESSAGE)
		return "a message that is too long";
	if (len < sizeof(*header) || len != __le16_to_cpu(header->len))
		return "a message with a false length";
	type = __le16_to_cpu(header->type);
	seq = __le32_to_cpu(header->seq);
	if (type < DPUSCOPE_WIRE_HELLO || type > DPUSCOPE_WIRE_OVERLAP)
		return "a message of an unknown type";
	if (!length_fits(message, len, type))
		return "a message of the wrong length for its type";
	if (turn->greeted && type == DPUSCOPE_WIRE_HELLO)
		return "a second greeting";
	if (!turn->greeted && type != DPUSCOPE_WIRE_HELLO)
		return "a message before its greeting";

	if (type == DPUSCOPE_WIRE_HELLO || type == DPUSCOPE_WIRE_PULSE) {
		if (seq)
			return "a sequence number where none belongs";
		turn->greeted = true;
		return NULL;
	}
	if (answers(&turn->open, type, seq)) {
		*answered = turn->open;
		turn->open.type = 0;
	} else if (answers(&turn->overtaken, type, seq)) {
		*answered = turn->overtaken;
	} else {
		return "a reply that was not asked for";
	}
	turn->overtaken.type = 0;
	return NULL;
}

void dpuscope_message_text(char *to, const char *from, size_t len)
{
	size_t i;

	for (i = 0; i + 1 < len && from[i]; i++) {
		to[i] = (__u8)from[i] < ' ' || from[i] == 0x7f ? '?' : from[i];
		/* U+0080 to U+009F are control characters too, and terminals obey them. */
		if (i && (__u8)from[i - 1] == 0xc2 && ((__u8)from[i] & 0xe0) == 0x80)
			memset(to + i - 1, '?', 2);
	}
	for (; i < len; i++)
		to[i] = '\0';
}

static bool power_of_two(__u64 value)
{
	return value && !(value & (value - 1));
}

const char *dpuscope_message_hello(const struct dpuscope_wire_hello *hello, __u32 role)
{
	if (role == DPUSCOPE_WIRE_SENDER ? !hello->input_bytes : !!hello->input_bytes)
		return "an input length that does not fit its role";
	if (!power_of_two(__le64_to_cpu(hello->page_bytes)))
		return "a page size that is no power of two";
	return NULL;
}

const char *dpuscope_message_limits(const struct dpuscope_wire_limits *limits)
{
	__u64 span = __le64_to_cpu(limits->span_bytes);

	if (!power_of_two(span) || span < MIN_SPAN_BYTES)
		return "a span that is too small, or no power of two";
	if (!limits->max_op_bytes || !limits->max_depth)
		return "a limit of zero";
	return NULL;
}

const char *dpuscope_message_connected(const struct dpuscope_wire_connected *connected)
{
	__u32 direction;

	for (direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++)
		if (__le32_to_cpu(connected->inline_bytes[direction]) > MAX_INLINE_BYTES)
			return "an inline size that no work request holds";
	return NULL;
}

const char *dpuscope_message_keys(const struct dpuscope_wire_keys *keys, __u32 direction,
				  __u64 first, __u64 total, __u64 span)
{
	__u32 nr = __le32_to_cpu(keys->nr), i;

	if (__le32_to_cpu(keys->direction) != direction || __le64_to_cpu(keys->first) != first)
		return "keys that were not asked for";
	if (!nr || nr > total - first)
		return "too few or too many keys";
	for (i = 0; i < nr; i++)
		if (__le64_to_cpu(keys->keys[i].addr) > ~0ULL - (span - 1))
			return "a key whose addresses wrap";
	return NULL;
}
EXPORT_SYMBOL_GPL(dpuscope_message_keys);

static bool within_run(__u64 ns, const struct dpuscope_expected *run)
{
	return ns <= run->wall_ns + (run->wall_ns >> CLOCK_SLACK_SHIFT) + CLOCK_SLACK_NS;
}

/* The host does work for each operation that is reported, so it limits their rate. */
const char *dpuscope_message_pace(__u64 ops, __u64 wall_ns)
{
	if (ops > wall_ns + CLOCK_SLACK_NS)
		return "more operations than the run had nanoseconds";
	return NULL;
}

const char *dpuscope_message_done(const struct dpuscope_wire_done *done, __u32 direction,
				  const struct dpuscope_expected *run)
{
	const struct dpuscope_wire_progress *flow = &done->flow[direction];
	__u64 bytes = __le64_to_cpu(flow->bytes), ops = __le64_to_cpu(flow->ops);
	__u64 time_ns = __le64_to_cpu(done->time_ns[direction]);

	if (flow->errors)
		return "a success with failed operations";
	if (bytes != run->size * run->count)
		return "a byte count that is not size times count";
	if (ops < run->count || ops > bytes)
		return "an impossible number of operations";
	if (!time_ns)
		return "a time of zero";
	if (!within_run(time_ns, run))
		return "a time longer than the host saw the run take";
	return dpuscope_message_pace(ops, run->wall_ns);
}

const char *dpuscope_message_overlap(const struct dpuscope_wire_overlap *overlap,
				     const struct dpuscope_wire_progress *whole,
				     const struct dpuscope_expected *run)
{
	if (__le64_to_cpu(overlap->bytes) > __le64_to_cpu(whole->bytes) ||
	    __le64_to_cpu(overlap->ops) > __le64_to_cpu(whole->ops) ||
	    !within_run(__le64_to_cpu(overlap->time_ns), run))
		return "a part of the load that is larger than the whole";
	return NULL;
}

static const char *add_buckets(const struct dpuscope_wire_histogram *part, __u64 count,
			       __u32 from, struct dpuscope_histogram *to)
{
	__u32 lowest = dpuscope_histogram_bucket(to->min);
	__u32 highest = dpuscope_histogram_bucket(to->max);
	__u32 i;

	for (i = 0; i < __le32_to_cpu(part->nr); i++) {
		__u32 bucket = __le32_to_cpu(part->buckets[i].bucket);
		__u64 samples = __le64_to_cpu(part->buckets[i].count);

		if (bucket < from || bucket >= __le32_to_cpu(part->next))
			return "latency buckets out of order";
		if (bucket < lowest || bucket > highest)
			return "a latency outside its own minimum and maximum";
		if (!samples || samples > count - to->samples)
			return "an empty latency bucket, or more latencies than transfers";
		to->counts[bucket] = samples;
		to->samples += samples;
		from = bucket + 1;
	}
	return NULL;
}

const char *dpuscope_message_histogram(const struct dpuscope_wire_histogram *part,
				       __u32 direction,
				       const struct dpuscope_expected *run,
				       __u32 *next, struct dpuscope_histogram *to)
{
	__u64 min_ns = __le64_to_cpu(part->min_ns), max_ns = __le64_to_cpu(part->max_ns);
	__u32 end = __le32_to_cpu(part->next);
	const char *fault;

	if (__le32_to_cpu(part->direction) != direction || end <= *next ||
	    end > DPUSCOPE_HISTOGRAM_BUCKETS)
		return "latencies that were not asked for";
	if (min_ns > max_ns || !within_run(max_ns, run) ||
	    (*next && (min_ns != to->min || max_ns != to->max)))
		return "an impossible minimum or maximum latency";
	to->min = min_ns;
	to->max = max_ns;
	fault = add_buckets(part, run->count, *next, to);
	*next = end;
	if (fault || end < DPUSCOPE_HISTOGRAM_BUCKETS)
		return fault;

	if (to->samples != run->count)
		return "fewer latencies than transfers";
	if (!to->counts[dpuscope_histogram_bucket(min_ns)] ||
	    !to->counts[dpuscope_histogram_bucket(max_ns)])
		return "a minimum or maximum latency that no transfer had";
	return NULL;
}
