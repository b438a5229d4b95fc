// SPDX-License-Identifier: GPL-2.0
/* What the sampler's files in debugfs and sysfs take. What a file shows, it must take back. */
#include "fuzz.h"

/* The settings need only the counter specs from it. */
#define DPUSCOPE_SAMPLER_H
#include "kmod/observe/counter_spec.c"

struct dpuscope_device {
	struct dpuscope_settings *settings;
	u32 mask;
};

/* That header has one of the prototypes too. */
#pragma clang diagnostic ignored "-Wmissing-prototypes"
#include "kmod/core/text.c"
#include "kmod/observe/settings_text.c"

void *dpuscope_memory_alloc(size_t n, size_t size, int node __maybe_unused)
{
	return calloc(n, size);
}

struct dpuscope_settings *dpuscope_settings_get(struct dpuscope_device *dev,
						struct dpuscope_error *err __maybe_unused)
{
	return fuzz_block((char *)dev->settings, sizeof(*dev->settings), sizeof(*dev->settings));
}

int dpuscope_settings_change(struct dpuscope_device *dev, struct dpuscope_settings *to,
			     u32 mask, struct dpuscope_error *err __maybe_unused)
{
	memcpy(dev->settings, to, sizeof(*to));
	dev->mask = mask;
	return 0;
}

static void check_shown(struct dpuscope_device *dev, enum dpuscope_setting setting)
{
	struct dpuscope_text shown = {};
	struct dpuscope_settings first;
	struct dpuscope_error err;

	memcpy(&first, dev->settings, sizeof(first));
	assert(!dpuscope_setting_show(dev, setting, &shown, &err));
	assert(shown.len > 1 && shown.data[shown.len - 1] == '\n');
	shown.data[shown.len - 1] = '\0';
	assert(!dpuscope_setting_store(dev, setting, shown.data, &err));
	assert(!memcmp(&first, dev->settings, sizeof(first)));
	dpuscope_text_free(&shown);
}

static void check_setting(enum dpuscope_setting setting, const char *text, size_t len)
{
	char *line = fuzz_block(text, len, len + 1);
	struct dpuscope_settings settings;
	struct dpuscope_device dev = { &settings, 0 };
	struct dpuscope_counter_spec *spec = settings.counters;
	struct dpuscope_error err;
	int ret = dpuscope_setting_store(&dev, setting, line, &err);

	free(line);
	if (ret) {
		assert(!dev.mask);
		fuzz_check_text(err.text, sizeof(err.text));
		return;
	}
	assert(__builtin_popcount(dev.mask) == 1);
	if (setting == DPUSCOPE_SET_JIFFIES)
		assert(settings.period_us && settings.period_us <= DPUSCOPE_MAX_PERIOD_US);
	if (spec->perf && !dpuscope_spec_check_label(spec, &err))
		assert(*spec->name && !strpbrk(spec->name, " ="));
	/* control shows other words than it takes, and "default" is no counter's name. */
	if (setting != DPUSCOPE_SET_CONTROL && strcmp(spec->name, "default"))
		check_shown(&dev, setting);
}

void fuzz(char *text, size_t len)
{
	check_setting(DPUSCOPE_SET_CONTROL, text, len);
	check_setting(DPUSCOPE_SET_FTRACE, text, len);
	check_setting(DPUSCOPE_SET_PERIOD, text, len);
	check_setting(DPUSCOPE_SET_JIFFIES, text, len);
	check_setting(DPUSCOPE_SET_COUNTER, text, len);
}
