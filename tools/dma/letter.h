/* SPDX-License-Identifier: GPL-2.0 */
/* What the two ends of a mailbox's seat do alike. All of this is pure. */
#ifndef DPUSCOPE_DMA_LETTER_H
#define DPUSCOPE_DMA_LETTER_H

#include <stdbool.h>
#include <stdint.h>

#include "uapi/dpuscope_wire_dma.h"

/**
 * struct exchange - one end's own record of a seat, which the other end cannot write
 * @sent: the number of our newest message
 * @delivered: the number of the newest that the other end has taken
 * @taken: the number of the newest that we have taken
 * @len: the length of our newest message
 * @message_checksum: and its checksum
 * @closed: we send no more
 */
struct exchange {
	uint64_t agent_id;
	uint64_t sent;
	uint64_t delivered;
	uint64_t taken;
	uint16_t len;
	uint64_t message_checksum;
	bool closed;
};

/* Makes @message our newest. The caller puts it in the letter. */
void exchange_send(struct exchange *exchange, const void *message, uint16_t len);

/* The envelope for our letter. */
struct dpuscope_wire_envelope exchange_envelope(const struct exchange *exchange, uint32_t beat);

/*
 * The rest take a private copy of what the other end wrote. This one returns whether
 * the envelope is whole and of this agent, and then notes what it says was delivered.
 */
bool exchange_open(struct exchange *exchange, const struct dpuscope_wire_envelope *envelope);

/* The length of the message that such an envelope announces, if we have not taken it; or 0. */
uint16_t exchange_news(const struct exchange *exchange,
		       const struct dpuscope_wire_envelope *envelope);

/* Takes that message, unless it has not all arrived. */
bool exchange_take(struct exchange *exchange, const struct dpuscope_wire_letter *letter);

/*
 * How long to sleep when something has been awaited since @since_ns. It is an eighth of
 * that time, so polling adds little to a short wait and costs little in a long one.
 */
uint64_t exchange_pause_ns(uint64_t since_ns, uint64_t now_ns, uint64_t longest_ns);

#endif
