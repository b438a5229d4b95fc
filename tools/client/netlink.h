/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The client of the module's generic netlink family. Each call has a socket of
 * its own, so any thread may make one. A refusal is recorded in the kernel's own
 * words; -ENOPKG says that the module is not loaded.
 */
#ifndef DPUSCOPE_CLIENT_NETLINK_H
#define DPUSCOPE_CLIENT_NETLINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/device.h"
#include "base/engine.h"
#include "uapi/dpuscope.h"

/* A bound device; see enum dpuscope_attr. What the kernel leaves out is empty or 0. */
struct device_info {
	struct bdf bdf;
	uint32_t index;
	char engine[DPUSCOPE_NAME_LEN];
	char previous_driver[DPUSCOPE_NAME_LEN];
	char state[DPUSCOPE_NAME_LEN];
	char path[DPUSCOPE_NAME_LEN];
	char via[2 * DPUSCOPE_NAME_LEN];
	bool emulated;
	bool needs_agent;
	bool self_driven;
	uint64_t buffer_bytes;
	uint64_t bytes[DPUSCOPE_NR_DIRECTIONS];
	uint64_t ops[DPUSCOPE_NR_DIRECTIONS];
	uint64_t errors;
	uint64_t busy_ns;
};

/* Returns -ENODEV if @bdf is not bound, and also if the module is not loaded. */
int netlink_get(const char *bdf, struct device_info *info);

/* Lists the bound devices. Without the module there are none. The caller frees *@infos. */
int netlink_list(struct device_info **infos, size_t *nr);

/* @dma_bits may be 0, @via NULL, and @previous_driver NULL or empty. */
int netlink_bind(const char *bdf, const char *engine, uint32_t dma_bits, const char *via,
		 const char *previous_driver, struct device_info *info);
int netlink_unbind(const char *bdf);

/* The rest of this header is for files that send other commands. */
struct nl_msg;
struct nl_sock;
struct nlattr;

/**
 * struct netlink_request - one command and its replies
 * @cmd: enum dpuscope_cmd
 * @dump: ask about all devices
 * @bdf: the function that the command is about, or NULL
 * @fill: optional: adds attributes; returns non-zero if they do not fit
 * @reply: optional: gets each reply's attributes, by enum dpuscope_attr; returns 0 or an error
 * @arg: the argument of @fill and @reply
 */
struct netlink_request {
	uint8_t cmd;
	bool dump;
	const char *bdf;
	int (*fill)(struct nl_msg *msg, void *arg);
	int (*reply)(struct nlattr **attrs, void *arg);
	void *arg;
};

int netlink_call(const struct netlink_request *request);

/* Sends a command that lasts while its socket is open. On failure *@held is NULL. */
int netlink_hold(const struct netlink_request *request, struct nl_sock **held);
void netlink_release(struct nl_sock *held);

/* These read a missing attribute as empty, or as 0. */
void netlink_text(char *text, size_t size, const struct nlattr *attr);
uint32_t netlink_u32(const struct nlattr *attr);
uint64_t netlink_u64(const struct nlattr *attr);

#endif
