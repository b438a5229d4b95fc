/* SPDX-License-Identifier: GPL-2.0 */
/* Loads the modules and binds a device, permanently or for one command. */
#ifndef DPUSCOPE_CLIENT_BINDING_H
#define DPUSCOPE_CLIENT_BINDING_H

#include "client/netlink.h"

/**
 * struct binding_request - what a command needs of a device
 * @bdf: the function
 * @engine: the engine's name, or NULL for the one that is bound, or else the one that fits
 * @watch: without @engine, any bound engine will do, and an unbound device gets none
 * @dma_bits: the width of the device's bus addresses, or 0 for the engine's default
 * @force: it may be taken from its driver
 */
struct binding_request {
	struct bdf bdf;
	const char *engine;
	bool watch;
	uint32_t dma_bits;
	bool force;
};

/* @info is the device as it was bound. The rest is what binding_release() undoes. */
struct binding {
	struct device_info info;
	struct device_info before;
	bool was_bound;
	bool changed;
	bool loaded_core;
	const struct engine *loaded_engine;
	int lock_fd;
};

/* Finds the engine that binding_hold() would use. It changes nothing, and needs no root. */
int binding_choose_engine(const struct binding_request *request, const struct engine **engine);

/* Loads and binds as far as is needed. On failure nothing has changed. */
int binding_hold(struct binding *binding, const struct binding_request *request);

/*
 * Puts back what binding_hold() changed, except what someone else has begun to
 * use. Close the character device first. Prints its own troubles as notes, and
 * keeps the recorded error.
 */
void binding_release(struct binding *binding);

/* Binds permanently. If no engine is given and none fits, the device is only watched. */
int binding_bind(const struct binding_request *request, struct device_info *info);

/* Aborts whatever the device is doing. @info says what it was. */
int binding_unbind(const char *bdf, struct device_info *info);

#endif
