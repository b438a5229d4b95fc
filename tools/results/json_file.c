// SPDX-License-Identifier: GPL-2.0
#include <iconv.h>
#include <json.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "results/json_file.h"

#define MAX_FILE_BYTES	(512 << 20)

/* A spreadsheet's "Unicode text", and what PowerShell's > writes. */
static int convert_utf16(const char *name, char **text, size_t *len)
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
	return done ? 0 : error_set(EILSEQ, "%s cannot be read as UTF-16; save it as UTF-8", name);
}

int document_read(int fd, const char *name, char **text)
{
	const char *start;
	size_t len;
	int err;

	err = file_read_all(fd, name, MAX_FILE_BYTES, text, &len) ?:
	      convert_utf16(name, text, &len);
	if (err)
		return err;
	if (!strncmp(*text, "PK\3\4", 4) || !strncmp(*text, "\xd0\xcf\x11\xe0", 4))
		return error_set(EINVAL, "%s is a workbook or an archive; save the sheet as CSV",
				 name);
	if (strlen(*text) != len)
		return error_set(EINVAL, "%s is binary or compressed; give JSON or CSV, in UTF-8",
				 name);
	start = text_skip_bom(*text);
	if (!start[strspn(start, " \t\r\n")])
		return error_set(ENODATA, "%s is empty", name);
	memmove(*text, start, strlen(start) + 1);
	return 0;
}

int document_parse_json(const char *name, const char *text, struct json_object **json)
{
	struct json_tokener *tokener = json_tokener_new();
	enum json_tokener_error status;
	size_t end, line = 1;

	*json = NULL;
	if (!tokener)
		return error_errno(ENOMEM, "cannot read %s", name);
	*json = json_tokener_parse_ex(tokener, text, strlen(text));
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
	return 0;
}

struct json_object *document_member(struct json_object *object, const char *key)
{
	struct json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return value;
}

const char *document_string(struct json_object *object, const char *key)
{
	struct json_object *value = document_member(object, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

double document_value(struct json_object *value)
{
	double number = json_object_get_double(value);

	if (!json_object_is_type(value, json_type_int) &&
	    !json_object_is_type(value, json_type_double))
		return NAN;
	return number >= 0 && number < 0x1p64 ? number : NAN;
}

double document_number(struct json_object *object, const char *key)
{
	return document_value(document_member(object, key));
}

size_t document_length(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}
