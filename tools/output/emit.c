// SPDX-License-Identifier: GPL-2.0
/* Builds the JSON with json-c, and prints the text as it comes. */
#include <inttypes.h>
#include <json.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "output/emit.h"

#define LABEL_WIDTH	12

static struct json_object *innermost(const struct emit *e)
{
	return e->depth > 0 && e->depth <= EMIT_MAX_DEPTH ? e->open[e->depth - 1] : NULL;
}

/* Takes over @value, where NULL is JSON's null. Returns whether the document has it. */
static bool store(struct emit *e, const char *key, struct json_object *value)
{
	struct json_object *parent = innermost(e);
	bool stored = false;
	char *name;

	if (json_object_is_type(parent, json_type_array)) {
		stored = !json_object_array_add(parent, value);
		e->failed |= !stored;
	} else if (parent && key) {
		name = text_to_utf8(key);
		stored = name && !json_object_object_add(parent, name, value);
		e->failed |= !stored;
		free(name);
	}
	if (!stored)
		json_object_put(value);
	return stored;
}

/* Without a @label, the text is printed as a line of its own. */
static void print_line(struct emit *e, const char *label, const char *text)
{
	char *name = text_to_printable(label ?: ""), *value = text_to_printable(text);
	int pad = name ? LABEL_WIDTH - (int)text_length(name) : 0;

	if (!name || !value)
		e->failed = true;
	else if (label)
		fprintf(e->out, "%s:%*s%s\n", name, pad > 1 ? pad : 1, "", value);
	else
		fprintf(e->out, "%s\n", value);
	free(name);
	free(value);
}

static void show(struct emit *e, const char *label, const char *text, bool number)
{
	if (e->format != EMIT_TEXT || !label)
		return;
	if (e->table_depth)
		e->failed |= !table_add_cell(&e->table, label, text, number);
	else
		print_line(e, label, text);
}

static void put(struct emit *e, const char *key, const char *label, struct json_object *value,
		const char *text)
{
	bool number = json_object_is_type(value, json_type_int) ||
		      json_object_is_type(value, json_type_double);

	e->failed |= !value;
	store(e, key, value);
	show(e, label, text, number);
}

void emit_begin(struct emit *e, FILE *out, enum emit_format format)
{
	*e = (struct emit){ .out = out, .format = format, .depth = 1 };
	e->open[0] = json_object_new_object();
	e->failed = !e->open[0];
	emit_u64(e, "schema", NULL, EMIT_SCHEMA);
}

static int render_value(struct emit *e, struct json_object *value, const char **json)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;

	if (e->format != EMIT_JSON_LINE)
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	*json = e->failed ? NULL : json_object_to_json_string_ext(value, flags);
	return *json ? 0 : error_errno(ENOMEM, "cannot put the results together");
}

static int render(struct emit *e, const char **json)
{
	return render_value(e, e->open[0], json);
}

static const char *line_break(const struct emit *e, const char *indented)
{
	return e->format == EMIT_JSON_LINE ? "" : indented;
}

/* Prints the members that have not been printed yet, up to the last @end in their text. */
static int print_members(struct emit *e, char end)
{
	const char *json;
	int err = render(e, &json);

	if (err)
		return err;
	if (e->begun && !json_object_object_length(e->open[0])) {
		fprintf(e->out, "%s}", line_break(e, "\n"));
		return 0;
	}
	fputc(e->begun ? ',' : '{', e->out);
	fwrite(json + 1, 1, strrchr(json, end) - json, e->out);
	e->begun = true;
	return 0;
}

/* json-c escapes a newline in a string, so each one here begins a line that needs indenting. */
static void print_item(struct emit *e, struct json_object *item)
{
	const char *json;

	e->failed |= !!render_value(e, item, &json);
	if (e->failed)
		return;
	if (e->has_item)
		fputc(',', e->out);
	e->has_item = true;
	do {
		size_t len = strcspn(json, "\n");

		fputs(line_break(e, "\n    "), e->out);
		fwrite(json, 1, len, e->out);
		json += len;
	} while (*json++);
}

static void flush_items(struct emit *e)
{
	size_t nr = json_object_array_length(e->open[1]);

	for (size_t i = 0; i < nr && e->format != EMIT_TEXT; i++)
		print_item(e, json_object_array_get_idx(e->open[1], i));
	if (nr)
		json_object_array_del_idx(e->open[1], 0, nr);
}

/* Replaces the document, which has been printed, by an empty one and an array outside it. */
static void start_items(struct emit *e)
{
	json_object_put(e->open[0]);
	e->open[0] = json_object_new_object();
	e->open[1] = json_object_new_array();
	e->depth = 2;
	e->streaming = e->open[1];
	e->has_item = false;
	e->failed |= !e->open[0] || !e->open[1];
}

void emit_stream(struct emit *e)
{
	if (e->depth != 2 || e->failed)
		return;
	if (e->format != EMIT_TEXT)
		e->failed |= !!print_members(e, '[');
	start_items(e);
}

void emit_begin_items(struct emit *e, FILE *out)
{
	*e = (struct emit){ .out = out, .format = EMIT_JSON };
	start_items(e);
}

