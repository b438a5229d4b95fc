// SPDX-License-Identifier: GPL-2.0
/* Every allowance here is the most that the job can have caused, so none of it seems foreign. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "results/foreign.h"

/* Ethernet with a VLAN tag and its checksum, IPv6, and RoCE's or TCP's own headers. */
#define PACKET_HEADER_BYTES	96
/* What only some packets of an operation have: an address, a key, immediate data and padding. */
#define OP_HEADER_BYTES		32
#define ASSUMED_MTU_BYTES	1024
/* The control messages of a run, with those that fetch its latencies, and the pulses. */
#define CONTROL_RUN_BYTES	(16 << 10)
#define CONTROL_BYTES_PER_S	(16 << 10)

#define LARGE_SHARE		0.05
/* A quiet network's own chatter is below this. */
#define LARGE_BYTES_PER_S	(128 << 10)

static double data_packets(const struct foreign_own *own, unsigned int direction)
{
	return (double)own->bytes[direction] / (own->mtu_bytes ?: ASSUMED_MTU_BYTES) +
	       own->ops[direction];
}

/*
 * Each packet of data may bring an ACK or a request the other way, and a notice with its ACK.
 * The counter says how many there were, unless it counts packets that were merged as one.
 */
static double own_packets(const struct foreign_own *own, unsigned int direction, double counted)
{
	double data = data_packets(own, DPUSCOPE_TO_HOST) + data_packets(own, DPUSCOPE_TO_DPU);
	double least = fmax((double)own->bytes[direction] / (own->mtu_bytes ?: ASSUMED_MTU_BYTES),
			    own->ops[direction]);

	return fmax(fmin(counted, 2 * data), least);
}

static double allowance(const struct foreign_own *own, unsigned int direction, double packets,
			uint64_t time_ns)
{
	return own->bytes[direction] + PACKET_HEADER_BYTES * own_packets(own, direction, packets) +
	       OP_HEADER_BYTES * ((double)own->ops[DPUSCOPE_TO_HOST] + own->ops[DPUSCOPE_TO_DPU]) +
	       CONTROL_RUN_BYTES * own->runs + (double)CONTROL_BYTES_PER_S * time_ns / NSEC_PER_SEC;
}

/* Returns NaN for a counter that is missing or has fallen. */
static double rise(const struct traffic_total *before, const struct traffic_total *after,
		   enum traffic_figure figure)
{
	if (!before->has[figure] || !after->has[figure] || after->of[figure] < before->of[figure])
		return NAN;
	return after->of[figure] - before->of[figure];
}

static struct foreign unknown(const char *why)
{
	struct foreign foreign = {};

	snprintf(foreign.unknown, sizeof(foreign.unknown), "%s", why);
	return foreign;
}

struct foreign foreign_between(const struct traffic_total *before,
			       const struct traffic_total *after, uint64_t time_ns,
			       const struct foreign_own *own)
{
	struct foreign foreign = { .time_ns = time_ns, .sees = after->sees };

	if (before->unknown || after->unknown)
		return unknown(before->unknown ?: after->unknown);
	for (unsigned int direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++) {
		bool in = direction == DPUSCOPE_TO_HOST;
		double bytes = rise(before, after, in ? TRAFFIC_BYTES_IN : TRAFFIC_BYTES_OUT);
		double packets = rise(before, after, in ? TRAFFIC_PACKETS_IN : TRAFFIC_PACKETS_OUT);
		double excess = bytes - allowance(own, direction, packets, time_ns);

		if (isnan(bytes))
			return unknown("a counter was reset during the runs");
		if (bytes < own->bytes[direction])
			return unknown("the counters show less than the job itself moved");
		if (excess > 0 && excess <= own->resent_bytes)
			return unknown("it cannot be told from the job's own retransmissions");
		foreign.bytes[direction] = fmax(excess - own->resent_bytes, 0);
	}
	return foreign;
}

void foreign_add(struct foreign *to, const struct foreign *more)
{
	for (unsigned int direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++)
		to->bytes[direction] += more->bytes[direction];
	to->time_ns += more->time_ns;
	to->sees |= more->sees;
	if (!*to->unknown)
		memcpy(to->unknown, more->unknown, sizeof(to->unknown));
}

double foreign_bytes_per_s(const struct foreign *foreign)
{
	if (*foreign->unknown || !foreign->time_ns)
		return NAN;
	return 1e9 * (foreign->bytes[DPUSCOPE_TO_HOST] + foreign->bytes[DPUSCOPE_TO_DPU]) /
	       foreign->time_ns;
}

bool foreign_is_large(double bytes_per_s, double own_bytes_per_s)
{
	return bytes_per_s >= LARGE_BYTES_PER_S && bytes_per_s >= LARGE_SHARE * own_bytes_per_s;
}
