// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_verbs.h>

static __maybe_unused void *probe(struct ib_device *ibdev)
{
	return ibdev->ops.alloc_hw_port_stats;
}
