/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The model of a device's time. Requests are served in turn, and each completes a fixed
 * latency after its service has ended. This file needs nothing else of the card, so that
 * another stand-in for a device can keep the same time.
 */
#ifndef CARD_TIMING_H
#define CARD_TIMING_H

#include <stdbool.h>
#include <stdint.h>

/* A service is in nanoseconds with this many bits of fraction, so that short ones add up. */
#define TIMING_FRACTION_BITS	32

/**
 * struct timing - a device
 * @latency_ns: from the end of a request's service to its completion
 * @per_op: the shortest service
 * @per_byte: the service of one byte
 * @free: when the device will have served all that it has been given
 */
struct timing {
	uint64_t latency_ns;
	uint64_t per_op;
	uint64_t per_byte;
	__uint128_t free;
};

/* A rate of 0 is no limit. */
static inline struct timing timing_for(uint64_t latency_ns, uint64_t bytes_per_s,
				       uint64_t ops_per_s)
{
	uint64_t second = 1000000000ULL << TIMING_FRACTION_BITS;

	return (struct timing){
		.latency_ns = latency_ns,
		.per_op = ops_per_s ? second / ops_per_s : 0,
		.per_byte = bytes_per_s ? second / bytes_per_s : 0,
	};
}

/* Whether every request is due at once, so that the device needs no clock. */
static inline bool timing_is_instant(const struct timing *timing)
{
	return !(timing->latency_ns | timing->per_op | timing->per_byte);
}

static inline __uint128_t timing_service(const struct timing *timing, uint64_t length)
{
	__uint128_t by_bytes = (__uint128_t)timing->per_byte * length;

	return by_bytes > timing->per_op ? by_bytes : timing->per_op;
}

/* Keeps the device from starting a service before @ns. */
static inline void timing_hold_until(struct timing *timing, uint64_t ns)
{
	__uint128_t until = (__uint128_t)ns << TIMING_FRACTION_BITS;

	if (timing->free < until)
		timing->free = until;
}

/*
 * Serves a request after those before it, and returns when it completes. Call
 * timing_hold_until() first, with the time at which the request's batch arrived.
 */
static inline uint64_t timing_serve(struct timing *timing, __uint128_t service)
{
	timing->free += service;
	return (uint64_t)(timing->free >> TIMING_FRACTION_BITS) + timing->latency_ns;
}

#endif
