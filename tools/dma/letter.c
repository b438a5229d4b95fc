// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "base/byteorder.h"
#include "base/util.h"
#include "dma/checksum.h"
#include "dma/letter.h"

#define SHORTEST_PAUSE_NS	(50 * NSEC_PER_USEC)

void exchange_send(struct exchange *exchange, const void *message, uint16_t len)
{
	exchange->sent++;
	exchange->len = len;
	exchange->message_checksum = dma_checksum(message, len,
						  exchange->agent_id + exchange->sent);
}

struct dpuscope_wire_envelope exchange_envelope(const struct exchange *exchange, uint32_t beat)
{
	struct dpuscope_wire_envelope envelope = {
		.agent_id = cpu_to_le64(exchange->agent_id),
		.number = cpu_to_le64(exchange->sent),
		.taken = cpu_to_le64(exchange->taken),
		.message_checksum = cpu_to_le64(exchange->message_checksum),
		.beat = cpu_to_le32(beat),
		.len = cpu_to_le16(exchange->len),
		.flags = cpu_to_le16(exchange->closed ? DPUSCOPE_WIRE_LETTER_CLOSED : 0),
	};

	dma_seal(&envelope, sizeof(envelope));
	return envelope;
}

bool exchange_open(struct exchange *exchange, const struct dpuscope_wire_envelope *envelope)
{
	uint64_t taken = le64_to_cpu(envelope->taken);

	if (!dma_is_sealed(envelope, sizeof(*envelope)) ||
	    le64_to_cpu(envelope->agent_id) != exchange->agent_id)
		return false;
	if (taken > exchange->delivered && taken <= exchange->sent)
		exchange->delivered = taken;
	return true;
}

uint16_t exchange_news(const struct exchange *exchange,
		       const struct dpuscope_wire_envelope *envelope)
{
	uint16_t len = le16_to_cpu(envelope->len);

	if (le64_to_cpu(envelope->number) <= exchange->taken || len > DPUSCOPE_WIRE_MAX_MESSAGE)
		return 0;
	return len;
}

bool exchange_take(struct exchange *exchange, const struct dpuscope_wire_letter *letter)
{
	uint16_t len = exchange_news(exchange, &letter->envelope);
	uint64_t number = le64_to_cpu(letter->envelope.number);

	if (!len || le64_to_cpu(letter->envelope.message_checksum) !=
		    dma_checksum(letter->message, len, exchange->agent_id + number))
		return false;
	exchange->taken = number;
	return true;
}

uint64_t exchange_pause_ns(uint64_t since_ns, uint64_t now_ns, uint64_t longest_ns)
{
	return MIN(MAX((now_ns - since_ns) / 8, SHORTEST_PAUSE_NS), longest_ns);
}
