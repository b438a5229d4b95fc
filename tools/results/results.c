// SPDX-License-Identifier: GPL-2.0
/* Turns a file of results into text, and reads it if it is JSON. results_csv.c reads the rest. */
#include <iconv.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "output/emit.h"
#include "results/results.h"

#define MAX_FILE_BYTES	(512 << 20)
#define MAX_GROUPS	4096
#define HEAD_BYTES	16384
#define SPACE		" \t\r\n"

int results_add(struct results *results, const struct results_group *like, double bytes_per_s)
{
	struct results_group *group = NULL;
	double *rate;

	for (size_t i = results->nr; i-- && !group;)
		if (results->groups[i].size_bytes == like->size_bytes &&
		    !strcmp(results->groups[i].direction, like->direction))
			group = &results->groups[i];
	if (!group && results->nr == MAX_GROUPS)
		return error_set(EFBIG, "there are more than %d sizes", MAX_GROUPS);
	if (!(bytes_per_s > 0) || !isfinite(bytes_per_s))
		return error_set(EINVAL, "a run has no rate that makes sense");
	group = group ?: array_append(&results->groups, &results->nr, sizeof(*group));
	if (group && !group->nr)
		*group = *like;
	rate = group ? array_append(&group->rates, &group->nr, sizeof(*rate)) : NULL;
	if (!rate)
		return -ENOMEM;
	*rate = bytes_per_s;
	return 0;
}

static int take_result(struct results *results, struct json_object *result, size_t number)
{
	struct json_object *runs = member_of(result, "runs");
	struct results_group like = {
		.size_bytes = fmax(member_number(result, "size_bytes"), 0),
		.direction = member_string(result, "direction"),
		.json = result,
	};
	int err = like.size_bytes ? 0 : error_set(EINVAL, "it needs a number in size_bytes");

	if (!json_object_is_type(runs, json_type_array))
		results->without_runs = number;
	for (size_t i = 0; i < member_length(runs) && !err; i++) {
		struct json_object *run = json_object_array_get_idx(runs, i);
		double bytes = member_number(run, "bytes"), time_ns = member_number(run, "time_ns");

		if (!(bytes >= 1 && time_ns >= 1))
			return error_set(EINVAL,
					 "run %zu needs positive numbers in bytes and time_ns",
					 i + 1);
		like.run_bytes = bytes;
		err = results_add(results, &like, 1e9 * bytes / time_ns);
	}
	return err;
}

static int take_document(struct results *results)
{
	struct json_object *all = member_of(results->json, "results");

	if (member_number(results->json, "schema") > EMIT_SCHEMA)
		return error_set(EPROTO, "%s has a later schema than %d; use a later dpuscope",
				 results->name, EMIT_SCHEMA);
	results->is_profile = !json_object_is_type(all, json_type_array);
	if (results->is_profile &&
	    !json_object_is_type(member_of(results->json, "rows"), json_type_array))
		return error_set(EINVAL,
				 "%s is JSON, but not that of 'dpuscope bench' or 'profile'",
				 results->name);
	for (size_t i = 0; i < member_length(all); i++) {
		int err = take_result(results, json_object_array_get_idx(all, i), i + 1);

		if (err)
			return error_prefix(err, "%s, result %zu", results->name, i + 1);
	}
	return 0;
}

static int parse_json(struct results *results, const char *text)
{
	struct json_tokener *tokener = json_tokener_new();
	const char *name = results->name;
	enum json_tokener_error status;
	size_t end, line = 1;

	if (!tokener)
		return error_errno(ENOMEM, "cannot read %s", name);
	results->json = json_tokener_parse_ex(tokener, text, strlen(text));
	status = json_tokener_get_error(tokener);
	end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);
	for (size_t i = 0; i < end; i++)
		line += text[i] == '\n';
	if (status == json_tokener_continue)
		return error_set(ENODATA, "%s is cut short: its JSON does not end", name);
	if (status != json_tokener_success)
		return error_set(EINVAL, "%s, line %zu: this is not valid JSON: %s", name,
				 line, json_tokener_error_desc(status));
	if (text[end])
		return error_set(EINVAL,
				 "%s, line %zu: more follows the JSON document; keep one in a file",
				 name, line);
	return take_document(results);
}

/* A line of a trace starts with the name of a process, which may be "{name}". */
static bool is_json(const char *text)
{
	const char *first = text + strspn(text, SPACE), *next = first + !!*first;

	next += strspn(next, SPACE);
	return *first == '{' ? !!strchr("\"'/}", *next) : *first == '[' && *next == '{';
}

/* A spreadsheet's "Unicode text" is UTF-16, and so is what PowerShell's > writes. */
static bool is_utf16(const char *text)
{
	return !strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2);
}

/* Replaces *@text with UTF-8. After a failure it holds the part that could be converted. */
static int convert_utf16(const char *name, char **text, size_t *len)
{
	size_t room = 2 * *len, left = room;
	char *utf8 = calloc(room + 1, 1), *in = *text, *out = utf8;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	bool done = utf8 && converter != (iconv_t)-1 && !iconv(converter, &in, len, &out, &left);

	if (converter != (iconv_t)-1)
		iconv_close(converter);
	free(*text);
	*text = utf8;
	*len = room - left;
	return done ? 0 : error_set(EILSEQ, "%s cannot be read as UTF-16; save it as UTF-8", name);
}

static int parse(struct results *results, const char *text, size_t len)
{
	const char *name = results->name;

	if (!strncmp(text, "PK\3\4", 4) || !strncmp(text, "\xd0\xcf\x11\xe0", 4))
		return error_set(EINVAL, "%s is a workbook or an archive; save the sheet as CSV",
				 name);
	if (strlen(text) != len)
		return error_set(EINVAL, "%s is binary or compressed; give JSON or CSV, in UTF-8",
				 name);
	text = text_skip_bom(text);
	if (!text[strspn(text, SPACE)])
		return error_set(ENODATA, "%s is empty", name);
	return is_json(text) ? parse_json(results, text) : results_parse_csv(results, text);
}

bool results_recognize(int fd)
{
	struct results head = { .name = "" };
	char *text = calloc(HEAD_BYTES + 1, 1);
	ssize_t got = text ? pread(fd, text, HEAD_BYTES, 0) : 0;
	size_t len = got;
	bool known;

	if (got > 0 && is_utf16(text))
		convert_utf16("", &text, &len);
	known = text && (is_json(text_skip_bom(text)) || results_parse_csv(&head, text) != -ENOMSG);
	results_free(&head);
	free(text);
	return known;
}

int results_load(struct results *results, int fd, const char *name)
{
	char *text;
	size_t len;
	int err = file_read_all(fd, name, MAX_FILE_BYTES, &text, &len);

	*results = (struct results){ .name = name };
	if (!err && is_utf16(text))
		err = convert_utf16(name, &text, &len);
	err = err ?: parse(results, text, len);
	free(text);
	return err || results->json || results->nr ? err :
	       error_set(ENODATA, "%s has no runs", name);
}

void results_free(struct results *results)
{
	while (results->nr)
		free(results->groups[--results->nr].rates);
	free(results->groups);
	json_object_put(results->json);
}