static void end_items(struct emit *e)
{
	json_object_put(e->open[1]);
	e->streaming = false;
}

int emit_save(struct emit *e, const char *name)
{
	struct file_out out;
	const char *json;
	int err;

	err = render(e, &json) ?: file_out_open(&out, name, 0);
	if (err)
		return err;
	err = file_out_write(&out, json, strlen(json)) ?: file_out_write(&out, "\n", 1) ?:
	      file_out_commit(&out);
	file_out_abort(&out);
	return err;
}

void emit_discard(struct emit *e)
{
	if (e->streaming)
		end_items(e);
	json_object_put(e->open[0]);
	e->open[0] = NULL;
}

int emit_end(struct emit *e)
{
	int err = 0;

	while (e->depth > 1)
		emit_close(e);
	if (e->format != EMIT_TEXT || e->failed) {
		err = print_members(e, '}');
		if (!err)
			fputc('\n', e->out);
	}
	if ((fflush(e->out) || ferror(e->out)) && !err)
		err = error_errno(errno ?: EIO, "cannot write the results");
	emit_discard(e);
	return err;
}

static void open_container(struct emit *e, const char *key, struct json_object *container)
{
	bool stored = container && store(e, key, container);

	e->failed |= !container || e->depth >= EMIT_MAX_DEPTH;
	if (e->depth < EMIT_MAX_DEPTH)
		e->open[e->depth] = stored ? container : NULL;
	e->depth++;
}

void emit_object(struct emit *e, const char *key)
{
	if (e->format == EMIT_TEXT && e->depth == e->table_depth)
		e->failed |= !table_add_row(&e->table);
	open_container(e, key, json_object_new_object());
}

void emit_array(struct emit *e, const char *key)
{
	open_container(e, key, json_object_new_array());
}

void emit_table(struct emit *e, const char *key)
{
	emit_array(e, key);
	if (!e->table_depth)
		e->table_depth = e->depth;
}

void emit_close(struct emit *e)
{
	if (e->depth == e->table_depth) {
		table_print(&e->table, e->out);
		table_clear(&e->table);
		e->table_depth = 0;
	}
	if (e->depth > 1)
		e->depth--;
	if (e->streaming && e->depth <= 2)
		flush_items(e);
	if (!e->streaming || e->depth > 1)
		return;
	if (e->format != EMIT_TEXT)
		fprintf(e->out, "%s]", line_break(e, "\n  "));
	end_items(e);
}

void emit_null(struct emit *e, const char *key, const char *label)
{
	store(e, key, NULL);
	show(e, label, "-", false);
}

void emit_string(struct emit *e, const char *key, const char *label, const char *value)
{
	char *utf8;

	if (!value || !*value) {
		emit_null(e, key, label);
		return;
	}
	utf8 = text_to_utf8(value);
	put(e, key, label, utf8 ? json_object_new_string(utf8) : NULL, value);
	free(utf8);
}

void emit_bool(struct emit *e, const char *key, const char *label, bool value)
{
	put(e, key, label, json_object_new_boolean(value), value ? "yes" : "no");
}

void emit_u64(struct emit *e, const char *key, const char *label, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	put(e, key, label, json_object_new_uint64(value), text);
}

void emit_s64(struct emit *e, const char *key, const char *label, int64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, value);
	put(e, key, label, json_object_new_int64(value), text);
}

void emit_real(struct emit *e, const char *key, const char *label, double value, int decimals)
{
	char text[64], exact[32];

	if (!isfinite(value)) {
		emit_null(e, key, label);
		return;
	}
	snprintf(text, sizeof(text), "%.*f", decimals, value);
	snprintf(exact, sizeof(exact), "%.15g", value);
	put(e, key, label, json_object_new_double_s(value, exact), text);
}

void emit_size(struct emit *e, const char *key, const char *label, uint64_t bytes)
{
	put(e, key, label, json_object_new_uint64(bytes), units_size(bytes).text);
}

void emit_bytes(struct emit *e, const char *key, const char *label, uint64_t bytes)
{
	put(e, key, label, json_object_new_uint64(bytes), units_bytes(bytes).text);
}

void emit_time(struct emit *e, const char *key, const char *label, uint64_t ns)
{
	put(e, key, label, json_object_new_uint64(ns), units_time(ns).text);
}

void emit_rate(struct emit *e, const char *key, const char *label, double bytes_per_s)
{
	if (bytes_per_s >= 0 && bytes_per_s < 0x1p63)
		put(e, key, label, json_object_new_int64(llround(bytes_per_s)),
		    units_rate(bytes_per_s).text);
	else
		emit_null(e, key, label);
}

void emit_text(struct emit *e, bool labelled, const char *label, const char *fmt, ...)
{
	va_list args;
	char *text;
	int len;

	if (e->format != EMIT_TEXT)
		return;
	va_start(args, fmt);
	len = vasprintf(&text, fmt, args);
	va_end(args);
	e->failed |= len < 0;
	if (len < 0)
		return;
	if (labelled)
		show(e, label, text, true);
	else
		print_line(e, NULL, text);
	free(text);
}
