/* SPDX-License-Identifier: GPL-2.0 */
/* An RDMA port's counters, as sources for the sampler. They need no engine bound. */
#ifndef DPUSCOPE_RDMA_COUNTERS_H
#define DPUSCOPE_RDMA_COUNTERS_H

int dpuscope_rdma_counters_init(void);
void dpuscope_rdma_counters_exit(void);

#endif
