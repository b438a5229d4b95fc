// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <iconv.h>
#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/array.h"
#include "lib/emit.h"
#include "lib/error.h"
#include "lib/file.h"
#include "lib/results.h"

#define MAX_FILE_BYTES	(512 << 20)
#define MAX_GROUPS	4096
#define UTF8_BOM	"\xef\xbb\xbf"

static int no_memory(const struct results *results)
{
	return error_errno(ENOMEM, "cannot read %s", results->name);
}

static struct results_group *find_group(struct results *results, const struct results_group *like)
{
	struct results_group *groups = results->groups;

	for (size_t i = results->nr; i--;)
		if (groups[i].size_bytes == like->size_bytes &&
		    !strcmp(groups[i].direction, like->direction))
			return &groups[i];
	if (results->nr == MAX_GROUPS)
		return NULL;
	groups[results->nr] = *like;
	return &groups[results->nr++];
}

int results_add(struct results *results, const struct results_group *like, double bytes_per_s)
{
	struct results_group *group = find_group(results, like);
	double *rate;

	if (!group)
		return error_set(EFBIG, "there are more than %d sizes", MAX_GROUPS);
	if (!(bytes_per_s > 0) || !isfinite(bytes_per_s))
		return error_set(EINVAL, "a run has no rate that makes sense");
	rate = array_append(&group->rates, &group->nr, sizeof(*rate));
	if (!rate)
		return -ENOMEM;
	*rate = bytes_per_s;
	return 0;
}

/* A program that rewrote the file may have made 4096 into 4096.0. 0 if it is no quantity. */
static double quantity(struct json_object *object, const char *key)
{
	struct json_object *value = json_object_object_get(object, key);
	double number = json_object_get_double(value);

	if (!json_object_is_type(value, json_type_int) &&
	    !json_object_is_type(value, json_type_double))
		return 0;
	return number >= 1 && number < 0x1p64 ? number : 0;
}

static int take_result(struct results *results, struct json_object *result)
{
	struct json_object *runs = json_object_object_get(result, "runs");
	struct results_group like = {
		.size_bytes = quantity(result, "size_bytes"),
		.direction = json_object_get_string(json_object_object_get(result, "direction")),
		.json = result,
	};
	int err = 0;

	if (!like.size_bytes || !like.direction || !json_object_is_type(runs, json_type_array))
		return error_set(EINVAL,
				 "it needs a number in size_bytes, a direction and an array of runs");
	for (size_t i = 0; i < json_object_array_length(runs) && !err; i++) {
		struct json_object *run = json_object_array_get_idx(runs, i);
		double bytes = quantity(run, "bytes"), time_ns = quantity(run, "time_ns");

		if (!bytes || !time_ns)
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
	struct json_object *all = json_object_object_get(results->json, "results");

	if (!json_object_is_type(all, json_type_array))
		return error_set(EINVAL, "%s has no \"results\"; give what 'bench --json' printed",
				 results->name);
	if (quantity(results->json, "schema") != EMIT_SCHEMA)
		return error_set(EINVAL, "%s lacks \"schema\": %d, which this release reads",
				 results->name, EMIT_SCHEMA);
	for (size_t i = 0; i < json_object_array_length(all); i++) {
		int err = take_result(results, json_object_array_get_idx(all, i));

		if (err)
			return error_prefix(err, "%s, result %zu", results->name, i + 1);
	}
	return 0;
}

static int parse_json(struct results *results, const char *text)
{
	struct json_tokener *tokener = json_tokener_new();
	enum json_tokener_error status;
	size_t end, line = 1;

	if (!tokener)
		return no_memory(results);
	results->json = json_tokener_parse_ex(tokener, text, strlen(text));
	status = json_tokener_get_error(tokener);
	end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);
	for (size_t i = 0; i < end; i++)
		line += text[i] == '\n';
	if (status == json_tokener_continue)
		return error_set(EINVAL, "%s is cut short: its JSON does not end", results->name);
	if (status != json_tokener_success)
		return error_set(EINVAL, "%s, line %zu: this is not valid JSON: %s", results->name,
				 line, json_tokener_error_desc(status));
	if (text[end])
		return error_set(EINVAL,
				 "%s, line %zu: more follows the JSON document; keep one in a file",
				 results->name, line);
	return take_document(results);
}

/* It may be a pipe. *@text ends with a NUL, and is the caller's to free even on failure. */
static int slurp(const struct results *results, char **text, size_t *len)
{
	int fd = file_open(results->name, O_RDONLY, 0), err = 0;
	char block[65536];
	ssize_t got;
	FILE *out;

	if (fd < 0)
		return fd;
	out = open_memstream(text, len);
	while (out && !err && (got = read(fd, block, sizeof(block)))) {
		if (got < 0)
			err = error_errno(errno, "cannot read %s", results->name);
		else if (ftell(out) > MAX_FILE_BYTES)
			err = error_set(EFBIG, "%s is too long to be results", results->name);
		else if (!fwrite(block, got, 1, out))
			err = no_memory(results);
	}
	close(fd);
	return !out || fclose(out) ? no_memory(results) : err;
}

/* A spreadsheet's "Unicode text", and what PowerShell's > writes. */
static int convert_utf16(const struct results *results, char **text, size_t *len)
{
	size_t room = 2 * *len, left = room;
	char *utf8, *in = *text, *out;
	iconv_t converter;
	bool done;

	if (strncmp(*text, "\xff\xfe", 2) && strncmp(*text, "\xfe\xff", 2))
		return 0;
	utf8 = calloc(room + 1, 1);
	out = utf8;
	converter = iconv_open("UTF-8", "UTF-16");
	done = utf8 && converter != (iconv_t)-1 && !iconv(converter, &in, len, &out, &left);
	if (converter != (iconv_t)-1)
		iconv_close(converter);
	free(*text);
	*text = utf8;
	*len = room - left;
	return done ? 0 : error_set(EILSEQ, "%s cannot be read as UTF-16; save it as UTF-8",
				    results->name);
}

static int parse(struct results *results, const char *text, size_t len)
{
	const char *start;

	if (!strncmp(text, "PK\3\4", 4) || !strncmp(text, "\xd0\xcf\x11\xe0", 4))
		return error_set(EINVAL, "%s is a workbook or an archive; save the sheet as CSV",
				 results->name);
	if (strlen(text) != len)
		return error_set(EINVAL, "%s is binary or compressed; give JSON or CSV, in UTF-8",
				 results->name);
	while (!strncmp(text, UTF8_BOM, strlen(UTF8_BOM)))
		text += strlen(UTF8_BOM);
	start = text + strspn(text, " \t\r\n");
	if (!*start)
		return error_set(ENODATA, "%s is empty", results->name);
	if (*start == '{' || (*start == '[' && start[1 + strspn(start + 1, " \t\r\n")] == '{'))
		return parse_json(results, text);
	return results_parse_csv(results, text);
}

int results_read(struct results *results, const char *name)
{
	char *text = NULL;
	size_t len = 0;
	int err;

	*results = (struct results){ .name = name };
	results->groups = calloc(MAX_GROUPS, sizeof(*results->groups));
	if (!results->groups)
		return no_memory(results);
	err = slurp(results, &text, &len) ?: convert_utf16(results, &text, &len) ?:
	      parse(results, text, len);
	free(text);
	return err || results->nr ? err : error_set(ENODATA, "%s has no runs", name);
}

void results_free(struct results *results)
{
	while (results->nr)
		free(results->groups[--results->nr].rates);
	free(results->groups);
	json_object_put(results->json);
	*results = (struct results){};
}
