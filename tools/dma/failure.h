/* SPDX-License-Identifier: GPL-2.0 */
/* The words for what the card refuses. One report from a card must be enough to find the cause. */
#ifndef DPUSCOPE_DMA_FAILURE_H
#define DPUSCOPE_DMA_FAILURE_H

#include "dma/card.h"

/* Records that firmware answered @command with @status and @syndrome. Returns -EREMOTEIO. */
int dma_fail_status(const struct dma_card *card, const char *command, unsigned int status,
		    uint32_t syndrome);

/*
 * The same for a command of which we got only an errno. It adds the status and the syndrome
 * from mlx5's debugfs, where that can be read. Returns -@errnum.
 */
int dma_fail_errno(const struct dma_card *card, const char *command, int errnum);

/* As dma_fail_errno(), for a command that pins @bytes; but it names a memlock limit too low. */
int dma_fail_pin(const struct dma_card *card, const char *command, int errnum, uint64_t bytes);

/* Keeps the total of pinned memory that dma_fail_pin() compares with the limit. */
void dma_count_pinned(uint64_t bytes);
void dma_count_unpinned(uint64_t bytes);

#endif
