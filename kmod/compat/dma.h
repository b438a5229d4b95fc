/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DPUSCOPE_COMPAT_DMA_H
#define DPUSCOPE_COMPAT_DMA_H

#include <linux/dma-mapping.h>

#include "compat.h"

/* Before there was such a mask, swiotlb kept every mapping of whole pages aligned. */
#ifndef DPUSCOPE_HAVE_DMA_MIN_ALIGN_MASK
static inline void dma_set_min_align_mask(struct device *dev, unsigned int mask)
{
}
#endif

#endif
