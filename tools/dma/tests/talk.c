// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "dma/tests/rig.h"
#include "dma/tests/talk.h"

int talk_channel(int *ours)
{
	int ends[2];

	assert_ok(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
	*ours = ends[0];
	return ends[1];
}

bool talk_is_ready(int channel, int timeout_ms)
{
	struct pollfd fd = { .fd = channel, .events = POLLIN };

	return poll(&fd, 1, timeout_ms) == 1;
}

static void compose(uint8_t *message, size_t len, unsigned int seed)
{
	rig_fill(message, len, seed);
	message[0] |= 0x80;
}

void talk_say(int channel, size_t len, unsigned int seed)
{
	uint8_t message[DPUSCOPE_WIRE_MAX_MESSAGE];

	compose(message, len, seed);
	assert_int_equal(send(channel, message, len, MSG_NOSIGNAL), len);
}

void talk_hear(int channel, size_t len, unsigned int seed)
{
	uint8_t message[DPUSCOPE_WIRE_MAX_MESSAGE + 1], wanted[DPUSCOPE_WIRE_MAX_MESSAGE];

	compose(wanted, len, seed);
	assert_true(talk_is_ready(channel, PATIENCE_MS));
	assert_int_equal(read(channel, message, sizeof(message)), len);
	assert_memory_equal(message, wanted, len);
}

void talk_hear_end(int channel)
{
	char byte;

	assert_true(talk_is_ready(channel, PATIENCE_MS));
	assert_int_equal(read(channel, &byte, 1), 0);
}

void talk_both_ways(int one, int other)
{
	static const size_t lens[] = { 1, 8, 63, 64, 65, 1000, DPUSCOPE_WIRE_MAX_MESSAGE, 2 };

	for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
		talk_say(one, lens[i], i);
		talk_hear(other, lens[i], i);
		talk_say(other, lens[i], 100 + i);
		talk_hear(one, lens[i], 100 + i);
	}
}
