// SPDX-License-Identifier: GPL-2.0
/* What the module accepts from an agent. */
#include "fuzz.h"
#include "kmod/conversation/message.h"
#include "base/byteorder.h"

#define SPAN_BYTES	4096

static const struct dpuscope_expected run = { .size = 64, .count = 2, .wall_ns = 1000000 };

static void check_request(const char *text, size_t len)
{
	static const __u8 secret[DPUSCOPE_WIRE_TOKEN_LEN] = "0123456789abcdef";
	struct dpuscope_wire_request *request = fuzz_block(text, len, len);
	struct dpuscope_caller caller;

	if (dpuscope_message_request(request, len, secret, &caller) == DPUSCOPE_WIRE_ACCEPTED) {
		assert(len >= sizeof(*request) && !memcmp(request->token, secret, sizeof(secret)));
		assert(caller.trusted && caller.direction < DPUSCOPE_NR_DIRECTIONS);
	}
	free(request);
}

static void check_histogram(const struct dpuscope_wire_histogram *part)
{
	struct dpuscope_histogram histogram = {};
	__u64 samples = 0;
	__u32 next = 0;

	if (dpuscope_message_histogram(part, 0, &run, &next, &histogram))
		return;
	for (__u32 i = 0; i < next; i++)
		samples += histogram.counts[i];
	assert(samples == histogram.samples && samples <= run.count);
	assert(next < DPUSCOPE_HISTOGRAM_BUCKETS || samples == run.count);
}

static void check_body(const void *message, __u32 type)
{
	const struct dpuscope_wire_limits *limits = message;
	const struct dpuscope_wire_failed *failed = message;
	const struct dpuscope_wire_keys *keys = message;
	const struct dpuscope_wire_done *done = message;
	char text[DPUSCOPE_TEXT_LEN];

	switch (type) {
	case DPUSCOPE_WIRE_HELLO:
		assert(dpuscope_message_hello(message, DPUSCOPE_WIRE_SERVE) ||
		       dpuscope_message_hello(message, DPUSCOPE_WIRE_SENDER));
		break;
	case DPUSCOPE_WIRE_JOB:
		if (!dpuscope_message_limits(limits))
			assert(__builtin_popcountll(limits->span_bytes) == 1 && limits->max_depth);
		break;
	case DPUSCOPE_WIRE_CONNECT:
		dpuscope_message_connected(message);
		break;
	case DPUSCOPE_WIRE_GET_KEYS:
		if (!dpuscope_message_keys(keys, 0, 0, 2, SPAN_BYTES))
			assert(keys->nr && le32_to_cpu(keys->nr) <= 2);
		break;
	case DPUSCOPE_WIRE_GO:
		if (!dpuscope_message_done(done, 0, &run))
			assert(le64_to_cpu(done->flow[0].bytes) == run.size * run.count &&
			       done->time_ns[0]);
		break;
	case DPUSCOPE_WIRE_HISTOGRAM:
		check_histogram(message);
		break;
	case DPUSCOPE_WIRE_FAILED:
		dpuscope_message_text(text, failed->text, sizeof(text));
		fuzz_check_text(text, sizeof(text));
	}
}

/* Whatever the host has asked, and before the greeting too. */
static void check_message(const struct dpuscope_wire_header *header, size_t bytes)
{
	for (__u32 asked = DPUSCOPE_WIRE_PULSE; asked < DPUSCOPE_WIRE_BYE; asked++) {
		struct dpuscope_turn turn = { .greeted = asked >= DPUSCOPE_WIRE_JOB };
		struct dpuscope_pending answered;

		if (turn.greeted)
			dpuscope_turn_ask(&turn, asked);
		if (dpuscope_turn_check(&turn, header, bytes, &answered))
			continue;
		assert(bytes == le16_to_cpu(header->len));
		assert(!answered.type || answered.type == asked);
		check_body(header, le16_to_cpu(header->type));
		/* Only a pulse may come twice. */
		assert(dpuscope_turn_check(&turn, header, bytes, &answered) ||
		       le16_to_cpu(header->type) == DPUSCOPE_WIRE_PULSE);
	}
}

void fuzz(char *text, size_t len)
{
	size_t bytes = fuzz_message_bytes(text, len);
	void *message = fuzz_block(text, len, bytes);

	check_request(text, len);
	check_message(message, bytes);
	check_message((void *)text, len);
	free(message);
}
