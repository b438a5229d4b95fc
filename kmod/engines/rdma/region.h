/* SPDX-License-Identifier: GPL-2.0 */
/* The MRs that open one direction's part of the buffer. Everything here may sleep. */
#ifndef DPUSCOPE_RDMA_REGION_H
#define DPUSCOPE_RDMA_REGION_H

#include <rdma/ib_verbs.h>

#include "limits.h"

/**
 * struct dpuscope_rdma_region - a direction's MRs. It starts as all zero
 * @extent: the part of the buffer that they cover
 * @mrs: one MR for each span. An address in them is an offset in the buffer
 * @nr_mrs: how many of them exist
 */
struct dpuscope_rdma_region {
	struct dpuscope_rdma_extent extent;
	struct ib_mr **mrs;
	u64 nr_mrs;
};

/*
 * Allocates and maps the MRs, which a lane must then register. Returns 0, or
 * -errno without failing the job. Call _destroy either way.
 */
int dpuscope_rdma_region_create(struct dpuscope_rdma_region *region, struct dpuscope_job *job,
				u32 direction, struct ib_pd *pd, u64 span,
				const struct dpuscope_rdma_limits *limits);

/* No QP may use the region any more. Returns false if an MR could not be destroyed. */
bool dpuscope_rdma_region_destroy(struct dpuscope_rdma_region *region);

#endif
