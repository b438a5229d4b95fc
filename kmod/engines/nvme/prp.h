/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Builds a buffer's PRP lists once, so that they serve every operation on it.
 *
 * A chain lists all of the buffer's pages. Each list page has 511 entries and a link to the next,
 * and an operation points at its first entry. That fails if its final entry comes just after a
 * link, because the controller then takes the link for the address of data. Such an operation
 * uses a second chain, whose links are shifted by half a list page. With two chains to choose
 * from, an operation of up to 1 MiB never has to follow a link.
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

/* The PRP lists of @buffer. */
struct dnvme_prp {
	const struct dpuscope_buffer *buffer;
	struct device *dev;
	struct dnvme_prp_list *lists;	/* one chain after the other; NULL if none is needed */
	unsigned long nr_lists;		/* list pages in each chain */
};

/*
 * Builds lists for operations of up to @max_op_bytes in @buffer's first @bytes. @prp must be
 * zeroed. Sleeps, and returns 0 or -ENOMEM. Call dnvme_prp_free() in either case.
 */
int dnvme_prp_build(struct dnvme_prp *prp, struct device *dev,
		    const struct dpuscope_buffer *buffer, u64 bytes, u64 max_op_bytes);
/* Returns the memory that dnvme_prp_build() takes. */
u64 dnvme_prp_memory_bytes(u64 bytes, u64 max_op_bytes);
void dnvme_prp_free(struct dnvme_prp *prp);

/* Points @cmd at @len bytes from @offset, which is a multiple of 4. Safe in any context. */
void dnvme_prp_point(const struct dnvme_prp *prp, u64 offset, u32 len, struct dnvme_command *cmd);

#endif
