// SPDX-License-Identifier: GPL-2.0
/* A trace.dat's index, its repair, and the pages that it leads to. */
#include <event-parse.h>
#include <unistd.h>

#include "fuzz.h"
#include "trace/format.h"

/* So that a seed need not spell out the rest of its page. */
#define PADDED_BYTES	4096

static struct tep_handle *tep;

static int read_extent(const struct trace_extent *extent, void *arg)
{
	struct trace *trace = arg;
	struct trace_pages *pages = trace_pages_open(trace, tep, extent);
	struct tep_record *record;

	assert(extent->start < extent->end);
	assert(extent->end <= (uint64_t)lseek(trace->fd, 0, SEEK_END));
	while ((record = trace_pages_next(pages))) {
		assert(record->size > 0 && (uint32_t)record->size < extent->page_bytes);
		/* The library is not instrumented, but this copy is. */
		free(fuzz_block(record->data, record->size, record->size));
	}
	trace_pages_close(pages);
	return 0;
}

static void read_file(int fd)
{
	enum trace_dat_state state = trace_dat_check(fd);
	struct trace trace = { .fd = fd };

	if (state == TRACE_DAT_HOPELESS)
		return;
	if (state == TRACE_DAT_CUT)
		assert(!trace_dat_repair(fd));
	assert(!trace_dat_find_pages(fd, read_extent, &trace));
}

void fuzz(char *text, size_t len)
{
	char *padded;

	if (!tep) {
		tep = tep_alloc();
		tep_set_long_size(tep, 8);
	}
	read_file(fuzz_file(text, len));
	padded = fuzz_block(text, len, PADDED_BYTES);
	read_file(fuzz_file(padded, PADDED_BYTES));
	free(padded);
}
