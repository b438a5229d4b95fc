/* SPDX-License-Identifier: GPL-2.0 */
/*
 * PRP lists for any operation on a buffer, built once.
 *
 * A chain lists all of the buffer's pages, 511 to a list page and then a link,
 * and an operation points into it. That fails for one whose final entry comes
 * just after a link: with one entry to go, the controller takes the link for
 * data. So there is a second chain, with its links half a list page away. It
 * also lets every operation of up to 1 MiB do without links.
 */
#ifndef DNVME_PRP_H
#define DNVME_PRP_H

#include "core/buffer.h"
#include "spec.h"

#define DNVME_PRP_PER_LIST	(DNVME_PAGE_BYTES / 8 - 1)
#define DNVME_PRP_CHAINS	2

struct dnvme_prp_list {
	__le64 *entries;
	dma_addr_t addr;
};

/**
 * struct dnvme_prp - a buffer's lists
 * @buffer: what they describe
 * @pool: of list pages; NULL if no operation needs a list
 * @lists: one chain, and then the other
 * @nr_lists: in each chain
 */
struct dnvme_prp {
	const struct dpuscope_buffer *buffer;
	struct dma_pool *pool;
	struct dnvme_prp_list *lists;
	unsigned long nr_lists;
};

/*
 * For operations of up to @max_op_bytes within @buffer's first @bytes. @prp is
 * zeroed. Sleeps. Returns 0 or -ENOMEM, and needs dnvme_prp_free() either way.
 */
int dnvme_prp_build(struct dnvme_prp *prp, struct device *dev,
		    const struct dpuscope_buffer *buffer, u64 bytes, u64 max_op_bytes);
void dnvme_prp_free(struct dnvme_prp *prp);

/* Points @cmd at @len bytes from @offset, a multiple of 4. Any context. */
void dnvme_prp_point(const struct dnvme_prp *prp, u64 offset, u32 len, struct dnvme_command *cmd);

#endif
