// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-mapping.h>

static __maybe_unused void *probe(void)
{
	return dma_iova_link;
}
