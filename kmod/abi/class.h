/* SPDX-License-Identifier: GPL-2.0 */
/* The class device, which sysfs and the char device share. */
#ifndef DPUSCOPE_CLASS_H
#define DPUSCOPE_CLASS_H

#include <linux/cdev.h>
#include <linux/device.h>

#include "core/device.h"

/* A node lives until its last open file is closed, and holds a reference to @dev. */
struct dpuscope_node {
	struct device device;
	struct cdev cdev;
	struct dpuscope_device *dev;
};

static inline struct dpuscope_device *dpuscope_from_class(struct device *device)
{
	return container_of(device, struct dpuscope_node, device)->dev;
}

extern const struct file_operations dpuscope_chardev_fops;
extern const struct attribute_group *dpuscope_sysfs_groups[];
extern const struct attribute_group dpuscope_sysfs_sampler_group;

#endif
