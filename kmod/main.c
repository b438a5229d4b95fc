// SPDX-License-Identifier: GPL-2.0
/* Starts the parts of dpuscope.ko in order, and stops them in reverse. */
#include <linux/module.h>
#include <linux/slab.h>

#include "abi/abi.h"
#include "core/bind.h"
#include "observe/watch.h"

#ifndef CONFIG_64BIT
#error dpuscope needs a 64-bit kernel
#endif

static char *bdf;
module_param(bdf, charp, 0444);
MODULE_PARM_DESC(bdf, "PCI functions to bind with engine none, separated by commas");

static const struct dpuscope_interface *const interfaces[] = {
	&dpuscope_watch_interface,
#ifdef CONFIG_PERF_EVENTS
	&dpuscope_pmu_interface,
#endif
	&dpuscope_class_interface,
	&dpuscope_debugfs_interface,
	NULL
};

static int __init bind_listed(void)
{
	static const struct dpuscope_bind_params params;
	struct dpuscope_error err;
	char *list, *rest, *one;
	int ret = 0;

	if (!bdf || !*bdf)
		return 0;
	list = kstrdup(bdf, GFP_KERNEL);
	if (!list)
		return -ENOMEM;
	for (rest = list; !ret && (one = strsep(&rest, ","));)
		ret = dpuscope_bind(one, DPUSCOPE_NO_ENGINE, &params, &err);
	kfree(list);
	if (ret)
		pr_err("bdf: %s\n", err.text);
	/* To modprobe, -EEXIST means that the module is loaded. */
	return ret == -EEXIST ? -EINVAL : ret;
}

static int __init dpuscope_init(void)
{
	int ret;

	dpuscope_probes_init();
	ret = dpuscope_pmu_init();
	if (ret)
		return ret;
	ret = dpuscope_class_init();
	if (ret)
		goto err_pmu;
	dpuscope_debugfs_init();
	ret = dpuscope_registry_init(interfaces);
	if (ret)
		goto err_debugfs;
	ret = bind_listed() ?: dpuscope_netlink_init();
	if (ret)
		goto err_registry;
	dpuscope_debugfs_open();
	return 0;

err_registry:
	dpuscope_registry_exit();
err_debugfs:
	dpuscope_debugfs_exit();
	dpuscope_class_exit();
err_pmu:
	dpuscope_pmu_exit();
	return ret;
}

static void __exit dpuscope_exit(void)
{
	dpuscope_netlink_exit();
	dpuscope_registry_exit();
	dpuscope_debugfs_exit();
	dpuscope_class_exit();
	dpuscope_pmu_exit();
}

module_init(dpuscope_init);
module_exit(dpuscope_exit);

MODULE_DESCRIPTION("Measure DMA between a host and a DPU");
MODULE_LICENSE("GPL");
MODULE_VERSION(DPUSCOPE_VERSION);
