// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <trace-cmd.h>

#include "base/error.h"
#include "trace/format.h"

#define MAX_CPUS		8192
#define RELEASE_BYTES		(4 << 20)

enum {
	SAMPLE_DEV, SAMPLE_SEQ, SAMPLE_INTERVAL, SAMPLE_CYCLES, SAMPLE_HZ, SAMPLE_LAST, SAMPLE_NR,
	SAMPLE_DELTAS, SAMPLE_NAMES,
};

enum { RUN_DEV, RUN_DIRECTION, RUN_SIZE, RUN_BYTES, RUN_TIME, RUN_ERRORS, RUN_ERROR, RUN_BY };

#define MAX_FIELDS	(SAMPLE_NAMES + 1)

static const char *const sample_fields[MAX_FIELDS] = {
	"dev", "seq", "interval_ns", "cycles", "cycles_hz", "last", "nr", "deltas", "names",
};

static const char *const run_fields[MAX_FIELDS] = {
	"dev", "direction", "size_bytes", "bytes", "time_ns", "errors", "error", "initiator",
};

/* @id is -1 if the file lacks the event. A record of @min_bytes has all the fields. */
struct layout {
	int id;
	int min_bytes;
	struct tep_format_field *fields[MAX_FIELDS];
};

/* One CPU's earliest record that has not been handled, from @pages or else from @buffer. */
struct cursor {
	struct tracecmd_input *buffer;
	int cpu;
	struct tep_record *record;
	struct trace_pages *pages;
};

struct reader {
	struct trace *trace;
	trace_handler handler;
	void *arg;
	struct tep_handle *tep;
	struct layout sample;
	struct layout run;
	struct tracecmd_input **buffers;
	int nr_buffers;
	struct cursor *cursors;
	size_t nr_cursors;
	struct trace_seq message;
	struct trace_line line;
};

/* The library reads a number of any other size as 0. */
static bool size_fits(const struct tep_format_field *field)
{
	if (!strcmp(field->name, "dev") || !strcmp(field->name, "deltas"))
		return field->size > 0;
	return field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8;
}

static int find_layout(struct reader *reader, struct layout *layout, const char *name,
		       const char *const *fields)
{
	struct tep_event *event = tep_find_event_by_name(reader->tep, "dpuscope", name);

	layout->id = event ? event->id : -1;
	for (int i = 0; event && i < MAX_FIELDS && fields[i]; i++) {
		struct tep_format_field *field = tep_find_field(event, fields[i]);

		if (!field || field->offset < 0 || !size_fits(field) ||
		    (field->offset | field->size) > UINT16_MAX)
			return error_set(EPROTO,
					 "%s: %s has no field '%s'; read it with the dpuscope that recorded it",
					 reader->trace->name, name, fields[i]);
		layout->fields[i] = field;
		if (field->offset + field->size > layout->min_bytes)
			layout->min_bytes = field->offset + field->size;
	}
	return 0;
}

static uint64_t get_number(const struct tep_format_field *field, const char *data)
{
	return tep_read_number(field->event->tep, data + field->offset, field->size);
}

/* Returns how many there are, with one space between them; or -1 if it is no such text. */
static int count_words(const char *text, size_t max_len)
{
	size_t len;
	int nr = 0;

	for (; *text; text += len + (text[len] && text[len + 1]), nr++) {
		for (len = 0; text[len] && text[len] != ' '; len++)
			if (iscntrl((unsigned char)text[len]))
				return -1;
		if (!len || len > max_len)
			return -1;
	}
	return nr;
}

static bool get_device(const struct tep_format_field *field, const char *data, char *device)
{
	size_t len = strnlen(data + field->offset, field->size);

	if (!len || len >= TRACE_DEVICE_LEN)
		return false;
	memcpy(device, data + field->offset, len);
	device[len] = '\0';
	return count_words(device, len) == 1;
}

static bool decode_sample(struct reader *reader, const struct tep_record *raw)
{
	struct tep_format_field **fields = reader->sample.fields;
	struct trace_record *record = &reader->line.record;
	struct trace_sample *sample = &record->sample;
	const char *data = raw->data, *deltas;
	uint32_t names, start, len;

	if (raw->size < reader->sample.min_bytes)
		return false;
	names = get_number(fields[SAMPLE_NAMES], data);
	start = names & UINT16_MAX;
	len = names >> 16;
	record->kind = TRACE_SAMPLE;
	*sample = (struct trace_sample){
		.last = get_number(fields[SAMPLE_LAST], data),
		.seq = get_number(fields[SAMPLE_SEQ], data),
		.interval_ns = get_number(fields[SAMPLE_INTERVAL], data),
		.cycles_hz = get_number(fields[SAMPLE_HZ], data),
		.cycles = get_number(fields[SAMPLE_CYCLES], data),
		.nr = get_number(fields[SAMPLE_NR], data),
		.names = data + start,
	};
	if (!len || len > TRACE_NAMES_LEN || (int)(start + len) > raw->size ||
	    data[start + len - 1] || sample->nr > DPUSCOPE_NR_SLOTS ||
	    (int)sample->nr * 8 > fields[SAMPLE_DELTAS]->size ||
	    count_words(sample->names, DPUSCOPE_COUNTER_NAME_LEN - 1) != (int)sample->nr)
		return false;
	deltas = data + fields[SAMPLE_DELTAS]->offset;
	for (unsigned int i = 0; i < sample->nr; i++)
		sample->deltas[i] = tep_read_number(reader->tep, deltas + 8 * i, 8);
	return get_device(fields[SAMPLE_DEV], data, record->device);
}

