// SPDX-License-Identifier: GPL-2.0
/* The nvme engine: an NVMe function as a DMA engine, on our own queues, with no block layer. */
#include <linux/module.h>

#include "core/driver.h"
#include "job.h"

static struct dpuscope_driver dnvme_driver;

static int dnvme_check(struct pci_dev *pdev, struct dpuscope_error *err)
{
	u32 quirks = dnvme_quirks_of(pdev->vendor, pdev->device, NULL);

	if (pdev->class != DNVME_PCI_CLASS)
		return dpuscope_error_set(err, -ENODEV,
					  "%s is not an NVMe function: its class is %06x, not %06x",
					  pci_name(pdev), pdev->class, DNVME_PCI_CLASS);
	if (quirks & DNVME_QUIRK_UNUSABLE)
		return dpuscope_error_set(err, -EOPNOTSUPP,
					  "%s is a controller (%04x:%04x) whose queues do not follow the NVMe specification",
					  pci_name(pdev), pdev->vendor, pdev->device);
	return quirks & DNVME_QUIRK_48_BITS ? 48 : 64;
}

static int dnvme_probe(struct pci_dev *pdev, struct dpuscope_attachment *attachment,
		       struct dpuscope_error *err)
{
	struct dnvme_function *fn;

	/* Virtual functions can outlast the last driver, and a reset would take them offline. */
	if (pci_num_vf(pdev))
		return dpuscope_error_set(err, -EBUSY,
					  "%s has %d virtual functions enabled, which its reset would stop; disable them under its own driver, or bind one of them",
					  pci_name(pdev), pci_num_vf(pdev));
	fn = dnvme_function_create(pdev, err);
	if (IS_ERR(fn))
		return PTR_ERR(fn);
	attachment->priv = fn;
	strscpy(attachment->path, "nvme", sizeof(attachment->path));
	strscpy(attachment->via, fn->ctrl.model, sizeof(attachment->via));
	return 0;
}

static void dnvme_stop(void *priv)
{
	dnvme_function_shutdown(priv);
}

static void dnvme_remove(void *priv)
{
	dnvme_function_destroy(priv);
}

static int dnvme_claim(struct pci_dev *pdev, const struct dpuscope_bind_params *params,
		       struct dpuscope_error *err)
{
	return dpuscope_driver_claim(&dnvme_driver, pdev, params, err);
}

static struct dpuscope_driver dnvme_driver = {
	.engine = {
		.name		= "nvme",
		.flags		= DPUSCOPE_ENGINE_LANES,
		.ops_mask	= BIT(DPUSCOPE_OP_RMA),
		.claim		= dnvme_claim,
		.job_setup	= dnvme_job_setup,
		.lanes_setup	= dnvme_lanes_setup,
		.job_teardown	= dnvme_job_teardown,
		.digest		= dnvme_digest,
		.run_prepare	= dnvme_run_prepare,
		.submit		= dnvme_submit,
		.commit		= dnvme_commit,
		.reap		= dnvme_reap,
		.arm		= dnvme_arm,
	},
	.check	= dnvme_check,
	.probe	= dnvme_probe,
	.stop	= dnvme_stop,
	.remove	= dnvme_remove,
};

static int __init dnvme_init(void)
{
	return dpuscope_driver_register(&dnvme_driver, "dpuscope-nvme");
}
module_init(dnvme_init);

static void __exit dnvme_exit(void)
{
	dpuscope_driver_unregister(&dnvme_driver);
}
module_exit(dnvme_exit);

MODULE_DESCRIPTION("dpuscope engine that moves bytes with an NVMe function");
MODULE_LICENSE("GPL");
MODULE_VERSION(DPUSCOPE_VERSION);
