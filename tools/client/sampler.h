/* SPDX-License-Identifier: GPL-2.0 */
/* Borrowing a device's sampler, and putting it back as it was. */
#ifndef DPUSCOPE_CLIENT_SAMPLER_H
#define DPUSCOPE_CLIENT_SAMPLER_H

#include <stdbool.h>
#include <stddef.h>

#include "host/pmu.h"

/* @event is valid if @is_perf. */
struct sampler_counter {
	/* This has room for one character too many, so that the module refuses a long name. */
	char name[DPUSCOPE_COUNTER_NAME_LEN + 1];
	bool is_perf;
	struct pmu_event event;
};

/* With a period of 0, or no counters, the device keeps its own. */
struct sampler_settings {
	uint64_t period_us;
	struct sampler_counter counters[DPUSCOPE_NR_SLOTS];
	size_t nr_counters;
};

/* These parse the value of the option @what. */
int sampler_parse_period(struct sampler_settings *settings, const char *what, const char *text);
int sampler_add_counter(struct sampler_settings *settings, const char *what, const char *name);

/* Adds one of the device's own counters, if there is room. */
void sampler_add_named(struct sampler_settings *settings, const char *name);

/* Gets the sampler's period, and its counters if they are the device's defaults. */
int sampler_get_defaults(const char *bdf, struct sampler_settings *settings, bool *is_running);

/* @saved has the attributes that restore the sampler, and is NULL if it is not borrowed. */
struct sampler {
	const char *bdf;
	struct nl_msg *saved;
	bool was_running;
};

/* Stops the sampler and applies @settings. If they are refused, nothing has changed. */
int sampler_borrow(struct sampler *sampler, const char *bdf,
		   const struct sampler_settings *settings);

int sampler_control(const struct sampler *sampler, bool on);

/* Restores the settings. The sampler must be stopped. */
int sampler_give_back(struct sampler *sampler);

#endif
