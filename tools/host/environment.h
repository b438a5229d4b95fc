/* SPDX-License-Identifier: GPL-2.0 */
/* Where and when a result was taken. */
#ifndef DPUSCOPE_HOST_ENVIRONMENT_H
#define DPUSCOPE_HOST_ENVIRONMENT_H

#include <sys/utsname.h>

#include "output/emit.h"
#include "uapi/dpuscope_ioctl.h"

/* What is unknown is an empty text, a negative number, or an @agent whose protocol is 0. */
struct environment {
	char *const *argv;
	char date[32];
	struct utsname system;
	char module_version[DPUSCOPE_NAME_LEN];
	char cpu[128];
	long long cpus;
	long long numa_nodes;
	long long device_numa_node;
	char pci_id[16];
	char iommu[DPUSCOPE_NAME_LEN];
	struct dpuscope_peer agent;
};

/* Call it while the device is bound. @argv ends with NULL, and must outlive @env. */
void environment_read(struct environment *env, const char *bdf, char *const *argv);

/* Emits the members of the "environment" object, in JSON only. */
void environment_emit(struct emit *e, const struct environment *env);

#endif
