// SPDX-License-Identifier: GPL-2.0
/*
 * Reads times_TAG.csv and bw_TAG.csv. A spreadsheet may have changed the delimiter and the way
 * numbers are written. The header gives the delimiter. One pass over the rows then learns the
 * decimal mark, and a second one reads them.
 */
#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "results/results.h"

#define MAX_CELLS	64
#define CELL_LEN	64
#define DIGITS		"0123456789"

struct sheet {
	struct results *results;
	char delimiter;
	int (*take_row)(struct sheet *sheet);
	int err;

	size_t line;
	/* The line on which the last whole row ended. */
	size_t row_line;
	char cells[MAX_CELLS][CELL_LEN];
	size_t nr_cells;
	/* This counts the cells up to the last one that is not empty. */
	size_t nr_used;

	/* This is 0 until a header has been seen. */
	size_t nr_columns;
	size_t bytes_column;
	size_t value_column;
	bool is_time;

	/* This is 0 until some value has shown which mark the file uses. */
	char decimal_mark;
};

/* Compares only letters and digits, so that "Time (usec)" matches "time_usec". */
static bool is_named(const char *cell, const char *name)
{
	for (; *cell; cell++)
		if (isalnum((unsigned char)*cell) && tolower((unsigned char)*cell) != *name++)
			return false;
	return !*name;
}

static bool take_header(struct sheet *sheet)
{
	size_t bytes = MAX_CELLS, value = MAX_CELLS;

	for (size_t i = sheet->nr_used; i--;) {
		if (is_named(sheet->cells[i], "bytes"))
			bytes = i;
		if (is_named(sheet->cells[i], "timeusec") || is_named(sheet->cells[i], "bwkibps"))
			value = i;
	}
	if (bytes == MAX_CELLS || value == MAX_CELLS)
		return false;
	sheet->nr_columns = sheet->nr_cells;
	sheet->bytes_column = bytes;
	sheet->value_column = value;
	sheet->is_time = is_named(sheet->cells[value], "timeusec");
	return true;
}

/* Padding is a space of any width, or the apostrophe that groups thousands in Switzerland. */
static size_t padding_length(const char *text)
{
	static const char *const paddings[] = {
		" ", "'", "\xc2\xa0", "\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99",
	};

	for (size_t i = 0; i < ARRAY_SIZE(paddings); i++)
		if (!strncmp(text, paddings[i], strlen(paddings[i])))
			return strlen(paddings[i]);
	return 0;
}

/* Stores a cell, without the padding around a number or before a group of three digits. */
static void end_cell(void *data, size_t len __maybe_unused, void *arg)
{
	struct sheet *sheet = arg;
	const char *from = data ?: "";
	size_t used = 0;
	char *to;

	if (sheet->nr_cells == MAX_CELLS)
		return;
	to = sheet->cells[sheet->nr_cells++];
	while (*from && used < CELL_LEN - 1) {
		size_t pad = padding_length(from);

		if (pad && (!used || !from[pad] || strspn(from + pad, DIGITS) == 3))
			from += pad;
		else
			to[used++] = *from++;
	}
	/* A cell that was too long must not be read as a number. */
	if (*from)
		to[used - 1] = '~';
	to[used] = '\0';
	if (used)
		sheet->nr_used = sheet->nr_cells;
}

/* "#N/A", "#REF!" and "#NAME?" are not comments: a spreadsheet puts them in place of numbers. */
static bool is_comment(const struct sheet *sheet)
{
	const char *cell = sheet->cells[0];

	if (*cell != '#')
		return false;
	return sheet->nr_used == 1 || strchr(cell, ' ') ||
	       (strcmp(cell, "#N/A") && !strchr("!?", cell[strlen(cell) - 1]));
}

static void end_row(int terminator __maybe_unused, void *arg)
{
	struct sheet *sheet = arg;

	if (!sheet->err && sheet->nr_used && !is_comment(sheet) && !take_header(sheet) &&
	    sheet->nr_columns)
		sheet->err = sheet->take_row(sheet);
	while (sheet->nr_cells)
		sheet->cells[--sheet->nr_cells][0] = '\0';
	sheet->nr_used = 0;
	sheet->row_line = sheet->line;
}

/* The parser gets one line at a time, so that an error can name its line. */
static int read_rows(struct sheet *sheet, const char *text, int (*take_row)(struct sheet *sheet))
{
	struct csv_parser parser;

	sheet->take_row = take_row;
	sheet->nr_columns = 0;
	sheet->line = 0;
	csv_init(&parser, CSV_APPEND_NULL);
	csv_set_delim(&parser, sheet->delimiter);
	while (*text && !sheet->err) {
		size_t len = strcspn(text, "\r\n");

		len += strncmp(text + len, "\r\n", 2) ? !!text[len] : 2;
		sheet->line++;
		if (csv_parse(&parser, text, len, end_cell, end_row, sheet) != len)
			sheet->err = error_set(ENOMEM, "%s", csv_strerror(csv_error(&parser)));
		text += len;
	}
	/* Parsing is strict only at the end, since a stray quote within a cell does no harm. */
	csv_set_opts(&parser, CSV_APPEND_NULL | CSV_STRICT | CSV_STRICT_FINI);
	if (csv_fini(&parser, end_cell, end_row, sheet) && sheet->nr_columns && !sheet->err) {
		sheet->line = sheet->row_line + 1;
		sheet->err = error_set(EINVAL,
				       "a quote is never closed, and hides the rows after it");
	}
	csv_free(&parser);
	if (sheet->err)
		return error_prefix(sheet->err, "%s, line %zu", sheet->results->name, sheet->line);
	return 0;
}

