/* SPDX-License-Identifier: GPL-2.0 */
/* The options with which a command names its device and says how to bind it. */
#ifndef DPUSCOPE_CLI_TARGET_H
#define DPUSCOPE_CLI_TARGET_H

#include "cli/command.h"
#include "lib/binding.h"
#include "lib/emit.h"

enum {
	ARG_ENGINE = ARG_OWN,
	ARG_DMA_BITS,
	ARG_FORCE,
	/* The first key that is left for the command. */
	ARG_AFTER_TARGET,
};

#define TARGET_OPTION_DEVICE \
	{ "device", 'p', "DEV", "a PCI address, netdev, RDMA device or index" }

#define TARGET_OPTIONS_BINDING \
	{ "engine", ARG_ENGINE, "E", "rdma, nvme, export or none (the one that fits)" }, \
	{ "dma-bits", ARG_DMA_BITS, "N", "the width of the device's bus addresses" }, \
	{ "force", ARG_FORCE, NULL, "take the function from its driver, if it is idle" }

/* All zero to begin with. */
struct target {
	const char *name;
	struct binding_request request;
};

/* Takes the options above, and a word as the device. Anything else is a usage error. */
int target_take(struct target *target, int key, const struct args *args);

/* Fills in request.bdf. */
int target_resolve(struct target *target);

/* A row of "list". A function that is not bound has only info->bdf and info->engine. */
void target_emit(struct emit *e, const struct device_info *info);

#endif
