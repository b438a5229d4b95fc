/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that is kept to watch one device. It lives as long as the device does.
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

/**
 * struct dpuscope_watch - dev->watch
 * @settings_lock: the next three. The sampler reads the switches and @unbound without it
 * @settings: as last set
 * @sampler: while it runs
 * @unbound: nothing may start, and no counter can be read
 * @readings_lock: the next
 * @readings: what users without privilege share
 * @observer: its mappings
 * @profile: its operations
 * @processes: who caused both
 */
struct dpuscope_watch {
	struct mutex settings_lock;	/* see above */
	struct dpuscope_settings settings;
	struct dpuscope_sampler *sampler;
	bool unbound;

	struct mutex readings_lock;	/* see above */
	struct dpuscope_reading readings[DPUSCOPE_NR_COSTLY];

	struct dpuscope_observer observer;
	struct dpuscope_profile profile;
	struct dpuscope_processes processes;
};

/* Comes before the interfaces that use dev->watch. */
extern const struct dpuscope_interface dpuscope_watch_interface;

#endif
