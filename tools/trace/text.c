// SPDX-License-Identifier: GPL-2.0
/*
 * Reads a trace that is text. What precedes an event's name varies with the tool, its options
 * and the name of the process, so a line is read outwards from the event's name.
 */
#include "base/error.h"
#include "base/file.h"
#include "trace/text.h"

#define BUFFER_BYTES	(256 * 1024)

#define EVENT_SAMPLE	"dpuscope_sample:"
#define EVENT_RUN	"dpuscope_run:"

static const struct {
	const char *magic;
	const char *advice;
} wrappers[] = {
	{ "\x1f\x8b", "is compressed; unpack it with gunzip" },
	{ "\xfd\x37zXZ", "is compressed; unpack it with unxz" },
	{ "\x28\xb5\x2f\xfd", "is compressed; unpack it with unzstd" },
	{ "\xff\xfe", "is UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'" },
	{ "\xfe\xff", "is UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'" },
};

/* trace-cmd writes "CPU:1 [7 EVENTS DROPPED]", and tracefs writes "CPU:1 [LOST 7 EVENTS]". */
static bool parse_drop(const char *text, struct trace_record *record)
{
	const char *at = strstr(text, "CPU:");
	uint64_t cpu;

	if (!at || !take_number(&at, "CPU:", &cpu) || !take(&at, "["))
		return false;
	take(&at, "LOST");
	at = skip_blanks(at);
	take_digits(&at, &record->dropped);
	return (take(&at, "EVENTS]") || take(&at, "EVENTS DROPPED]")) && !*skip_blanks(at);
}

/* In tracefs's "trace" file, only the header tells that events were overwritten. */
static bool parse_overrun(const char *at, struct trace_record *record)
{
	uint64_t kept, written;

	if (!take(&at, "#"))
		return false;
	/* With the option latency-format, it is "# latency: 0 us, #42/50, ...". */
	if (take(&at, "latency:") && strchr(at, '#'))
		at = strchr(at, '#') + 1;
	else if (!take(&at, "entries-in-buffer/entries-written:"))
		return false;
	at = skip_blanks(at);
	if (!take_digits(&at, &kept) || !take(&at, "/") || !take_digits(&at, &written))
		return false;
	record->dropped = written - kept;
	return written > kept;
}

static bool is_header(const char *at)
{
	return take(&at, "# tracer:") || take(&at, "cpus=");
}

/*
 * Returns where the fields of the event @name begin, or NULL if the line is not that event.
 * The first field is "dev", or in the raw form @first_raw.
 */
static const char *find_event(const char *text, const char *name, const char *first_raw,
			      const char **event)
{
	for (*event = text; (*event = strstr(*event, name)); (*event)++) {
		const char *fields = skip_blanks(*event + strlen(name)), *at = fields;

		if (take(&at, "dev=") || take(&at, first_raw))
			return fields;
	}
	return NULL;
}

static int parse_marked(const char *text, const char *mark, struct trace_line *line)
{
	const char *message = NULL;
	int found;

	/* The last mark counts, since the name of the process may look like one. */
	for (const char *at = text; (at = strstr(at, mark)); at++)
		if (at[strspn(at, "Cabcdefghijklmnopqrstuvwxyz_")] == ':')
			message = at;
	found = message ? trace_parse_message(message, line) : 0;
	return found > 0 && !text_stamp_message(text, message, &line->record) ? -1 : found;
}

/* Returns 1, 0 or -1, as trace_parse_message() does. */
static int parse_line(const char *text, struct trace_line *line)
{
	struct trace_record *record = &line->record;
	const char *event, *at;
	int found;

	at = find_event(text, EVENT_SAMPLE, "seq=", &event);
	if (at)
		return text_stamp_event(text, event, record) &&
		       text_parse_sample(at, line) ? 1 : -1;
	at = find_event(text, EVENT_RUN, "run=", &event);
	if (at)
		return text_stamp_event(text, event, record) && text_parse_run(at, line) ? 1 : -1;
	found = parse_marked(text, TRACE_BARE_MARK, line) ?:
		parse_marked(text, TRACE_OWN_MARK, line);
	if (found)
		return found;
	*record = (struct trace_record){ .kind = TRACE_DROP };
	if (parse_drop(text, record) || parse_overrun(text, record))
		return 1;
	at = strstr(text, EVENT_SAMPLE);
	return at && text_stamp_event(text, at, record) ? -1 : 0;
}

struct reader {
	struct trace *trace;
	trace_handler handler;
	void *arg;
	uint64_t line_number;
	struct trace_line line;
	size_t len;
	char data[BUFFER_BYTES];
};

static void unify_line_ends(char *at, char *end)
{
	for (; (at = memchr(at, '\r', end - at)); at++)
		*at = at + 1 < end && at[1] == '\n' ? ' ' : '\n';
}

/* Handles the whole lines in the buffer, and leaves the unfinished one there. */
static int handle_lines(struct reader *reader)
{
	char *at = reader->data, *end = at + reader->len, *line_end;
	struct trace *trace = reader->trace;
	int err = 0;

	for (; !err && (line_end = memchr(at, '\n', end - at)); at = line_end + 1) {
		int found;

		*line_end = '\0';
		reader->line_number++;
		found = parse_line(at, &reader->line);
		trace->has_header |= !found && is_header(at);
		/* A crash leaves blocks of zeros, which would end a number early. */
		if (found > 0 && strlen(at) < (size_t)(line_end - at))
			found = -1;
		if (found > 0)
			err = reader->handler(&reader->line.record, reader->arg);
		else if (found && !trace->damaged++)
			trace->first_damaged_line = reader->line_number;
	}
	/* A line that fills the whole buffer is not ours, and is dropped. */
	reader->len = end - at == BUFFER_BYTES ? 0 : end - at;
	memmove(reader->data, at, reader->len);
	return err;
}

int trace_text_read(struct trace *trace, trace_handler handler, void *arg)
{
	struct reader reader = { .trace = trace, .handler = handler, .arg = arg };

	for (uint64_t offset = 0; offset < trace->bytes;) {
		char *fresh = reader.data + reader.len;
		size_t len = BUFFER_BYTES - reader.len;
		int err;

		if (len > trace->bytes - offset)
			len = trace->bytes - offset;
		err = file_read_at(trace->fd, trace->name, fresh, len, offset);
		if (err)
			return err;
		for (size_t i = 0; !offset && i < ARRAY_SIZE(wrappers); i++)
			if (!strncmp(fresh, wrappers[i].magic, strlen(wrappers[i].magic)))
				return error_set(EINVAL, "%s %s", trace->name, wrappers[i].advice);
		unify_line_ends(fresh, fresh + len);
		offset += len;
		reader.len += len;
		err = handle_lines(&reader);
		if (err)
			return err;
	}
	/* A line with no end may have lost digits, so it is not used. */
	reader.data[reader.len] = '\0';
	trace->truncated = *skip_blanks(reader.data);
	return 0;
}
