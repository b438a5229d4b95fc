/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Loads the modules and binds a device, permanently or for as long as commands use it. A device
 * has at most one owner, which moves data, and any number of commands that watch. The last of
 * them to leave undoes what any of them did.
 */
#ifndef DPUSCOPE_CLIENT_BINDING_H
#define DPUSCOPE_CLIENT_BINDING_H

#include "client/module_set.h"
#include "client/netlink.h"

/**
 * struct binding_request - what a command needs of a device
 * @bdf: the function
 * @engine: the engine's name, or NULL for the one that is bound, or else the one that fits
 * @watch: without @engine, any bound engine will do, and an unbound device gets none
 * @dma_bits: the width of the device's bus addresses, or 0 for the engine's default
 * @via: the RDMA device that the user named, or NULL for the module's choice
 * @force: it may be taken from its driver
 * @module: one of our modules that is needed besides the engine's, or NULL
 */
struct binding_request {
	struct bdf bdf;
	const char *engine;
	bool watch;
	uint32_t dma_bits;
	const char *via;
	bool force;
	const char *module;
};

/* How a device is bound. @engine is empty if it is not. */
struct binding_place {
	char engine[DPUSCOPE_NAME_LEN];
	char previous_driver[DPUSCOPE_NAME_LEN];
};

/**
 * struct binding_undo - the record that a device's users have in common
 * @needed: one of them has changed the binding
 * @place: how the device was bound before that
 * @driver: the driver from which one of them took the function, or empty
 */
struct binding_undo {
	bool needed;
	struct binding_place place;
	char driver[DPUSCOPE_NAME_LEN];
};

/* @info is the device as it was bound. The rest is for binding_release(). */
struct binding {
	struct device_info info;
	struct device_info before;
	bool was_bound;
	bool changed;
	struct roster users;
	struct binding_undo undo;
	struct module_set modules;
};

/*
 * Finds the engine for binding_own(). It changes nothing, and needs no root. If the device has
 * an owner, this returns -EBUSY and names it.
 */
int binding_choose_engine(const struct binding_request *request, const struct engine **engine);

/*
 * These load and bind as far as is needed. On failure nothing has changed, and nothing is held.
 * binding_own() makes the command the device's owner, and binding_hold() one that watches it.
 * binding_load() takes no device: it loads the core, and @module unless that is NULL.
 */
int binding_own(struct binding *binding, const struct binding_request *request,
		const struct engine *engine);
int binding_hold(struct binding *binding, const struct binding_request *request);
int binding_load(struct binding *binding, const char *module);

/* Loads one more module for a command that holds @binding. A failure leaves the rest held. */
int binding_add_module(struct binding *binding, const char *module);

/*
 * Puts back whatever no other command still uses. Close the character device first. Prints its
 * own troubles as notes, and keeps the recorded error.
 */
void binding_release(struct binding *binding);

/* Binds permanently. If no engine is given and none fits, the device is only watched. */
int binding_bind(const struct binding_request *request, struct device_info *info);

/* Aborts whatever the device is doing. It also returns a driver that a killed command took. */
int binding_unbind(const char *bdf);

#endif
