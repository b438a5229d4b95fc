/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays that grow at their end. */
#ifndef DPUSCOPE_BASE_ARRAY_H
#define DPUSCOPE_BASE_ARRAY_H

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/*
 * Adds a zeroed element to the array that @array points to, which is NULL while
 * *@nr is 0, and returns it. Elements may move. NULL means -ENOMEM, with a text.
 */
static inline void *array_append(void *array, size_t *nr, size_t size)
{
	char *items;

	memcpy(&items, array, sizeof(items));
	/* The array's capacity is the next power of two, so it grows only at a power of two. */
	if (!(*nr & (*nr - 1))) {
		items = reallocarray(items, *nr ? 2 * *nr : 1, size);
		if (!items) {
			error_errno(ENOMEM, "cannot hold %zu rows", *nr + 1);
			return NULL;
		}
		memcpy(array, &items, sizeof(items));
	}
	return memset(items + (*nr)++ * size, 0, size);
}

#endif
