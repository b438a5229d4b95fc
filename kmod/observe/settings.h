/* SPDX-License-Identifier: GPL-2.0 */
/* How a device is sampled. debugfs, sysfs and netlink all come here. Everything may sleep. */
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
	/* Only as text: the period again. */
	DPUSCOPE_SET_JIFFIES,
	/* Only in a mask: back to the default slots. */
	DPUSCOPE_SET_DEFAULT_SLOTS,
	/* The first of DPUSCOPE_NR_SLOTS. */
	DPUSCOPE_SET_SLOT,
};

#define DPUSCOPE_SET_ALL_SLOTS	(GENMASK(DPUSCOPE_NR_SLOTS - 1, 0) << DPUSCOPE_SET_SLOT)

/* Too large for the stack. */
struct dpuscope_settings {
	bool on[DPUSCOPE_NR_SWITCHES];
	u64 period_us;
	bool default_slots;
	struct dpuscope_slot slots[DPUSCOPE_NR_SLOTS];
};

void dpuscope_settings_init(struct dpuscope_settings *settings);

/* A copy for kfree(), or an ERR_PTR. Default slots are filled in. */
struct dpuscope_settings *dpuscope_settings_get(struct dpuscope_device *dev,
						struct dpuscope_error *err);

/*
 * Takes from @to each setting that has its BIT() in @mask: all of them, or on
 * failure none. On success, @to holds all the settings as they now are.
 */
int dpuscope_settings_change(struct dpuscope_device *dev, struct dpuscope_settings *to,
			     u32 mask, struct dpuscope_error *err);

/* Stops the sampler for good. */
void dpuscope_settings_unbind(struct dpuscope_device *dev);

/* Prints the open interval as a line of KEY=VALUE. */
int dpuscope_settings_peek(struct dpuscope_device *dev, struct dpuscope_text *out,
			   struct dpuscope_error *err);

/* One setting as a line of text. */
int dpuscope_setting_show(struct dpuscope_device *dev, enum dpuscope_setting setting,
			  struct dpuscope_text *out, struct dpuscope_error *err);
int dpuscope_setting_store(struct dpuscope_device *dev, enum dpuscope_setting setting, char *line,
			   struct dpuscope_error *err);

#endif
