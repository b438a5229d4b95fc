// SPDX-License-Identifier: GPL-2.0
/* Creates each device's class device, which carries its sysfs files and its char device. */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/slab.h>

#include "abi.h"
#include "class.h"
#include "compat/compat.h"

static struct class *class;
static dev_t first_devt;

static void node_release(struct device *device)
{
	struct dpuscope_node *node = container_of(device, struct dpuscope_node, device);

	dpuscope_device_put(node->dev);
	kfree(node);
}

/* The function is a link and not the parent, since the node briefly outlives a hot removal. */
static int node_add(struct dpuscope_device *dev)
{
	struct dpuscope_node *node = kzalloc(sizeof(*node), GFP_KERNEL);
	int ret;

	if (!node)
		return -ENOMEM;
	dpuscope_device_get(dev);
	node->dev = dev;
	device_initialize(&node->device);
	node->device.class = class;
	node->device.devt = first_devt + dev->index;
	node->device.groups = dpuscope_sysfs_groups;
	node->device.release = node_release;
	cdev_init(&node->cdev, &dpuscope_chardev_fops);
	node->cdev.owner = THIS_MODULE;

	ret = dev_set_name(&node->device, "dpuscope%u", dev->index) ?:
	      cdev_device_add(&node->cdev, &node->device);
	if (ret)
		goto err_put;
	ret = sysfs_create_link(&node->device.kobj, &dev->pdev->dev.kobj, "device");
	if (ret)
		goto err_del;
	dev->node = node;
	return 0;

err_del:
	cdev_device_del(&node->cdev, &node->device);
err_put:
	put_device(&node->device);
	return ret;
}

static void node_remove(struct dpuscope_device *dev)
{
	struct dpuscope_node *node = dev->node;

	sysfs_remove_link(&node->device.kobj, "device");
	cdev_device_del(&node->cdev, &node->device);
	dev->node = NULL;
	put_device(&node->device);
}

const struct dpuscope_interface dpuscope_class_interface = {
	.add = node_add,
	.remove = node_remove,
};

int dpuscope_class_init(void)
{
	int ret = alloc_chrdev_region(&first_devt, 0, DPUSCOPE_MAX_DEVICES, KBUILD_MODNAME);

	if (ret)
		return ret;
	class = class_create(KBUILD_MODNAME);
	if (IS_ERR(class))
		unregister_chrdev_region(first_devt, DPUSCOPE_MAX_DEVICES);
	return PTR_ERR_OR_ZERO(class);
}

void dpuscope_class_exit(void)
{
	class_destroy(class);
	unregister_chrdev_region(first_devt, DPUSCOPE_MAX_DEVICES);
}
