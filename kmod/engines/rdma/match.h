/* SPDX-License-Identifier: GPL-2.0 */
/* Which RDMA device stands for a PCI function. It only follows pointers. */
#ifndef DPUSCOPE_RDMA_MATCH_H
#define DPUSCOPE_RDMA_MATCH_H

#include <linux/types.h>

struct device;

/**
 * struct dpuscope_rdma_candidate - an RDMA device's place among the others
 * @parent: its parent, or for a software device its netdev's; may be NULL
 * @dma_dev: what does its DMA; may be NULL
 * @software: it is rxe or siw
 * @usable: it has connections and fast-reg MRs, which a representor does not
 */
struct dpuscope_rdma_candidate {
	const struct device *parent;
	const struct device *dma_dev;
	bool software;
	bool usable;
};

/* From worst to best. */
enum dpuscope_rdma_match {
	DPUSCOPE_RDMA_MATCH_NONE,
	DPUSCOPE_RDMA_MATCH_UNUSABLE,
	DPUSCOPE_RDMA_MATCH_SOFTWARE,
	DPUSCOPE_RDMA_MATCH_SUBFUNCTION,
	DPUSCOPE_RDMA_MATCH_FUNCTION,
};

enum dpuscope_rdma_match dpuscope_rdma_match(const struct dpuscope_rdma_candidate *candidate,
					     const struct device *function);

#endif
