// SPDX-License-Identifier: GPL-2.0
/* Finds values in packed JSON. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "results/member.h"
#include "results/member_packed.h"

static const char *bytes_of(const struct member *value)
{
	return value ? (const char *)value : "null";
}

static const struct member *item_at(const char *at)
{
	return *at == ']' || *at == '}' ? NULL : (const struct member *)at;
}

bool member_is_array(const struct member *value)
{
	return *bytes_of(value) == '[';
}

bool member_is_object(const struct member *value)
{
	return *bytes_of(value) == '{';
}

bool member_is_null(const struct member *value)
{
	return *bytes_of(value) == 'n';
}

static const char *skip(const char *at)
{
	uint32_t len;

	if (*at != '[' && *at != '{')
		return at + strlen(at) + 1;
	if (at[1] == PACKED_LONG) {
		memcpy(&len, at + 2, sizeof(len));
		return at + len;
	}
	for (at++; item_at(at);)
		at = skip(at);
	return at + 1;
}

const struct member *member_first(const struct member *container)
{
	const char *at = bytes_of(container) + 1;

	if (!member_is_array(container) && !member_is_object(container))
		return NULL;
	return item_at(*at == PACKED_LONG ? at + PACKED_HEADER_BYTES : at);
}

const struct member *member_next(const struct member *item)
{
	return item ? item_at(skip(bytes_of(item))) : NULL;
}

size_t member_length(const struct member *array)
{
	size_t nr = 0;

	member_for_each(item, array)
		nr++;
	return nr;
}

/* Of two members with the same key the later counts, as it does for jq and json-c. */
static const struct member *find(const struct member *object, const char *name, size_t len)
{
	const struct member *found = NULL;

	member_for_each_key(key, object) {
		const char *text = bytes_of(key) + 1;

		if (*text == *name && !strncmp(text, name, len) && !text[len])
			found = member_next(key);
	}
	return found;
}

const struct member *member_find(const struct member *object, const char *key)
{
	return find(object, key, strlen(key));
}

const struct member *member_of(const struct member *object, const char *key)
{
	const struct member *value = member_find(object, key);

	return member_is_null(value) ? NULL : value;
}

const struct member *member_at(const struct member *object, const char *path)
{
	const char *slash = strchr(path, '/');

	if (!slash)
		return member_of(object, path);
	return member_at(find(object, path, slash - path), slash + 1);
}

void member_pick(const struct member *object, const char *const *keys, size_t nr,
		 const struct member **values)
{
	for (size_t i = 0; i < nr; i++)
		values[i] = NULL;
	member_for_each_key(key, object) {
		const struct member *value = member_next(key);
		const char *text = bytes_of(key) + 1;

		for (size_t i = 0; i < nr; i++)
			if (*text == *keys[i] && !strcmp(text, keys[i]))
				values[i] = member_is_null(value) ? NULL : value;
	}
}

const char *member_string(const struct member *object, const char *key)
{
	const char *at = bytes_of(member_of(object, key));

	return *at == '"' ? at + 1 : "";
}

double member_value(const struct member *value)
{
	const char *at = bytes_of(value);
	double number = isdigit((unsigned char)*at) || *at == '-' ? strtod(at, NULL) : NAN;

	return number == 0 || (number >= 1 / 0x1p64 && number < 0x1p64) ? number : NAN;
}

double member_number(const struct member *object, const char *key)
{
	return member_value(member_of(object, key));
}

bool member_is_true(const struct member *object, const char *key)
{
	const struct member *value = member_of(object, key);
	const char *at = bytes_of(value);

	return *at == '"' ? !!at[1] : *at == 't' || member_value(value) > 0;
}

bool member_is_false(const struct member *object, const char *key)
{
	return member_of(object, key) && !member_is_true(object, key);
}

static void append(struct member_buffer *buffer, const char *text)
{
	size_t len = strlen(buffer->text);

	snprintf(buffer->text + len, sizeof(buffer->text) - len, "%s", text);
}

static void append_value(struct member_buffer *buffer, const struct member *value)
{
	bool is_object = member_is_object(value);
	size_t nr = 0;

	if (!is_object && !member_is_array(value)) {
		append(buffer, bytes_of(value));
		append(buffer, *bytes_of(value) == '"' ? "\"" : "");
		return;
	}
	append(buffer, is_object ? "{" : "[");
	for (const struct member *item = member_first(value); item && nr < sizeof(buffer->text);
	     item = member_next(item), nr++) {
		append(buffer, !nr ? " " : is_object && nr % 2 ? ": " : ", ");
		append_value(buffer, item);
	}
	append(buffer, is_object ? " }" : " ]");
}

const char *member_text(const struct member *value, struct member_buffer *buffer)
{
	const char *at = bytes_of(value);

	if (!member_is_array(value) && !member_is_object(value))
		return member_is_null(value) ? NULL : at + (*at == '"');
	buffer->text[0] = '\0';
	append_value(buffer, value);
	if (strlen(buffer->text) + 1 == sizeof(buffer->text))
		memcpy(buffer->text + sizeof(buffer->text) - sizeof("..."), "...", sizeof("..."));
	return buffer->text;
}