/* Returns the decimal mark that a number proves. 1234 proves none, and nor does 1,234. */
static char mark_shown(const char *cell)
{
	const char *point = strrchr(cell, '.'), *comma = strrchr(cell, ',');
	const char *last = point && (!comma || point > comma) ? point : comma;

	if (!last || (strchr(cell, *last) != last))
		return 0;
	if ((point && comma) || last - cell > 3 || last == cell || *cell == '0' ||
	    strspn(last + 1, DIGITS) != 3 || last[4])
		return *last;
	return 0;
}

static int learn_mark(struct sheet *sheet)
{
	const char *cell = sheet->cells[sheet->value_column];
	char mark = cell[strspn(cell, DIGITS ".,eE+-")] ? 0 : mark_shown(cell);

	if (mark && sheet->decimal_mark && mark != sheet->decimal_mark)
		return error_set(EINVAL,
				 "'%s' has another decimal mark than the rows above; use one throughout",
				 cell);
	sheet->decimal_mark = sheet->decimal_mark ?: mark;
	return 0;
}

/* Ignores the other mark where it groups thousands. Returns NaN unless the number is positive. */
static double parse_number(const char *cell, char decimal_mark)
{
	char plain[CELL_LEN], *to = plain, *end;
	bool fraction = false;
	double value;

	if (cell[strspn(cell, DIGITS ".,eE+-")])
		return NAN;
	for (; *cell; cell++) {
		fraction |= *cell == decimal_mark;
		if (*cell == decimal_mark)
			*to++ = '.';
		else if (*cell != '.' && *cell != ',')
			*to++ = *cell;
		else if (fraction || strspn(cell + 1, DIGITS) != 3)
			return NAN;
	}
	*to = '\0';
	value = strtod(plain, &end);
	return !*end && value > 0 && isfinite(value) ? value : NAN;
}

/* Bytes are whole numbers, so a mark that could have either meaning groups thousands. */
static int parse_bytes(const char *cell, uint64_t *bytes)
{
	double value = parse_number(cell, mark_shown(cell));
	size_t mantissa = strcspn(cell, "eE");

	if (!(value < 0x1p63) || value != floor(value))
		return error_set(EINVAL, "'%s' is not a positive, whole number of bytes", cell);
	if (cell[mantissa] && mantissa - !!mark_shown(cell) <= log10(value))
		return error_set(EINVAL,
				 "a spreadsheet has rounded the bytes to '%s'; format that column as whole numbers, and save it again",
				 cell);
	*bytes = value;
	return 0;
}

static int parse_value(const struct sheet *sheet, const char *cell, double *value)
{
	/* bench writes points. A spreadsheet uses semicolons if its commas are decimal. */
	char mark = sheet->delimiter == ';' && strchr(cell, ',') ? ',' : '.';

	*value = parse_number(cell, sheet->decimal_mark ?: mark);
	if (!sheet->decimal_mark && mark == '.' && strchr(cell, ',') &&
	    strchr(cell, ',') == strrchr(cell, ',') && !isnan(*value))
		return error_set(EINVAL,
				 "the comma in '%s' may be decimal or group thousands; save the sheet with decimal points and no grouping",
				 cell);
	if (isnan(*value) && !isnan(parse_number(cell, ',')))
		return error_set(EINVAL,
				 "'%s' looks as if a spreadsheet took a decimal point for a thousands mark; use the original file",
				 cell);
	if (isnan(*value))
		return error_set(EINVAL,
				 "'%s' is not a positive number for %s; mend or delete the row",
				 cell, sheet->is_time ? "time_usec" : "bw_KiBps");
	return 0;
}

static int take_run(struct sheet *sheet)
{
	uint64_t bytes = 0;
	double value;
	int err;

	if (sheet->nr_used > sheet->nr_columns)
		return error_set(EINVAL,
				 "the row has %zu cells and the header %zu; a number with a comma needs quotes",
				 sheet->nr_used, sheet->nr_columns);
	err = parse_bytes(sheet->cells[sheet->bytes_column], &bytes) ?:
	      parse_value(sheet, sheet->cells[sheet->value_column], &value);
	if (err)
		return err;
	return results_add(sheet->results, bytes,
			   sheet->is_time ? 1e6 * bytes / value : 1024 * value);
}

int results_parse_csv(struct results *results, const char *text)
{
	for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
		struct sheet sheet = { .results = results, .delimiter = *delimiter };
		int err = read_rows(&sheet, text, learn_mark);

		if (err || sheet.nr_columns)
			return err ?: read_rows(&sheet, text, take_run);
	}
	return error_set(ENOMSG,
			 "%s is neither JSON from bench, nor CSV with the header bytes,time_usec or bytes,bw_KiBps",
			 results->name);
}
