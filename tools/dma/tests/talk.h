/* SPDX-License-Identifier: GPL-2.0 */
/* Messages on a channel, for the tests of both transports. */
#ifndef DPUSCOPE_DMA_TESTS_TALK_H
#define DPUSCOPE_DMA_TESTS_TALK_H

#include <stdbool.h>
#include <stddef.h>

/* Returns the end for a relay, and sets *@ours to the other. */
int talk_channel(int *ours);

bool talk_is_ready(int channel, int timeout_ms);

/* The message's bytes follow from @seed, and it is never a PULSE. */
void talk_say(int channel, size_t len, unsigned int seed);
void talk_hear(int channel, size_t len, unsigned int seed);
void talk_hear_end(int channel);

/* Messages of many lengths go both ways in turn, starting with @one. */
void talk_both_ways(int one, int other);

#endif
