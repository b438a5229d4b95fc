/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads and sets a function's driver_override. Older kernels keep it in struct pci_dev, under the
 * device lock, and newer ones in struct device, under its own lock. Callers hold neither.
 */
#ifndef DPUSCOPE_COMPAT_OVERRIDE_H
#define DPUSCOPE_COMPAT_OVERRIDE_H

#include <linux/pci.h>
#include <linux/slab.h>

#include "compat.h"

/* Returns a copy of @name, NULL if @name is NULL, or an ERR_PTR. */
static inline char *dpuscope_override_copy(const char *name, gfp_t gfp)
{
	return name ? kstrdup(name, gfp) ?: ERR_PTR(-ENOMEM) : NULL;
}

#ifndef DPUSCOPE_HAVE_PCI_DRIVER_OVERRIDE
static inline char *dpuscope_override_dup(struct pci_dev *pdev)
{
	char *name;

	spin_lock(&pdev->dev.driver_override.lock);
	name = dpuscope_override_copy(pdev->dev.driver_override.name, GFP_ATOMIC);
	spin_unlock(&pdev->dev.driver_override.lock);
	return name;
}

static inline int dpuscope_override_set(struct pci_dev *pdev, const char *name)
{
	return device_set_driver_override(&pdev->dev, name ?: "");
}
#else
static inline char *dpuscope_override_dup(struct pci_dev *pdev)
{
	char *name;

	device_lock(&pdev->dev);
	name = dpuscope_override_copy(pdev->driver_override, GFP_KERNEL);
	device_unlock(&pdev->dev);
	return name;
}

static inline int dpuscope_override_set(struct pci_dev *pdev, const char *name)
{
	char *copy = dpuscope_override_copy(name, GFP_KERNEL);

	if (IS_ERR(copy))
		return PTR_ERR(copy);
	device_lock(&pdev->dev);
	kfree(pdev->driver_override);
	pdev->driver_override = copy;
	device_unlock(&pdev->dev);
	return 0;
}
#endif

#endif
