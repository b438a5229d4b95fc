/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out whether anything depends on a function's driver. */
#ifndef DPUSCOPE_HOST_IN_USE_H
#define DPUSCOPE_HOST_IN_USE_H

#include <stddef.h>

struct in_use {
	struct in_use_node *nodes;
	size_t nr_nodes;
};

/*
 * Returns -EBUSY, naming the user, if the function is in use, and another error
 * if that cannot be told. With 0, its disks are held so that nobody can mount
 * them, until in_use_release().
 */
int in_use_reserve(struct in_use *use, const char *bdf, const char *driver);
void in_use_release(struct in_use *use);

#endif
