// SPDX-License-Identifier: GPL-2.0
/* The read-only state and totals in /sys/class/dpuscope/dpuscopeN. */
#include <linux/sysfs.h>

#include "class.h"

/* An attribute that shows @member of what dpuscope_device_@kind() fills in. */
#define DPUSCOPE_ATTR(name, kind, format, member)					\
static ssize_t name##_show(struct device *device, struct device_attribute *attr, char *buf) \
{											\
	struct dpuscope_##kind copy;							\
											\
	dpuscope_device_##kind(dpuscope_from_class(device), &copy);			\
	return sysfs_emit(buf, format "\n", copy.member);				\
}											\
static DEVICE_ATTR_RO(name)

DPUSCOPE_ATTR(engine, status, "%s", engine);
DPUSCOPE_ATTR(state, status, "%s", state);
DPUSCOPE_ATTR(path, status, "%s", attachment.path);
DPUSCOPE_ATTR(emulated, status, "%d", attachment.emulated);
DPUSCOPE_ATTR(buffer_size, status, "%llu", buffer_bytes);
DPUSCOPE_ATTR(bytes_to_host, totals, "%llu", bytes[DPUSCOPE_TO_HOST]);
DPUSCOPE_ATTR(bytes_to_dpu, totals, "%llu", bytes[DPUSCOPE_TO_DPU]);
DPUSCOPE_ATTR(ops_to_host, totals, "%llu", ops[DPUSCOPE_TO_HOST]);
DPUSCOPE_ATTR(ops_to_dpu, totals, "%llu", ops[DPUSCOPE_TO_DPU]);
DPUSCOPE_ATTR(errors, totals, "%llu", errors);
DPUSCOPE_ATTR(busy_ns, totals, "%llu", busy_ns);

static ssize_t bdf_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", dpuscope_device_name(dpuscope_from_class(device)));
}
static DEVICE_ATTR_RO(bdf);

static struct attribute *device_attrs[] = {
	&dev_attr_bdf.attr,
	&dev_attr_engine.attr,
	&dev_attr_state.attr,
	&dev_attr_path.attr,
	&dev_attr_emulated.attr,
	&dev_attr_buffer_size.attr,
	&dev_attr_bytes_to_host.attr,
	&dev_attr_bytes_to_dpu.attr,
	&dev_attr_ops_to_host.attr,
	&dev_attr_ops_to_dpu.attr,
	&dev_attr_errors.attr,
	&dev_attr_busy_ns.attr,
	NULL
};

static const struct attribute_group device_group = { .attrs = device_attrs };

const struct attribute_group *dpuscope_sysfs_groups[] = {
	&device_group,
	&dpuscope_sysfs_sampler_group,
	NULL
};