static bool decode_run(struct reader *reader, const struct tep_record *raw)
{
	struct tep_format_field **fields = reader->run.fields;
	struct trace_record *record = &reader->line.record;
	const char *data = raw->data;

	if (raw->size < reader->run.min_bytes)
		return false;
	record->kind = TRACE_RUN;
	record->run = (struct trace_run){
		.to_dpu = get_number(fields[RUN_DIRECTION], data) == DPUSCOPE_TO_DPU,
		.by_dpu = get_number(fields[RUN_BY], data) == DPUSCOPE_INITIATOR_DPU,
		.failed = get_number(fields[RUN_ERRORS], data) ||
			  get_number(fields[RUN_ERROR], data),
		.size_bytes = get_number(fields[RUN_SIZE], data),
		.bytes = get_number(fields[RUN_BYTES], data),
		.time_ns = get_number(fields[RUN_TIME], data),
	};
	return get_device(fields[RUN_DEV], data, record->device);
}

static bool has_fields(const struct tep_event *event, const struct tep_record *raw)
{
	for (const struct tep_format_field *at = event->format.fields; at; at = at->next)
		if (at->offset < 0 || at->size < 0 || at->size > raw->size - at->offset)
			return false;
	return true;
}

/* Returns as trace_parse_message(). */
static int decode_message(struct reader *reader, struct tep_record *raw, int id)
{
	const struct tep_event *event = tep_find_event(reader->tep, id);
	const char *text;

	if (!event || (strcmp(event->name, "print") && strcmp(event->name, "bprint")))
		return 0;
	if (!has_fields(event, raw))
		return -1;
	trace_seq_reset(&reader->message);
	tep_print_event(reader->tep, &reader->message, raw, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&reader->message);
	/* The name of the function that printed it comes first. */
	text = strstr(reader->message.buffer, ": ");
	return text ? trace_parse_message(text + 1, &reader->line) : 0;
}

static int handle_record(struct reader *reader, struct tep_record *raw)
{
	int id = tep_data_type(reader->tep, raw), found;

	if (raw->missed_events) {
		struct trace_record drop = {
			.kind = TRACE_DROP,
			.dropped = raw->missed_events > 0 ? raw->missed_events : 0,
		};
		int err = reader->handler(&drop, reader->arg);

		if (err)
			return err;
	}
	if (id < 0)
		found = -1;
	else if (id == reader->sample.id)
		found = decode_sample(reader, raw) ? 1 : -1;
	else if (id == reader->run.id)
		found = decode_run(reader, raw) ? 1 : -1;
	else
		found = decode_message(reader, raw, id);
	reader->trace->damaged += found < 0;
	reader->line.record.time_ns = trace_round_time(raw->ts);
	return found > 0 ? reader->handler(&reader->line.record, reader->arg) : 0;
}

/*
 * libtracecmd maps a CPU's data in one piece, so all that has been read would
 * stay resident. A read-only mapping of a file can be dropped at any time.
 */
static void release_mapping(const void *data)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	unsigned long start, end, inode;
	char mode[5];

	if (!maps)
		return;
	while (fscanf(maps, "%lx-%lx %4s %*x %*s %lu%*[^\n]", &start, &end, mode, &inode) == 4)
		if ((uintptr_t)data >= start && (uintptr_t)data < end && inode && mode[1] == '-')
			madvise((void *)start, end - start, MADV_DONTNEED);
	fclose(maps);
}

static void end_cursor(struct cursor *cursor)
{
	if (cursor->pages)
		trace_pages_close(cursor->pages);
	else
		tracecmd_free_record(cursor->record);
}

static void advance(struct reader *reader, struct cursor *cursor)
{
	if (cursor->pages) {
		cursor->record = trace_pages_next(cursor->pages);
	} else {
		tracecmd_free_record(cursor->record);
		cursor->record = tracecmd_read_data(cursor->buffer, cursor->cpu);
	}
	if (cursor->record)
		return;
	end_cursor(cursor);
	*cursor = reader->cursors[--reader->nr_cursors];
}

