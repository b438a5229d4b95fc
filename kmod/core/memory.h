/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides whether the host can spare the memory that a request brings. Each request whose
 * size a user or a peer chooses is checked here as a whole, before any of it is allocated.
 * That includes what other drivers allocate for it, since they may wake the OOM killer.
 */
#ifndef DPUSCOPE_MEMORY_H
#define DPUSCOPE_MEMORY_H

#include <linux/types.h>

#include "error.h"

/* Returns what the machine has beyond its reserve, less what has been promised. */
u64 dpuscope_memory_spare(void);

/* Each node keeps a reserve too, because other tasks may be unable to use any other node. */
u64 dpuscope_memory_spare_on(int node);

/**
 * dpuscope_memory_check() - refuse what the machine or the caller's cgroup cannot spare. Sleeps
 * @bytes: all that the request will take
 * @reused: how much the request will free first
 * @err: gets a text that starts with "needs", before which the caller names the request
 *
 * Return: 0, -ENOMEM, or -EINTR if the caller is killed.
 */
int dpuscope_memory_check(u64 bytes, u64 reused, struct dpuscope_error *err);

/*
 * Checks @bytes likewise, and keeps them from other requests until dpuscope_memory_settle().
 * The caller calls that once it has allocated them, or has given up.
 */
int dpuscope_memory_promise(u64 bytes, struct dpuscope_error *err);
void dpuscope_memory_settle(u64 bytes);

/* Returns whether the machine has @bytes beyond its reserve, whoever they are promised to. */
bool dpuscope_memory_remains(u64 bytes);

/*
 * Allocates a zeroed array, for kvfree(), and charges it to the caller's cgroup. It returns
 * NULL where it would take the machine's reserve or wake the OOM killer.
 */
void *dpuscope_memory_alloc(size_t n, size_t size, int node);

#endif
