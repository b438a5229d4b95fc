/* SPDX-License-Identifier: GPL-2.0 */
/* The host's messages, none of which is trusted. These checks are pure. */
#ifndef AGENT_CONTROL_MESSAGE_H
#define AGENT_CONTROL_MESSAGE_H

#include "agent/job/job.h"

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
	struct dpuscope_wire_counters counters;
	struct dpuscope_wire_overlap overlap;
	struct dpuscope_wire_histogram histogram;
	struct dpuscope_wire_verdict verdict;
	struct dpuscope_wire_failed failed;
	uint8_t bytes[DPUSCOPE_WIRE_MAX_MESSAGE];
};

static inline unsigned int message_type(const union message *message)
{
	return le16_to_cpu(message->header.type) & ~DPUSCOPE_WIRE_FOR_LOAD;
}

static inline bool message_is_for_load(const union message *message)
{
	return le16_to_cpu(message->header.type) & DPUSCOPE_WIRE_FOR_LOAD;
}

static inline void message_set_len(union message *message, size_t len)
{
	message->header.len = cpu_to_le16(len);
}

/* Fails unless the host may make this request, and it is as long as it says and should be. */
int message_check(const union message *message, size_t received_bytes, uint32_t features);

/* These take messages that message_check() has passed, and fill in their part of @job. */
int message_parse_job(struct job *job, const union message *message);
int message_parse_connect(struct job *job, const struct dpuscope_wire_connect *connect);

/* Returns the job's flow for a direction that the host names, or NULL with an error recorded. */
struct flow *message_flow(struct job *job, __le32 direction);

/* Returns the error "@intro: TEXT", with nothing in the host's text that a terminal would obey. */
int message_verdict_error(const struct dpuscope_wire_verdict *verdict, const char *intro);

/* Returns a request for a connection, with the agent's versions and the descriptor's secret. */
struct dpuscope_wire_request message_request(const struct descriptor *descriptor);

/* Checks the host's answer to that, and gives its features. A refusal's error explains it. */
int message_check_answer(const void *data, size_t len, uint32_t *features);

#endif
