// SPDX-License-Identifier: GPL-2.0
/*
 * Reads a trace that is text. What precedes an event's name varies with the tool, its options
 * and the name of the process, so a line is read outwards from the event's name.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "common/params.h"
#include "trace/format.h"

#define BUFFER_BYTES	(256 * 1024)

#define EVENT_SAMPLE	"dpuscope_sample:"
#define EVENT_RUN	"dpuscope_run:"
#define BARE_MARK	"Cycles:"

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

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Words are printed later, so a control character ends one. */
static bool ends_word(char c)
{
	return (unsigned char)c <= ' ' || c == 0x7f;
}

static const char *skip_blanks(const char *at)
{
	while (is_blank(*at))
		at++;
	return at;
}

/* Each take_*() moves *@at past what it takes. Only this one leaves *@at alone if it fails. */
static inline bool take(const char **at, const char *literal)
{
	const char *text = skip_blanks(*at);

	if (strncmp(text, literal, strlen(literal)))
		return false;
	*at = text + strlen(literal);
	return true;
}

static bool take_digits(const char **at, uint64_t *value)
{
	const char *start = *at, *c;
	uint64_t sum = 0;

	for (c = start; is_digit(*c); c++)
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, *c - '0', &sum))
			return false;
	*value = sum;
	*at = c;
	return c > start;
}

static inline bool take_number(const char **at, const char *key, uint64_t *value)
{
	return take(at, key) && take_digits(at, value) && ends_word(**at);
}

static bool take_hex(const char **at, uint64_t *value)
{
	const char *start = skip_blanks(*at);
	char *end;

	errno = 0;
	*value = strtoull(start, &end, 16);
	*at = end;
	return isxdigit((unsigned char)*start) && !errno && ends_word(*end);
}

static bool take_word(const char **at, const char *key, char *word, size_t size)
{
	size_t len = 0;

	if (!take(at, key))
		return false;
	for (; !ends_word(**at) && len < size - 1; (*at)++)
		word[len++] = **at;
	word[len] = '\0';
	return len && ends_word(**at);
}

/* Appends the name before @separator to the sample's names, whose length so far is *@len. */
static bool take_name(const char **at, char separator, struct trace_line *line, size_t *len)
{
	const char *name = skip_blanks(*at), *end = name;

	while (*end != separator && !ends_word(*end))
		end++;
	if (*end != separator || end == name || end - name >= DPUSCOPE_COUNTER_NAME_LEN ||
	    line->record.sample.nr == DPUSCOPE_NR_SLOTS)
		return false;
	if (*len)
		line->names[(*len)++] = ' ';
	memcpy(line->names + *len, name, end - name);
	*len += end - name;
	line->names[*len] = '\0';
	*at = end + 1;
	return true;
}

static struct trace_sample *begin_sample(struct trace_line *line)
{
	line->record.kind = TRACE_SAMPLE;
	line->record.sample = (struct trace_sample){ .names = line->names };
	line->names[0] = '\0';
	return &line->record.sample;
}

static bool parse_sample(const char *at, struct trace_line *line)
{
	struct trace_sample *sample = begin_sample(line);
	uint64_t first, last;
	size_t len = 0;

	if (!take_word(&at, "dev=", line->record.device, TRACE_DEVICE_LEN) ||
	    !take_number(&at, "seq=", &sample->seq) ||
	    !take_number(&at, "interval_ns=", &sample->interval_ns) ||
	    !take_number(&at, "cycles=", &sample->cycles) ||
	    !take_number(&at, "cycles_hz=", &sample->cycles_hz) ||
	    !take_number(&at, "first=", &first) || !take_number(&at, "last=", &last))
		return false;
	sample->last = last;
	for (; *skip_blanks(at); sample->nr++)
		if (!take_name(&at, '=', line, &len) ||
		    !take_digits(&at, &sample->deltas[sample->nr]) || !ends_word(*at))
			return false;
	return true;
}

static bool find_number(const char *text, const char *key, uint64_t *value)
{
	const char *at = strstr(text, key);

	return at && take_number(&at, skip_blanks(key), value);
}

static bool has_value(const char *text, const char *key, const char *value)
{
	const char *at = strstr(text, key);

	return at && take(&at, skip_blanks(key)) && take(&at, value);
}

static bool parse_run(const char *at, struct trace_record *record)
{
	struct trace_run *run = &record->run;
	uint64_t errors, error;

	record->kind = TRACE_RUN;
	if (!take_word(&at, "dev=", record->device, TRACE_DEVICE_LEN) ||
	    !find_number(at, " size_bytes=", &run->size_bytes) ||
	    !find_number(at, " bytes=", &run->bytes) || !find_number(at, " errors=", &errors) ||
	    !find_number(at, " time_ns=", &run->time_ns) || !strstr(at, " error="))
		return false;
	run->to_dpu = has_value(at, " direction=", dpuscope_direction_names[DPUSCOPE_TO_DPU]);
	run->by_dpu = has_value(at, " initiator=",
				dpuscope_initiator_names[DPUSCOPE_INITIATOR_DPU]);
	run->failed = errors || !find_number(at, " error=", &error) || error;
	return true;
}

