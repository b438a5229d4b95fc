/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the records of a trace one at a time, in their order. The trace is a trace.dat, or the
 * text of "trace-cmd report" or tracefs. This needs no root and no module.
 */
#ifndef DPUSCOPE_TRACE_TRACE_H
#define DPUSCOPE_TRACE_TRACE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/sampling.h"
#include "uapi/dpuscope.h"
#include "uapi/dpuscope_netlink.h"

#define TRACE_DEVICE_LEN	20
#define TRACE_NAMES_LEN		(DPUSCOPE_NR_SLOTS * DPUSCOPE_COUNTER_NAME_LEN)

/* pmu_logger's lines name no device, so they count as this one. */
#define TRACE_PMU_LOGGER	"pmu_logger"

/* This starts the line that "dpuscope record" writes to trace_marker. */
#define TRACE_ORIGIN_MARK	"dpuscope_origin:"

/*
 * A track is a device that the command samples, and not the module: the DPU, or a hooked process.
 * These start the lines in trace_marker that begin one, that hold a sample, and that compare its
 * clock with the host's. Readers that do not know them see the module's devices alone.
 */
#define TRACE_TRACK_MARK	"dpuscope_track:"
#define TRACE_COUNTS_MARK	"dpuscope_counts:"
#define TRACE_SYNC_MARK		"dpuscope_sync:"

/* The name of the DPU's track, and what precedes the pid in that of a process. */
#define TRACE_DPU		"dpu"
#define TRACE_PROCESS		"pid-"

#define TRACE_TITLE_LEN		32
/* The line that begins a track is logged within this time of the reading that it holds. */
#define TRACE_TRACK_DELAY_NS	(4 * NSEC_PER_MSEC)
#define TRACE_MIN_DRIFT_PPB	(-999999999LL)

enum trace_kind {
	TRACE_SAMPLE,
	TRACE_RUN,
	TRACE_ORIGIN,
	TRACE_TRACK,
	TRACE_SYNC,
	/* The ring buffer dropped events. This record has no device and no time. */
	TRACE_DROP,
};

/* The counts of one period, which ends at its record's time unless it is a track's. */
struct trace_sample {
	/* A line of pmu_logger's is bare: it lacks the next four members. */
	bool bare;
	/* The last sample of a capture covers only part of a period, and the first has @seq 0. */
	bool last;
	uint64_t seq;
	uint64_t interval_ns;
	uint64_t cycles_hz;
	uint64_t cycles;
	/* A track has no cycles. Its sample is logged later, and ends at @clock_ns of its clock. */
	bool of_track;
	uint64_t clock_ns;
	/* @names has a word for each of the @nr deltas, with one space between the words. */
	unsigned int nr;
	const char *names;
	/* Unless this is 0, samples that have the same number have the same names. */
	uint64_t names_number;
	uint64_t deltas[SAMPLING_MAX_COUNTERS];
};

/* One direction of a run, which ends at its record's time. */
struct trace_run {
	bool to_dpu;
	bool by_dpu;
	bool failed;
	uint64_t size_bytes;
	uint64_t bytes;
	uint64_t time_ns;
};

struct trace_origin {
	char path[DPUSCOPE_NAME_LEN];
	bool emulated;
};

/* @now_ns is the host's monotonic clock when the line was logged. */
struct trace_track {
	char title[TRACE_TITLE_LEN];
	uint64_t now_ns;
};

/*
 * A track's clock read @far_ns when the host's monotonic clock read @near_ns, and it gains
 * @drift_ppb. A time that is converted so is wrong by @error_ns at most. If that is 0, the drift
 * and the error are unknown. The DPU's date was @date_offset_ns ahead of the host's.
 */
struct trace_sync {
	uint64_t far_ns;
	uint64_t near_ns;
	uint64_t error_ns;
	int64_t drift_ppb;
	uint64_t drift_error_ppb;
	int64_t date_offset_ns;
	uint64_t round_trips;
};

/*
 * @stamp is the reading of the trace's clock, or 0 if the line has none. @in_ns is set if the
 * file presents it as a time, and not as bare ticks. @device is padded with NULs. @dropped is
 * 0 if it is unknown.
 */
struct trace_record {
	enum trace_kind kind;
	bool in_ns;
	uint64_t stamp;
	char device[TRACE_DEVICE_LEN];
	union {
		struct trace_sample sample;
		struct trace_run run;
		struct trace_origin origin;
		struct trace_track track;
		struct trace_sync sync;
		uint64_t dropped;
	};
};

/* @record is valid only during the call. An error ends the reading, which returns it. */
typedef int (*trace_handler)(const struct trace_record *record, void *arg);

/* An open file. The members after @is_dat are known once it has been read. */
struct trace {
	const char *name;
	int fd;
	/* This is its length when it was opened, so that each reading gives the same records. */
	uint64_t bytes;
	bool is_dat;
	/* This is text with a header from trace-cmd or tracefs. */
	bool has_header;
	/* This is the clock that a trace.dat names, if that does not count nanoseconds. */
	const char *tick_clock;
	bool truncated;
	/* This counts the records of ours that made no sense and were left out. */
	uint64_t damaged;
	uint64_t first_damaged_line;
};

/* "-" is standard input. @name must outlive @trace. */
int trace_open(struct trace *trace, const char *name);
void trace_close(struct trace *trace);

/* Gives @handler every record from the start. A trace can be read any number of times. */
int trace_read(struct trace *trace, trace_handler handler, void *arg);

#endif
