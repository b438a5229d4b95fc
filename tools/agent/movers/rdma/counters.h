/* SPDX-License-Identifier: GPL-2.0 */
/* The counters of the DPU's RDMA port. */
#ifndef AGENT_MOVERS_RDMA_COUNTERS_H
#define AGENT_MOVERS_RDMA_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

/* Gives the port's retransmissions so far, or returns false if they cannot be read. */
bool counters_read_retransmissions(const char *device, unsigned int port, uint64_t *total);

#endif
