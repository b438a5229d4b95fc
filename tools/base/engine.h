/* SPDX-License-Identifier: GPL-2.0 */
/* The properties of each engine. Code asks for a property, and never compares an engine's name. */
#ifndef DPUSCOPE_BASE_ENGINE_H
#define DPUSCOPE_BASE_ENGINE_H

#include <stdbool.h>

#define ENGINE_NONE	"none"
/* This engine's module also has the RDMA counters. */
#define ENGINE_RDMA	"rdma"
#define ENGINE_MAX	8

/**
 * struct engine - one row of engine_table, which ends with an empty row
 * @name: as users and the module write it
 * @module: the module that provides it, or NULL if it needs only the core
 * @fits: says whether it is the default for a function. Without this, users must ask for it
 * @only_watches: it moves no bytes, and so has no counters of its own
 * @runs_jobs: bench can time it
 * @has_agent: dpuscope-agent is its other end
 * @listens: the agent connects to an IP address and a port on the host
 * @uses_network: its jobs are RDMA traffic, which the port counts too
 * @exports_key: the command makes a key on the card, and the agent copies with its DMA engine
 * @self_driven: the device does its own DMA, and the host sees neither the start nor the end
 * @is_driver: it replaces the function's driver
 * @is_disk: its transfers read and write blocks, so to-dpu destroys data
 */
struct engine {
	const char *name;
	const char *module;
	bool (*fits)(const char *bdf);
	bool only_watches;
	bool runs_jobs;
	bool has_agent;
	bool listens;
	bool uses_network;
	bool exports_key;
	bool self_driven;
	bool is_driver;
	bool is_disk;
};

extern const struct engine engine_table[];

/* For a name that only a newer module knows, this returns the empty row. */
const struct engine *engine_find(const char *name);

/* Returns the name of the function's default engine, or NULL. */
const char *engine_fitting(const char *bdf);

/* Stores the names of the engines that pass @filter, or of all if it is NULL, and counts them. */
unsigned int engine_names(const char *names[ENGINE_MAX], bool (*filter)(const struct engine *));

#endif
