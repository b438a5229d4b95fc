// SPDX-License-Identifier: GPL-2.0
/* Starts the parts of dpuscope.ko in order, and stops them in reverse. */
#include <linux/module.h>
#include <linux/pci.h>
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

/* The functions that "bdf" names, each referenced. */
static struct pci_dev *listed[DPUSCOPE_MAX_DEVICES] __initdata;
static unsigned int nr_listed __initdata;

static int __init add_listed(const char *text, struct dpuscope_error *err)
{
	struct pci_dev *pdev;
	unsigned int i;

	if (nr_listed == ARRAY_SIZE(listed))
		return dpuscope_error_set(err, -ENOSPC, "at most %u can be bound", nr_listed);
	pdev = dpuscope_function_lookup(text, err);
	if (IS_ERR(pdev))
		return PTR_ERR(pdev);
	listed[nr_listed++] = pdev;
	for (i = 0; i < nr_listed - 1; i++)
		if (listed[i] == pdev)
			return dpuscope_error_set(err, -EINVAL, "%s is there twice",
						  pci_name(pdev));
	return 0;
}

static int __init find_listed(void)
{
	struct dpuscope_error err;
	char *list, *rest, *one;
	int ret = 0;

	if (!bdf || !*bdf)
		return 0;
	list = kstrdup(bdf, GFP_KERNEL);
	if (!list)
		return -ENOMEM;
	for (rest = list; !ret && (one = strsep(&rest, ","));)
		ret = add_listed(one, &err);
	kfree(list);
	if (ret)
		pr_err("bdf: %s\n", err.text);
	return ret;
}

static void __init bind_listed(void)
{
	static const struct dpuscope_bind_params params;
	struct dpuscope_error err;
	unsigned int i;

	for (i = 0; i < nr_listed; i++)
		if (dpuscope_bind(pci_name(listed[i]), DPUSCOPE_NO_ENGINE, &params, &err))
			pr_err("bdf: %s\n", err.text);
}

static int __init start_parts(void)
{
	int ret;

	dpuscope_counters_init();
	dpuscope_probes_init();
	ret = dpuscope_pmu_init();
	if (ret)
		return ret;
	ret = dpuscope_class_init();
	if (ret)
		goto err_pmu;
	ret = dpuscope_debugfs_init() ?: dpuscope_registry_init(interfaces);
	if (ret)
		goto err_debugfs;
	ret = dpuscope_netlink_init();
	if (ret)
		goto err_registry;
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

/*
 * A module whose init fails is freed, whoever holds it. So nothing may fail once
 * there is a file or a perf event to open.
 */
static int __init dpuscope_init(void)
{
	int ret = find_listed() ?: start_parts();

	if (!ret) {
		dpuscope_debugfs_open();
		bind_listed();
	}
	while (nr_listed)
		pci_dev_put(listed[--nr_listed]);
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
