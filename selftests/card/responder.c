// SPDX-License-Identifier: GPL-2.0
/* The responder's half of RDMA: it checks each packet, moves its data and uses receives. */
#include "card.h"
#include "layout.h"

static bool has_receive(const struct qp *qp)
{
	return qp->receives.len && (uint16_t)qp->receives.used !=
	       (uint16_t)be32toh(__atomic_load_n(&qp->record[0], __ATOMIC_ACQUIRE));
}

static bool is_send(const struct packet *packet)
{
	return packet->opcode == WQE_OPCODE_SEND || packet->opcode == WQE_OPCODE_SEND_IMM;
}

static bool uses_receive(const struct packet *packet)
{
	return is_send(packet) || packet->opcode == WQE_OPCODE_WRITE_IMM;
}

static bool answer(struct packet *packet, uint8_t syndrome, enum reason reason)
{
	packet->syndrome = reason ? syndrome : 0;
	packet->reason = reason;
	return !reason;
}

/* A segment with no length ends the receive's list. */
static enum reason find_receive(const struct qp *qp, uint64_t length, struct pieces *pieces)
{
	const struct receives *receives = &qp->receives;
	const uint8_t *segment = receives->queue +
				 (receives->used & (receives->len - 1)) * receives->entry_bytes;
	const uint8_t *end = segment + receives->entry_bytes;

	for (; length && segment < end && field_get(segment, SEGMENT_LENGTH);
	     segment += SEGMENT_BYTES) {
		enum reason reason = pieces_add_segment(pieces, qp->pd, segment, KEY_WRITE);

		if (reason)
			return reason;
		length -= MIN(length, field_get(segment, SEGMENT_LENGTH));
	}
	return length ? REASON_LENGTH : REASON_NONE;
}

static bool find_memory(const struct qp *qp, struct packet *packet, struct pieces *pieces)
{
	unsigned int access = packet->opcode == WQE_OPCODE_READ ? KEY_REMOTE_READ :
								  KEY_REMOTE_WRITE;
	enum reason reason;

	if (is_send(packet)) {
		reason = find_receive(qp, packet->length, pieces);
		return answer(packet, reason == REASON_LENGTH ? SYNDROME_REMOTE_REQUEST :
								SYNDROME_REMOTE_OPERATION, reason);
	}
	reason = access & ~qp->remote_access ? REASON_ACCESS :
		 pieces_add(pieces, qp->pd, packet->rkey, packet->address, packet->length, access);
	return answer(packet, SYNDROME_REMOTE_ACCESS, reason);
}

static void move_data(struct packet *packet, const struct pieces *here)
{
	const struct pieces *there = &packet->pieces;
	ssize_t moved;

	if (packet->opcode == WQE_OPCODE_READ)
		moved = process_vm_writev(packet->pid, here->each, here->nr, there->each,
					  there->nr, 0);
	else
		moved = process_vm_readv(packet->pid, here->each, here->nr, there->each,
					 there->nr, 0);
	if (moved != (ssize_t)packet->length)
		answer(packet, SYNDROME_REMOTE_OPERATION, REASON_WITHDRAWN);
}

/* Returns false if the QP must fail. */
static bool serve(struct qp *qp, struct packet *packet)
{
	struct pieces pieces;

	pieces.nr = 0;
	if (uses_receive(packet) && !has_receive(qp)) {
		answer(packet, SYNDROME_NO_RECEIVE, REASON_OVERRUN);
		return true;
	}
	if (find_memory(qp, packet, &pieces) && packet->length && packet->moves_data &&
	    qp->object.context->options->data)
		move_data(packet, &pieces);
	if (is_send(packet) || (uses_receive(packet) && !packet->syndrome))
		return cq_complete_receive(qp, packet) && !packet->syndrome;
	return !packet->syndrome;
}

void responder_step(struct qp *qp)
{
	struct link *link = qp->inbound;

	while (qp->state != IBV_QPS_ERR &&
	       link->answered != __atomic_load_n(&link->sent, __ATOMIC_ACQUIRE)) {
		struct packet *packet = &link->packets[link->answered % LINK_PACKETS];
		uint32_t state = PACKET_SENT;
		enum reason reason;
		bool good;

		if (uses_receive(packet) && !has_receive(qp) && !packet->impatient)
			return;
		__atomic_compare_exchange_n(&packet->state, &state, PACKET_TAKEN, false,
					    __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
		__atomic_store_n(&link->answered, link->answered + 1, __ATOMIC_RELEASE);
		engine_active_ns = now_ns();
		if (state != PACKET_SENT)
			continue;
		good = serve(qp, packet);
		reason = packet->reason ?: REASON_OVERRUN;
		__atomic_store_n(&packet->state, PACKET_ANSWERED, __ATOMIC_RELEASE);
		if (!good)
			qp_fail(qp, reason);
	}
	while (qp->state == IBV_QPS_ERR && has_receive(qp) && cq_complete_receive(qp, NULL))
		;
}
