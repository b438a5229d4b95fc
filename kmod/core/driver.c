// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "compat/override.h"
#include "driver.h"
#include "internal.h"

#define MIN_DMA_BITS		24
#define PCI_VENDOR_ID_QEMU_OWN	0x1b36

/**
 * struct function - a function that one of these drivers holds
 * @driver: the driver that holds it
 * @priv: the engine's own data, as in the attachment
 * @dma_mask: its value before the probe. The masks and the limit are restored for the next driver
 * @coherent_dma_mask: its value before the probe
 * @max_segment_bytes: its value before the probe
 * @min_align_mask: its value before the probe
 */
struct function {
	struct dpuscope_driver *driver;
	void *priv;
	u64 dma_mask;
	u64 coherent_dma_mask;
	unsigned int max_segment_bytes;
	unsigned int min_align_mask;
};

/*
 * What a claim hands to the probe, which may run in another thread. The bind
 * lock allows one claim at a time. It changes under @pdev's device lock, so a
 * probe that finds its own function here can use the rest.
 */
static struct {
	struct pci_dev *pdev;
	u32 dma_bits;
	struct dpuscope_error *err;
	int error;
} claim;

/*
 * device_release_driver() releases whichever driver is bound, and its conditional form is not
 * exported. So all that takes a live function from one of these drivers holds this lock, and
 * no other driver can come between a check and the release. It nests inside the bind lock, and
 * outside the device lock.
 */
static DEFINE_MUTEX(release_lock);

bool dpuscope_driver_stop_dma(struct pci_dev *pdev)
{
	u16 command;

	pci_clear_master(pdev);
	/* This read completes only after all writes that the function posted earlier. */
	pci_read_config_word(pdev, PCI_COMMAND, &command);
	if (command == U16_MAX)
		return true;
	return !(command & PCI_COMMAND_MASTER) && pci_wait_for_pending_transaction(pdev);
}
EXPORT_SYMBOL_GPL(dpuscope_driver_stop_dma);

static bool is_emulated(const struct pci_dev *pdev)
{
	return pdev->vendor == PCI_VENDOR_ID_QEMU_OWN ||
	       pdev->subsystem_vendor == PCI_SUBVENDOR_ID_REDHAT_QUMRANET;
}

static void function_disable(struct pci_dev *pdev, const struct function *fn)
{
	pci_disable_device(pdev);
	dma_set_mask(&pdev->dev, fn->dma_mask);
	dma_set_coherent_mask(&pdev->dev, fn->coherent_dma_mask);
	dma_set_max_seg_size(&pdev->dev, fn->max_segment_bytes);
	dma_set_min_align_mask(&pdev->dev, fn->min_align_mask);
}

/* With a full mask, a mapping is limited in size only if all DMA is forced to bounce. */
static bool always_bounces(struct device *dev)
{
	return !dma_set_mask(dev, U64_MAX) && dma_max_mapping_size(dev) < SZ_2M;
}

static int set_dma_bits(struct pci_dev *pdev, u32 bits, struct dpuscope_error *err)
{
	if (bits < 32 && !dpuscope_dma_is_translated(&pdev->dev) && always_bounces(&pdev->dev))
		return dpuscope_error_set(err, -EIO,
					  "%s: this machine bounces all DMA through memory that %u-bit addresses may not reach; use an IOMMU",
					  pci_name(pdev), bits);
	if (dma_set_mask_and_coherent(&pdev->dev, GENMASK_ULL(bits - 1, 0)))
		return dpuscope_error_set(err, -EIO,
					  "%s: this machine cannot do DMA with %u-bit addresses",
					  pci_name(pdev), bits);
	return 0;
}

static int function_enable(struct pci_dev *pdev, struct function *fn, u32 dma_bits,
			   struct dpuscope_error *err)
{
	int ret;

	fn->dma_mask = dma_get_mask(&pdev->dev);
	fn->coherent_dma_mask = pdev->dev.coherent_dma_mask;
	fn->max_segment_bytes = dma_get_max_seg_size(&pdev->dev);
	fn->min_align_mask = dma_get_min_align_mask(&pdev->dev);

