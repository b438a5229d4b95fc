/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checks on everything that an agent sends. This builds in userspace too.
 *
 * A check returns NULL, or a constant phrase for what the agent sent, such as
 * "a reply of the wrong length". Messages are aligned to 8 bytes, and only
 * those that dpuscope_turn_check() has passed go on to the other checks.
 */
#ifndef DPUSCOPE_MESSAGE_H
#define DPUSCOPE_MESSAGE_H

#include <asm/byteorder.h>

#include "common/field.h"
#include "uapi/dpuscope_histogram.h"
#include "uapi/dpuscope_wire.h"

/**
 * struct dpuscope_caller - what a connection request says
 * @job_id: the job that a lane is for
 * @role: enum dpuscope_wire_role
 * @direction: a lane's direction, which is a valid index
 * @queue: a lane's queue, which has not been checked against the job
 * @features: the DPUSCOPE_WIRE_FEATURE_* that both sides have
 * @version_min: the caller's lowest protocol version
 * @version_max: the caller's highest protocol version
 * @version: the highest version that both sides have
 * @trusted: the caller has the secret, even if it is refused
 * @origin: where the request came from, for messages. The transport fills it in
 */
struct dpuscope_caller {
	__u64 job_id;
	__u32 role;
	__u32 direction;
	__u32 queue;
	__u32 features;
	__u16 version_min;
	__u16 version_max;
	__u16 version;
	bool trusted;
	char origin[DPUSCOPE_ADDR_LEN];
};

/* @data may be unaligned. A NULL @secret accepts any. Returns an enum dpuscope_wire_refusal. */
__u32 dpuscope_message_request(const void *data, size_t len, const __u8 *secret,
			       struct dpuscope_caller *caller);

#define DPUSCOPE_HOST_PREFIX { __cpu_to_le32(DPUSCOPE_WIRE_MAGIC), \
	__cpu_to_le16(DPUSCOPE_WIRE_VERSION_MIN), __cpu_to_le16(DPUSCOPE_WIRE_VERSION_MAX) }

static inline struct dpuscope_wire_answer
dpuscope_message_answer(const struct dpuscope_caller *caller, __u32 refusal)
{
	return (struct dpuscope_wire_answer){
		.prefix = DPUSCOPE_HOST_PREFIX,
		.version = __cpu_to_le16(caller->version),
		.refusal = __cpu_to_le16(refusal),
		.features = __cpu_to_le32(caller->features),
	};
}

#define DPUSCOPE_MAX_WIRE_PARAMS ((DPUSCOPE_WIRE_MAX_MESSAGE - sizeof(struct dpuscope_wire_job)) / \
				  sizeof(struct dpuscope_wire_param))

struct dpuscope_job_message {
	struct dpuscope_wire_job job;
	struct dpuscope_wire_param params[DPUSCOPE_MAX_WIRE_PARAMS];
};

/*
 * Adds the members of @params that an agent with @features is sent by name, and sets @len
 * to the message's length. Returns NULL, or a row of @table that the agent cannot be sent.
 */
const struct dpuscope_field *dpuscope_message_add_params(struct dpuscope_job_message *message,
							 size_t *len,
							 const struct dpuscope_field *table,
							 const void *params, __u32 features);

union dpuscope_reply {
	struct dpuscope_wire_limits limits;
	struct dpuscope_wire_connected connected;
	struct dpuscope_wire_keys keys;
	struct dpuscope_wire_digested digested;
	struct dpuscope_wire_done done;
	struct dpuscope_wire_counters counters;
	struct dpuscope_wire_overlap overlap;
	struct dpuscope_wire_histogram histogram;
	__u8 bytes[DPUSCOPE_WIRE_MAX_MESSAGE];
};

/* A request that awaits its reply. A @type of 0 means that there is none. */
struct dpuscope_pending {
	__u32 seq;
	__u32 type;
};

/* Which messages the agent may send next. It starts as all zero. */
struct dpuscope_turn {
	struct dpuscope_pending open;
	struct dpuscope_pending overtaken;
	__u32 seq;
	bool greeted;
};

/* Starts a request, which overtakes any open one, and returns its sequence number. */
__u32 dpuscope_turn_ask(struct dpuscope_turn *turn, __u32 type);

/* Checks a message's turn and length, and sets @answered to the request that it answers. */
const char *dpuscope_turn_check(struct dpuscope_turn *turn, const void *message, size_t len,
				struct dpuscope_pending *answered);

/* Copies a text field of @len bytes, ending it and replacing its control characters. */
void dpuscope_message_text(char *to, const char *from, size_t len);

const char *dpuscope_message_hello(const struct dpuscope_wire_hello *hello, __u32 role);
const char *dpuscope_message_limits(const struct dpuscope_wire_limits *limits);
const char *dpuscope_message_connected(const struct dpuscope_wire_connected *connected);

/* Checks the reply to GET_KEYS from span @first on, of @total spans of @span bytes. */
const char *dpuscope_message_keys(const struct dpuscope_wire_keys *keys, __u32 direction,
				  __u64 first, __u64 total, __u64 span);

/**
 * struct dpuscope_expected - what the host knows of a run
 * @size: the length of a transfer
 * @count: the number of transfers. Its product with @size fits in 64 bits
 * @wall_ns: the time from sending GO until its reply came, on the host's clock
 */
struct dpuscope_expected {
	__u64 size;
	__u64 count;
	__u64 wall_ns;
};

/* Checks the number of operations that the agent reports @wall_ns after GO. */
const char *dpuscope_message_pace(__u64 ops, __u64 wall_ns);

/* Checks what a load did during the measured run against the @whole of its own @run. */
const char *dpuscope_message_overlap(const struct dpuscope_wire_overlap *overlap,
				     const struct dpuscope_wire_progress *whole,
				     const struct dpuscope_expected *run);

/* Checks the results of a direction that the agent initiated. */
const char *dpuscope_message_done(const struct dpuscope_wire_done *done, __u32 direction,
				  const struct dpuscope_expected *run);

/*
 * Adds the reply to a request from bucket *@next on to @to, which starts empty, and
 * advances *@next. The histogram is complete when that is DPUSCOPE_HISTOGRAM_BUCKETS.
 */
const char *dpuscope_message_histogram(const struct dpuscope_wire_histogram *part, __u32 direction,
				       const struct dpuscope_expected *run, __u32 *next,
				       struct dpuscope_histogram *to);

#endif
