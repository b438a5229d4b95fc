/* SPDX-License-Identifier: GPL-2.0 */
/* Works out foreign traffic: what a device's counters show beyond the traffic of a job. */
#ifndef DPUSCOPE_RESULTS_FOREIGN_H
#define DPUSCOPE_RESULTS_FOREIGN_H

#include "base/traffic.h"
#include "uapi/dpuscope.h"

/**
 * struct foreign_own - what a job and its load have sent through the device's port
 * @bytes: the data in each direction
 * @ops: the operations that carried it
 * @mtu_bytes: the most data in one packet, or 0 if that is not known
 * @runs: the runs, each of which has its control messages
 * @resent_bytes: the most that retransmissions can have added
 */
struct foreign_own {
	uint64_t bytes[DPUSCOPE_NR_DIRECTIONS];
	uint64_t ops[DPUSCOPE_NR_DIRECTIONS];
	uint32_t mtu_bytes;
	uint64_t runs;
	double resent_bytes;
};

/* The foreign @bytes during @time_ns, of the kinds in @sees. @unknown is empty, or says why. */
struct foreign {
	uint64_t bytes[DPUSCOPE_NR_DIRECTIONS];
	uint64_t time_ns;
	unsigned int sees;
	char unknown[80];
};

/* Takes two readings on the host that are @time_ns apart. The result is a lower bound. */
struct foreign foreign_between(const struct traffic_total *before,
			       const struct traffic_total *after, uint64_t time_ns,
			       const struct foreign_own *own);

/* Adds the traffic of another time. If either is unknown, so is the sum. */
void foreign_add(struct foreign *to, const struct foreign *more);

/* Returns the rate of both directions together, or NaN. */
double foreign_bytes_per_s(const struct foreign *foreign);

/* Says whether a rate of foreign traffic is large beside a job's own rate. */
bool foreign_is_large(double bytes_per_s, double own_bytes_per_s);

#endif
