/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Engines that hold a function exclusively. This is their pci_driver: claiming,
 * removal, shutdown, sleep, resets and PCIe error recovery. It has no id table,
 * so it gets only the functions that a user names.
 */
#ifndef DPUSCOPE_DRIVER_H
#define DPUSCOPE_DRIVER_H

#include <linux/pci.h>

#include "engine.h"

/**
 * struct dpuscope_driver - an engine that is a pci_driver, named as its module is
 * @engine: its claim calls dpuscope_driver_claim(), and its release is filled in
 * @check: refuse a function that is none of the engine's, without touching it.
 *	Otherwise return how many address bits it has, unless the user knows better
 * @probe: fill in the attachment's priv, path and via. The function is enabled,
 *	with its DMA mask set, and with bus mastering and INTx off
 * @stop: optional: the function will be reset, lose power or be let go. It has no
 *	buffer and no job. If it lives on, the next job must start it again
 * @remove: optional: undo @probe; it follows @stop
 *
 * All may sleep, and all but @check are called under the PCI device lock.
 */
struct dpuscope_driver {
	struct dpuscope_engine engine;
	int (*check)(struct pci_dev *pdev, struct dpuscope_error *err);
	int (*probe)(struct pci_dev *pdev, struct dpuscope_attachment *attachment,
		     struct dpuscope_error *err);
	void (*stop)(void *priv);
	void (*remove)(void *priv);

	/* private: */
	struct pci_driver pci;
	bool unloading;
};

int __dpuscope_driver_register(struct dpuscope_driver *driver, struct module *owner,
			       const char *module_name, const char *name);
void dpuscope_driver_unregister(struct dpuscope_driver *driver);

/* @name is the driver's in sysfs. */
#define dpuscope_driver_register(driver, name) \
	__dpuscope_driver_register(driver, THIS_MODULE, KBUILD_MODNAME, name)

/* As the engine's claim. It never takes @pdev from another driver: that gives -EBUSY. */
int dpuscope_driver_claim(struct dpuscope_driver *driver, struct pci_dev *pdev,
			  const struct dpuscope_bind_params *params, struct dpuscope_error *err);

/*
 * For a probe: returns the task that is waiting for it. On a NUMA machine the probe itself runs
 * in a kworker, which no signal reaches.
 */
struct task_struct *dpuscope_driver_binder(struct pci_dev *pdev);

/* Turns bus mastering off. True once the function can no longer reach memory. Sleeps. */
bool dpuscope_driver_stop_dma(struct pci_dev *pdev);

#endif
