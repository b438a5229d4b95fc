// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-mapping.h>

static __maybe_unused void probe(struct device *dev)
{
	dma_set_min_align_mask(dev, 0);
}
