/* SPDX-License-Identifier: GPL-2.0 */
/* A device's sampling settings, shared by debugfs, sysfs and netlink. Everything may sleep. */
#ifndef DPUSCOPE_SETTINGS_H
#define DPUSCOPE_SETTINGS_H

#include "sampler.h"

enum dpuscope_setting {
	DPUSCOPE_SET_CONTROL,
	DPUSCOPE_SET_FTRACE,
	DPUSCOPE_SET_CONSOLE,
	DPUSCOPE_SET_OBSERVER,
	DPUSCOPE_SET_OPS,
	DPUSCOPE_NR_SWITCHES,
	DPUSCOPE_SET_PERIOD = DPUSCOPE_NR_SWITCHES,
	/* This is the period in jiffies, for the text interfaces only. */
	DPUSCOPE_SET_JIFFIES,
	/* In a mask, this restores the default counters. */
	DPUSCOPE_SET_DEFAULT_COUNTERS,
	/* Counter index N is DPUSCOPE_SET_COUNTER + N. */
	DPUSCOPE_SET_COUNTER,
};

#define DPUSCOPE_SET_ALL_COUNTERS (GENMASK(DPUSCOPE_NR_COUNTERS - 1, 0) << DPUSCOPE_SET_COUNTER)

/* This structure is too large for the stack. */
struct dpuscope_settings {
	bool on[DPUSCOPE_NR_SWITCHES];
	u64 period_us;
	bool default_counters;
	struct dpuscope_counter_spec counters[DPUSCOPE_NR_COUNTERS];
};

void dpuscope_settings_init(struct dpuscope_settings *settings);

/* Returns a copy for the caller to kfree(), with any default counters filled in, or an ERR_PTR. */
struct dpuscope_settings *dpuscope_settings_get(struct dpuscope_device *dev,
						struct dpuscope_error *err);

/*
 * Applies each setting of @to that has its BIT() in @mask. On failure, nothing changes. On success,
 * @to holds all the current settings.
 */
int dpuscope_settings_change(struct dpuscope_device *dev, struct dpuscope_settings *to,
			     u32 mask, struct dpuscope_error *err);

/* Stops the sampler, and refuses all later requests. */
void dpuscope_settings_unbind(struct dpuscope_device *dev);

/* Prints the current interval so far, as a line of KEY=VALUE. */
int dpuscope_settings_peek(struct dpuscope_device *dev, struct dpuscope_text *out,
			   struct dpuscope_error *err);

/* These print and parse one setting as a line of text. */
int dpuscope_setting_show(struct dpuscope_device *dev, enum dpuscope_setting setting,
			  struct dpuscope_text *out, struct dpuscope_error *err);
int dpuscope_setting_store(struct dpuscope_device *dev, enum dpuscope_setting setting, char *line,
			   struct dpuscope_error *err);

#endif
