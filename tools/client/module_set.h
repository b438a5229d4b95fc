/* SPDX-License-Identifier: GPL-2.0 */
/* The modules that commands have loaded for as long as any of them runs. Hold the lock. */
#ifndef DPUSCOPE_CLIENT_MODULE_SET_H
#define DPUSCOPE_CLIENT_MODULE_SET_H

#include "base/engine.h"
#include "host/lock.h"
#include "uapi/dpuscope.h"

/**
 * struct module_set - one command's share in the modules
 * @users: the commands that need them. Start with ROSTER_CLOSED, and zero the rest
 * @loaded: those commands' record: what they have loaded, in order
 * @loaded_core: it was this command that loaded dpuscope.ko
 */
struct module_set {
	struct roster users;
	char loaded[2 * ENGINE_MAX][DPUSCOPE_NAME_LEN];
	bool loaded_core;
};

/* Joins the users. Loads dpuscope.ko, and then the module @name unless that is NULL. */
int module_set_load(struct module_set *set, const char *name);

/* If this is the last user, unloads what the users loaded and no bound device needs. */
int module_set_unload(struct module_set *set);

#endif
