/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds out what a trace's clock counts. Text does not name its clock, and a trace.dat may name
 * that of another buffer, so the clock is measured against the samples' own intervals.
 */
#ifndef DPUSCOPE_TRACE_CLOCK_H
#define DPUSCOPE_TRACE_CLOCK_H

#include "trace/trace.h"

/*
 * The clock counts @hz ticks a second. That is 0 if its readings cannot be turned into times:
 * they are absent, or count events, or are too coarse, or have a frequency that is unknown.
 */
struct trace_clock {
	uint64_t hz;
};

/* This reads only as much of the trace as it needs. */
int trace_clock_measure(struct trace_clock *clock, struct trace *trace);

/* The result is rounded to microseconds, as times in text are. It is 0 if it is unknown. */
uint64_t trace_clock_time(const struct trace_clock *clock, uint64_t stamp);

#endif
