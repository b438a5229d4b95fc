// SPDX-License-Identifier: GPL-2.0
/*
 * The host's end of a mailbox. An agent can write any of that memory at any time, so
 * we keep our own state elsewhere, and look only at copies of what it holds.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/byteorder.h"
#include "base/clock.h"
#include "dma/checksum.h"
#include "dma/letter.h"
#include "dma/transport.h"

#define SEATS		DPUSCOPE_WIRE_SEATS
/* The longest pauses with an agent seated, and with none. Polling uses no DMA here. */
#define SEATED_PAUSE_NS	(10 * NSEC_PER_MSEC)
#define IDLE_PAUSE_NS	(50 * NSEC_PER_MSEC)

/* It is free while the exchange's agent_id is 0. At @deadline_ns it is freed. */
struct seat {
	struct dpuscope_wire_seat *shared;
	struct exchange exchange;
	int channel;
	uint64_t deadline_ns;
};

/**
 * struct mailbox - the host's end
 * @next_seat: seats are given in turn, so that a late write seldom meets a new agent
 * @awaited_since_ns: when we last wrote something that an agent will answer
 */
struct mailbox {
	struct dma_relay relay;
	struct dpuscope_wire_mailbox *shared;
	dma_channel_fn *open_channel;
	void *arg;
	struct seat seats[SEATS];
	unsigned int next_seat;
	uint32_t beat;
	uint64_t beat_due_ns;
	uint64_t awaited_since_ns;
};

/* The fences keep the compiler from reading the shared memory in place of the copy. */
static void fetch(void *copy, const void *shared, size_t len)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	memcpy(copy, shared, len);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static void write_envelope(const struct mailbox *mailbox, const struct seat *seat)
{
	seat->shared->to_agent.envelope = exchange_envelope(&seat->exchange, mailbox->beat);
}

