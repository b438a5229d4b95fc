/* SPDX-License-Identifier: GPL-2.0 */
/* Loading our kernel modules. Names are as in /sys/module: "dpuscope_rdma". */
#ifndef DPUSCOPE_HOST_MODULE_H
#define DPUSCOPE_HOST_MODULE_H

#include <stdbool.h>

bool module_is_loaded(const char *name);

/*
 * Loads @name and what it needs. A program in a checkout's build/bin prefers
 * build/modules/RELEASE, which was built with it, to the installed modules.
 *
 * Returns 1 if it loaded it, 0 if it was there, or an error.
 */
int module_load(const char *name);

/* Describes the file that module_load() would take. It is all zero if there is none. */
struct module_file {
	bool found;
	bool is_signed;
	bool needs_ofed;
	char version[32];
};

void module_describe(const char *name, struct module_file *file);

/* Returns -EBUSY while something uses the module. Its dependencies stay loaded. */
int module_unload(const char *name);

#endif
