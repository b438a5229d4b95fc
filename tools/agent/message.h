/* SPDX-License-Identifier: GPL-2.0 */
/* The host's messages, none of which is trusted. These checks are pure. */
#ifndef AGENT_MESSAGE_H
#define AGENT_MESSAGE_H

#include <stddef.h>

#include "base/byteorder.h"
#include "caps.h"
#include "uapi/dpuscope_plan.h"
#include "uapi/dpuscope_wire.h"

/* Keys for one direction: 4 MiB of them, which on siw cover 256 GiB. */
#define MESSAGE_MAX_HOST_KEYS	(1U << 18)

union message {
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
	uint8_t bytes[DPUSCOPE_WIRE_MAX_MESSAGE];
};

/* A JOB that makes sense. @role is valid where @has is set. */
struct job_params {
	uint64_t id;
	struct dpuscope_layout layout;
	uint32_t depth;
	uint32_t queues;
	uint32_t op;
	bool sleepy;
	bool has[DPUSCOPE_NR_DIRECTIONS];
	enum role role[DPUSCOPE_NR_DIRECTIONS];
};

/* A CONNECT that is within the limits. */
struct connect_params {
	struct dpuscope_split split;
	uint32_t depth;
	uint32_t ring;
};

static inline unsigned int message_type(const union message *message)
{
	return le16_to_cpu(message->header.type);
}

static inline void message_set_len(union message *message, size_t len)
{
	message->header.len = cpu_to_le16(len);
}

/* Is it a request that the host may make, and as long as it says and as its type needs? */
int message_check(const union message *message, size_t received_bytes);

/* These take messages that message_check() has passed. */
int message_parse_job(struct job_params *params, const struct dpuscope_wire_job *job);
int message_parse_connect(struct connect_params *params, const struct job_params *job,
			  const struct caps *caps, const struct dpuscope_wire_connect *connect);

/* The host's words, terminated and with nothing that a terminal would obey. */
void message_text(char text[DPUSCOPE_TEXT_LEN], const struct dpuscope_wire_verdict *verdict);

/* Checks the private data of an accept or a reject. A refusal is an error that explains it. */
int message_check_answer(const void *data, size_t len);

#endif
