/* SPDX-License-Identifier: GPL-2.0 */
/* Gives access to an RDMA driver's own port counters on every supported kernel. */
#ifndef DPUSCOPE_COMPAT_RDMA_STATS_H
#define DPUSCOPE_COMPAT_RDMA_STATS_H

#include <rdma/ib_verbs.h>

#include "kmod/compat/probed_rdma.h"

/* Older kernels have one callback for the counters of both ports and devices. */
#ifdef DPUSCOPE_HAVE_ALLOC_HW_PORT_STATS
#define DPUSCOPE_ALLOC_PORT_STATS	alloc_hw_port_stats
#else
#define DPUSCOPE_ALLOC_PORT_STATS	alloc_hw_stats
#endif

/* Returns NULL if the driver has no such counters. */
static inline struct rdma_hw_stats *dpuscope_rdma_stats_alloc(struct ib_device *ibdev, u32 port)
{
	if (!ibdev->ops.DPUSCOPE_ALLOC_PORT_STATS || !ibdev->ops.get_hw_stats)
		return NULL;
	return ibdev->ops.DPUSCOPE_ALLOC_PORT_STATS(ibdev, port);
}

/* Older kernels give a counter only a name, and have no optional counters. */
#ifdef DPUSCOPE_HAVE_RDMA_STAT_OPTIONAL
#define dpuscope_rdma_stat_name(stats, i)	((stats)->descs[i].name)
#define dpuscope_rdma_stat_optional(stats, i)	((stats)->descs[i].flags & IB_STAT_FLAG_OPTIONAL)
#define dpuscope_rdma_stats_free		rdma_free_hw_stats_struct
#else
#define dpuscope_rdma_stat_name(stats, i)	((stats)->names[i])
#define dpuscope_rdma_stat_optional(stats, i)	((void)(stats), (void)(i), false)
#define dpuscope_rdma_stats_free		kfree
#endif

#endif
