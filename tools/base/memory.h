/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How much memory a program may take. malloc() and mmap() succeed whether or not the memory
 * exists, so whatever a user or a peer can make large is checked here before it is touched.
 */
#ifndef DPUSCOPE_BASE_MEMORY_H
#define DPUSCOPE_BASE_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"

/* Less than this need not be checked, because every check leaves room for it. */
#define MEMORY_SMALL_BYTES	(1 << 20)

/* @bytes is UINT64_MAX if nothing is known. @by_cgroup: a cgroup sets it, not the machine. */
struct memory_spare {
	uint64_t bytes;
	bool by_cgroup;
};

/* Returns the least that the machine and our cgroups can spare, by @root's /proc and /sys. */
struct memory_spare memory_spare(const char *root);

/* Returns -ENOMEM unless @bytes can be spared. @fmt names what needs them, as in "the job". */
int memory_check(uint64_t bytes, const char *fmt, ...) __printf(2, 3);

#endif