static int merge(struct reader *reader)
{
	size_t unreleased = 0;
	int err = 0;

	while (!err && reader->nr_cursors) {
		struct cursor *next = reader->cursors;

		for (size_t i = 1; i < reader->nr_cursors; i++)
			if (reader->cursors[i].record->ts < next->record->ts)
				next = &reader->cursors[i];
		err = handle_record(reader, next->record);
		unreleased += next->record->size;
		if (unreleased > RELEASE_BYTES) {
			for (size_t i = 0; i < reader->nr_cursors; i++)
				if (!reader->cursors[i].pages)
					release_mapping(reader->cursors[i].record->data);
			unreleased = 0;
		}
		advance(reader, next);
	}
	return err;
}

static int unreadable(const struct trace *trace)
{
	return error_set(EPROTO,
			 "%s is a trace.dat that libtracecmd cannot read: it is damaged, or too new",
			 trace->name);
}

static int add_buffer(struct reader *reader, struct tracecmd_input *buffer)
{
	if (!buffer)
		return unreadable(reader->trace);
	reader->buffers[reader->nr_buffers++] = buffer;
	/* The library does not tell how many CPUs a buffer has. */
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		struct tep_record *record = tracecmd_read_data(buffer, cpu);
		struct cursor *cursors;

		if (!record)
			continue;
		cursors = reallocarray(reader->cursors, reader->nr_cursors + 1, sizeof(*cursors));
		if (!cursors) {
			tracecmd_free_record(record);
			return error_errno(ENOMEM, "cannot read %s", reader->trace->name);
		}
		reader->cursors = cursors;
		cursors[reader->nr_cursors++] = (struct cursor){ buffer, cpu, record, NULL };
	}
	return 0;
}

/*
 * Takes over from the library's cursor that has the same first record. There is
 * none if the file's options convert the times, or give the pages another size.
 */
static int take_over(const struct trace_extent *extent, void *arg)
{
	struct reader *reader = arg;
	uint64_t damaged = reader->trace->damaged;
	struct trace_pages *pages = trace_pages_open(reader->trace, reader->tep, extent);
	struct tep_record *first = pages ? trace_pages_next(pages) : NULL;

	if (!pages)
		return error_errno(ENOMEM, "cannot read %s", reader->trace->name);
	for (size_t i = 0; first && i < reader->nr_cursors; i++) {
		struct cursor *cursor = &reader->cursors[i];

		if (cursor->pages || cursor->record->ts != first->ts ||
		    cursor->record->size != first->size ||
		    memcmp(cursor->record->data, first->data, first->size))
			continue;
		end_cursor(cursor);
		*cursor = (struct cursor){ .record = first, .pages = pages };
		return 0;
	}
	trace_pages_close(pages);
	reader->trace->damaged = damaged;
	return 0;
}

/* libtracecmd crashes on an instance whose first chunk is damaged. */
static int check_start(const struct trace_extent *extent, void *arg)
{
	struct reader *reader = arg;
	struct trace_pages *pages = trace_pages_open(reader->trace, reader->tep, extent);
	bool sound;

	if (!pages)
		return error_errno(ENOMEM, "cannot read %s", reader->trace->name);
	sound = trace_pages_can_start(pages);
	trace_pages_close(pages);
	return sound ? 0 : unreadable(reader->trace);
}

static int open_buffers(struct reader *reader)
{
	struct tracecmd_input *top;
	char path[32];
	int nr, err;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", reader->trace->fd);
	tep_set_loglevel(TEP_LOG_NONE);
	tracecmd_set_loglevel(TEP_LOG_NONE);
	top = tracecmd_open_head(path, TRACECMD_FL_LOAD_NO_PLUGINS);
	/* Closing it after this failure would crash, as tracecmd_open() does. */
	if (!top || tracecmd_init_data(top) < 0)
		return unreadable(reader->trace);
	reader->tep = tracecmd_get_tep(top);
	nr = tracecmd_buffer_instances(top);
	reader->buffers = calloc(nr + 1, sizeof(*reader->buffers));
	if (!reader->buffers) {
		tracecmd_close(top);
		return error_errno(ENOMEM, "cannot read %s", reader->trace->name);
	}
	err = add_buffer(reader, top) ?:
	      trace_dat_find_pages(reader->trace->fd, check_start, reader);
	for (int i = 0; i < nr && !err; i++)
		err = add_buffer(reader, tracecmd_buffer_instance_handle(top, i));
	return err ?: trace_dat_find_pages(reader->trace->fd, take_over, reader);
}

int trace_dat_read(struct trace *trace, trace_handler handler, void *arg)
{
	struct reader reader = { .trace = trace, .handler = handler, .arg = arg };
	int err;

	trace_seq_init(&reader.message);
	err = open_buffers(&reader) ?:
	      find_layout(&reader, &reader.sample, "dpuscope_sample", sample_fields) ?:
	      find_layout(&reader, &reader.run, "dpuscope_run", run_fields) ?: merge(&reader);
	while (reader.nr_cursors)
		end_cursor(&reader.cursors[--reader.nr_cursors]);
	while (reader.nr_buffers)
		tracecmd_close(reader.buffers[--reader.nr_buffers]);
	free(reader.cursors);
	free(reader.buffers);
	trace_seq_destroy(&reader.message);
	return err;
}
