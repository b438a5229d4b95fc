/* SPDX-License-Identifier: GPL-2.0 */
/* A submission queue and its completion queue. One thread at a time uses a pair. */
#ifndef DNVME_QUEUE_H
#define DNVME_QUEUE_H

#include <linux/errno.h>
#include <linux/io.h>

#include "spec.h"

struct device;

/* @block is for error messages. */
struct dnvme_slot {
	u64 block;
	bool busy;
};

/**
 * struct dnvme_queue - a pair of rings
 * @sq: the commands
 * @cq: the completions, which are not to be trusted
 * @slots: by tag, which is the command's id
 * @sq_doorbell: the tail's
 * @cq_doorbell: the head's
 * @entries: in each ring; more than @depth, so that neither can overflow
 * @depth: the most commands in flight
 * @in_flight: pushed, and not yet taken
 * @sq_tail: where the next command goes
 * @cq_head: where the next completion comes
 * @unacknowledged: completions that the controller does not know to be taken
 * @id: 0 for the admin queue
 * @phase: of a new completion
 * @broken: a completion made no sense, so only a reset says that the queue is idle
 * @sq_addr: the controller's view of @sq
 * @cq_addr: and of @cq
 */
struct dnvme_queue {
	struct dnvme_command *sq;
	struct dnvme_completion *cq;
	struct dnvme_slot *slots;
	void __iomem *sq_doorbell;
	void __iomem *cq_doorbell;
	u32 entries;
	u32 depth;
	u32 in_flight;
	u32 sq_tail;
	u32 cq_head;
	u32 unacknowledged;
	u16 id;
	u16 phase;
	bool broken;
	dma_addr_t sq_addr;
	dma_addr_t cq_addr;
};

/* A completion. @status is 0 for success. */
struct dnvme_outcome {
	u32 result;
	u16 tag;
	u16 status;
};

/* For a zeroed @q, whose id, depth, entries and doorbells are set. Sleeps. */
int dnvme_queue_alloc(struct dnvme_queue *q, struct device *dev);
/* The controller must have let go of it. Does nothing if it was never allocated. */
void dnvme_queue_free(struct dnvme_queue *q, struct device *dev);
/* Makes it as new, while the controller is disabled. */
void dnvme_queue_reset(struct dnvme_queue *q);

const char *dnvme_status_name(u16 status);

/* The next command, with its id set and the rest as it was left. @tag is not in flight. */
static inline struct dnvme_command *dnvme_queue_push(struct dnvme_queue *q, u32 tag)
{
	struct dnvme_command *cmd = &q->sq[q->sq_tail];

	if (++q->sq_tail == q->entries)
		q->sq_tail = 0;
	q->slots[tag].busy = true;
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
 * Hands over what was pushed. A doorbell is a transaction on the link that is
 * being measured, so the head's is rung only when the controller needs the room.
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
	/* The phase bit vouches for the rest of the entry, and for the data. */
	dma_rmb();
	out->tag = le16_to_cpu(READ_ONCE(entry->id));
	if (unlikely(out->tag >= q->depth || !q->slots[out->tag].busy)) {
		q->broken = true;
		return -EPROTO;
	}
	out->result = le32_to_cpu(entry->result);
	out->status = FIELD_GET(DNVME_STATUS_CODE, le16_to_cpu(entry->status));

	q->slots[out->tag].busy = false;
	q->in_flight--;
	q->unacknowledged++;
	if (++q->cq_head == q->entries) {
		q->cq_head = 0;
		q->phase ^= DNVME_STATUS_PHASE;
	}
	return 1;
}

#endif
