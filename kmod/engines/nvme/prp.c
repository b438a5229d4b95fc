// SPDX-License-Identifier: GPL-2.0
/* Builds PRP lists, and points a command at them. prp.h explains the two chains. */
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "core/memory.h"
#include "prp.h"

#define LISTS_PER_PAGE	(PAGE_SIZE / DNVME_PAGE_BYTES)

/* Returns the index of the buffer's @page among all the entries of @chain. */
static unsigned long position_of(unsigned int chain, unsigned long page)
{
	return page + chain * (DNVME_PRP_PER_LIST / 2);
}

static struct dnvme_prp_list *list_at(const struct dnvme_prp *prp, unsigned int chain,
				      unsigned long position)
{
	return &prp->lists[chain * prp->nr_lists + position / DNVME_PRP_PER_LIST];
}

static dma_addr_t page_addr(const struct dnvme_prp *prp, unsigned long page)
{
	return dpuscope_buffer_addr(prp->buffer, (u64)page << DNVME_PAGE_SHIFT);
}

/* This uses no dma_pool, because before Linux 6.4 each call searches all of a pool's pages. */
static int alloc_lists(struct dnvme_prp *prp)
{
	gfp_t gfp = GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;
	unsigned long i;

	for (i = 0; i < DNVME_PRP_CHAINS * prp->nr_lists; i++) {
		struct dnvme_prp_list *list = &prp->lists[i];

		if (i % LISTS_PER_PAGE) {
			list->entries = list[-1].entries + DNVME_PAGE_BYTES / sizeof(__le64);
			list->addr = list[-1].addr + DNVME_PAGE_BYTES;
			continue;
		}
		list->entries = dma_alloc_coherent(prp->dev, PAGE_SIZE, &list->addr, gfp);
		if (!list->entries)
			return -ENOMEM;
		cond_resched();
	}
	return 0;
}

static void chain_build(struct dnvme_prp *prp, unsigned int chain, unsigned long nr_pages)
{
	unsigned long page;

	for (page = 0; page < nr_pages; page++) {
		unsigned long position = position_of(chain, page);
		struct dnvme_prp_list *list = list_at(prp, chain, position);

		if (page && !(position % DNVME_PRP_PER_LIST)) {
			list[-1].entries[DNVME_PRP_PER_LIST] = cpu_to_le64(list->addr);
			cond_resched();
		}
		list->entries[position % DNVME_PRP_PER_LIST] = cpu_to_le64(page_addr(prp, page));
	}
}

/* Returns the number of lists in each chain. A command needs none for two pages. */
static unsigned long count_lists(u64 bytes, u64 max_op_bytes)
{
	if (max_op_bytes <= DNVME_PAGE_BYTES)
		return 0;
	return DIV_ROUND_UP(position_of(1, DIV_ROUND_UP(bytes, DNVME_PAGE_BYTES)),
			    DNVME_PRP_PER_LIST);
}

u64 dnvme_prp_memory_bytes(u64 bytes, u64 max_op_bytes)
{
	return PAGE_ALIGN(DNVME_PRP_CHAINS * count_lists(bytes, max_op_bytes) *
			  (DNVME_PAGE_BYTES + sizeof(struct dnvme_prp_list)));
}

int dnvme_prp_build(struct dnvme_prp *prp, struct device *dev,
		    const struct dpuscope_buffer *buffer, u64 bytes, u64 max_op_bytes)
{
	unsigned long nr_pages = (bytes + DNVME_PAGE_BYTES - 1) >> DNVME_PAGE_SHIFT;

	prp->buffer = buffer;
	prp->dev = dev;
	prp->nr_lists = count_lists(bytes, max_op_bytes);
	if (!prp->nr_lists)
		return 0;

	prp->lists = dpuscope_memory_alloc(DNVME_PRP_CHAINS * prp->nr_lists, sizeof(*prp->lists),
					   NUMA_NO_NODE);
	if (!prp->lists)
		return -ENOMEM;
	if (alloc_lists(prp))
		return -ENOMEM;
	chain_build(prp, 0, nr_pages);
	chain_build(prp, 1, nr_pages);
	return 0;
}

void dnvme_prp_free(struct dnvme_prp *prp)
{
	unsigned long i;

	for (i = 0; prp->lists && i < DNVME_PRP_CHAINS * prp->nr_lists; i += LISTS_PER_PAGE) {
		if (prp->lists[i].entries)
			dma_free_coherent(prp->dev, PAGE_SIZE, prp->lists[i].entries,
					  prp->lists[i].addr);
		cond_resched();
	}
	kvfree(prp->lists);
}

static unsigned int entry_of(unsigned int chain, unsigned long page)
{
	return position_of(chain, page) % DNVME_PRP_PER_LIST;
}

static dma_addr_t list_addr(const struct dnvme_prp *prp, unsigned long first, unsigned long last)
{
	unsigned int chain = entry_of(1, first) < entry_of(0, first);

	if (!entry_of(chain, last))
		chain = !chain;
	return list_at(prp, chain, position_of(chain, first))->addr +
	       entry_of(chain, first) * sizeof(__le64);
}

void dnvme_prp_point(const struct dnvme_prp *prp, u64 offset, u32 len, struct dnvme_command *cmd)
{
	unsigned long second = (offset >> DNVME_PAGE_SHIFT) + 1;
	unsigned long last = (offset + len - 1) >> DNVME_PAGE_SHIFT;

	cmd->prp1 = cpu_to_le64(dpuscope_buffer_addr(prp->buffer, offset));
	if (last < second)
		cmd->prp2 = 0;
	else if (last == second)
		cmd->prp2 = cpu_to_le64(page_addr(prp, second));
	else
		cmd->prp2 = cpu_to_le64(list_addr(prp, second, last));
}
