/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a track's lines, which trace/text_fields.c reads, to trace_marker. */
#ifndef DPUSCOPE_CLI_TRACKS_LOG_H
#define DPUSCOPE_CLI_TRACKS_LOG_H

#include "base/sampling.h"
#include "trace/trace.h"

/* What all tracks of a recording share. @emulated is 1, 0, or -1 if it is unknown. */
struct track_log {
	int fd;
	int emulated;
	uint64_t period_ns;
};

/* Its owner sets @device, @names and @nr, and sets @time_ns to the start of the first sample. */
struct track {
	char device[TRACE_DEVICE_LEN];
	const char *names[SAMPLING_MAX_COUNTERS];
	size_t nr;
	uint64_t time_ns;
	uint64_t seq;
	uint64_t totals[SAMPLING_MAX_COUNTERS];
};

/* A delta of this or more is left out of its sample. */
#define TRACK_UNKNOWN	SAMPLING_MAX_DELTA

/* A line that cannot be written is lost, and the reader of the trace finds the gap. */
/* @title may hold any bytes. */
void track_log_begin(const struct track_log *log, const struct track *track, const char *title);
void track_log_sample(const struct track_log *log, struct track *track, uint64_t time_ns,
		      const uint64_t *deltas, bool last);
void track_log_sync(const struct track_log *log, const struct track *track,
		    const struct trace_sync *sync);

#endif
