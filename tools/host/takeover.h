/* SPDX-License-Identifier: GPL-2.0 */
/* Taking a function from its driver, and giving it back. The kernel never does either. */
#ifndef DPUSCOPE_HOST_TAKEOVER_H
#define DPUSCOPE_HOST_TAKEOVER_H

#include <stdbool.h>
#include <stddef.h>

/* Finds the function's driver, if it has one that is not ours. Records no error. */
bool takeover_find_driver(const char *bdf, char *driver, size_t size);

/* Unbinds @driver. If the function is in use, this returns -EBUSY and names the user. */
int takeover_take(const char *bdf, const char *driver);

/* Does nothing if @driver is empty, or if the function is gone or has a driver. */
int takeover_give_back(const char *bdf, const char *driver);

#endif
