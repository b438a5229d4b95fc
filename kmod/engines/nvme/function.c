// SPDX-License-Identifier: GPL-2.0
/* Starts and stops the PCI function of an NVMe controller: its BAR, bus mastering and MSI-X. */
#include <linux/slab.h>

#include "compat/dma.h"
#include "core/driver.h"
#include "function.h"

/* This covers every doorbell at the widest stride, but not a memory buffer that may follow. */
#define MAX_MAPPED_BYTES	SZ_64M

/*
 * pci_reset_function() would take the device lock, which a probe holds already, and call our
 * own handlers. The state that is restored was saved with bus mastering off.
 */
static bool reset_function(struct dnvme_controller *ctrl)
{
	struct pci_dev *pdev = container_of(ctrl, struct dnvme_function, ctrl)->pdev;
	u32 capabilities = 0;

	pcie_capability_read_dword(pdev, PCI_EXP_DEVCAP, &capabilities);
	if (!(capabilities & PCI_EXP_DEVCAP_FLR) || (pdev->dev_flags & PCI_DEV_FLAGS_NO_FLR_RESET))
		return false;
	pci_warn(pdev, "the controller does not stop, so it gets a function level reset\n");
	pci_clear_master(pdev);
	if (pcie_flr(pdev))
		return false;
	pci_restore_state(pdev);
	/* The kernel drops the saved state when it restores it, and the next reset needs it. */
	pci_save_state(pdev);
	return true;
}

bool dnvme_function_stop(struct dnvme_function *fn)
{
	struct dpuscope_error err;
	bool isolated;
	int ret;

	if (!fn->started)
		return true;
	ret = dnvme_controller_disable(&fn->ctrl, &err);
	isolated = dpuscope_driver_stop_dma(fn->pdev);
	if (fn->nr_vectors)
		pci_free_irq_vectors(fn->pdev);
	fn->nr_vectors = 0;
	/* Turning MSI-X off enables INTx, so disable that again. */
	pci_intx(fn->pdev, 0);

	/* Clearing bus mastering is not enough: the next driver sets it before its own reset. */
	fn->started = ret && !(ret == -ENODEV && isolated);
	if (fn->started)
		pr_err("%s; the memory that it was given stays reserved\n", err.text);
	return !fn->started;
}

void dnvme_function_shutdown(struct dnvme_function *fn)
{
	struct dpuscope_error err;

	if (fn->ctrl.running && !pci_channel_offline(fn->pdev) &&
	    !dnvme_controller_fault(&fn->ctrl) && dnvme_controller_shutdown(&fn->ctrl, &err))
		pr_warn("%s\n", err.text);
	dnvme_function_stop(fn);
}

int dnvme_function_start(struct dnvme_function *fn, struct dpuscope_error *err)
{
	int ret;

	if (fn->ctrl.running && !dnvme_controller_fault(&fn->ctrl))
		return 0;
	/* Bus mastering must stay off until the controller has dropped its old queues. */
	ret = dnvme_controller_disable(&fn->ctrl, err);
	if (ret)
		return ret;
	fn->started = true;
	pci_set_master(fn->pdev);

	/*
	 * Vectors are allocated for polled jobs too. Vector 0 is the admin queue's and stays
	 * masked. Emulated controllers are only known to work with drivers that enable MSI-X.
	 */
	if (!fn->nr_vectors) {
		ret = pci_alloc_irq_vectors(fn->pdev, 1, DNVME_MAX_QUEUES + 1, PCI_IRQ_MSIX);
		fn->nr_vectors = max(ret, 0);
	}
	ret = dnvme_controller_enable(&fn->ctrl, err);
	if (ret)
		dnvme_function_stop(fn);
	return ret;
}

static int map_registers(struct dnvme_function *fn, struct dpuscope_error *err)
{
	struct dnvme_controller *ctrl = &fn->ctrl;
	struct pci_dev *pdev = fn->pdev;

	if (!(pci_resource_flags(pdev, 0) & IORESOURCE_MEM))
		return dnvme_error(ctrl, err, -ENODEV, "BAR 0 has no memory assigned; see dmesg");
	if (pci_request_mem_regions(pdev, KBUILD_MODNAME))
		return dnvme_error(ctrl, err, -EBUSY,
				   "its BARs are taken (see /proc/iomem), or there is not enough memory to reserve them");
	ctrl->regs_bytes = min_t(u64, pci_resource_len(pdev, 0), MAX_MAPPED_BYTES);
	ctrl->regs = pci_iomap(pdev, 0, ctrl->regs_bytes);
	if (!ctrl->regs) {
		pci_release_mem_regions(pdev);
		return dnvme_error(ctrl, err, -ENOMEM, "not enough memory to map BAR 0");
	}
	return 0;
}

struct dnvme_function *dnvme_function_create(struct pci_dev *pdev, struct dpuscope_error *err)
{
	struct dnvme_function *fn = kzalloc_node(sizeof(*fn), GFP_KERNEL, dev_to_node(&pdev->dev));
	int ret;

	if (!fn)
		return ERR_PTR(dpuscope_error_set(err, -ENOMEM, "not enough memory to bind %s",
						  pci_name(pdev)));
	fn->pdev = pdev;
	fn->ctrl.dev = &pdev->dev;
	fn->ctrl.vendor = pdev->vendor;
	fn->ctrl.device = pdev->device;
	fn->ctrl.reset_function = reset_function;
	ret = map_registers(fn, err);
	if (ret) {
		kfree(fn);
		return ERR_PTR(ret);
	}

	fn->ctrl.binder = dpuscope_driver_binder(pdev);
	ret = dnvme_controller_init(&fn->ctrl, err) ?: dnvme_function_start(fn, err);
	fn->ctrl.binder = NULL;
	if (ret) {
		dnvme_function_destroy(fn);
		return ERR_PTR(ret);
	}
	return fn;
}

void dnvme_function_destroy(struct dnvme_function *fn)
{
	if (!fn->started)
		dnvme_controller_destroy(&fn->ctrl);
	pci_iounmap(fn->pdev, fn->ctrl.regs);
	pci_release_mem_regions(fn->pdev);
	kfree(fn);
}
