/* SPDX-License-Identifier: GPL-2.0 */
/* Aligned text columns, for the emitter. A column exists once a cell has named it. */
#ifndef DPUSCOPE_OUTPUT_TABLE_H
#define DPUSCOPE_OUTPUT_TABLE_H

#include <stdbool.h>
#include <stdio.h>

#define TABLE_MAX_COLUMNS	40

struct table_column {
	char *heading;
	size_t width;
	bool right;
};

struct table_row {
	char *cells[TABLE_MAX_COLUMNS];
};

/* A table that is all zero is empty. */
struct table {
	struct table_column columns[TABLE_MAX_COLUMNS];
	size_t nr_columns;
	struct table_row *rows;
	size_t nr_rows;
};

/* These return false if there is no room. A cell goes in the last row. */
bool table_add_row(struct table *table);
bool table_add_cell(struct table *table, const char *heading, const char *text, bool right);

/* A missing cell is a dash. A table with no rows prints nothing. */
void table_print(const struct table *table, FILE *out);
void table_clear(struct table *table);

#endif
