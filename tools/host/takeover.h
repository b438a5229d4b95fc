/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Taking a function from its driver, and giving it back. The kernel never does either.
 *
 * The module remembers the driver of a device that is bound. Before and after that, a
 * reminder in the directory of host/lock.h names the driver, in case the command is killed.
 * All of these calls but the first need that lock.
 */
#ifndef DPUSCOPE_HOST_TAKEOVER_H
#define DPUSCOPE_HOST_TAKEOVER_H

#include <stdbool.h>
#include <stddef.h>

/* Finds the function's driver, if it has one that is not ours. Records no error. */
bool takeover_find_driver(const char *bdf, char *driver, size_t size);

/* Leaves a reminder, and unbinds @driver. If the function is in use, -EBUSY names the user. */
int takeover_take(const char *bdf, const char *driver);

/*
 * Binds @driver, and removes the reminder unless that fails. It binds nothing if @driver is
 * empty, or if the function is gone or has a driver.
 */
int takeover_give_back(const char *bdf, const char *driver);

/* Leaves a reminder, unless @driver is empty. Returns false and sets errno if it cannot. */
bool takeover_remember(const char *bdf, const char *driver);
void takeover_forget(const char *bdf);

/* Finds the driver that an earlier command failed to give back. Otherwise @driver is empty. */
bool takeover_recall(const char *bdf, char *driver, size_t size);

#endif
