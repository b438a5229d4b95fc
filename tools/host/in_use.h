/* SPDX-License-Identifier: GPL-2.0 */
/* Whether anything depends on a function's driver. */
#ifndef DPUSCOPE_HOST_IN_USE_H
#define DPUSCOPE_HOST_IN_USE_H

#include <stddef.h>

struct usage {
	struct usage_node *nodes;
	size_t nr_nodes;
};

/*
 * Returns -EBUSY, naming the user, if the function is in use, and another error
 * if that cannot be told. With 0, its disks are held so that nobody can mount
 * them, until usage_release().
 */
int usage_reserve(struct usage *usage, const char *bdf, const char *driver);
void usage_release(struct usage *usage);

#endif
