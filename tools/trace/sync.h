/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Compares another machine's clock with ours by round trips. The far clock was read at some
 * moment between the question and the answer, whichever way took longer. So each trip gives the
 * offset to within half of its own length, and two trips give the drift.
 */
#ifndef DPUSCOPE_TRACE_SYNC_H
#define DPUSCOPE_TRACE_SYNC_H

#include <stddef.h>

#include "trace/trace.h"

#define SYNC_MAX_TRIPS	256

struct sync_trip {
	uint64_t sent_ns;
	uint64_t far_ns;
	uint64_t received_ns;
};

/* Each of @trips is the shortest of 2^@shift in a row, so memory does not grow with time. */
struct sync {
	struct sync_trip trips[SYNC_MAX_TRIPS];
	size_t nr;
	unsigned int shift;
	uint64_t total;
};

/* Both clocks must have gone forward since the trip before. */
void sync_add(struct sync *sync, const struct sync_trip *trip);

/* Gives the offset alone, with no bound on the error. There must be a trip. */
void sync_guess(const struct sync *sync, struct trace_sync *result);

/* Gives the line that has the least error from @first_ns to @last_ns of the far clock. */
void sync_fit(const struct sync *sync, uint64_t first_ns, uint64_t last_ns,
	      struct trace_sync *result);

/* Converts a reading of the far clock to ours. */
uint64_t sync_convert(const struct trace_sync *line, uint64_t far_ns);

#endif
