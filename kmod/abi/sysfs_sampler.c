// SPDX-License-Identifier: GPL-2.0
/* The sampler's settings in /sys/class/dpuscope/dpuscopeN. */
#include <linux/capability.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "class.h"
#include "observe/settings.h"

struct setting_attribute {
	struct device_attribute attr;
	enum dpuscope_setting setting;
};

static enum dpuscope_setting setting_of(struct device_attribute *attr)
{
	return container_of(attr, struct setting_attribute, attr)->setting;
}

static ssize_t setting_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct dpuscope_text text = {};
	struct dpuscope_error err;
	ssize_t ret;

	ret = dpuscope_setting_show(dpuscope_from_class(device), setting_of(attr), &text, &err);
	if (!ret)
		ret = text.failed ? -ENOMEM : sysfs_emit(buf, "%.*s", (int)text.len, text.data);
	dpuscope_text_free(&text);
	return ret;
}

static ssize_t setting_store(struct device *device, struct device_attribute *attr, const char *buf,
			     size_t len)
{
	struct dpuscope_error err;
	char *line;
	int ret;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (strlen(buf) != len)
		return -EINVAL;
	line = kstrdup(buf, GFP_KERNEL);
	if (!line)
		return -ENOMEM;
	ret = dpuscope_setting_store(dpuscope_from_class(device), setting_of(attr), strim(line),
				     &err);
	kfree(line);
	if (ret)
		pr_info_ratelimited("%s\n", err.text);
	return ret ?: len;
}

#define SETTING(name, which) \
	(&(&(struct setting_attribute){ __ATTR(name, 0644, setting_show, setting_store), \
					which })->attr.attr)

static struct attribute *sampler_attrs[] = {
	SETTING(control, DPUSCOPE_SET_CONTROL),
	SETTING(period_us, DPUSCOPE_SET_PERIOD),
	SETTING(period_jiffies, DPUSCOPE_SET_JIFFIES),
	SETTING(counter0, DPUSCOPE_SET_COUNTER + 0),
	SETTING(counter1, DPUSCOPE_SET_COUNTER + 1),
	SETTING(counter2, DPUSCOPE_SET_COUNTER + 2),
	SETTING(counter3, DPUSCOPE_SET_COUNTER + 3),
	SETTING(counter4, DPUSCOPE_SET_COUNTER + 4),
	SETTING(counter5, DPUSCOPE_SET_COUNTER + 5),
	SETTING(counter6, DPUSCOPE_SET_COUNTER + 6),
	SETTING(counter7, DPUSCOPE_SET_COUNTER + 7),
	NULL
};

const struct attribute_group dpuscope_sysfs_sampler_group = { .attrs = sampler_attrs };
