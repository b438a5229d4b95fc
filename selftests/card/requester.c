// SPDX-License-Identifier: GPL-2.0
/* The requester's half of RDMA: it sends a packet for each request, and takes the answers. */
#include <sched.h>

#include "card.h"
#include "wqe.h"

/* A QP gives up on a peer that is not there after this time, as with timeout 14 and 7 retries. */
#define RETRY_NS	500000000

static enum reason find_data(const struct qp *qp, const struct request *request,
			     struct pieces *pieces)
{
	uint8_t opcode = field_get(request->wqe, WQE_OPCODE);
	uint32_t at = wqe_first_data(opcode), end = field_get(request->wqe, WQE_SEGMENTS);
	const uint8_t *segment = wqe_segment(qp, request->block, at);
	enum reason reason = REASON_NONE;

	pieces->nr = 0;
	if (at < end && field_get(segment, SEGMENT_INLINE)) {
		const uint8_t *data = segment + INLINE_HEADER_BYTES;
		size_t before_end = qp->queue + qp->queue_len * BLOCK_BYTES - data;
		size_t first = MIN(request->length, before_end);

		pieces->each[pieces->nr++] = (struct iovec){ (void *)data, first };
		pieces->each[pieces->nr++] = (struct iovec){ qp->queue, request->length - first };
		return opcode == WQE_OPCODE_READ ? REASON_FIELD : REASON_NONE;
	}
	for (; at < end && !reason; at++)
		reason = pieces_add_segment(pieces, qp->pd, wqe_segment(qp, request->block, at),
					    opcode == WQE_OPCODE_READ ? KEY_WRITE : KEY_READ);
	return reason;
}

static void send_packet(struct qp *qp, struct request *request)
{
	struct link *link = qp->outbound;
	struct packet *packet = &link->packets[link->sent % LINK_PACKETS];

	request->reason = find_data(qp, request, &packet->pieces);
	if (request->reason) {
		request->syndrome = SYNDROME_PROTECTION;
		return;
	}
	packet->pid = qp->object.context->pid;
	packet->opcode = field_get(request->wqe, WQE_OPCODE);
	packet->solicited = field_get(request->wqe, WQE_SOLICITED);
	packet->impatient = !qp->rnr_retries;
	packet->moves_data = qp->object.context->options->data;
	packet->immediate = field_get(request->wqe, WQE_IMMEDIATE);
	packet->rkey = field_get(request->wqe, WQE_REMOTE_KEY);
	packet->address = field_get(request->wqe, WQE_REMOTE_ADDRESS);
	packet->length = request->length;
	packet->state = PACKET_SENT;
	request->packet = packet;
	qp->nr_sent++;
	__atomic_store_n(&link->sent, link->sent + 1, __ATOMIC_RELEASE);
}

static void send_packets(struct qp *qp)
{
	if (!link_leads_to(qp->outbound, qp->peer) && !qp->nr_sent)
		qp->outbound = link_find(qp->peer);
	while (link_leads_to(qp->outbound, qp->peer) && qp->nr_sent < LINK_PACKETS &&
	       qp->outbound->sent - qp->outbound->answered < LINK_PACKETS &&
	       qp->executed + qp->nr_sent < qp->fetched) {
		struct request *request = request_at(qp, qp->executed + qp->nr_sent);

		if (!request->for_peer || request->syndrome ||
		    (qp->nr_sent && request_is_fenced(request)))
			return;
		send_packet(qp, request);
	}
}

/* Returns whether the oldest request that has not been carried out has its outcome now. */
static bool take_answer(struct qp *qp, struct request *request, uint64_t now)
{
	const struct packet *packet = request->packet;

	if (request->syndrome)
		return true;
	if (packet && __atomic_load_n(&packet->state, __ATOMIC_ACQUIRE) == PACKET_ANSWERED) {
		request->syndrome = packet->syndrome;
		request->reason = packet->reason;
		qp->nr_sent--;
		return true;
	}
	qp->waiting_ns = qp->waiting_ns ?: now;
	if (now - qp->waiting_ns < RETRY_NS)
		return false;
	qp->waiting_ns = now;
	if (link_is_alive(qp->outbound, qp->peer))
		return false;
	requester_withdraw(qp);
	request->syndrome = SYNDROME_RETRIES;
	request->reason = REASON_QUEUE;
	return true;
}

void requester_step(struct qp *qp)
{
	uint64_t now = now_ns();

	send_packets(qp);
	while (qp_next_request(qp) && qp_next_request(qp)->for_peer &&
	       take_answer(qp, qp_next_request(qp), now)) {
		qp->executed++;
		qp->waiting_ns = 0;
		engine_active_ns = now;
	}
}

void requester_withdraw(struct qp *qp)
{
	for (; qp->nr_sent; qp->nr_sent--) {
		struct packet *packet = request_at(qp, qp->executed + qp->nr_sent - 1)->packet;
		uint32_t state = PACKET_SENT;

		if (!link_leads_to(qp->outbound, qp->peer) ||
		    __atomic_compare_exchange_n(&packet->state, &state, PACKET_WITHDRAWN, false,
						__ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
			continue;
		while (__atomic_load_n(&packet->state, __ATOMIC_ACQUIRE) == PACKET_TAKEN &&
		       link_is_alive(qp->outbound, qp->peer))
			sched_yield();
	}
	qp->waiting_ns = 0;
}
