// SPDX-License-Identifier: GPL-2.0
/* A trace.dat's headers, its index, and the pages that it leads to. */
#include "fuzz.h"
#include "trace/dat.h"

/* So that a seed need not spell out the rest of its page. */
#define PADDED_BYTES	4096

/* These stand in for libtraceevent's parsers of text, which are not ours to mend. */
enum tep_errno tep_parse_event(struct tep_handle *tep __maybe_unused, const char *text,
			       unsigned long len, const char *system __maybe_unused)
{
	assert(!text[len]);
	return 0;
}

int tep_parse_header_page(struct tep_handle *tep __maybe_unused, char *text, unsigned long len,
			  int long_bytes __maybe_unused)
{
	assert(!text[len]);
	return 0;
}

int tep_parse_printk_formats(struct tep_handle *tep __maybe_unused, const char *text)
{
	return !strlen(text);
}

static void read_cpu(struct dat_cpu *cpu)
{
	const struct tep_record *record = &cpu->record;

	assert(cpu->data.at <= cpu->data.end && cpu->data.end <= cpu->data.file->trace->bytes);
	if (dat_cpu_start(cpu))
		return;
	while (dat_cpu_next(cpu)) {
		assert(record->size > 0 && (uint32_t)record->size < cpu->page_bytes);
		/* The library is not instrumented, but this copy is. */
		free(fuzz_block(record->data, record->size, record->size));
	}
}

static void read_file(const char *text, size_t len)
{
	struct trace trace = { .name = "input", .fd = fuzz_file(text, len), .bytes = len };
	struct dat_file file;

	if (!dat_open(&file, &trace))
		for (size_t i = 0; i < file.nr_cpus; i++)
			read_cpu(&file.cpus[i]);
	dat_close(&file);
}

void fuzz(char *text, size_t len)
{
	char *padded = fuzz_block(text, len, PADDED_BYTES);

	read_file(text, len);
	read_file(padded, PADDED_BYTES);
	free(padded);
}
