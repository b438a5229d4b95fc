/* SPDX-License-Identifier: GPL-2.0 */
/* How much memory the agent may pin. base/memory.h says how much it may take. */
#ifndef AGENT_JOB_MEMORY_H
#define AGENT_JOB_MEMORY_H

#include <stdint.h>

/* Raises the soft limit on locked memory to the hard one. */
void memory_raise_lock_limit(void);

/* Returns an upper estimate of what a provider pins for a queue pair of @depth and its CQ. */
uint64_t memory_queue_bytes(uint32_t depth);

/* Returns what a job of this shape will pin, and remembers that for memory_pin_error(). */
uint64_t memory_plan_pinning(uint32_t flows, uint64_t size_bytes, uint32_t queues, uint32_t depth);

/* Adds to what the last call has remembered. */
void memory_plan_more(uint64_t bytes);

/* Returns the error for a failure to @action. If the memlock limit may be why, it says so. */
int memory_pin_error(int errnum, const char *action);

#endif
