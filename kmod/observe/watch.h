/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds a device's sampler, observer, profile and processes. It lives as long as the device does.
 *
 * Locks, outermost first, all inside the core's registry lock and work_lock:
 *	settings_lock, a sampler's read_lock or readings_lock, the sources' lock, the
 *	observer's lock, the processes' table_lock, and their raw list_lock
 */
#ifndef DPUSCOPE_WATCH_H
#define DPUSCOPE_WATCH_H

#include "counter.h"
#include "observer.h"
#include "process.h"
#include "profile.h"
#include "settings.h"

/* The sampler's thread reads the switches in @settings, and @unbound, without the lock. */
struct dpuscope_watch {
	struct mutex settings_lock;	/* protects @settings, @sampler and @unbound */
	struct dpuscope_settings settings;
	struct dpuscope_sampler *sampler;	/* NULL while stopped */
	bool unbound;			/* nothing may start, and no counter can be read */

	struct mutex readings_lock;	/* protects @readings */
	/* The cached readings that unprivileged users share. */
	struct dpuscope_reading readings[DPUSCOPE_NR_COSTLY];

	struct dpuscope_observer observer;
	struct dpuscope_profile profile;
	struct dpuscope_processes processes;
};

/* Comes before the interfaces that use dev->watch. */
extern const struct dpuscope_interface dpuscope_watch_interface;

#endif
