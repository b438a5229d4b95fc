/* SPDX-License-Identifier: GPL-2.0 */
/* A submission queue and its completion queue. One thread at a time uses a pair. */
#ifndef DNVME_QUEUE_H
#define DNVME_QUEUE_H

#include <linux/errno.h>
#include <linux/io.h>

#include "spec.h"

struct device;

/* The state of one tag, which is a command's id. @block is kept for error messages. */
struct dnvme_tag {
	u64 block;
	bool busy;
};

/* A submission ring and its completion ring. */
struct dnvme_queue {
	struct dnvme_command *sq;
	struct dnvme_completion *cq;	/* written by the device, and so not trusted */
	struct dnvme_tag *tags;		/* indexed by tag */
	void __iomem *sq_doorbell;
	void __iomem *cq_doorbell;
	u32 entries;			/* in each ring; above @depth, so none overflows */
	u32 depth;			/* the most commands in flight */
	u32 in_flight;			/* commands pushed and not yet taken */
	u32 sq_tail;
	u32 cq_head;
	u32 unacknowledged;		/* completions taken since the last head doorbell */
	u16 id;				/* 0 for the admin queue */
	u16 phase;			/* the phase bit that marks a new completion */
	bool broken;			/* a completion was invalid, so a reset is needed */
	dma_addr_t sq_addr;		/* the bus address of @sq */
	dma_addr_t cq_addr;
};

/* A completion. @status is 0 for success. */
struct dnvme_outcome {
	u32 result;
	u16 tag;
	u16 status;
};

/* Allocates the rings. @q must be zero apart from its id, depth, entries and doorbells. Sleeps. */
int dnvme_queue_alloc(struct dnvme_queue *q, struct device *dev);
/* Returns the most memory that dnvme_queue_alloc() takes for a queue of @entries. */
u64 dnvme_queue_memory_bytes(u32 entries);
/* The controller must no longer use @q. Does nothing if @q was never allocated. */
void dnvme_queue_free(struct dnvme_queue *q, struct device *dev);
/* Empties @q. The controller must be disabled. */
void dnvme_queue_reset(struct dnvme_queue *q);

const char *dnvme_status_name(u16 status);

/* Returns the next ring entry, with a new id and its other old fields. @tag must be free. */
static inline struct dnvme_command *dnvme_queue_push(struct dnvme_queue *q, u32 tag)
{
	struct dnvme_command *cmd = &q->sq[q->sq_tail];

	if (++q->sq_tail == q->entries)
		q->sq_tail = 0;
	q->tags[tag].busy = true;
	q->in_flight++;
	cmd->id = cpu_to_le16(tag);
	return cmd;
}

static inline void dnvme_queue_acknowledge(struct dnvme_queue *q)
{
	if (!q->unacknowledged)
		return;
	q->unacknowledged = 0;
	writel(q->cq_head, q->cq_doorbell);
}

/*
 * Submits the pushed commands. A doorbell is a transaction on the link that is being measured, so
 * the head doorbell is rung only when the controller needs room for more completions.
 */
static inline void dnvme_queue_commit(struct dnvme_queue *q)
{
	if (q->unacknowledged + q->in_flight >= q->entries)
		dnvme_queue_acknowledge(q);
	writel(q->sq_tail, q->sq_doorbell);
}

static inline bool dnvme_queue_pending(const struct dnvme_queue *q)
{
	return (le16_to_cpu(READ_ONCE(q->cq[q->cq_head].status)) & DNVME_STATUS_PHASE) == q->phase;
}

/* Returns 1 with @out filled in, 0 for none, or -EPROTO with the bogus id in @out->tag. */
static inline int dnvme_queue_take(struct dnvme_queue *q, struct dnvme_outcome *out)
{
	const struct dnvme_completion *entry = &q->cq[q->cq_head];

	if (!dnvme_queue_pending(q))
		return 0;
	/* Read the rest of the entry, and the data, only after the phase bit. */
	dma_rmb();
	out->tag = le16_to_cpu(READ_ONCE(entry->id));
	if (unlikely(out->tag >= q->depth || !q->tags[out->tag].busy)) {
		q->broken = true;
		return -EPROTO;
	}
	out->result = le32_to_cpu(entry->result);
	out->status = FIELD_GET(DNVME_STATUS_CODE, le16_to_cpu(entry->status));

	q->tags[out->tag].busy = false;
	q->in_flight--;
	q->unacknowledged++;
	if (++q->cq_head == q->entries) {
		q->cq_head = 0;
		q->phase ^= DNVME_STATUS_PHASE;
	}
	return 1;
}

#endif
