/* SPDX-License-Identifier: GPL-2.0 */
/* A reliable connection for hostile-agent and hostile-host. What they did not plan for is fatal. */
#ifndef DPUSCOPE_HOSTILE_LINK_H
#define DPUSCOPE_HOSTILE_LINK_H

#include <fcntl.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "hostile-wire.h"

#define DATA_BYTES	(2 * DPUSCOPE_WIRE_MAX_MESSAGE)
#define LANE_RING	4
/* Longer than any deadline of the side that is under test. */
#define PATIENCE_MS	60000

/**
 * struct link - one connection, with one request at a time
 * @events: its own, so that connections do not take each other's
 * @id: with the QP
 * @cq: for both queues
 * @mr: all of the link from @data on, open to the peer
 * @nr_slots: receives that stay posted
 * @received: how many have completed
 * @taken: and how many of them were looked at
 * @lengths: by slot
 * @busy: a request is under way
 * @status: of the last one
 * @broken: a receive has failed
 * @closed: the peer has disconnected
 * @data: the source or the destination of requests
 * @slots: of the receives
 */
struct link {
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	unsigned int nr_slots;
	unsigned int received;
	unsigned int taken;
	uint32_t lengths[DPUSCOPE_WIRE_CONTROL_RING];
	bool busy;
	enum ibv_wc_status status;
	bool broken;
	bool closed;
	uint8_t data[DATA_BYTES];
	uint8_t slots[][DPUSCOPE_WIRE_MAX_MESSAGE];
};

/* Part of the peer's memory. */
struct place {
	uint64_t addr;
	uint32_t rkey;
};

static inline uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

static inline void sleep_briefly(uint64_t since_ms, const char *what)
{
	if (now_ms() - since_ms > PATIENCE_MS)
		errx(1, "gave up waiting for %s", what);
	usleep(500);
}

static inline struct rdma_event_channel *channel_open(void)
{
	struct rdma_event_channel *events = rdma_create_event_channel();

	if (!events || fcntl(events->fd, F_SETFL, O_NONBLOCK))
		err(1, "rdma_create_event_channel");
	return events;
}

/* For rdma_ack_cm_event(). */
static inline struct rdma_cm_event *channel_wait(struct rdma_event_channel *events)
{
	uint64_t since_ms = now_ms();
	struct rdma_cm_event *event;

	while (rdma_get_cm_event(events, &event))
		sleep_briefly(since_ms, "a connection event");
	return event;
}

static inline struct link *link_create(unsigned int nr_slots)
{
	struct link *link = calloc(1, sizeof(*link) + nr_slots * sizeof(*link->slots));

	if (!link)
		err(1, "calloc");
	link->nr_slots = nr_slots;
	link->events = channel_open();
	return link;
}

static inline void link_post_receive(struct link *link, unsigned int slot)
{
	struct ibv_sge sge = { (uintptr_t)link->slots[slot], sizeof(*link->slots), link->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = slot + 1, .sg_list = &sge, .num_sge = 1 }, *bad;

	link->broken |= !!ibv_post_recv(link->id->qp, &wr, &bad);
}

/* @link->id has its device. */
static inline void link_equip(struct link *link)
{
	struct ibv_qp_init_attr attr = {
		.cap = { 1, link->nr_slots, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};

	link->cq = ibv_create_cq(link->id->verbs, link->nr_slots + 2, NULL, NULL, 0);
	attr.send_cq = link->cq;
	attr.recv_cq = link->cq;
	if (!link->cq || rdma_create_qp(link->id, NULL, &attr))
		err(1, "rdma_create_qp");
	link->mr = ibv_reg_mr(link->id->qp->pd, link->data,
			      DATA_BYTES + link->nr_slots * sizeof(*link->slots),
			      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
			      IBV_ACCESS_REMOTE_WRITE);
	if (!link->mr)
		err(1, "ibv_reg_mr");
	for (unsigned int slot = 0; slot < link->nr_slots; slot++)
		link_post_receive(link, slot);
}

static inline struct rdma_conn_param link_param(const void *data, size_t len)
{
	return (struct rdma_conn_param){
		.private_data = len ? data : NULL,
		.private_data_len = len,
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};
}

/* Events come first, so that all that arrived before the end is seen with it. */
static inline void link_poll(struct link *link)
{
	struct rdma_cm_event *event;
	struct ibv_wc wc;

	if (!rdma_get_cm_event(link->events, &event)) {
		link->closed |= event->event != RDMA_CM_EVENT_ESTABLISHED;
		rdma_ack_cm_event(event);
	}
	while (ibv_poll_cq(link->cq, 1, &wc) > 0) {
		if (!wc.wr_id) {
			link->busy = false;
			link->status = wc.status;
		} else if (wc.status) {
			link->broken = true;
		} else {
			link->lengths[wc.wr_id - 1] = wc.byte_len;
			link->received++;
		}
	}
}

static inline bool link_is_over(const struct link *link)
{
	return link->closed || link->broken;
}

static inline bool link_has_message(struct link *link)
{
	link_poll(link);
	return link->taken != link->received;
}

/* After link_has_message(). Returns the length. */
static inline size_t link_take(struct link *link, union message *to)
{
	unsigned int slot = link->taken++ % link->nr_slots;
	size_t len = link->lengths[slot];

	memset(to, 0, sizeof(*to));
	memcpy(to, link->slots[slot], len);
	link_post_receive(link, slot);
	return len;
}

/* Moves the first @len bytes of @link->data, and waits for the result. */
static inline enum ibv_wc_status link_do(struct link *link, enum ibv_wr_opcode opcode, size_t len,
					 struct place place)
{
	struct ibv_sge sge = { (uintptr_t)link->data, len, link->mr->lkey };
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = !!len,
		.opcode = opcode,
		.wr.rdma = { place.addr, place.rkey },
	}, *bad;
	uint64_t since_ms = now_ms();

	if (link->busy || ibv_post_send(link->id->qp, &wr, &bad))
		return IBV_WC_WR_FLUSH_ERR;
	link->busy = true;
	for (link_poll(link); link->busy && !link->closed; link_poll(link))
		sleep_briefly(since_ms, "a completion");
	return link->busy ? IBV_WC_WR_FLUSH_ERR : link->status;
}

static inline void link_send(struct link *link, const void *message, size_t len)
{
	memcpy(link->data, message, len);
	link_do(link, IBV_WR_SEND, len, (struct place){});
}

static inline void link_send_notice(struct link *lane)
{
	link_do(lane, IBV_WR_SEND, 0, (struct place){});
}

static inline void link_free(struct link *link)
{
	if (!link)
		return;
	rdma_disconnect(link->id);
	rdma_destroy_qp(link->id);
	ibv_dereg_mr(link->mr);
	ibv_destroy_cq(link->cq);
	rdma_destroy_id(link->id);
	rdma_destroy_event_channel(link->events);
	free(link);
}

/* An operation that the peer must refuse, and that must bring nothing back. */
static inline void link_trespass(struct link *link, enum ibv_wr_opcode opcode, size_t len,
				 struct place place)
{
	const uint8_t mark = 0xee;
	enum ibv_wc_status status;

	memset(link->data, mark, sizeof(link->data));
	status = link_do(link, opcode, len, place);
	for (size_t i = 0; i < sizeof(link->data); i++)
		if (link->data[i] != mark)
			errx(1, "a forbidden read brought byte %zu", i);
	say("operation %s", status ? "refused" : "ALLOWED");
}

#endif
