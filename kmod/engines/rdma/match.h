/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which RDMA device belongs to a PCI function, from the device tree alone. */
#ifndef DPUSCOPE_RDMA_MATCH_H
#define DPUSCOPE_RDMA_MATCH_H

#include "common/rdma_choice.h"

struct device;

/**
 * struct dpuscope_rdma_candidate - an RDMA device's place in the device tree
 * @parent: its parent, or for a software device the parent of its netdev. It may be NULL
 * @dma_dev: the device that does its DMA. It may be NULL
 * @software: it is rxe or siw
 * @usable: it has connections and fast-reg MRs, which a representor does not
 */
struct dpuscope_rdma_candidate {
	const struct device *parent;
	const struct device *dma_dev;
	bool software;
	bool usable;
};

enum dpuscope_rdma_match dpuscope_rdma_match(const struct dpuscope_rdma_candidate *candidate,
					     const struct device *function);

#endif
