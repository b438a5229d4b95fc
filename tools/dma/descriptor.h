/* SPDX-License-Identifier: GPL-2.0 */
/* The descriptor of the engine dma. All of this is pure. */
#ifndef DPUSCOPE_DMA_DESCRIPTOR_H
#define DPUSCOPE_DMA_DESCRIPTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "uapi/dpuscope_wire_dma.h"

/* All that another function needs to make an alias of one export. */
struct dma_ticket {
	uint64_t addr;
	uint64_t len;
	uint32_t key_index;
	uint16_t vhca_id;
	uint8_t access_key[DPUSCOPE_WIRE_ACCESS_KEY_LEN];
};

struct dma_descriptor {
	enum dpuscope_wire_transport transport;
	bool simulated;
	uint64_t sys_image_guid;
	struct dma_ticket buffer;
	struct dma_ticket mailbox;
};

void dma_descriptor_build(struct dpuscope_wire_dma_descriptor *wire,
			  const struct dma_descriptor *descriptor);

/*
 * Do these first bytes begin such a descriptor? It needs only the prefix. If so, read
 * sizeof(struct dpuscope_wire_dma_descriptor) in all and no more, since a stream follows.
 */
bool dma_descriptor_begins(const void *data, size_t len);

/* @name is for the error's text. */
int dma_descriptor_parse(struct dma_descriptor *descriptor, const char *name, const void *data,
			 size_t len);

#endif
