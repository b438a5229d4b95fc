// SPDX-License-Identifier: GPL-2.0
/* The text of tracefs, trace-cmd report and the kernel log. */
#include "fuzz.h"
#include "trace/timeline.h"

static int check_record(const struct trace_record *record, void *nr)
{
	assert(strnlen(record->device, TRACE_DEVICE_LEN) < TRACE_DEVICE_LEN);
	if (record->kind == TRACE_SAMPLE) {
		assert(record->sample.nr <= (record->sample.of_track ? SAMPLING_MAX_COUNTERS :
								      DPUSCOPE_NR_SLOTS));
		assert(strlen(record->sample.names) < TRACE_NAMES_LEN);
	}
	++*(size_t *)nr;
	return 0;
}

void fuzz(char *text, size_t len)
{
	size_t first = 0, second = 0;
	struct timeline timeline = {};
	struct trace *trace = &timeline.trace;

	if (trace_open(trace, fuzz_path(text, len)))
		return;
	if (trace->is_dat || trace_read(trace, check_record, &first)) {
		trace_close(trace);
		return;
	}
	assert(!trace_read(trace, check_record, &second) && first == second);
	fuzz_check_timeline(&timeline);
}
