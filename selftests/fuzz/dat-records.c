// SPDX-License-Identifier: GPL-2.0
/*
 * The records of a trace.dat, from their page up to the timeline. libtracecmd
 * reads only a good file, once, for its formats. An input is three bytes that may
 * move and resize one field of those, and then a page.
 */
#include <unistd.h>

#include "trace/format.h"

#pragma clang diagnostic ignored "-Wmissing-prototypes"
#define trace_dat_read	read_with_libtracecmd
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
	const struct trace_extent extent = { 0, PAGE_BYTES, PAGE_BYTES, false };
	struct cursor cursor = { .pages = trace_pages_open(trace, tep, &extent) };
	struct reader reader = {
		.trace = trace, .handler = handler, .arg = arg, .tep = tep,
		.cursors = &cursor, .nr_cursors = 1,
	};
	int err;

	trace_seq_init(&reader.message);
	advance(&reader, &cursor);
	err = find_layout(&reader, &reader.sample, "dpuscope_sample", sample_fields) ?:
	      find_layout(&reader, &reader.run, "dpuscope_run", run_fields) ?: merge(&reader);
	if (reader.nr_cursors)
		end_cursor(&cursor);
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
	struct timeline timeline = { .trace = { .name = "input", .form = TRACE_FORM_DAT } };
	struct edit *edit = fuzz_block(text, len, sizeof(*edit) + PAGE_BYTES);
	struct tep_format_field *field, saved = {};
	static struct tracecmd_input *formats;

	if (!formats) {
		tep_set_loglevel(TEP_LOG_NONE);
		formats = tracecmd_open_head(FIXTURES "/report/record.dat",
					     TRACECMD_FL_LOAD_NO_PLUGINS);
		assert(formats);
		tep = tracecmd_get_tep(formats);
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
