/* SPDX-License-Identifier: GPL-2.0 */
/* The readers of each form of trace, and what they share. */
#ifndef DPUSCOPE_TRACE_FORMAT_H
#define DPUSCOPE_TRACE_FORMAT_H

#include "base/util.h"
#include "trace/trace.h"

#define TRACE_DAT_MAGIC	"\027\010\104tracing"
/* This starts a line of pmu_logger's. */
#define TRACE_BARE_MARK	"Cycles:"
/* The marks of the recorder's lines all start with this. */
#define TRACE_OWN_MARK	"dpuscope_"

int trace_dat_read(struct trace *trace, trace_handler handler, void *arg);
int trace_text_read(struct trace *trace, trace_handler handler, void *arg);

/* A record, with room for the names that its sample points to. */
struct trace_line {
	struct trace_record record;
	char names[TRACE_NAMES_LEN];
};

/*
 * Parses a message that was printed into the trace, without its time. Returns 1 for a line of
 * pmu_logger's or of the recorder's, -1 for a damaged one, and 0 for any other text.
 */
int trace_parse_message(const char *text, struct trace_line *line);

#endif
