/* SPDX-License-Identifier: GPL-2.0 */
/* For hostile-agent and hostile-host: spoiling a message, and searching one for stray bytes. */
#ifndef DPUSCOPE_HOSTILE_WIRE_H
#define DPUSCOPE_HOSTILE_WIRE_H

#include <endian.h>
#include <err.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* With no padding, every byte on the wire belongs to a field that is checked here. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#include "uapi/dpuscope_wire.h"
#pragma GCC diagnostic pop

/* Of every job. */
#define JOB_BYTES	4096

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

/* Steps that are no control message, beside enum dpuscope_wire_type. */
enum {
	AT_CALL = 100,
	AT_LANE_CALL,
	AT_OPERATION,
};

#define AT(type)	DPUSCOPE_WIRE_##type

union message {
	struct dpuscope_wire_request request;
	struct dpuscope_wire_answer answer;
	struct dpuscope_wire_header header;
	struct dpuscope_wire_hello hello;
	struct dpuscope_wire_pulse pulse;
	struct dpuscope_wire_job job;
	struct dpuscope_wire_limits limits;
	struct dpuscope_wire_connect connect;
	struct dpuscope_wire_connected connected;
	struct dpuscope_wire_keys keys;
	struct dpuscope_wire_digest digest;
	struct dpuscope_wire_digested digested;
	struct dpuscope_wire_arm arm;
	struct dpuscope_wire_done done;
	struct dpuscope_wire_histogram histogram;
	struct dpuscope_wire_verdict verdict;
	struct dpuscope_wire_failed failed;
	uint8_t bytes[2 * DPUSCOPE_WIRE_MAX_MESSAGE];
};

/**
 * struct fault - the one thing that an otherwise correct peer does wrong
 * @name: on the command line
 * @at: the step
 * @offset: of a field of that step's message
 * @width: of the field, or 0
 * @value: for the field
 * @add: @value is added to what the field should have been
 * @resize: the message is cut or padded to @len, and its header says so
 * @len: see @resize
 * @act: comes before the step. Returns whether it takes the step's place
 */
struct fault {
	const char *name;
	unsigned int at;
	size_t offset;
	size_t width;
	uint64_t value;
	bool add;
	bool resize;
	size_t len;
	bool (*act)(void);
};

#define FIELD(member) \
	.offset = offsetof(union message, member), .width = sizeof(((union message *)0)->member)
#define SET(member, to)	FIELD(member), .value = (to)
#define ADD(member, by)	SET(member, by), .add = true
#define LEN(bytes)	.resize = true, .len = (bytes)

/* Returns how many bytes to send. */
static inline size_t spoil(const struct fault *fault, unsigned int at, union message *message,
			   size_t len)
{
	uint64_t field = 0;

	if (fault->at == at && fault->resize)
		len = fault->len;
	if (at < AT_CALL)
		message->header.len = htole16(len);
	if (fault->at != at)
		return len;
	memcpy(&field, message->bytes + fault->offset, fault->width);
	field = htole64(fault->value + (fault->add ? le64toh(field) : 0));
	memcpy(message->bytes + fault->offset, &field, fault->width);
	return len;
}

/* Returns whether the step is to be left out. */
static inline bool act(const struct fault *fault, unsigned int at)
{
	return fault->at == at && fault->act && fault->act();
}

/* What happened, as a line for the suite. */
static inline __attribute__((format(printf, 1, 2))) void say(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vprintf(fmt, args);
	va_end(args);
	putchar('\n');
	fflush(stdout);
}

static inline struct dpuscope_wire_prefix own_prefix(void)
{
	return (struct dpuscope_wire_prefix){
		htole32(DPUSCOPE_WIRE_MAGIC),
		htole16(DPUSCOPE_WIRE_VERSION_MIN),
		htole16(DPUSCOPE_WIRE_VERSION_MAX),
	};
}

static inline void audit_bytes(const char *what, const void *data, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (((const uint8_t *)data)[i])
			errx(1, "stray byte %zu in %s", i, what);
}

#define audit_zero(field)	audit_bytes(#field, &(field), sizeof(field))

static inline void audit_padded(const char *what, const char *text, size_t room)
{
	size_t len = strnlen(text, room - 1);

	audit_bytes(what, text + len, room - len);
}

#define audit_text(field)	audit_padded(#field, field, sizeof(field))

/* InfiniBand pads connection data, which has @len bytes of ours. */
static inline void audit_call(union message *to, size_t len, const void *data, size_t padded_len)
{
	if (padded_len < len)
		errx(1, "connection data of %zu bytes", padded_len);
	memcpy(to, data, padded_len);
	audit_bytes("the end of the connection data", to->bytes + len, padded_len - len);
}

/* Returns the length that the message must have. */
static inline size_t audit_keys(const struct dpuscope_wire_keys *keys)
{
	uint32_t nr = le32toh(keys->nr);

	for (uint32_t i = 0; i < nr && i < DPUSCOPE_WIRE_MAX_KEYS; i++)
		audit_zero(keys->keys[i].reserved);
	return sizeof(*keys) + nr * sizeof(*keys->keys);
}

static inline size_t audit_histogram(const struct dpuscope_wire_histogram *histogram)
{
	uint32_t nr = le32toh(histogram->nr);

	audit_zero(histogram->reserved);
	for (uint32_t i = 0; i < nr && i < DPUSCOPE_WIRE_MAX_BUCKETS; i++)
		audit_zero(histogram->buckets[i].reserved);
	return sizeof(*histogram) + nr * sizeof(*histogram->buckets);
}

static inline void audit_length(const union message *message, size_t len, size_t wanted)
{
	if (len != wanted || len != le16toh(message->header.len))
		errx(1, "a message of type %u has %zu bytes, and should have %zu",
		     le16toh(message->header.type), len, wanted);
}

/* Sequences that would clear a terminal, in 7 bits and in UTF-8, and then no NUL. */
static inline void fill_with_escapes(char *text, size_t room)
{
	static const char escapes[] = "\033[2J\302\2332J\n";

	memset(text, 'x', room);
	memcpy(text, escapes, strlen(escapes));
}

#define ALL_FEATURES	(DPUSCOPE_WIRE_FEATURE_PARAMS | DPUSCOPE_WIRE_FEATURE_COUNTERS | \
			 DPUSCOPE_WIRE_FEATURE_LOAD)

#endif