	ret = pci_enable_device_mem(pdev);
	if (ret)
		return dpuscope_error_set(err, ret, "%s cannot be enabled (%pe); see dmesg",
					  pci_name(pdev), ERR_PTR(ret));
	/* The previous driver may have left DMA on, and no engine handles INTx. */
	pci_clear_master(pdev);
	pci_intx(pdev, 0);

	ret = set_dma_bits(pdev, dma_bits, err);
	if (ret) {
		function_disable(pdev, fn);
		return ret;
	}
	dma_set_max_seg_size(&pdev->dev, SZ_2G);
	/* Bounced pages must stay aligned. Linux's nvme driver leaves a mask for only 4 KiB. */
	dma_set_min_align_mask(&pdev->dev, PAGE_SIZE - 1);
	pci_save_state(pdev);
	return 0;
}

static void function_stop(const struct function *fn)
{
	if (fn->driver->stop)
		fn->driver->stop(fn->priv);
}

static void function_remove(const struct function *fn)
{
	function_stop(fn);
	if (fn->driver->remove)
		fn->driver->remove(fn->priv);
}

static int function_attach(struct pci_dev *pdev, struct function *fn, struct dpuscope_error *err)
{
	struct dpuscope_attachment attachment = {
		.dma_dev = &pdev->dev,
		.emulated = is_emulated(pdev),
	};
	int ret = fn->driver->probe(pdev, &attachment, err);

	if (ret)
		return ret;
	fn->priv = attachment.priv;
	ret = dpuscope_device_attach(pdev, &fn->driver->engine, &attachment, err);
	if (ret)
		function_remove(fn);
	return ret;
}

static int function_probe(struct pci_dev *pdev, u32 dma_bits, struct dpuscope_error *err)
{
	struct dpuscope_driver *driver = container_of(pdev->dev.driver, struct dpuscope_driver,
						      pci.driver);
	int ret = driver->check(pdev, err);
	struct function *fn;

	if (ret < 0)
		return ret;
	fn = kzalloc(sizeof(*fn), GFP_KERNEL);
	if (!fn)
		return dpuscope_error_set(err, -ENOMEM, "%s: out of memory", pci_name(pdev));
	fn->driver = driver;

	ret = function_enable(pdev, fn, dma_bits ?: ret, err);
	if (ret)
		goto free;
	ret = function_attach(pdev, fn, err);
	if (ret)
		goto disable;
	pci_set_drvdata(pdev, fn);
	return 0;

disable:
	function_disable(pdev, fn);
free:
	kfree(fn);
	return ret;
}

static int driver_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct dpuscope_error err;
	int ret;

	if (READ_ONCE(claim.pdev) == pdev) {
		claim.error = function_probe(pdev, claim.dma_bits, claim.err);
		return claim.error;
	}
	/* A bind through sysfs gets only an errno, so the reason goes to the log. */
	ret = function_probe(pdev, 0, &err);
	if (ret)
		pr_err("%s\n", err.text);
	return ret;
}

static void driver_remove(struct pci_dev *pdev)
{
	struct function *fn = pci_get_drvdata(pdev);

	dpuscope_device_detach(pdev, &fn->driver->engine,
			       READ_ONCE(fn->driver->unloading) ? DPUSCOPE_WHY_UNLOADING :
			       "the function was removed or unbound");
	function_remove(fn);
	function_disable(pdev, fn);
	kfree(fn);
}

static void function_halt(struct pci_dev *pdev, const char *why)
{
	dpuscope_device_halt(pdev, why);
	function_stop(pci_get_drvdata(pdev));
}

static void function_resume(struct pci_dev *pdev)
{
	pci_intx(pdev, 0);
	/* The kernel drops the saved state when it restores it, and the next error needs it. */
	pci_save_state(pdev);
	dpuscope_device_resume(pdev);
}

static void driver_shutdown(struct pci_dev *pdev)
{
	function_halt(pdev, "the machine is shutting down");
}

/* The job fails even if the link survives, because a transaction has been lost. */
static pci_ers_result_t driver_error_detected(struct pci_dev *pdev, pci_channel_state_t state)
{
	if (state == pci_channel_io_perm_failure) {
		function_halt(pdev, "the function did not recover from a PCIe error");
		return PCI_ERS_RESULT_DISCONNECT;
	}
	function_halt(pdev, "the function had an uncorrectable PCIe error");
	return state == pci_channel_io_frozen ? PCI_ERS_RESULT_NEED_RESET :
						PCI_ERS_RESULT_CAN_RECOVER;
}