static int parse_bare(const char *at, struct trace_line *line)
{
	struct trace_sample *sample = begin_sample(line);
	size_t len = 0;

	if (!strstr(at, "Counter_0:"))
		return 0;
	memcpy(line->record.device, TRACE_PMU_LOGGER, sizeof(TRACE_PMU_LOGGER));
	sample->bare = true;
	if (!take_hex(&at, &sample->cycles))
		return -1;
	for (; !strncmp(skip_blanks(at), "Counter_", strlen("Counter_")); sample->nr++)
		if (!take_name(&at, ':', line, &len) || !take_hex(&at, &sample->deltas[sample->nr]))
			return -1;
	return sample->nr ? 1 : -1;
}

static int parse_origin(const char *at, struct trace_record *record)
{
	uint64_t emulated;

	record->kind = TRACE_ORIGIN;
	if (!take_word(&at, "dev=", record->device, TRACE_DEVICE_LEN) ||
	    !take_number(&at, "emulated=", &emulated))
		return -1;
	record->origin = (struct trace_origin){ .emulated = emulated };
	take_word(&at, "path=", record->origin.path, sizeof(record->origin.path));
	return 1;
}

int trace_parse_message(const char *text, struct trace_line *line)
{
	if (take(&text, BARE_MARK))
		return parse_bare(text, line);
	return take(&text, TRACE_ORIGIN_MARK) ? parse_origin(text, &line->record) : 0;
}

/* Parses the time that ends at @end. One without a point is in its clock's own units. */
static bool parse_time(const char *text, const char *end, uint64_t *ns)
{
	uint64_t scale = NSEC_PER_SEC;
	const char *at = end;

	while (at > text && (is_digit(at[-1]) || at[-1] == '.'))
		at--;
	if ((at > text && !is_blank(at[-1]) && at[-1] != '[') || !take_digits(&at, ns))
		return false;
	if (at < end) {
		if (*ns > INT64_MAX / NSEC_PER_SEC)
			return false;
		*ns *= NSEC_PER_SEC;
		for (at++; at < end && is_digit(*at); at++) {
			scale /= 10;
			*ns += (*at - '0') * scale;
		}
	}
	*ns = trace_round_time(*ns);
	return at == end;
}

/* Parses the "TIME: " that stands just before @event. */
static bool time_before(const char *text, const char *event, uint64_t *ns)
{
	while (event > text && is_blank(event[-1]))
		event--;
	return event > text && event[-1] == ':' && parse_time(text, event - 1, ns);
}

/* Parses the last "TIME:" before @message, or else the kernel log's "[TIME]". */
static bool time_of_message(const char *text, const char *message, uint64_t *ns)
{
	for (const char *at = message - 1; at > text; at--)
		if (*at == ':' && parse_time(text, at, ns))
			return true;
	message = strchr(text, ']');
	return *text == '[' && message && parse_time(text, message, ns);
}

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

	if (!take(&at, "#") || !take(&at, "entries-in-buffer/entries-written:"))
		return false;
	at = skip_blanks(at);
	if (!take_digits(&at, &kept) || !take(&at, "/") || !take_digits(&at, &written))
		return false;
	record->dropped = written - kept;
	return written > kept;
}

/* Returns where the fields of the event @name begin, or NULL if the line is not that event. */
static const char *find_event(const char *text, const char *name, const char **event)
{
	for (*event = text; (*event = strstr(*event, name)); (*event)++) {
		const char *fields = skip_blanks(*event + strlen(name));

		if (!strncmp(fields, "dev=", strlen("dev=")))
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
		message = at;
	found = message ? trace_parse_message(message, line) : 0;
	return found > 0 && !time_of_message(text, message, &line->record.time_ns) ? -1 : found;
}

/* Returns 1, 0 or -1, as trace_parse_message() does. */
static int parse_line(const char *text, struct trace_line *line)
{
	struct trace_record *record = &line->record;
	const char *event, *at;
	int found;

	at = find_event(text, EVENT_SAMPLE, &event);
	if (at)
		return time_before(text, event, &record->time_ns) &&
		       parse_sample(at, line) ? 1 : -1;
	at = find_event(text, EVENT_RUN, &event);
	if (at)
		return time_before(text, event, &record->time_ns) && parse_run(at, record) ? 1 : -1;
	found = parse_marked(text, BARE_MARK, line) ?: parse_marked(text, TRACE_ORIGIN_MARK, line);
	if (found)
		return found;
	*record = (struct trace_record){ .kind = TRACE_DROP };
	if (parse_drop(text, record) || parse_overrun(text, record))
		return 1;
	at = strstr(text, EVENT_SAMPLE);
	return at && time_before(text, at, &record->time_ns) ? -1 : 0;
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
