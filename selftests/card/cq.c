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
	cq->armed = field_get(&arm, ARM_SOLICITED_ONLY) ? CQ_ARMED_FOR_SOLICITED : CQ_ARMED;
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

/* Returns the next entry, cleared but for its last byte and filled in for @qp, or NULL. */
static inline uint8_t *begin_entry(struct cq *cq, const struct qp *qp, uint16_t index)
{
	uint8_t *entry;

	if (!has_room(cq))
		return NULL;
	entry = cq->entries + ((cq->produced & (cq->nr_entries - 1)) + 1) * cq->entry_size -
		CQE_BYTES;
	memset(entry, 0, CQE_BYTES - 1);
	field_set(entry, CQE_USER_INDEX, qp->user_index);
	field_set(entry, CQE_QPN, qp->object.id);
	field_set(entry, CQE_WQE_INDEX, index);
	return entry;
}

/* The last byte hands the entry to the program. */
static inline void end_entry(struct cq *cq, uint8_t *entry, uint8_t opcode, bool solicited)
{
	uint8_t cqe[CQE_BYTES];

	cqe[CQE_BYTES - 1] = 0;
	field_set(cqe, CQE_OPCODE, opcode);
	field_set(cqe, CQE_OWNER, !!(cq->produced & cq->nr_entries));
	__atomic_store_n(&entry[CQE_BYTES - 1], cqe[CQE_BYTES - 1], __ATOMIC_RELEASE);
	cq->produced++;
	if (cq->armed == CQ_ARMED || (cq->armed && solicited))
		send_event(cq);
}

bool cq_complete(struct qp *qp, const struct request *request)
{
	uint8_t *entry = begin_entry(qp->cq, qp, request->block);

	if (!entry)
		return false;
	field_set(entry, CQE_WQE_OPCODE, field_get(request->wqe, WQE_OPCODE));
	if (request->syndrome) {
		field_set(entry, CQE_SYNDROME, request->syndrome);
		field_set(entry, CQE_VENDOR_SYNDROME, request->reason);
	} else {
		field_set(entry, CQE_BYTE_COUNT, request->length);
	}
	qp->meter.completions++;
	end_entry(qp->cq, entry, request->syndrome ? CQE_OPCODE_ERROR : 0, request->syndrome);
	return true;
}

bool cq_complete_receive(struct qp *qp, const struct packet *packet)
{
	struct cq *cq = qp->receives.cq;
	uint8_t *entry = begin_entry(cq, qp, qp->receives.used);

	if (!entry)
		return false;
	qp->receives.used++;
	if (!packet || packet->syndrome) {
		field_set(entry, CQE_SYNDROME, !packet ? SYNDROME_FLUSHED :
			  packet->reason == REASON_LENGTH ? SYNDROME_LENGTH : SYNDROME_PROTECTION);
		field_set(entry, CQE_VENDOR_SYNDROME, packet ? packet->reason : REASON_NONE);
		end_entry(cq, entry, CQE_OPCODE_RECEIVE_ERROR, true);
		return true;
	}
	field_set(entry, CQE_BYTE_COUNT, packet->length);
	field_set(entry, CQE_IMMEDIATE, packet->immediate);
	end_entry(cq, entry, packet->opcode == WQE_OPCODE_SEND ? CQE_OPCODE_SEND :
		  packet->opcode == WQE_OPCODE_SEND_IMM ? CQE_OPCODE_SEND_IMM :
							  CQE_OPCODE_WRITE_IMM, packet->solicited);
	return true;
}
