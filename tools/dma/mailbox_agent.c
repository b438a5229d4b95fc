// SPDX-License-Identifier: GPL-2.0
/*
 * The agent's end of a mailbox, which it reaches by copies. Those use the engine that is
 * being measured, so during a run there are only two small ones for each PULSE.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/byteorder.h"
#include "base/clock.h"
#include "dma/checksum.h"
#include "dma/letter.h"
#include "dma/queue.h"
#include "dma/transport.h"

#define COPY_TIMEOUT_MS		DPUSCOPE_WIRE_SILENCE_MS
/* Longer than the time between pulses, each of which reads the mailbox too. */
#define LONGEST_PAUSE_NS	(2 * DPUSCOPE_WIRE_PULSE_IDLE_MS * NSEC_PER_MSEC)
#define KNOCK_PAUSE_NS		(2 * NSEC_PER_MSEC)
#define REWRITE_MS		100

#define DOOR			offsetof(struct dpuscope_wire_mailbox, door)
#define BOARD			offsetof(struct dpuscope_wire_mailbox, board)
#define SEAT(index)		(offsetof(struct dpuscope_wire_mailbox, seats) + \
				 (index) * sizeof(struct dpuscope_wire_seat))
#define TO_HOST			offsetof(struct dpuscope_wire_seat, to_host)
#define TO_AGENT		offsetof(struct dpuscope_wire_seat, to_agent)

/* Our copies of the parts that we use. */
struct parts {
	struct dpuscope_wire_door door;
	struct dpuscope_wire_board board;
	struct dpuscope_wire_letter to_host;
	struct dpuscope_wire_letter to_agent;
};

/**
 * struct visit - the agent's end
 * @seat: the offset of our seat in the mailbox, or 0 before we have one
 * @pulsing: our newest message is a PULSE, which need not arrive
 * @changed: our letter is newer than what the mailbox holds
 * @rewrite_due_ns: when to write it again, if its message has still not been taken
 * @awaited_since_ns: when we sent a message that the host will answer; 0 once it has
 * @deadline_ns: when to give up, unless the host's beat changes
 */
struct visit {
	struct dma_relay relay;
	int channel;
	struct dma_alias alias;
	struct dma_queue queue;
	struct dma_local key;
	uint64_t max_copy_bytes;
	size_t seat;
	struct exchange exchange;
	bool pulsing;
	bool changed;
	uint64_t rewrite_due_ns;
	uint64_t awaited_since_ns;
	__le32 beat;
	uint64_t deadline_ns;
	struct parts parts;
};

enum way { FROM_MAILBOX, TO_MAILBOX };

/* Every copy is fenced, so each read pushes the writes before it to the host. */
static int copy(struct visit *visit, enum way way, void *part, size_t offset, size_t len)
{
	for (size_t done = 0; done < len; done += visit->max_copy_bytes) {
		struct dma_place ours = { visit->key.lkey, (uintptr_t)part + done };
		struct dma_place hosts = { visit->alias.lkey, visit->alias.addr + offset + done };
		int err = dma_queue_copy_now(&visit->queue, way == TO_MAILBOX ? hosts : ours,
					     way == TO_MAILBOX ? ours : hosts,
					     MIN(len - done, visit->max_copy_bytes),
					     COPY_TIMEOUT_MS);

		if (err == -EIO)
			return error_prefix(-EPIPE,
					    "its mailbox is out of reach, so the command there has probably ended");
		if (err)
			return err;
	}
	return 0;
}

static void note_beat(struct visit *visit, __le32 beat)
{
	if (beat != visit->beat)
		visit->deadline_ns = clock_after_ms(DPUSCOPE_WIRE_MAILBOX_SILENCE_MS);
	visit->beat = beat;
}

static int check_beat(const struct visit *visit)
{
	if (monotonic_ns() < visit->deadline_ns)
		return 0;
	return error_set(ETIMEDOUT, "it has stopped answering");
}

