/* SPDX-License-Identifier: GPL-2.0 */
/* A child and its descendants, for a child that cannot have a process group of its own. */
#ifndef DPUSCOPE_PROCESS_FAMILY_H
#define DPUSCOPE_PROCESS_FAMILY_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define FAMILY_MAX	256

/* Each parent comes before its children. */
struct family {
	size_t nr;
	pid_t pids[FAMILY_MAX];
};

/* Lists them as they are now. A daemon that one of them has started is no descendant. */
void family_find(struct family *family, pid_t child);

/* Sends a signal to those that still run, and returns whether there are any. 0 only asks. */
bool family_signal(struct family *family, int number);

#endif
