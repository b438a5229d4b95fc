// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_verbs.h>

static __maybe_unused bool probe(struct rdma_hw_stats *stats)
{
	return stats->descs[0].flags & IB_STAT_FLAG_OPTIONAL;
}