/* Sets our seat if the board shows it, and says whether all are taken. */
static int read_board(struct visit *visit, bool *full)
{
	struct dpuscope_wire_board *board = &visit->parts.board;
	int err = copy(visit, FROM_MAILBOX, board, BOARD, sizeof(*board));

	if (err || !dma_is_sealed(board, sizeof(*board)))
		return err;
	note_beat(visit, board->beat);
	*full = true;
	for (int i = 0; i < DPUSCOPE_WIRE_SEATS; i++) {
		if (le64_to_cpu(board->agent_ids[i]) == visit->exchange.agent_id)
			visit->seat = SEAT(i);
		if (!board->agent_ids[i])
			*full = false;
	}
	return 0;
}

/* Returns 0 with no seat if the agent gives up first. */
static int find_seat(struct visit *visit)
{
	struct dpuscope_wire_door *door = &visit->parts.door;
	uint64_t start_ns = monotonic_ns();
	bool full = false, told = false;

	door->agent_id = cpu_to_le64(visit->exchange.agent_id);
	dma_seal(door, sizeof(*door));
	for (uint64_t round = 0;; round++) {
		struct pollfd fds[] = { {}, { .fd = visit->channel } };
		int err = full ? 0 : copy(visit, TO_MAILBOX, door, DOOR, sizeof(*door));
		uint64_t pause_ns;

		err = err ?: read_board(visit, &full) ?: check_beat(visit);
		if (err || visit->seat)
			return err;
		if (full && !told)
			error_note("the host is busy with %d other agents; waiting",
				   DPUSCOPE_WIRE_SEATS);
		told |= full;

		/* The random part keeps one agent from always writing over another's id. */
		pause_ns = exchange_pause_ns(start_ns, monotonic_ns(), LONGEST_PAUSE_NS / 2);
		pause_ns += dma_checksum(door, sizeof(*door), round) % (pause_ns + KNOCK_PAUSE_NS);
		if (!relay_wait(&visit->relay, fds, ARRAY_SIZE(fds), pause_ns) || fds[1].revents)
			return 0;
	}
}

static bool may_send(const struct visit *visit)
{
	return visit->pulsing || visit->exchange.delivered == visit->exchange.sent;
}

/* The first message is the request, which has no header. */
static bool is_pulse(const struct visit *visit)
{
	struct dpuscope_wire_header header;

	memcpy(&header, visit->parts.to_host.message, sizeof(header));
	return visit->exchange.sent > 1 && le16_to_cpu(header.type) == DPUSCOPE_WIRE_PULSE;
}

static void take_message(struct visit *visit)
{
	uint8_t *message = visit->parts.to_host.message;
	int len = relay_take(visit->channel, message);

	if (!len)
		return;
	visit->changed = true;
	if (len < 0) {
		visit->exchange.closed = true;
		return;
	}
	exchange_send(&visit->exchange, message, len);
	visit->pulsing = is_pulse(visit);
	if (!visit->pulsing)
		visit->awaited_since_ns = monotonic_ns();
}

static int write_letter(struct visit *visit)
{
	struct dpuscope_wire_letter *letter = &visit->parts.to_host;
	struct exchange *exchange = &visit->exchange;
	size_t len = exchange->delivered == exchange->sent ? 0 : exchange->len;

	if (!visit->changed && (may_send(visit) || monotonic_ns() < visit->rewrite_due_ns))
		return 0;
	visit->changed = false;
	visit->rewrite_due_ns = clock_after_ms(REWRITE_MS);
	letter->envelope = exchange_envelope(exchange, 0);
	return copy(visit, TO_MAILBOX, letter, visit->seat + TO_HOST,
		    sizeof(letter->envelope) + len);
}

static int read_message(struct visit *visit, uint16_t len)
{
	struct dpuscope_wire_letter *letter = &visit->parts.to_agent;
	int err = copy(visit, FROM_MAILBOX, letter->message,
		       visit->seat + TO_AGENT + sizeof(letter->envelope), len);

	if (err)
		return err;
	if (!exchange_take(&visit->exchange, letter)) {
		visit->awaited_since_ns = visit->awaited_since_ns ?: monotonic_ns();
		return 0;
	}
	/* The host learns that we took it from our next letter, which is often the reply. */
	visit->changed = true;
	if (may_send(visit))
		visit->awaited_since_ns = 0;
	err = relay_give(visit->channel, letter->message, len);
	return err == -EPIPE ? 0 : err;
}

