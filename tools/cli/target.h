/* SPDX-License-Identifier: GPL-2.0 */
/* The options with which a command names its device and says how to bind it. */
#ifndef DPUSCOPE_CLI_TARGET_H
#define DPUSCOPE_CLI_TARGET_H

#include "base/topology.h"
#include "cli/command.h"
#include "client/binding.h"
#include "output/emit.h"
#include "uapi/dpuscope_ioctl.h"

enum {
	ARG_ENGINE = ARG_OWN,
	ARG_DMA_BITS,
	ARG_FORCE,
	ARG_ADDR,
	ARG_PORT,
	/* This is the first key that is free for the command's own options. */
	ARG_AFTER_TARGET,
};

extern char target_engine_help[];

#define TARGET_OPTION_DEVICE \
	{ "device", 'p', "DEV", "a PCI address, netdev, RDMA device or index" }
#define TARGET_OPTION_ENGINE \
	{ "engine", ARG_ENGINE, "E", target_engine_help }
#define TARGET_OPTION_DMA_BITS \
	{ "dma-bits", ARG_DMA_BITS, "N", "the width of the device's bus addresses" }
#define TARGET_OPTION_FORCE \
	{ "force", ARG_FORCE, NULL, "take the function from its driver, if it is idle" }
#define TARGET_OPTION_ADDR \
	{ "addr", ARG_ADDR, "IP", "where the host listens (the device's first address)" }
#define TARGET_OPTION_PORT \
	{ "port", ARG_PORT, "N", "and on which port (any)" }

/* The caller zeroes this before the first option. */
struct target {
	const char *name;
	struct binding_request request;
	struct topology_path path;
};

/* Takes --addr and --port. */
int target_take_listening(struct dpuscope_buffer_params *buffer, int key, const struct args *args);

/* Parses a size that is at least one byte, and that a buffer could have. */
int target_parse_size(const char *what, const char *text, uint64_t *bytes);

/* Takes the other options above, and a word as the device. Anything else is a usage error. */
int target_take(struct target *target, int key, const struct args *args);

/* Fills in request.bdf. */
int target_resolve(struct target *target);

/*
 * Does the same for a command that moves data, and fills in the path. The request then names
 * the function and the RDMA device that carry the traffic of what the user named.
 */
int target_resolve_path(struct target *target);

/* If the user named a netdev and no address, this makes @engine listen on that netdev. */
int target_choose_address(const struct target *target, const struct engine *engine,
			  struct dpuscope_buffer_params *buffer);

/* Emits the device and its path, with which every result starts. Text needs @shown. */
void target_emit_path(struct emit *e, const struct device_info *info, bool shown);

/* Shows only the line of text for the path. */
void target_show_path(struct emit *e, const struct device_info *info);

/* Emits a row of "list". An unbound function has only info->bdf and info->engine. */
void target_emit(struct emit *e, const struct device_info *info);

#endif
