// SPDX-License-Identifier: GPL-2.0
/*
 * The dma engine: BlueField's own DMA engine moves the bytes, and the agent drives it.
 *
 * The module never talks to the card. The buffer's owner maps the buffer, makes a key
 * to that mapping in userspace, and relays the conversation through a channel. The
 * module provides the buffer, checks the data and counts the traffic.
 */
#include <linux/module.h>
#include <linux/pci.h>

#include "conversation/channel.h"

static struct dpuscope_engine dma_engine;

static int dma_claim(struct pci_dev *pdev, const struct dpuscope_bind_params *params,
		     struct dpuscope_error *err)
{
	struct dpuscope_attachment attachment = {
		.dma_dev = &pdev->dev,
		.path = "bluefield-dma",
		.emulated = pdev->vendor != PCI_VENDOR_ID_MELLANOX ||
			    pdev->subsystem_vendor == PCI_SUBVENDOR_ID_REDHAT_QUMRANET,
	};
	int ret;

	/* With this lock, the driver is unbound either before the check or after the attach. */
	device_lock(&pdev->dev);
	if (pdev->dev.driver)
		ret = dpuscope_device_attach(pdev, &dma_engine, &attachment, err);
	else
		ret = dpuscope_error_set(err, -ENODEV,
					 "%s has no driver, and engine dma works beside one: load mlx5_core",
					 pci_name(pdev));
	device_unlock(&pdev->dev);
	return ret;
}

/* The buffer is mapped for the function, which is valid only while the function has a driver. */
static int bus_event(struct notifier_block *block, unsigned long event, void *data)
{
	if (event == BUS_NOTIFY_UNBIND_DRIVER)
		dpuscope_device_detach(to_pci_dev((struct device *)data), &dma_engine,
				       "the function was removed, or unbound from its driver");
	return NOTIFY_DONE;
}

static struct notifier_block bus_notifier = { .notifier_call = bus_event };

/* If our mapping bounces then so does the key's, and nothing would ever sync that one. */
static int dma_publish(struct dpuscope_device *dev, const struct dpuscope_buffer_params *params,
		       struct dpuscope_error *err)
{
	if (dev->buffer->mapping & DPUSCOPE_MAPPING_BOUNCED)
		return dpuscope_error_set(err, -EOPNOTSUPP,
					  "%s: the buffer is bounced through swiotlb, where engine dma cannot reach it: use an IOMMU, or boot without swiotlb=force",
					  dpuscope_device_name(dev));
	if (dpuscope_agents_create(dev))
		return dpuscope_error_set(err, -ENOMEM, "%s: not enough memory to wait for agents",
					  dpuscope_device_name(dev));
	return 0;
}

/*
 * The owner's key may still exist, and the DPU may still be copying. The buffer can be
 * destroyed all the same. The key has its own DMA mapping, and it pins each page, so no
 * page is freed or reused until the key is destroyed, at the latest when its process exits.
 */
static bool dma_unpublish(struct dpuscope_device *dev, const char *why)
{
	dpuscope_channels_shut(dev);
	dpuscope_agents_destroy(dev, why);
	return true;
}

/* One key opens the whole buffer, so the host's span stays 0 and no keys are exchanged. */
static int dma_job_setup(struct dpuscope_job *job)
{
	u32 agent_depth;
	int ret = dpuscope_conversation_announce(job, &agent_depth);

	if (ret)
		return ret;
	job->params.depth = min(job->params.depth, agent_depth);
	return dpuscope_conversation_connect(job);
}

static bool dma_job_teardown(struct dpuscope_job *job)
{
	dpuscope_conversation_end(job);
	return true;
}

static struct dpuscope_engine dma_engine = {
	.name		= "dma",
	.flags		= DPUSCOPE_ENGINE_AGENT,
	.ops_mask	= BIT(DPUSCOPE_OP_RMA),

	.claim		= dma_claim,
	.publish	= dma_publish,
	.unpublish	= dma_unpublish,
	.info		= dpuscope_agents_info,
	.open_channel	= dpuscope_channel_open,
	.peer_wait	= dpuscope_agents_peer_wait,

	.job_pick	= dpuscope_agents_job_pick,
	.job_setup	= dma_job_setup,
	.job_teardown	= dma_job_teardown,
	.digest		= dpuscope_conversation_digest,
	.run_prepare	= dpuscope_conversation_run_prepare,
	.run_start	= dpuscope_conversation_run_start,
	/* The agent answers GO after its fenced read, when the data is visible to the host. */
	.run_finish	= dpuscope_conversation_run_finish,
};

static int __init dpuscope_dma_init(void)
{
	int ret = bus_register_notifier(&pci_bus_type, &bus_notifier);

	if (ret)
		return ret;
	ret = dpuscope_engine_register(&dma_engine);
	if (ret)
		bus_unregister_notifier(&pci_bus_type, &bus_notifier);
	return ret;
}
module_init(dpuscope_dma_init);

static void __exit dpuscope_dma_exit(void)
{
	dpuscope_engine_unregister(&dma_engine);
	bus_unregister_notifier(&pci_bus_type, &bus_notifier);
}
module_exit(dpuscope_dma_exit);

MODULE_DESCRIPTION("dpuscope engine for BlueField's own DMA engine");
MODULE_LICENSE("GPL");
MODULE_VERSION(DPUSCOPE_VERSION);