static int read_letter(struct visit *visit)
{
	struct dpuscope_wire_envelope *envelope = &visit->parts.to_agent.envelope;
	int err = copy(visit, FROM_MAILBOX, envelope, visit->seat + TO_AGENT, sizeof(*envelope));
	uint16_t len;

	if (err || !dma_is_sealed(envelope, sizeof(*envelope)))
		return err;
	if (!exchange_open(&visit->exchange, envelope))
		return error_set(EPIPE, "it closed the connection");
	note_beat(visit, envelope->beat);
	len = exchange_news(&visit->exchange, envelope);
	if (len)
		return read_message(visit, len);
	if (le16_to_cpu(envelope->flags) & DPUSCOPE_WIRE_LETTER_CLOSED)
		return error_set(ECONNRESET, "it closed the connection");
	return 0;
}

/* Returns 0 when the agent has closed the channel, or has stopped the relay. */
static int converse(struct visit *visit)
{
	for (;;) {
		struct pollfd fds[] = { {}, { .events = POLLIN } };
		uint64_t pause_ns = LONGEST_PAUSE_NS;
		int err;

		if (may_send(visit))
			take_message(visit);
		if (visit->exchange.closed)
			return 0;
		err = write_letter(visit) ?: read_letter(visit) ?: check_beat(visit);
		if (err)
			return err;

		fds[1].fd = may_send(visit) ? visit->channel : -1;
		if (visit->awaited_since_ns)
			pause_ns = exchange_pause_ns(visit->awaited_since_ns, monotonic_ns(),
						     pause_ns);
		if (!relay_wait(&visit->relay, fds, ARRAY_SIZE(fds), pause_ns))
			return 0;
	}
}

/* The host would free the seat anyway, but only after a long silence. */
static void leave(struct visit *visit)
{
	struct error_saved failure;

	error_save(&failure);
	visit->exchange.closed = true;
	visit->changed = true;
	if (!write_letter(visit))
		dma_queue_read_back(&visit->queue, &visit->alias, COPY_TIMEOUT_MS);
	error_restore(&failure);
}

static int run(struct dma_relay *relay)
{
	struct visit *visit = (struct visit *)relay;
	int err;

	visit->deadline_ns = clock_after_ms(DPUSCOPE_WIRE_MAILBOX_SILENCE_MS);
	err = find_seat(visit);
	if (err || !visit->seat)
		return err;
	err = converse(visit);
	/* After any other failure the seat is not ours, or the queue no longer works. */
	if (!err || err == -ECONNRESET)
		leave(visit);
	return err == -ECONNRESET ? -EPIPE : err;
}

static void finish(struct dma_relay *relay)
{
	struct visit *visit = (struct visit *)relay;

	dma_queue_destroy(&visit->queue);
	dma_alias_drop(&visit->alias);
	dma_local_release(&visit->key);
	close(visit->channel);
}

static int choose_id(uint64_t *agent_id)
{
	if (getrandom(agent_id, sizeof(*agent_id), 0) != sizeof(*agent_id))
		return error_errno(errno, "cannot make a random id");
	*agent_id |= 1;
	return 0;
}

int relay_agent_mailbox(struct dma_relay **relay, int channel, struct dma_card *card,
			const struct dma_descriptor *host)
{
	struct visit *visit = calloc(1, sizeof(*visit));
	int err;

	if (!visit) {
		close(channel);
		return error_errno(ENOMEM, "cannot start the relay");
	}
	visit->relay = (struct dma_relay){ .run = run, .finish = finish };
	visit->channel = channel;
	visit->max_copy_bytes = card->caps.max_copy_bytes;
	relay_set_nonblocking(channel);
	err = choose_id(&visit->exchange.agent_id) ?:
	      dma_alias_create(&visit->alias, card, host, &host->mailbox) ?:
	      dma_local_register(&visit->key, card, &visit->parts, sizeof(visit->parts)) ?:
	      dma_queue_create(&visit->queue, card, 1, NULL);
	if (!err)
		return relay_start(&visit->relay, relay);
	finish(&visit->relay);
	free(visit);
	return err;
}
