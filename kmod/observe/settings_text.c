// SPDX-License-Identifier: GPL-2.0
/* Prints and parses the sampling settings, as text for debugfs and sysfs. */
#include <linux/export.h>
#include <linux/slab.h>

#include "arith.h"
#include "core/parse.h"
#include "settings.h"

int dpuscope_setting_show(struct dpuscope_device *dev, enum dpuscope_setting setting,
			  struct dpuscope_text *out, struct dpuscope_error *err)
{
	struct dpuscope_settings *now = dpuscope_settings_get(dev, err);

	if (IS_ERR(now))
		return PTR_ERR(now);
	if (setting == DPUSCOPE_SET_CONTROL)
		dpuscope_text_printf(out, "%s", now->on[setting] ? "enabled" : "disabled");
	else if (setting < DPUSCOPE_NR_SWITCHES)
		dpuscope_text_printf(out, "%d", now->on[setting]);
	else if (setting == DPUSCOPE_SET_PERIOD)
		dpuscope_text_printf(out, "%llu", now->period_us);
	else if (setting == DPUSCOPE_SET_JIFFIES)
		dpuscope_text_printf(out, "%llu", dpuscope_us_to_ticks(now->period_us, HZ));
	else
		dpuscope_spec_print(&now->counters[setting - DPUSCOPE_SET_COUNTER], out);
	dpuscope_text_printf(out, "\n");
	kfree(now);
	return 0;
}

/* kstrtobool() is not used, since it looks at one letter and so accepts "10" and "nonsense". */
static int parse_switch(enum dpuscope_setting setting, const char *text, bool *on,
			struct dpuscope_error *err)
{
	static const char *const control_words[] = { "0", "1", "stop", "start", NULL };
	static const char *const enable_words[] = { "0", "1", "N", "Y", "n", "y", NULL };
	bool control = setting == DPUSCOPE_SET_CONTROL;
	int word = match_string(control ? control_words : enable_words, -1, text);

	if (word < 0)
		return dpuscope_error_set(err, -EINVAL, "%s, not \"%s\"",
					  control ? "control takes 1, start, 0 or stop" :
						    "a switch takes 1 or 0", text);
	*on = word % 2;
	return 0;
}

int dpuscope_period_parse_jiffies(const char *text, u64 *period_us, struct dpuscope_error *err)
{
	u64 ticks;

	if (dpuscope_parse_u64("period_jiffies", text, 1,
			       dpuscope_us_to_ticks(DPUSCOPE_MAX_PERIOD_US, HZ), &ticks, err))
		return -EINVAL;
	*period_us = dpuscope_ticks_to_us(ticks, HZ);
	return 0;
}
EXPORT_SYMBOL_GPL(dpuscope_period_parse_jiffies);

static int parse(enum dpuscope_setting setting, char *line, struct dpuscope_settings *to, u32 *mask,
		 struct dpuscope_error *err)
{
	*mask = BIT(setting);
	if (setting < DPUSCOPE_NR_SWITCHES)
		return parse_switch(setting, line, &to->on[setting], err);
	if (setting == DPUSCOPE_SET_PERIOD)
		return dpuscope_parse_u64("period_us", line, 0, U64_MAX, &to->period_us, err);
	if (setting == DPUSCOPE_SET_JIFFIES) {
		*mask = BIT(DPUSCOPE_SET_PERIOD);
		return dpuscope_period_parse_jiffies(line, &to->period_us, err);
	}
	if (!strcmp(line, "default")) {
		*mask = BIT(DPUSCOPE_SET_DEFAULT_COUNTERS);
		return 0;
	}
	return dpuscope_spec_parse(line, &to->counters[setting - DPUSCOPE_SET_COUNTER], err);
}

int dpuscope_setting_store(struct dpuscope_device *dev, enum dpuscope_setting setting, char *line,
			   struct dpuscope_error *err)
{
	struct dpuscope_settings *to = kzalloc(sizeof(*to), GFP_KERNEL);
	u32 mask;
	int ret;

	if (!to)
		return dpuscope_error_set(err, -ENOMEM, "not enough memory for settings");
	ret = parse(setting, line, to, &mask, err) ?: dpuscope_settings_change(dev, to, mask, err);
	kfree(to);
	return ret;
}
