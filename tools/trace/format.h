/* SPDX-License-Identifier: GPL-2.0 */
/* What the files behind trace/trace.h share. */
#ifndef DPUSCOPE_TRACE_FORMAT_H
#define DPUSCOPE_TRACE_FORMAT_H

#include <limits.h>

#include "base/util.h"
#include "trace/trace.h"

#define TRACE_DAT_MAGIC	"\027\010\104tracing"

enum trace_dat_state {
	TRACE_DAT_WHOLE,
	TRACE_DAT_CUT,
	/* It ends before its data begins. */
	TRACE_DAT_HOPELESS,
};

enum trace_dat_state trace_dat_check(int fd);

/* Makes a file that is TRACE_DAT_CUT readable, in place. */
int trace_dat_repair(int fd);

/* One CPU's data in the file. */
struct trace_extent {
	uint64_t start;
	uint64_t end;
	uint32_t page_bytes;
	bool zstd;
};

typedef int (*trace_extent_handler)(const struct trace_extent *extent, void *arg);

/* Calls @found for each that is of version 6, or compressed with zstd. Returns its first error. */
int trace_dat_find_pages(int fd, trace_extent_handler found, void *arg);

struct tep_handle;
struct trace_pages;

/* NULL without memory. A record lasts until the next call. Damage counts in @trace. */
struct trace_pages *trace_pages_open(struct trace *trace, struct tep_handle *tep,
				     const struct trace_extent *extent);
/* Whether the first chunk unpacks. Only before the first record. */
bool trace_pages_can_start(struct trace_pages *cpu);
struct tep_record *trace_pages_next(struct trace_pages *cpu);
void trace_pages_close(struct trace_pages *cpu);

int trace_dat_read(struct trace *trace, trace_handler handler, void *arg);
int trace_text_read(struct trace *trace, trace_handler handler, void *arg);

/* @names is room for the sample's. */
struct trace_line {
	struct trace_record record;
	char names[TRACE_NAMES_LEN];
};

/*
 * What was printed into the trace: a line of pmu_logger's or an origin. Leaves
 * the time alone. Returns 1, 0 if it is neither, or -1 if it is damaged.
 */
int trace_parse_message(const char *text, struct trace_line *line);

static inline uint64_t trace_round_time(uint64_t ns)
{
	return (ns + NSEC_PER_USEC / 2) / NSEC_PER_USEC * NSEC_PER_USEC;
}

#endif
