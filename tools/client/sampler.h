/* SPDX-License-Identifier: GPL-2.0 */
/* Borrowing a device's sampler, and putting it back as it was. */
#ifndef DPUSCOPE_CLIENT_SAMPLER_H
#define DPUSCOPE_CLIENT_SAMPLER_H

#include <stdbool.h>
#include <stddef.h>

#include "host/pmu.h"

/* @event is valid if @is_perf. */
struct sampler_slot {
	const char *name;
	bool is_perf;
	struct pmu_event event;
};

/* With a period of 0, or no slots, the device's own stay. */
struct sampler_settings {
	uint64_t period_us;
	struct sampler_slot slots[DPUSCOPE_NR_SLOTS];
	size_t nr_slots;
};

/* From a command line, where @what is the option. @name must outlive @settings. */
int sampler_parse_period(struct sampler_settings *settings, const char *what, const char *text);
int sampler_add_counter(struct sampler_settings *settings, const char *what, const char *name);

/* All zero is not borrowed. @saved has the attributes that restore it. */
struct sampler {
	const char *bdf;
	struct nl_msg *saved;
	bool was_running;
};

/* Stops it and applies @settings. If they are refused, nothing has changed. */
int sampler_borrow(struct sampler *sampler, const char *bdf,
		   const struct sampler_settings *settings);

int sampler_control(const struct sampler *sampler, bool on);

/* It must be stopped. */
int sampler_give_back(struct sampler *sampler);

#endif
