/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checks on everything that a peer sends. This builds in userspace too.
 *
 * A check returns NULL, or a constant phrase for what the peer sent, such as
 * "a reply of the wrong length". Messages are aligned to 8 bytes, and only
 * those that dpuscope_rdma_talk_hear() has passed go on to the other checks.
 */
#ifndef DPUSCOPE_RDMA_MESSAGE_H
#define DPUSCOPE_RDMA_MESSAGE_H

#ifndef __KERNEL__
#include <stdbool.h>
#include <stddef.h>
#endif

#include "uapi/dpuscope_histogram.h"
#include "uapi/dpuscope_wire.h"

/**
 * struct dpuscope_rdma_caller - what a connection request says
 * @job_id: a lane's
 * @role: enum dpuscope_wire_role
 * @direction: a lane's; a valid index
 * @queue: a lane's; not checked against its job
 * @version_min: the peer's
 * @version_max: the peer's
 * @version: the highest that both have
 * @trusted: it has the token, even if it is refused
 */
struct dpuscope_rdma_caller {
	__u64 job_id;
	__u32 role;
	__u32 direction;
	__u32 queue;
	__u16 version_min;
	__u16 version_max;
	__u16 version;
	bool trusted;
};

/* @data need not be aligned. Returns an enum dpuscope_wire_refusal. */
__u32 dpuscope_rdma_message_request(const void *data, size_t len, const __u8 *token,
				    struct dpuscope_rdma_caller *caller);

/* A request that awaits its reply. A @type of 0 is none. */
struct dpuscope_rdma_question {
	__u32 seq;
	__u32 type;
};

/* Whose turn it is on a control connection. It starts as all zero. */
struct dpuscope_rdma_talk {
	struct dpuscope_rdma_question open;
	struct dpuscope_rdma_question overtaken;
	__u32 seq;
	bool greeted;
};

/* Starts a request, which overtakes any open one, and returns its sequence number. */
__u32 dpuscope_rdma_talk_ask(struct dpuscope_rdma_talk *talk, __u32 type);

/*
 * Checks a message's turn and its length, @len. If it is a reply, @answered is
 * the request that it answers; otherwise that has no type.
 */
const char *dpuscope_rdma_talk_hear(struct dpuscope_rdma_talk *talk, const void *message,
				    size_t len, struct dpuscope_rdma_question *answered);

/* Copies a text field of @len bytes, ending it and replacing its control characters. */
void dpuscope_rdma_message_text(char *to, const char *from, size_t len);

const char *dpuscope_rdma_message_hello(const struct dpuscope_wire_hello *hello, __u32 role);
const char *dpuscope_rdma_message_limits(const struct dpuscope_wire_limits *limits);
const char *dpuscope_rdma_message_connected(const struct dpuscope_wire_connected *connected);

/* The reply to GET_KEYS from span @first on, of @total spans of @span bytes. */
const char *dpuscope_rdma_message_keys(const struct dpuscope_wire_keys *keys, __u32 direction,
				       __u64 first, __u64 total, __u64 span);

/**
 * struct dpuscope_rdma_expected - what the host knows of a run
 * @size: of a transfer
 * @count: transfers; the product fits 64 bits
 * @wall_ns: from sending GO until its reply came, on the host's clock
 */
struct dpuscope_rdma_expected {
	__u64 size;
	__u64 count;
	__u64 wall_ns;
};

/* For @ops that the agent reports, @wall_ns after GO. */
const char *dpuscope_rdma_message_pace(__u64 ops, __u64 wall_ns);

/* For a direction that the agent initiated. */
const char *dpuscope_rdma_message_done(const struct dpuscope_wire_done *done, __u32 direction,
				       const struct dpuscope_rdma_expected *run);

/*
 * Adds the reply to a request from bucket *@next on to @to, which starts empty,
 * and advances *@next. It is whole when that is DPUSCOPE_HISTOGRAM_BUCKETS.
 */
const char *dpuscope_rdma_message_histogram(const struct dpuscope_wire_histogram *part,
					    __u32 direction,
					    const struct dpuscope_rdma_expected *run,
					    __u32 *next, struct dpuscope_histogram *to);

#endif
