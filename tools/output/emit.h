/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Text and JSON from the same calls. Each value has a @key for JSON and a @label
 * for text, and NULL leaves it out of that one. In an array, keys are ignored.
 *
 *	emit_begin(&e, stdout, EMIT_TEXT);
 *	emit_string(&e, "device", "device", bdf);	a line: "device:  0000:5e:00.0"
 *	emit_table(&e, "results");
 *		emit_object(&e, NULL);			a row
 *		emit_size(&e, "size_bytes", "SIZE", n);	a cell, under SIZE
 *		emit_close(&e);
 *	emit_close(&e);
 *	return emit_end(&e);
 *
 * Strings may hold any bytes. Only emit_end() reports failure.
 */
#ifndef DPUSCOPE_OUTPUT_EMIT_H
#define DPUSCOPE_OUTPUT_EMIT_H

#include "base/util.h"
#include "output/table.h"

#define EMIT_SCHEMA	1
#define EMIT_MAX_DEPTH	12

enum emit_format {
	EMIT_TEXT,
	EMIT_JSON,
	/* The whole document is printed on one line. */
	EMIT_JSON_LINE,
};

struct json_object;

struct emit {
	FILE *out;
	enum emit_format format;
	struct json_object *open[EMIT_MAX_DEPTH];
	int depth;
	int table_depth;
	struct table table;
	bool failed;
	/* The document's start has been printed; an array is being streamed; it has had an item. */
	bool begun;
	bool streaming;
	bool has_item;
};

/* Opens the top object, with its "schema". */
void emit_begin(struct emit *e, FILE *out, enum emit_format format);

/* Writes the JSON so far to a file, whatever the format. */
int emit_save(struct emit *e, const char *name);

/* Frees a document in a JSON format, and prints nothing. */
void emit_discard(struct emit *e);

/* Prints what remains, flushes and frees. Returns 0 or an error. */
int emit_end(struct emit *e);

/* Each lasts until emit_close(). A table is an array whose objects are rows of text. */
void emit_object(struct emit *e, const char *key);
void emit_array(struct emit *e, const char *key);
void emit_table(struct emit *e, const char *key);
void emit_close(struct emit *e);

/*
 * Call this just after opening an array or a table at the top level. Its items are then printed
 * and freed one by one, so that a long one takes no memory. emit_save() cannot be used afterwards.
 */
void emit_stream(struct emit *e);

/*
 * Begins as if inside such an array, and so prints only the items, with commas between them.
 * End with emit_discard(), and check @failed. EMIT_STREAM_END would end the array and the document.
 */
void emit_begin_items(struct emit *e, FILE *out);
#define EMIT_STREAM_END	"\n  ]\n}\n"

/* This emits null or a dash. So does an empty or NULL string, or a real that is not finite. */
void emit_null(struct emit *e, const char *key, const char *label);
void emit_string(struct emit *e, const char *key, const char *label, const char *value);
void emit_bool(struct emit *e, const char *key, const char *label, bool value);
void emit_u64(struct emit *e, const char *key, const char *label, uint64_t value);
void emit_s64(struct emit *e, const char *key, const char *label, int64_t value);
void emit_real(struct emit *e, const char *key, const char *label, double value, int decimals);

/* These are integers in JSON. In text they have units, as base/units.h prints them. */
void emit_size(struct emit *e, const char *key, const char *label, uint64_t bytes);
void emit_bytes(struct emit *e, const char *key, const char *label, uint64_t bytes);
void emit_time(struct emit *e, const char *key, const char *label, uint64_t ns);
void emit_rate(struct emit *e, const char *key, const char *label, double bytes_per_s);

/* These emit null unless the value is @known. */
#define emit_u64_if(e, key, label, known, value) \
	((known) ? emit_u64(e, key, label, value) : emit_null(e, key, label))
#define emit_time_if(e, key, label, known, ns) \
	((known) ? emit_time(e, key, label, ns) : emit_null(e, key, label))

/* These add nothing to the JSON. emit_shown() prints a value or a cell, aligned as a number. */
void emit_text(struct emit *e, bool labelled, const char *label, const char *fmt, ...)
	__printf(4, 5);
#define emit_shown(e, label, ...)	emit_text(e, true, label, __VA_ARGS__)
/* A line of prose is printed at once, even inside a table. */
#define emit_line(e, ...)		emit_text(e, false, NULL, __VA_ARGS__)
#define emit_gap(e)			emit_line(e, "%s", "")

#endif
