// SPDX-License-Identifier: GPL-2.0
/* Merges the CPUs of a trace.dat in the order of time, and decodes dpuscope's events. */
#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "trace/dat.h"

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

struct reader {
	struct trace *trace;
	trace_handler handler;
	void *arg;
	const struct dat_file *file;
	struct layout sample;
	struct layout run;
	/* This is the text of the event "print", or NULL. */
	const struct tep_format_field *printed;
	struct trace_seq message;
	struct trace_line line;
	/* Most samples have the names of the one before, which then need no second check. */
	char names[TRACE_NAMES_LEN];
	int nr_names;
	uint64_t names_number;
};

static bool size_fits(const struct tep_format_field *field)
{
	if (!strcmp(field->name, "dev") || !strcmp(field->name, "deltas"))
		return field->size > 0;
	return field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8;
}

static int find_layout(struct reader *reader, struct layout *layout, const char *name,
		       const char *const *fields)
{
	struct tep_event *event = tep_find_event_by_name(reader->file->tep, "dpuscope", name);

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

static inline uint64_t get_number(const struct dat_file *file, const struct tep_format_field *field,
				  const char *data)
{
	return dat_number(file, data + field->offset, field->size);
}

/* Counts words that have one space between them. Returns -1 for any other text. */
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

/* @device is all NULs, or holds a name that has been checked. That is most often the next one. */
static inline bool get_device(const struct tep_format_field *field, const char *data, char *device)
{
	size_t len;

	data += field->offset;
	if (field->size == TRACE_DEVICE_LEN && !memcmp(device, data, TRACE_DEVICE_LEN))
		return *device;
	len = strnlen(data, field->size);
	memset(device, 0, TRACE_DEVICE_LEN);
	if (len < TRACE_DEVICE_LEN)
		memcpy(device, data, len);
	if (count_words(device, len) != 1)
		memset(device, 0, TRACE_DEVICE_LEN);
	return *device;
}

/* @names has @len bytes, of which the last is a NUL. */
static int count_names(struct reader *reader, const char *names, size_t len)
{
	if (memcmp(reader->names, names, len)) {
		memcpy(reader->names, names, len);
		reader->nr_names = count_words(names, DPUSCOPE_COUNTER_NAME_LEN - 1);
		reader->names_number++;
	}
	return reader->nr_names;
}

static bool decode_sample(struct reader *reader, const struct tep_record *raw)
{
	struct tep_format_field **fields = reader->sample.fields;
	struct trace_record *record = &reader->line.record;
	const struct dat_file *file = reader->file;
	struct trace_sample *sample = &record->sample;
	const char *data = raw->data, *deltas;
	uint32_t names, start, len;

	if (raw->size < reader->sample.min_bytes)
		return false;
	names = get_number(file, fields[SAMPLE_NAMES], data);
	start = names & UINT16_MAX;
	len = names >> 16;
	record->kind = TRACE_SAMPLE;
	sample->bare = false;
	sample->of_track = false;
	sample->last = get_number(file, fields[SAMPLE_LAST], data);
	sample->seq = get_number(file, fields[SAMPLE_SEQ], data);
	sample->interval_ns = get_number(file, fields[SAMPLE_INTERVAL], data);
	sample->cycles_hz = get_number(file, fields[SAMPLE_HZ], data);
	sample->cycles = get_number(file, fields[SAMPLE_CYCLES], data);
	sample->nr = get_number(file, fields[SAMPLE_NR], data);
	sample->names = data + start;
	if (!len || len > TRACE_NAMES_LEN || (int)(start + len) > raw->size ||
	    data[start + len - 1] || sample->nr > DPUSCOPE_NR_SLOTS ||
	    (int)sample->nr * 8 > fields[SAMPLE_DELTAS]->size ||
	    count_names(reader, sample->names, len) != (int)sample->nr)
		return false;
	sample->names_number = reader->names_number;
	deltas = data + fields[SAMPLE_DELTAS]->offset;
	for (unsigned int i = 0; i < sample->nr; i++)
		sample->deltas[i] = dat_number(file, deltas + 8 * i, 8);
	return get_device(fields[SAMPLE_DEV], data, record->device);
}

static bool decode_run(struct reader *reader, const struct tep_record *raw)
{
	struct tep_format_field **fields = reader->run.fields;
	struct trace_record *record = &reader->line.record;
	const struct dat_file *file = reader->file;
	const char *data = raw->data;

	if (raw->size < reader->run.min_bytes)
		return false;
	record->kind = TRACE_RUN;
	record->run = (struct trace_run){
		.to_dpu = get_number(file, fields[RUN_DIRECTION], data) == DPUSCOPE_TO_DPU,
		.by_dpu = get_number(file, fields[RUN_BY], data) == DPUSCOPE_INITIATOR_DPU,
		.failed = get_number(file, fields[RUN_ERRORS], data) ||
			  get_number(file, fields[RUN_ERROR], data),
		.size_bytes = get_number(file, fields[RUN_SIZE], data),
		.bytes = get_number(file, fields[RUN_BYTES], data),
		.time_ns = get_number(file, fields[RUN_TIME], data),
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

/* Returns the text of an event "print" if it lies whole in the record, or else NULL. */
static const char *find_printed(const struct reader *reader, const struct tep_record *raw, int id)
{
	const struct tep_format_field *field = reader->printed;
	const char *data = raw->data;

	if (!field || id != field->event->id || field->offset < 0 || field->offset >= raw->size)
		return NULL;
	return memchr(data + field->offset, 0, raw->size - field->offset) ? data + field->offset :
									    NULL;
}

/* Decodes a line that was printed into the trace. Returns as trace_parse_message() does. */
static int decode_message(struct reader *reader, struct tep_record *raw, int id)
{
	const char *text = find_printed(reader, raw, id);
	const struct tep_event *event;

	/* Tracks have many such lines, and libtraceevent is slow to print one. */
	if (text)
		return trace_parse_message(text, &reader->line);
	event = tep_find_event(reader->file->tep, id);
	if (!event || (strcmp(event->name, "print") && strcmp(event->name, "bprint")))
		return 0;
	if (!has_fields(event, raw))
		return -1;
	trace_seq_reset(&reader->message);
	tep_print_event(reader->file->tep, &reader->message, raw, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&reader->message);
	/* The name of the function that printed it comes first. */
	text = strstr(reader->message.buffer, ": ");
	return text ? trace_parse_message(text + 1, &reader->line) : 0;
}

static int handle_record(struct reader *reader, struct tep_record *raw)
{
	/* Every record starts with the id of its event. */
	int id = dat_number(reader->file, raw->data, 2), found;

	if (raw->missed_events) {
		struct trace_record drop = {
			.kind = TRACE_DROP,
			.dropped = raw->missed_events > 0 ? raw->missed_events : 0,
		};
		int err = reader->handler(&drop, reader->arg);

		if (err)
			return err;
	}
	if (id == reader->sample.id)
		found = decode_sample(reader, raw) ? 1 : -1;
	else if (id == reader->run.id)
		found = decode_run(reader, raw) ? 1 : -1;
	else
		found = decode_message(reader, raw, id);
	reader->trace->damaged += found < 0;
	reader->line.record.stamp = raw->ts;
	return found > 0 ? reader->handler(&reader->line.record, reader->arg) : 0;
}

/* Moves @cpu to its next record, or drops it from @file if it has none. */
static void advance(struct dat_file *file, struct dat_cpu *cpu)
{
	if (dat_cpu_next(cpu))
		return;
	dat_cpu_free(cpu);
	memmove(cpu, cpu + 1, (file->cpus + --file->nr_cpus - cpu) * sizeof(*cpu));
}

static int merge(struct reader *reader, struct dat_file *file)
{
	int err = 0;

	for (size_t i = file->nr_cpus; i-- && !err;) {
		err = dat_cpu_start(&file->cpus[i]);
		if (!err)
			advance(file, &file->cpus[i]);
	}
	while (!err && file->nr_cpus) {
		struct dat_cpu *next = file->cpus;

		for (size_t i = 1; i < file->nr_cpus; i++)
			if (file->cpus[i].record.ts < next->record.ts)
				next = &file->cpus[i];
		err = handle_record(reader, &next->record);
		advance(file, next);
	}
	return err;
}

static const struct tep_format_field *find_printed_field(const struct dat_file *file)
{
	struct tep_event *event = tep_find_event_by_name(file->tep, "ftrace", "print");

	return event ? tep_find_field(event, "buf") : NULL;
}

int trace_dat_read(struct trace *trace, trace_handler handler, void *arg)
{
	struct dat_file file;
	int err = dat_open(&file, trace);
	struct reader reader = { .trace = trace, .handler = handler, .arg = arg, .file = &file };

	trace->tick_clock = file.clock.tsc_mult ? NULL : file.clock.tick_name;
	reader.line.record.in_ns = !trace->tick_clock;
	reader.printed = err ? NULL : find_printed_field(&file);
	trace_seq_init(&reader.message);
	err = err ?: find_layout(&reader, &reader.sample, "dpuscope_sample", sample_fields) ?:
	      find_layout(&reader, &reader.run, "dpuscope_run", run_fields) ?:
	      merge(&reader, &file);
	trace_seq_destroy(&reader.message);
	dat_close(&file);
	return err;
}
