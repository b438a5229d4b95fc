/* SPDX-License-Identifier: GPL-2.0 */
/* Binding, for the interfaces. Each call may sleep, so hold none of the core's locks. */
#ifndef DPUSCOPE_BIND_H
#define DPUSCOPE_BIND_H

#include "device.h"

#define DPUSCOPE_NO_ENGINE	"none"

/* @interfaces ends with NULL. They are added in order, and removed in reverse. */
int dpuscope_registry_init(const struct dpuscope_interface *const *interfaces);
/* Unbinds every device. The caller must have stopped new binds. */
void dpuscope_registry_exit(void);

/* Loads the engine's module. Netlink must not call it: a loading module may need its locks. */
void dpuscope_engine_request(const char *engine);

/*
 * Binds a function, or changes an idle one's engine. -EEXIST if it has that
 * engine already. On failure it is left as it was.
 */
int dpuscope_bind(const char *bdf, const char *engine, const struct dpuscope_bind_params *params,
		  struct dpuscope_error *err);

/* Aborts whatever the device is doing. */
int dpuscope_unbind(const char *bdf, struct dpuscope_error *err);

/* Returns the function at address @bdf with a reference, or an ERR_PTR. */
struct pci_dev *dpuscope_function_lookup(const char *bdf, struct dpuscope_error *err);
struct dpuscope_device *dpuscope_device_lookup(const char *bdf, struct dpuscope_error *err);

#endif
