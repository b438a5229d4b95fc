/* SPDX-License-Identifier: GPL-2.0 */
/* Binding, for the interfaces. All of it sleeps, and wants no lock of the core's held. */
#ifndef DPUSCOPE_BIND_H
#define DPUSCOPE_BIND_H

#include "device.h"

#define DPUSCOPE_NO_ENGINE	"none"

/* @interfaces ends with NULL. They are added in order, and removed in reverse. */
int dpuscope_registry_init(const struct dpuscope_interface *const *interfaces);
/* Unbinds everything. No more binds may come. */
void dpuscope_registry_exit(void);

/* Loads the engine's module if need be. Not for netlink, whose locks a module may want. */
void dpuscope_engine_request(const char *engine);

/*
 * Binds a function, or changes an idle one's engine. -EEXIST if it has that
 * engine already. On failure it is left as it was.
 */
int dpuscope_bind(const char *bdf, const char *engine, const struct dpuscope_bind_params *params,
		  struct dpuscope_error *err);

/* Aborts whatever the device is doing. */
int dpuscope_unbind(const char *bdf, struct dpuscope_error *err);

/* Referenced, or an ERR_PTR. */
struct pci_dev *dpuscope_function_lookup(const char *bdf, struct dpuscope_error *err);
struct dpuscope_device *dpuscope_device_lookup(const char *bdf, struct dpuscope_error *err);

#endif
