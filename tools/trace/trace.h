/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records of a trace file, in their order and one at a time: a trace.dat,
 * the text of "trace-cmd report", or that of tracefs. Needs no root and no module.
 */
#ifndef DPUSCOPE_TRACE_TRACE_H
#define DPUSCOPE_TRACE_TRACE_H

#include <stdbool.h>
#include <stdint.h>

#include "uapi/dpuscope.h"
#include "uapi/dpuscope_netlink.h"

#define TRACE_DEVICE_LEN	20
#define TRACE_NAMES_LEN		(DPUSCOPE_NR_SLOTS * DPUSCOPE_COUNTER_NAME_LEN)

/* The device of pmu_logger's lines, which name none. */
#define TRACE_PMU_LOGGER	"pmu_logger"

/* Starts the line that "dpuscope record" writes to trace_marker. */
#define TRACE_ORIGIN_MARK	"dpuscope_origin:"

enum trace_kind {
	TRACE_SAMPLE,
	TRACE_RUN,
	TRACE_ORIGIN,
	/* The ring buffer dropped events. It has no device and no time. */
	TRACE_DROP,
};

/**
 * struct trace_sample - one period, which ends at its record's time
 * @bare: a line of pmu_logger's, with none of the next four
 * @last: the partial interval at a stop
 * @seq: 0 at a start
 * @interval_ns: its true length
 * @cycles_hz: or 0
 * @cycles: in the interval
 * @nr: of deltas
 * @names: @nr words, with one space between them
 * @deltas: by those
 */
struct trace_sample {
	bool bare;
	bool last;
	uint64_t seq;
	uint64_t interval_ns;
	uint64_t cycles_hz;
	uint64_t cycles;
	unsigned int nr;
	const char *names;
	uint64_t deltas[DPUSCOPE_NR_SLOTS];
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

/* @time_ns is rounded to microseconds, as text has it. @dropped is 0 if nobody counted. */
struct trace_record {
	enum trace_kind kind;
	uint64_t time_ns;
	char device[TRACE_DEVICE_LEN];
	union {
		struct trace_sample sample;
		struct trace_run run;
		struct trace_origin origin;
		uint64_t dropped;
	};
};

/* @record lasts for the call. An error ends the reading, and is passed on. */
typedef int (*trace_handler)(const struct trace_record *record, void *arg);

enum trace_form {
	TRACE_FORM_TEXT,
	TRACE_FORM_DAT,
	/* No trace, but perhaps the caller's to read from @fd. */
	TRACE_FORM_JSON,
};

/**
 * struct trace - an open file
 * @name: for error texts
 * @fd: of the file, or of a copy if it was a pipe or needed repair
 * @bytes: its length when it was opened, so that each reading gives the same
 * @form: by its first bytes
 * @truncated: it ends in the middle of something. Final after a reading, as the rest are
 * @damaged: records of ours that make no sense, and were left out
 * @first_damaged_line: in text
 */
struct trace {
	const char *name;
	int fd;
	uint64_t bytes;
	enum trace_form form;
	bool truncated;
	uint64_t damaged;
	uint64_t first_damaged_line;
};

/* "-" is standard input. @name must outlive @trace. */
int trace_open(struct trace *trace, const char *name);
void trace_close(struct trace *trace);

/* From the start, as often as needed. */
int trace_read(struct trace *trace, trace_handler handler, void *arg);

#endif
