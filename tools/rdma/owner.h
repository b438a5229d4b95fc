/* SPDX-License-Identifier: GPL-2.0 */
/* What the RDMA core knows of who uses a device. This needs neither root nor our module. */
#ifndef DPUSCOPE_RDMA_OWNER_H
#define DPUSCOPE_RDMA_OWNER_H

#include <stdint.h>

/**
 * struct rdma_entry - a queue pair, or one hardware counter of a process
 * @device: the RDMA device's name
 * @tid: the thread that made it, or 0 for the kernel
 * @name: the name of the counter, or of the module that owns the queue pair; or empty
 * @set: which of the device's counter sets has the counter
 * @value: the counter's total
 */
struct rdma_entry {
	const char *device;
	uint32_t tid;
	char name[64];
	uint32_t set;
	uint64_t value;
};

/* @visit returns 0 or an error, which ends the walk. */
struct rdma_visitor {
	int (*visit)(const struct rdma_entry *entry, void *arg);
	void *arg;
};

/* Leaves out the kernel's management queue pairs. The driver is asked about each, which is slow. */
int rdma_list_queue_pairs(const struct rdma_visitor *visitor);

/* Lists the sets made by "rdma statistic qp set link DEV/PORT auto pid on". */
int rdma_list_counters(const struct rdma_visitor *visitor);

/* Parses one reply for rdma_list_counters(). */
struct nlmsghdr;

int rdma_parse_counters(struct nlmsghdr *reply, const char *device,
			const struct rdma_visitor *visitor);

#endif
