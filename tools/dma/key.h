/* SPDX-License-Identifier: GPL-2.0 */
/* The keys of a copy: the host's export, the DPU's alias of it, and the DPU's own memory. */
#ifndef DPUSCOPE_DMA_KEY_H
#define DPUSCOPE_DMA_KEY_H

#include <stddef.h>

#include "dma/card.h"
#include "dma/descriptor.h"

/* All zero is withdrawn. @ticket goes in the descriptor. */
struct dma_export {
	struct dma_ticket ticket;
	struct dma_card *card;
	void *umem;
	void *mkey;
};

/*
 * Pins the pages of @data, which starts on one, and opens exactly @len bytes to
 * whichever function of the card knows a new random access key.
 */
int dma_export_create(struct dma_export *export, struct dma_card *card, void *data, size_t len);

/* Call it before munmap(). After a failure the pages stay pinned until the card is closed. */
int dma_export_withdraw(struct dma_export *export);

/* All zero is dropped. Byte N of the host's memory is at @addr + N under @lkey. */
struct dma_alias {
	uint32_t lkey;
	uint64_t addr;
	uint64_t len;
	void *object;
};

/* @ticket is one of @host's two. A failure says if the cards differ or @host is stale. */
int dma_alias_create(struct dma_alias *alias, struct dma_card *card,
		     const struct dma_descriptor *host, const struct dma_ticket *ticket);

/* Destroy the queues that used it first. */
void dma_alias_drop(struct dma_alias *alias);

/* All zero is released. Its addresses are the process's own. */
struct dma_local {
	uint32_t lkey;
	struct ibv_mr *mr;
};

/* Pins memory that copies may read and write, and that no other function can reach. */
int dma_local_register(struct dma_local *local, struct dma_card *card, void *data, size_t len);
void dma_local_release(struct dma_local *local);

#endif