static pci_ers_result_t driver_slot_reset(struct pci_dev *pdev)
{
	pci_restore_state(pdev);
	return PCI_ERS_RESULT_RECOVERED;
}

static void driver_reset_prepare(struct pci_dev *pdev)
{
	function_halt(pdev, "the function was reset");
}

static const struct pci_error_handlers driver_error_handlers = {
	.error_detected	= driver_error_detected,
	.slot_reset	= driver_slot_reset,
	.resume		= function_resume,
	.reset_prepare	= driver_reset_prepare,
	.reset_done	= function_resume,
};

static int __maybe_unused driver_suspend(struct device *dev)
{
	function_halt(to_pci_dev(dev), "the machine was suspended");
	return 0;
}

static int __maybe_unused driver_wake(struct device *dev)
{
	function_resume(to_pci_dev(dev));
	return 0;
}

static const struct dev_pm_ops driver_pm_ops = {
	SET_SYSTEM_SLEEP_PM_OPS(driver_suspend, driver_wake)
};

/* Returns 0 if @pdev has no driver, 1 if it has @driver, or else -EBUSY. */
static int check_holder(const struct dpuscope_driver *driver, struct pci_dev *pdev,
			struct dpuscope_error *err)
{
	int ret = 0;

	device_lock(&pdev->dev);
	if (pdev->dev.driver == &driver->pci.driver)
		ret = 1;
	else if (pdev->dev.driver)
		ret = dpuscope_error_set(err, -EBUSY,
					 "%s is held by the %s driver; \"dpuscope bind --force\" takes it over if it is not in use",
					 pci_name(pdev), pdev->dev.driver->name);
	device_unlock(&pdev->dev);
	return ret;
}

static void claim_set(struct pci_dev *pdev, bool active)
{
	device_lock(&pdev->dev);
	WRITE_ONCE(claim.pdev, active ? pdev : NULL);
	device_unlock(&pdev->dev);
}

/* Sets the function's driver_override only for the probe, since it would outlive the module. */
static int probe_claimed(struct pci_dev *pdev, const char *name)
{
	char *saved = dpuscope_override_dup(pdev);
	int ret;

	if (IS_ERR(saved))
		return PTR_ERR(saved);
	ret = dpuscope_override_set(pdev, name);
	if (!ret) {
		claim_set(pdev, true);
		ret = device_attach(&pdev->dev);
		claim_set(pdev, false);
		if (dpuscope_override_set(pdev, saved))
			pci_warn(pdev, "out of memory: driver_override is left as %s\n", name);
	}
	kfree(saved);
	return ret;
}

static bool has_our_driver(struct pci_dev *pdev)
{
	return pdev->dev.driver && to_pci_driver(pdev->dev.driver)->probe == driver_probe;
}

static bool is_ours(struct pci_dev *pdev)
{
	bool ours;

	device_lock(&pdev->dev);
	ours = has_our_driver(pdev);
	device_unlock(&pdev->dev);
	return ours;
}

/* The driver core calls this in the task that binds, with the device lock held. */
void dpuscope_driver_note_binder(struct pci_dev *pdev)
{
	if (has_our_driver(pdev))
		pci_set_drvdata(pdev, current);
}

struct task_struct *dpuscope_driver_binder(struct pci_dev *pdev)
{
	return pci_get_drvdata(pdev);
}
EXPORT_SYMBOL_GPL(dpuscope_driver_binder);

static void driver_release(struct pci_dev *pdev)
{
	mutex_lock(&release_lock);
	if (is_ours(pdev))
		device_release_driver(&pdev->dev);
	mutex_unlock(&release_lock);
}

/* This does what the driver core's file does, but under release_lock. */
static ssize_t unbind_store(struct device_driver *driver, const char *buf, size_t count)
{
	struct device *dev = bus_find_device_by_name(&pci_bus_type, NULL, buf);
	ssize_t ret = dev ? mutex_lock_killable(&release_lock) : -ENODEV;

	if (!ret) {
		device_lock(dev);
		ret = dev->driver == driver ? count : -ENODEV;
		device_unlock(dev);
		if (ret >= 0)
			device_release_driver(dev);
		mutex_unlock(&release_lock);
	}
	put_device(dev);
	return ret;
}
static DRIVER_ATTR_WO(unbind);

