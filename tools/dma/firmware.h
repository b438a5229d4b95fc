/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that we send to firmware ourselves, through DEVX. Private to the folder. */
#ifndef DPUSCOPE_DMA_FIRMWARE_H
#define DPUSCOPE_DMA_FIRMWARE_H

#include "dma/key.h"

/* Fills in those of the card's caps that only firmware knows. */
int dma_firmware_query(struct dma_card *card);

/* Makes a key for the ticket's range, which starts the umem. Sets @mkey and the key's index. */
int dma_firmware_create_mkey(struct dma_card *card, uint32_t umem_id, struct dma_ticket *ticket,
			     void **mkey);

/* Opens the ticket's key to the functions that know its access key. */
int dma_firmware_allow(struct dma_card *card, const struct dma_ticket *ticket);

/* Sets the alias's object and lkey. */
int dma_firmware_create_alias(struct dma_card *card, const struct dma_ticket *ticket,
			      struct dma_alias *alias);

#endif
