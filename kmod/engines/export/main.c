// SPDX-License-Identifier: GPL-2.0
/* The export engine: the device's own firmware does the DMA, to addresses published here. */
#include <linux/dma-mapping.h>
#include <linux/module.h>

#include "core/driver.h"
#include "uapi/dpuscope_export.h"

#define PCI_CLASS_IOMMU		0x0806
#define EDU_VENDOR		0x1234
#define EDU_DEVICE		0x11e8

static struct dpuscope_driver export_driver;

static int export_check(struct pci_dev *pdev, struct dpuscope_error *err)
{
	u32 class = pdev->class >> 8;

	/* FPGAs and endpoint SoCs often call themselves "other bridge". */
	if (pdev->hdr_type != PCI_HEADER_TYPE_NORMAL || class == PCI_CLASS_IOMMU ||
	    (class >> 8 == PCI_BASE_CLASS_BRIDGE && class != PCI_CLASS_BRIDGE_OTHER))
		return dpuscope_error_set(err, -ENODEV,
					  "%s is a bridge or an IOMMU (class %06x); the export engine needs an endpoint",
					  pci_name(pdev), pdev->class);
	/* QEMU's edu ignores address bits above 28, and would then write to the wrong memory. */
	return pdev->vendor == EDU_VENDOR && pdev->device == EDU_DEVICE ? 28 : 32;
}

/* The BARs stay unclaimed, so that whatever drives the firmware can still map them. */
static int export_probe(struct pci_dev *pdev, struct dpuscope_attachment *attachment,
			struct dpuscope_error *err)
{
	strscpy(attachment->path, "device-dma", sizeof(attachment->path));
	return 0;
}

static int export_claim(struct pci_dev *pdev, const struct dpuscope_bind_params *params,
			struct dpuscope_error *err)
{
	return dpuscope_driver_claim(&export_driver, pdev, params, err);
}

static int export_publish(struct dpuscope_device *dev, const struct dpuscope_buffer_params *params,
			  struct dpuscope_error *err)
{
	pci_set_master(dev->pdev);
	return 0;
}

static bool export_unpublish(struct dpuscope_device *dev, const char *why)
{
	return dpuscope_driver_stop_dma(dev->pdev);
}

/* The padding after the buffer is mapped too, but the device is not told of it. */
static u64 count_segments(const struct dpuscope_buffer *buf)
{
	return dpuscope_buffer_segment(buf, buf->size - 1) - buf->segments + 1;
}

static u64 segment_bytes(const struct dpuscope_buffer *buf, const struct dpuscope_segment *seg)
{
	return min(seg->len, buf->size - seg->offset);
}

static void export_descriptor(struct dpuscope_device *dev, struct dpuscope_text *out)
{
	const struct dpuscope_buffer *buf = dev->buffer;
	u64 i, nr = count_segments(buf);
	struct dpuscope_export_header header = {
		.magic = cpu_to_le32(DPUSCOPE_EXPORT_MAGIC),
		.version = cpu_to_le32(DPUSCOPE_EXPORT_VERSION),
		.size_bytes = cpu_to_le64(buf->size),
		.nr_segments = cpu_to_le64(nr),
	};

	dpuscope_text_append(out, &header, sizeof(header));
	for (i = 0; i < nr; i++) {
		struct dpuscope_export_segment seg = {
			.bus_address = cpu_to_le64(buf->segments[i].addr),
			.size_bytes = cpu_to_le64(segment_bytes(buf, &buf->segments[i])),
		};

		dpuscope_text_append(out, &seg, sizeof(seg));
	}
}

/* Addresses are strings, because many JSON readers round integers to 53 bits. */
static void export_info(struct dpuscope_device *dev, struct dpuscope_text *out)
{
	const struct dpuscope_buffer *buf = dev->buffer;
	u64 i, nr = count_segments(buf);

	dpuscope_text_printf(out, ",\n  \"dma_bits\": %d,\n  \"segments\": [",
			     fls64(dma_get_mask(&dev->pdev->dev)));
	for (i = 0; i < nr; i++) {
		const struct dpuscope_segment *seg = &buf->segments[i];

		dpuscope_text_printf(out,
				     "%s\n    {\"offset_bytes\": %llu, \"size_bytes\": %llu, \"bus_address\": \"0x%llx\"}",
				     i ? "," : "", seg->offset, segment_bytes(buf, seg),
				     (u64)seg->addr);
	}
	dpuscope_text_printf(out, "\n  ]");
}

static struct dpuscope_driver export_driver = {
	.engine = {
		.name		= "export",
		.flags		= DPUSCOPE_ENGINE_SELF_DRIVEN,
		.claim		= export_claim,
		.publish	= export_publish,
		.unpublish	= export_unpublish,
		.descriptor	= export_descriptor,
		.info		= export_info,
	},
	.check	= export_check,
	.probe	= export_probe,
};

static int __init export_init(void)
{
	return dpuscope_driver_register(&export_driver, "dpuscope-export");
}
module_init(export_init);

static void __exit export_exit(void)
{
	dpuscope_driver_unregister(&export_driver);
}
module_exit(export_exit);

MODULE_DESCRIPTION("dpuscope engine that publishes a buffer to a device that does its own DMA");
MODULE_LICENSE("GPL");
MODULE_VERSION(DPUSCOPE_VERSION);
