/* SPDX-License-Identifier: GPL-2.0 */
/* An RDMA driver's own port counters. */
#ifndef DPUSCOPE_COMPAT_RDMA_STATS_H
#define DPUSCOPE_COMPAT_RDMA_STATS_H

#include <rdma/ib_verbs.h>

#include "kmod/compat/probed_rdma.h"

/* One callback served both ports and devices. */
#ifdef DPUSCOPE_HAVE_ALLOC_HW_PORT_STATS
#define DPUSCOPE_ALLOC_PORT_STATS	alloc_hw_port_stats
#else
#define DPUSCOPE_ALLOC_PORT_STATS	alloc_hw_stats
#endif

/* NULL if the driver has none. */
static inline struct rdma_hw_stats *dpuscope_rdma_stats_alloc(struct ib_device *ibdev, u32 port)
{
	if (!ibdev->ops.DPUSCOPE_ALLOC_PORT_STATS || !ibdev->ops.get_hw_stats)
		return NULL;
	return ibdev->ops.DPUSCOPE_ALLOC_PORT_STATS(ibdev, port);
}

/* Counters had only names before some became optional. */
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