static bool has_engine(struct pci_dev *pdev)
{
	struct dpuscope_device *dev = dpuscope_device_find(pdev);
	bool has = dev && dpuscope_device_engine(dev);

	if (dev)
		dpuscope_device_put(dev);
	return has;
}

int dpuscope_driver_claim(struct dpuscope_driver *driver, struct pci_dev *pdev,
			  const struct dpuscope_bind_params *params, struct dpuscope_error *err)
{
	int ret = driver->check(pdev, err), held;

	if (ret < 0)
		return ret;
	if (params->dma_bits && (params->dma_bits < MIN_DMA_BITS || params->dma_bits > 64))
		return dpuscope_error_set(err, -EINVAL,
					  "%s: DMA addresses have %u to 64 bits, not %u",
					  pci_name(pdev), MIN_DMA_BITS, params->dma_bits);
	/* A bind through sysfs that raced with our unbind leaves our driver with no engine. */
	if (is_ours(pdev) && !has_engine(pdev))
		driver_release(pdev);
	held = check_holder(driver, pdev, err);
	if (held)
		return min(held, 0);

	claim.dma_bits = params->dma_bits;
	claim.err = err;
	claim.error = 0;
	ret = probe_claimed(pdev, driver->pci.name);
	if (claim.error)
		return claim.error;
	held = check_holder(driver, pdev, err);
	if (held)
		return min(held, 0);
	if (ret == -ENOMEM)
		return dpuscope_error_set(err, ret, "not enough memory to bind %s", pci_name(pdev));
	return dpuscope_error_set(err, ret < 0 ? ret : -ENODEV,
				  "%s: the kernel did not offer it to %s; see dmesg, and whether VFIO has its IOMMU group",
				  pci_name(pdev), driver->pci.name);
}
EXPORT_SYMBOL_GPL(dpuscope_driver_claim);

/* Registers the driver, with our own file "unbind" in place of the driver core's. */
static int add_pci_driver(struct dpuscope_driver *driver, struct module *owner,
			  const char *module_name)
{
	int ret;

	mutex_lock(&release_lock);
	ret = __pci_register_driver(&driver->pci, owner, module_name);
	if (!ret) {
		driver_remove_file(&driver->pci.driver, &driver_attr_unbind);
		ret = driver_create_file(&driver->pci.driver, &driver_attr_unbind);
		if (ret)
			pci_unregister_driver(&driver->pci);
	}
	mutex_unlock(&release_lock);
	return ret;
}

int __dpuscope_driver_register(struct dpuscope_driver *driver, struct module *owner,
			       const char *module_name, const char *name)
{
	int ret;

	driver->engine.release = driver_release;
	driver->pci.name = name;
	driver->pci.probe = driver_probe;
	driver->pci.remove = driver_remove;
	driver->pci.shutdown = driver_shutdown;
	driver->pci.err_handler = &driver_error_handlers;
	driver->pci.driver.pm = &driver_pm_ops;
	driver->pci.driver.probe_type = PROBE_FORCE_SYNCHRONOUS;

	/* The engine comes first: a function whose override names the driver is probed at once. */
	ret = dpuscope_engine_register(&driver->engine);
	if (ret)
		return ret;
	ret = add_pci_driver(driver, owner, module_name);
	if (ret)
		dpuscope_engine_unregister(&driver->engine);
	/* The driver core returns this when it has no memory for the module's drivers/. */
	return ret == -EINVAL ? -ENOMEM : ret;
}
EXPORT_SYMBOL_GPL(__dpuscope_driver_register);

void dpuscope_driver_unregister(struct dpuscope_driver *driver)
{
	WRITE_ONCE(driver->unloading, true);
	/* Removing the file waits for its writers, which may be waiting for the lock. */
	driver_remove_file(&driver->pci.driver, &driver_attr_unbind);
	mutex_lock(&release_lock);
	pci_unregister_driver(&driver->pci);
	mutex_unlock(&release_lock);
	dpuscope_engine_unregister(&driver->engine);
}
EXPORT_SYMBOL_GPL(dpuscope_driver_unregister);