static void write_board(const struct mailbox *mailbox)
{
	struct dpuscope_wire_board board = { .beat = cpu_to_le32(mailbox->beat) };

	for (int i = 0; i < SEATS; i++)
		board.agent_ids[i] = cpu_to_le64(mailbox->seats[i].exchange.agent_id);
	dma_seal(&board, sizeof(board));
	/* An agent that sees its seat must not find the previous agent's letter there. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	mailbox->shared->board = board;
}

static void free_seat(struct mailbox *mailbox, struct seat *seat)
{
	close(seat->channel);
	seat->exchange = (struct exchange){};
	write_envelope(mailbox, seat);
	write_board(mailbox);
}

/* Returns NULL if that agent has a seat already, or if none is free. */
static struct seat *seat_for(struct mailbox *mailbox, uint64_t agent_id)
{
	struct seat *found = NULL;

	for (int i = 0; i < SEATS; i++) {
		struct seat *seat = &mailbox->seats[(mailbox->next_seat + i) % SEATS];

		if (seat->exchange.agent_id == agent_id)
			return NULL;
		if (!found && !seat->exchange.agent_id)
			found = seat;
	}
	return found;
}

static void answer_door(struct mailbox *mailbox)
{
	struct dpuscope_wire_door door;
	struct seat *seat;

	fetch(&door, &mailbox->shared->door, sizeof(door));
	if (!door.agent_id || !dma_is_sealed(&door, sizeof(door)))
		return;
	memset(&mailbox->shared->door, 0, sizeof(door));
	seat = seat_for(mailbox, le64_to_cpu(door.agent_id));
	if (!seat)
		return;
	seat->channel = mailbox->open_channel(mailbox->arg);
	if (seat->channel < 0)
		return;

	relay_set_nonblocking(seat->channel);
	seat->exchange = (struct exchange){ .agent_id = le64_to_cpu(door.agent_id) };
	seat->deadline_ns = clock_after_ms(DPUSCOPE_WIRE_MAILBOX_SILENCE_MS);
	mailbox->next_seat = seat - mailbox->seats + 1;
	mailbox->awaited_since_ns = monotonic_ns();
	write_envelope(mailbox, seat);
	write_board(mailbox);
}

/* Returns false if the agent has left. */
static bool read_letter(struct mailbox *mailbox, struct seat *seat)
{
	struct dpuscope_wire_letter letter;
	uint16_t len;

	fetch(&letter.envelope, &seat->shared->to_host.envelope, sizeof(letter.envelope));
	if (!exchange_open(&seat->exchange, &letter.envelope))
		return true;
	len = exchange_news(&seat->exchange, &letter.envelope);
	fetch(letter.message, seat->shared->to_host.message, len);
	if (exchange_take(&seat->exchange, &letter)) {
		write_envelope(mailbox, seat);
		/* An agent that the module has dropped cannot keep its seat by talking. */
		if (!relay_give(seat->channel, letter.message, len))
			seat->deadline_ns = clock_after_ms(DPUSCOPE_WIRE_MAILBOX_SILENCE_MS);
	}
	return !(le16_to_cpu(letter.envelope.flags) & DPUSCOPE_WIRE_LETTER_CLOSED);
}

static bool may_send(const struct seat *seat)
{
	const struct exchange *exchange = &seat->exchange;

	return exchange->agent_id && !exchange->closed && exchange->delivered == exchange->sent;
}

static void write_letter(struct mailbox *mailbox, struct seat *seat)
{
	uint8_t message[DPUSCOPE_WIRE_MAX_MESSAGE];
	int len = relay_take(seat->channel, message);

	if (!len)
		return;
	if (len < 0) {
		seat->exchange.closed = true;
	} else {
		exchange_send(&seat->exchange, message, len);
		memcpy(seat->shared->to_agent.message, message, len);
	}
	write_envelope(mailbox, seat);
	mailbox->awaited_since_ns = monotonic_ns();
}

/* Returns whether the seat is still taken. */
static bool serve_seat(struct mailbox *mailbox, struct seat *seat)
{
	if (!seat->exchange.agent_id)
		return false;
	if (!read_letter(mailbox, seat) || monotonic_ns() >= seat->deadline_ns) {
		free_seat(mailbox, seat);
		return false;
	}
	if (may_send(seat))
		write_letter(mailbox, seat);
	return true;
}

static void beat(struct mailbox *mailbox)
{
	if (monotonic_ns() < mailbox->beat_due_ns)
		return;
	mailbox->beat++;
	mailbox->beat_due_ns = clock_after_ms(DPUSCOPE_WIRE_MAILBOX_BEAT_MS);
	for (int i = 0; i < SEATS; i++)
		write_envelope(mailbox, &mailbox->seats[i]);
	write_board(mailbox);
}

static int run(struct dma_relay *relay)
{
	struct mailbox *mailbox = (struct mailbox *)relay;
	struct pollfd fds[1 + SEATS];
	uint64_t pause_ns;

	do {
		bool seated = false;

		beat(mailbox);
		if (!relay_is_stopping(relay))
			answer_door(mailbox);
		for (int i = 0; i < SEATS; i++) {
			struct seat *seat = &mailbox->seats[i];

			seated |= serve_seat(mailbox, seat);
			fds[1 + i].fd = may_send(seat) ? seat->channel : -1;
			fds[1 + i].events = POLLIN;
		}
		if (!seated && relay_is_stopping(relay))
			break;
		pause_ns = exchange_pause_ns(mailbox->awaited_since_ns, monotonic_ns(),
					     seated ? SEATED_PAUSE_NS : IDLE_PAUSE_NS);
	} while (relay_wait(relay, fds, ARRAY_SIZE(fds), pause_ns));
	return 0;
}

static void finish(struct dma_relay *relay)
{
	struct mailbox *mailbox = (struct mailbox *)relay;

	for (int i = 0; i < SEATS; i++)
		if (mailbox->seats[i].exchange.agent_id)
			free_seat(mailbox, &mailbox->seats[i]);
}

int dma_relay_host_mailbox(struct dma_relay **relay, struct dpuscope_wire_mailbox *memory,
			   dma_channel_fn *open_channel, void *arg)
{
	struct mailbox *mailbox = malloc(sizeof(*mailbox));

	if (!mailbox)
		return error_errno(ENOMEM, "cannot start the relay");
	*mailbox = (struct mailbox) {
		.relay = { .run = run, .finish = finish },
		.shared = memory,
		.open_channel = open_channel,
		.arg = arg,
	};
	for (int i = 0; i < SEATS; i++)
		mailbox->seats[i].shared = &memory->seats[i];
	return relay_start(&mailbox->relay, relay);
}
