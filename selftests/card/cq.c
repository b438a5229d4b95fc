// SPDX-License-Identifier: GPL-2.0
/* Completion queues and their events. */
#include "card.h"
#include "layout.h"

#define INDEX_MASK	0xffffff
/* Stands in the doorbell record once the card has taken a request for an event. */
#define ARM_TAKEN	UINT32_MAX

struct cq *cq_new(struct context *context, uint64_t entries, uint32_t nr_entries,
		  uint32_t entry_size, uint64_t record)
{
	struct cq *cq = object_new(context, OBJECT_CQ, sizeof(*cq));

	if (!cq)
		return NULL;
	cq->entries = (uint8_t *)entries;
	cq->nr_entries = nr_entries;
	cq->entry_size = entry_size;
	cq->record = (uint32_t *)record;
	return cq;
}

void cq_set_channel(struct cq *cq, struct channel *channel)
{
	cq->channel = channel;
	cq->record[1] = ARM_TAKEN;
	object_use(&cq->object, &channel->object);
}

static void send_event(struct cq *cq)
{
	cq->armed = CQ_IDLE;
	cq->nr_events += channel_send(cq->channel, cq->user_handle, 0);
}

void cq_poll_arming(struct cq *cq)
{
	uint32_t arm;

	if (!cq->channel || __atomic_load_n(&cq->record[1], __ATOMIC_RELAXED) == ARM_TAKEN)
		return;
	arm = __atomic_exchange_n(&cq->record[1], ARM_TAKEN, __ATOMIC_ACQUIRE);
	/* A request counts only once the program has read the last event. */
	if (field_get(&arm, ARM_SEQUENCE) != cq->nr_events % 4)
		return;
	engine_active_ns = now_ns();
	cq->armed = field_get(&arm, ARM_SOLICITED_ONLY) ? CQ_ARMED_FOR_ERRORS : CQ_ARMED;
	if (cq->armed == CQ_ARMED && field_get(&arm, ARM_CONSUMED) != (cq->produced & INDEX_MASK))
		send_event(cq);
}

static bool has_room(struct cq *cq)
{
	uint32_t consumed = be32toh(__atomic_load_n(&cq->record[0], __ATOMIC_ACQUIRE));
	struct context *context = cq->object.context;

	if (cq->overrun)
		return false;
	if (cq->ignores_overrun || ((cq->produced - consumed) & INDEX_MASK) < cq->nr_entries)
		return true;
	cq->overrun = true;
	if (!cq->object.by_devx)
		cq->nr_async_events += channel_send(context->async, cq->user_handle,
						    IBV_EVENT_CQ_ERR);
	return false;
}

bool cq_complete(struct qp *qp, uint64_t number)
{
	const struct request *request = request_at(qp, number);
	uint8_t cqe[CQE_BYTES] = {}, *entry;
	struct cq *cq = qp->cq;

	if (!has_room(cq))
		return false;
	field_set(cqe, CQE_USER_INDEX, qp->user_index);
	field_set(cqe, CQE_WQE_OPCODE, field_get(request->wqe, WQE_OPCODE));
	field_set(cqe, CQE_QPN, qp->object.id);
	field_set(cqe, CQE_WQE_INDEX, number);
	field_set(cqe, CQE_OWNER, !!(cq->produced & cq->nr_entries));
	if (request->syndrome) {
		field_set(cqe, CQE_OPCODE, CQE_OPCODE_ERROR);
		field_set(cqe, CQE_SYNDROME, request->syndrome);
		field_set(cqe, CQE_VENDOR_SYNDROME, request->reason);
	} else {
		field_set(cqe, CQE_BYTE_COUNT, request->length);
	}

	/* The last byte hands the entry to the program. */
	entry = cq->entries + (cq->produced % cq->nr_entries + 1) * cq->entry_size - CQE_BYTES;
	memcpy(entry, cqe, CQE_BYTES - 1);
	__atomic_store_n(&entry[CQE_BYTES - 1], cqe[CQE_BYTES - 1], __ATOMIC_RELEASE);
	cq->produced++;
	if (cq->armed == CQ_ARMED || (cq->armed && request->syndrome))
		send_event(cq);
	return true;
}
