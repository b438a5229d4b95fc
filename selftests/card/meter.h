/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts what a program does with a send queue, and how fast. The rate is by the CPU time
 * of the thread that posts, which other programs on the machine hardly disturb. Like
 * timing.h, this file needs nothing else of the card.
 */
#ifndef CARD_METER_H
#define CARD_METER_H

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

/* Reading the CPU time is a system call, so it happens once in this many requests. */
#define METER_STRETCH	32768

struct meter_mark {
	uint64_t requests;
	uint64_t cpu_ns;
};

/* The rate runs from @first to @last, and so leaves out the start and the end. */
struct meter {
	uint64_t requests;
	uint64_t bytes;
	uint64_t doorbells;
	uint64_t completions;
	struct meter_mark first, last;
};

/* Call it after counting the doorbell's requests. */
static inline void meter_doorbell(struct meter *meter)
{
	struct timespec used;

	meter->doorbells++;
	if (meter->requests < meter->last.requests + METER_STRETCH)
		return;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	meter->last.requests = meter->requests;
	meter->last.cpu_ns = used.tv_sec * 1000000000ULL + used.tv_nsec;
	if (!meter->first.requests)
		meter->first = meter->last;
}

/* Writes one line of JSON. It has no rate if there were too few requests for one. */
static inline void meter_print(const struct meter *meter, int fd)
{
	char rate[32] = "null";

	if (meter->last.cpu_ns > meter->first.cpu_ns)
		snprintf(rate, sizeof(rate), "%.0f",
			 1e9 * (meter->last.requests - meter->first.requests) /
			 (meter->last.cpu_ns - meter->first.cpu_ns));
	dprintf(fd, "{\"requests\": %" PRIu64 ", \"bytes\": %" PRIu64 ", \"doorbells\": %" PRIu64
		", \"completions\": %" PRIu64 ", \"requests_per_cpu_s\": %s}\n",
		meter->requests, meter->bytes, meter->doorbells, meter->completions, rate);
}

#endif
