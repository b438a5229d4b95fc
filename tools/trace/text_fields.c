// SPDX-License-Identifier: GPL-2.0
/* Parses the fields of our events, and the messages that were printed into a trace. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "common/params.h"
#include "trace/text.h"

_Static_assert(SAMPLING_MAX_COUNTERS * SAMPLING_NAME_LEN <= TRACE_NAMES_LEN, "names must fit");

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
	memset(word + len, 0, size - len);
	return len && ends_word(**at);
}

/* Appends the name before @separator to the sample's names, whose length so far is *@len. */
static bool take_name(const char **at, char separator, struct trace_line *line, size_t *len)
{
	const struct trace_sample *sample = &line->record.sample;
	const char *name = skip_blanks(*at), *end = name;

	while (*end != separator && !ends_word(*end))
		end++;
	if (*end != separator || end == name ||
	    end - name >= (sample->of_track ? SAMPLING_NAME_LEN : DPUSCOPE_COUNTER_NAME_LEN) ||
	    sample->nr == (sample->of_track ? SAMPLING_MAX_COUNTERS : DPUSCOPE_NR_SLOTS))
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

/* Returns where the value of the field @key begins, or NULL. */
static const char *find_value(const char *fields, const char *key)
{
	for (const char *at = fields; (at = strstr(at, key)); at++)
		if (at == fields || is_blank(at[-1]))
			return at + strlen(key);
	return NULL;
}

/* tracefs's option "fields" prints a number as "0x10 (16)", or as "(16)" if it is one byte. */
static bool find_number(const char *fields, const char *key, uint64_t *value)
{
	const char *at = find_value(fields, key);
	uint64_t decimal;

	if (!at)
		return false;
	if (take(&at, "("))
		return take_digits(&at, value) && *at == ')';
	if (strncmp(at, "0x", 2))
		return take_digits(&at, value) && ends_word(*at);
	return take_hex(&at, value) && (!take(&at, "(") || *at == '-' ||
					(take_digits(&at, &decimal) && decimal == *value));
}

static bool find_device(const char *fields, struct trace_record *record)
{
	const char *at = find_value(fields, "dev=");

	return at && take_word(&at, "", record->device, TRACE_DEVICE_LEN);
}

/* The raw form has @number where the usual one has @name. */
static bool has_choice(const char *fields, const char *key, const char *name, uint64_t number)
{
	const char *at = find_value(fields, key);
	uint64_t value;

	return find_number(fields, key, &value) ? value == number : at && take(&at, name);
}

/* Under the tracer function_graph, each event is printed as a comment. */
static bool ends_fields(const char *at)
{
	at = skip_blanks(at);
	return !*at || *at == '\n' || (at[0] == '*' && at[1] == '/');
}

static bool parse_counters(const char *at, struct trace_line *line)
{
	struct trace_sample *sample = &line->record.sample;

	for (size_t len = 0; !ends_fields(at); sample->nr++)
		if (!take_name(&at, '=', line, &len) ||
		    !take_digits(&at, &sample->deltas[sample->nr]) || !ends_word(*at))
			return false;
	return true;
}

/* The raw form has all the stored fields, and the last of them is the counters as text. */
static bool parse_raw_sample(const char *at, struct trace_line *line)
{
	struct trace_sample *sample = &line->record.sample;
	const char *counters = find_value(at, "text=");
	uint64_t last, nr;

	if (!counters || !find_device(at, &line->record) ||
	    !find_number(at, "seq=", &sample->seq) ||
	    !find_number(at, "interval_ns=", &sample->interval_ns) ||
	    !find_number(at, "cycles=", &sample->cycles) ||
	    !find_number(at, "cycles_hz=", &sample->cycles_hz) ||
	    !find_number(at, "last=", &last) || !find_number(at, "nr=", &nr))
		return false;
	sample->last = last;
	return parse_counters(counters, line) && sample->nr == nr;
}

bool text_parse_sample(const char *at, struct trace_line *line)
{
	struct trace_sample *sample = begin_sample(line);
	uint64_t first, last;

	if (*at != 'd')
		return parse_raw_sample(at, line);
	if (!take_word(&at, "dev=", line->record.device, TRACE_DEVICE_LEN) ||
	    !take_number(&at, "seq=", &sample->seq) ||
	    !take_number(&at, "interval_ns=", &sample->interval_ns) ||
	    !take_number(&at, "cycles=", &sample->cycles) ||
	    !take_number(&at, "cycles_hz=", &sample->cycles_hz) ||
	    !take_number(&at, "first=", &first) || !take_number(&at, "last=", &last))
		return false;
	sample->last = last;
	return parse_counters(at, line);
}

bool text_parse_run(const char *at, struct trace_line *line)
{
	struct trace_run *run = &line->record.run;
	uint64_t errors, error;

	line->record.kind = TRACE_RUN;
	if (!find_device(at, &line->record) || !find_number(at, "size_bytes=", &run->size_bytes) ||
	    !find_number(at, "bytes=", &run->bytes) || !find_number(at, "errors=", &errors) ||
	    !find_number(at, "time_ns=", &run->time_ns) || !find_value(at, "error="))
		return false;
	run->to_dpu = has_choice(at, "direction=", dpuscope_direction_names[DPUSCOPE_TO_DPU],
				 DPUSCOPE_TO_DPU);
	run->by_dpu = has_choice(at, "initiator=", dpuscope_initiator_names[DPUSCOPE_INITIATOR_DPU],
				 DPUSCOPE_INITIATOR_DPU);
	run->failed = errors || !find_number(at, "error=", &error) || error;
	return true;
}

static int parse_bare(const char *at, struct trace_line *line)
{
	static const char device[TRACE_DEVICE_LEN] = TRACE_PMU_LOGGER;
	struct trace_sample *sample = begin_sample(line);
	size_t len = 0;

	if (!strstr(at, "Counter_0:"))
		return 0;
	memcpy(line->record.device, device, sizeof(device));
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

static bool parse_track(const char *at, struct trace_record *record)
{
	record->kind = TRACE_TRACK;
	return take_word(&at, "dev=", record->device, TRACE_DEVICE_LEN) &&
	       take_number(&at, "now_ns=", &record->track.now_ns) &&
	       take_word(&at, "title=", record->track.title, TRACE_TITLE_LEN);
}

static bool parse_counts(const char *at, struct trace_line *line)
{
	struct trace_sample *sample = begin_sample(line);
	uint64_t last;

	sample->of_track = true;
	if (!take_word(&at, "dev=", line->record.device, TRACE_DEVICE_LEN) ||
	    !take_number(&at, "seq=", &sample->seq) ||
	    !take_number(&at, "interval_ns=", &sample->interval_ns) ||
	    !take_number(&at, "clock_ns=", &sample->clock_ns) || !take_number(&at, "last=", &last))
		return false;
	sample->last = last;
	return parse_counters(at, line);
}

static bool parse_sync(const char *at, struct trace_record *record)
{
	struct trace_sync *sync = &record->sync;

	record->kind = TRACE_SYNC;
	return take_word(&at, "dev=", record->device, TRACE_DEVICE_LEN) &&
	       take_number(&at, "clock_ns=", &sync->far_ns) &&
	       take_number(&at, "host_ns=", &sync->near_ns) &&
	       take_number(&at, "error_ns=", &sync->error_ns) &&
	       take_signed(&at, "drift_ppb=", &sync->drift_ppb) &&
	       take_number(&at, "drift_error_ppb=", &sync->drift_error_ppb) &&
	       take_signed(&at, "date_offset_ns=", &sync->date_offset_ns) &&
	       take_number(&at, "round_trips=", &sync->round_trips) &&
	       sync->drift_ppb >= TRACE_MIN_DRIFT_PPB;
}

int trace_parse_message(const char *text, struct trace_line *line)
{
	if (take(&text, TRACE_BARE_MARK))
		return parse_bare(text, line);
	if (take(&text, TRACE_COUNTS_MARK))
		return parse_counts(text, line) ? 1 : -1;
	if (take(&text, TRACE_TRACK_MARK))
		return parse_track(text, &line->record) ? 1 : -1;
	if (take(&text, TRACE_SYNC_MARK))
		return parse_sync(text, &line->record) ? 1 : -1;
	return take(&text, TRACE_ORIGIN_MARK) ? parse_origin(text, &line->record) : 0;
}
