// SPDX-License-Identifier: GPL-2.0
#include <linux/pci.h>

#include "match.h"

/* Only the nearest PCI function counts, or a bridge would match every device behind it. */
static const struct device *function_above(const struct device *dev)
{
	while (dev && !dev_is_pci(dev))
		dev = dev->parent;
	return dev;
}

enum dpuscope_rdma_match dpuscope_rdma_match(const struct dpuscope_rdma_candidate *candidate,
					     const struct device *function)
{
	if (candidate->dma_dev != function && function_above(candidate->parent) != function)
		return DPUSCOPE_RDMA_MATCH_NONE;
	return dpuscope_rdma_rank(candidate->usable, candidate->software,
				  candidate->parent != function);
}
