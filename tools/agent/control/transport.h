/* SPDX-License-Identifier: GPL-2.0 */
/* What carries a conversation's messages. Only control.c calls it, and no call may block. */
#ifndef AGENT_CONTROL_TRANSPORT_H
#define AGENT_CONTROL_TRANSPORT_H

#include <poll.h>

#include "message.h"

#define TRANSPORT_FDS		2
/* The most messages that may have been sent and not yet delivered. */
#define TRANSPORT_SENDS		8

/**
 * struct transport - an open transport, which its mover embeds in a structure of its own
 * @service: called after each poll() of @fds. It brings the members below up to date
 * @take: copy out the oldest message that has not been taken, and return its length
 * @send: start to send a message, which the caller may change afterwards
 * @fds: what the caller polls. An entry that is not needed has an fd of -1
 * @shares_device: its messages take time from the engine that is measured
 * @features: DPUSCOPE_WIRE_FEATURE_*, from the host's answer
 * @received: how many messages have arrived
 * @delivered: how many of the messages sent are known to have reached the host
 * @lost: why the host can no longer be reached, or NULL
 */
struct transport {
	void (*service)(struct transport *transport);
	size_t (*take)(struct transport *transport, union message *message);
	void (*send)(struct transport *transport, const void *message, size_t len);
	struct pollfd fds[TRANSPORT_FDS];
	bool shares_device;
	uint32_t features;
	uint64_t received;
	uint64_t delivered;
	const char *lost;
};

/* Records why the host is lost, unless an earlier reason is known. */
static inline void transport_lose(struct transport *transport, const char *why)
{
	transport->lost = transport->lost ?: why;
}

#endif
