// SPDX-License-Identifier: GPL-2.0
/* Collects cells, and prints them in aligned columns. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "output/table.h"

bool table_add_row(struct table *table)
{
	return array_append(&table->rows, &table->nr_rows, sizeof(*table->rows));
}

/* Finds or adds a column. It keeps or frees @heading. */
static struct table_column *find_column(struct table *table, char *heading)
{
	struct table_column *column = table->columns, *end = column + table->nr_columns;

	while (column < end && strcmp(column->heading, heading))
		column++;
	if (column < end || table->nr_columns == TABLE_MAX_COLUMNS) {
		free(heading);
		return column < end ? column : NULL;
	}
	table->nr_columns++;
	*column = (struct table_column){ .heading = heading, .width = text_length(heading) };
	return column;
}

bool table_add_cell(struct table *table, const char *heading, const char *text, bool right)
{
	char *name = table->nr_rows ? text_to_printable(heading) : NULL;
	struct table_column *column = name ? find_column(table, name) : NULL;
	char **cell;

	if (!column)
		return false;
	cell = &table->rows[table->nr_rows - 1].cells[column - table->columns];
	free(*cell);
	*cell = text_to_printable(text);
	if (!*cell)
		return false;
	if (text_length(*cell) > column->width)
		column->width = text_length(*cell);
	column->right |= right;
	return true;
}

static void print_cell(const struct table *table, size_t i, const char *text, FILE *out)
{
	const struct table_column *column = &table->columns[i];
	bool last = i + 1 == table->nr_columns;
	int pad = column->width - text_length(text);

	fprintf(out, "%*s%s%*s%s", column->right ? pad : 0, "", text,
		column->right || last ? 0 : pad, "", last ? "\n" : "  ");
}

void table_print(const struct table *table, FILE *out)
{
	for (size_t i = 0; i < table->nr_columns; i++)
		print_cell(table, i, table->columns[i].heading, out);
	for (size_t row = 0; row < table->nr_rows; row++)
		for (size_t i = 0; i < table->nr_columns; i++)
			print_cell(table, i, table->rows[row].cells[i] ?: "-", out);
}

void table_clear(struct table *table)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		free(table->columns[i].heading);
		for (size_t row = 0; row < table->nr_rows; row++)
			free(table->rows[row].cells[i]);
	}
	free(table->rows);
	*table = (struct table){};
}
