// SPDX-License-Identifier: GPL-2.0
/* The page's last section: where each result was taken, side by side. */
#include <string.h>

#include "cli/report/html/page.h"

#define MAX_ROWS	256

struct row {
	char key[256];
	const struct member *values[PAGE_MAX_INPUTS];
};

struct grid {
	struct row rows[MAX_ROWS];
	size_t nr_rows;
	size_t nr_columns;
	bool left_out;
};

/* Adds each leaf of @value to the next column, in the row "PREFIX.KEY". */
static void flatten(struct grid *grid, const char *prefix, const struct member *value)
{
	struct row *row = grid->rows;

	member_for_each_key(key, value) {
		struct member_buffer buffer;
		char path[sizeof(row->key)];

		snprintf(path, sizeof(path), "%.127s%s%.127s", prefix, *prefix ? "." : "",
			 member_text(key, &buffer));
		flatten(grid, path, member_next(key));
	}
	if (member_is_object(value) || member_is_null(value))
		return;
	while (row < grid->rows + grid->nr_rows && strcmp(row->key, prefix))
		row++;
	if (row == grid->rows + MAX_ROWS) {
		grid->left_out = true;
		return;
	}
	grid->nr_rows += row == grid->rows + grid->nr_rows;
	snprintf(row->key, sizeof(row->key), "%s", prefix);
	row->values[grid->nr_columns] = value;
}

static void add_environment_row(FILE *out, const struct row *row, size_t nr)
{
	struct member_buffer first, other;
	bool differs = false;

	for (size_t i = 1; i < nr; i++)
		differs |= !!strcmp(member_text(row->values[0], &first) ?: "-",
				    member_text(row->values[i], &other) ?: "-");
	fputs(differs && strcmp(row->key, "date") ? "\n<tr class=\"differs\">" : "\n<tr>", out);
	markup_element(out, "th class=\"word\"", "%s", row->key);
	for (size_t i = 0; i < nr; i++)
		markup_element(out, "td class=\"word\"", "%s",
			       member_text(row->values[i], &other) ?: "-");
}

void page_add_environment(struct page *page)
{
	static const char *const keys[] = { "device", "engine", "path", "via", "emulated" };
	struct grid grid = {};

	if (!page_count(page, PAGE_RESULTS))
		return;
	fputs("<section id=\"environment\"><h2>Environment</h2>\n", page->body);
	page_begin_table(page, " ", 1);
	for (struct page_input *input = NULL; page_next(page, PAGE_RESULTS, &input);) {
		markup_element(page->body, "th class=\"word\"", "%s", input->tag);
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			flatten(&grid, keys[i], member_of(input->json, keys[i]));
		flatten(&grid, "", member_of(input->json, "environment"));
		grid.nr_columns++;
	}
	for (size_t i = 0; i < grid.nr_rows; i++)
		add_environment_row(page->body, &grid.rows[i], grid.nr_columns);
	page_end_table(page);
	if (grid.nr_columns > 1)
		fputs("<p class=\"aside\">Shaded rows differ.</p>\n", page->body);
	if (grid.left_out)
		fprintf(page->body, "<p class=\"aside\">Only the first %d rows are shown.</p>\n",
			MAX_ROWS);
	fputs("</section>\n", page->body);
}
