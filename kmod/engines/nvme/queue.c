// SPDX-License-Identifier: GPL-2.0
/* Allocates and frees an NVMe queue pair, and names the status codes of its completions. */
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "core/memory.h"
#include "queue.h"

static size_t sq_bytes(const struct dnvme_queue *q)
{
	return q->entries * sizeof(*q->sq);
}

static size_t cq_bytes(const struct dnvme_queue *q)
{
	return q->entries * sizeof(*q->cq);
}

/* Each of the three arrays may be rounded up to a power of two, and to a page. */
u64 dnvme_queue_memory_bytes(u32 entries)
{
	const struct dnvme_queue *q;

	return roundup_pow_of_two(entries) * (sizeof(*q->sq) + sizeof(*q->cq) + sizeof(*q->tags)) +
	       3 * PAGE_SIZE;
}

int dnvme_queue_alloc(struct dnvme_queue *q, struct device *dev)
{
	gfp_t gfp = GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;

	q->tags = dpuscope_memory_alloc(q->depth, sizeof(*q->tags), dev_to_node(dev));
	q->sq = dma_alloc_coherent(dev, sq_bytes(q), &q->sq_addr, gfp);
	q->cq = dma_alloc_coherent(dev, cq_bytes(q), &q->cq_addr, gfp);
	if (!q->tags || !q->sq || !q->cq) {
		dnvme_queue_free(q, dev);
		return -ENOMEM;
	}
	dnvme_queue_reset(q);
	return 0;
}

void dnvme_queue_free(struct dnvme_queue *q, struct device *dev)
{
	if (q->cq)
		dma_free_coherent(dev, cq_bytes(q), q->cq, q->cq_addr);
	if (q->sq)
		dma_free_coherent(dev, sq_bytes(q), q->sq, q->sq_addr);
	kvfree(q->tags);
	q->cq = NULL;
	q->sq = NULL;
	q->tags = NULL;
}

void dnvme_queue_reset(struct dnvme_queue *q)
{
	memset(q->cq, 0, cq_bytes(q));
	memset(q->tags, 0, q->depth * sizeof(*q->tags));
	q->in_flight = 0;
	q->sq_tail = 0;
	q->cq_head = 0;
	q->unacknowledged = 0;
	q->phase = DNVME_STATUS_PHASE;
	q->broken = false;
}

const char *dnvme_status_name(u16 status)
{
	static const struct {
		u16 status;
		const char *name;
	} names[] = {
		{ 0x001, "invalid opcode" },
		{ 0x002, "invalid field" },
		{ 0x004, "data transfer error" },
		{ 0x006, "internal error" },
		{ 0x00b, "invalid namespace or format" },
		{ 0x013, "invalid PRP offset" },
		{ 0x020, "the namespace is write protected" },
		{ 0x080, "block out of range" },
		{ 0x082, "the namespace is not ready" },
		{ 0x083, "reservation conflict" },
		{ 0x101, "invalid queue id" },
		{ 0x102, "invalid queue size" },
		{ 0x108, "invalid interrupt vector" },
		{ 0x182, "the range is read-only" },
		{ 0x280, "write fault" },
		{ 0x281, "unrecovered read error" },
		{ 0x286, "access denied" },
		{ 0x287, "the block was never written" },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].status == status)
			return names[i].name;
	return "an error";
}
