// SPDX-License-Identifier: GPL-2.0
/*
 * The records of a trace.dat, from their page up to the timeline. The formats
 * come from a good file, which is read once. An input is three bytes that may
 * move and resize one field of those, and then a page.
 */
#include <unistd.h>

#include "trace/dat.h"

#pragma clang diagnostic ignored "-Wmissing-prototypes"
#define trace_dat_read	read_whole_file
#include "trace/dat.c"
#undef trace_dat_read

#include "fuzz.h"
#include "trace/timeline.h"

#define PAGE_BYTES	1024

struct edit {
	uint8_t field;
	uint8_t offset;
	uint8_t size;
};

static struct tep_handle *tep;

int trace_dat_read(struct trace *trace, trace_handler handler, void *arg)
{
	struct dat_file file = { .trace = trace, .tep = tep, .nr_cpus = 1 };
	struct dat_cpu cpu = {
		.data = { .file = &file, .end = PAGE_BYTES }, .page_bytes = PAGE_BYTES,
		.nr_chunks = -1,
	};
	struct reader reader = { .trace = trace, .handler = handler, .arg = arg, .file = &file };
	int err;

	file.cpus = &cpu;
	trace_seq_init(&reader.message);
	err = find_layout(&reader, &reader.sample, "dpuscope_sample", sample_fields) ?:
	      find_layout(&reader, &reader.run, "dpuscope_run", run_fields) ?:
	      merge(&reader, &file);
	if (file.nr_cpus)
		dat_cpu_free(&cpu);
	trace_seq_destroy(&reader.message);
	return err;
}

static struct tep_format_field *field_of(unsigned int number)
{
	bool run = number >= MAX_FIELDS;
	const char *name = (run ? run_fields : sample_fields)[number % MAX_FIELDS];
	const char *event = run ? "dpuscope_run" : "dpuscope_sample";

	if (!name || number >= 2 * MAX_FIELDS)
		return NULL;
	return tep_find_field(tep_find_event_by_name(tep, "dpuscope", event), name);
}

void fuzz(char *text, size_t len)
{
	struct timeline timeline = { .trace = { .name = "input", .is_dat = true } };
	struct edit *edit = fuzz_block(text, len, sizeof(*edit) + PAGE_BYTES);
	struct tep_format_field *field, saved = {};
	static struct dat_file formats;
	static struct trace good;

	if (!tep) {
		assert(!trace_open(&good, FIXTURES "/report/record.dat"));
		assert(!dat_open(&formats, &good));
		tep = formats.tep;
	}
	field = field_of(edit->field);
	if (field) {
		saved = *field;
		field->offset = edit->offset;
		field->size = edit->size;
	}
	timeline.trace.fd = dup(fuzz_file((char *)(edit + 1), PAGE_BYTES));
	fuzz_check_timeline(&timeline);
	if (field)
		*field = saved;
	free(edit);
}
