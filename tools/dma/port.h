/* SPDX-License-Identifier: GPL-2.0 */
/* The card's port, which matters only because a queue must have an address. */
#ifndef DPUSCOPE_DMA_PORT_H
#define DPUSCOPE_DMA_PORT_H

#include <string.h>

#include "base/error.h"
#include "dma/library.h"

/* Outside the DPU's representors, an mlx5 device has one port. */
#define DMA_PORT	1

static inline int dma_port_query(const struct dma_card *card, struct ibv_port_attr *port)
{
	int errnum;

	memset(port, 0, sizeof(*port));
	errnum = dma_library.query_port(card->verbs, DMA_PORT, port);
	return errnum ? error_errno(errnum, "cannot query the port of %s", card->caps.device) : 0;
}

/* Returns the first index from @index on that holds a GID, or -1. */
static inline int dma_port_next_gid(const struct dma_card *card, const struct ibv_port_attr *port,
				    int index, union ibv_gid *gid)
{
	for (; index < port->gid_tbl_len && index <= UINT8_MAX; index++)
		if (!dma_library.query_gid(card->verbs, DMA_PORT, index, gid) &&
		    (gid->global.subnet_prefix || gid->global.interface_id))
			return index;
	return -1;
}

#endif
