/* SPDX-License-Identifier: GPL-2.0 */
/* The client of the RDMA core's netlink. Opening it could make the kernel load that core. */
#ifndef DPUSCOPE_RDMA_NETLINK_H
#define DPUSCOPE_RDMA_NETLINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct nl_msg;
struct nlmsghdr;

/* The kernel does not reuse @index soon after a device has gone. */
struct rdma_device {
	uint32_t index;
	char name[64];
	bool iwarp;
};

/**
 * struct rdma_request - one command and its replies
 * @cmd: enum rdma_nldev_command
 * @device: the device that the command is about, or NULL
 * @fill: optional: adds attributes; returns non-zero if they do not fit
 * @reply: if there is one, this is a dump, and it gets each message; returns 0 or -errno
 * @arg: the argument of @fill and @reply
 */
struct rdma_request {
	int cmd;
	const struct rdma_device *device;
	int (*fill)(struct nl_msg *msg, void *arg);
	int (*reply)(struct nlmsghdr *reply, void *arg);
	void *arg;
};

/*
 * Returns 0 or -errno, and records no text. -EPROTONOSUPPORT says that there is
 * no RDMA core. The dump of a device that has just gone is empty.
 */
int rdma_netlink_call(const struct rdma_request *request);

/* Returns as above. The caller frees *@devices, also after an error. */
int rdma_netlink_list(struct rdma_device **devices, size_t *nr);

#endif
