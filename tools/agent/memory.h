/* SPDX-License-Identifier: GPL-2.0 */
/* How much memory the agent may take, and how much it may pin. */
#ifndef AGENT_MEMORY_H
#define AGENT_MEMORY_H

#include <stdint.h>

/* What can be taken without an OOM kill, by @root's /proc and /sys; UINT64_MAX if unknown. */
uint64_t memory_available_bytes(const char *root);

/* Refuses at once what would not fit, with room to spare for the agent itself. */
int memory_check(uint64_t need_bytes);

/* Raises the soft limit on locked memory to the hard one. */
void memory_raise_lock_limit(void);

/*
 * The error for a verb that failed with @errnum while trying to @action. Where
 * the limit on locked memory may be why, it gives that and @need_bytes.
 */
int memory_pin_error(int errnum, const char *action, uint64_t need_bytes);

#endif
