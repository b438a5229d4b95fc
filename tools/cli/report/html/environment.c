// SPDX-License-Identifier: GPL-2.0
/* The page's last section: where each result was taken, side by side. */
#include <string.h>

#include "cli/report/html/page.h"

/* Adds each leaf of @value to @rows, which maps "PREFIX.KEY" to a value for each column. */
static void flatten(struct json_object *rows, size_t column, const char *prefix,
		    struct json_object *value)
{
	struct json_object_iter member;
	struct json_object *row;
	char key[256];

	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreachC(value, member) {
			snprintf(key, sizeof(key), "%s%s%s", prefix, *prefix ? "." : "",
				 member.key);
			flatten(rows, column, key, member.val);
		}
		return;
	}
	if (!value)
		return;
	row = member_of(rows, prefix);
	if (!row) {
		row = json_object_new_array();
		json_object_object_add(rows, prefix, row);
	}
	if (row)
		json_object_array_put_idx(row, column, json_object_get(value));
}

static void add_environment_row(FILE *out, const char *key, struct json_object *row, size_t nr)
{
	bool differs = false;

	for (size_t i = 1; i < nr; i++)
		differs |= !json_object_equal(json_object_array_get_idx(row, 0),
					      json_object_array_get_idx(row, i));
	fputs(differs && strcmp(key, "date") ? "\n<tr class=\"differs\">" : "\n<tr>", out);
	markup_element(out, "th class=\"word\"", "%s", key);
	for (size_t i = 0; i < nr; i++)
		markup_element(out, "td class=\"word\"", "%s",
			       json_object_get_string(json_object_array_get_idx(row, i)) ?: "-");
}

void page_add_environment(struct page *page)
{
	static const char *const keys[] = { "device", "engine", "path", "via", "emulated" };
	struct json_object_iter row;
	struct json_object *rows;
	size_t nr = 0;

	rows = page_count(page, PAGE_RESULTS) ? json_object_new_object() : NULL;
	if (!rows)
		return;
	fputs("<section id=\"environment\"><h2>Environment</h2>\n", page->body);
	page_begin_table(page, " ", 1);
	for (struct page_input *input = NULL; page_next(page, PAGE_RESULTS, &input);) {
		markup_element(page->body, "th class=\"word\"", "%s", input->tag);
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			flatten(rows, nr, keys[i], member_of(input->json, keys[i]));
		flatten(rows, nr++, "", member_of(input->json, "environment"));
	}
	json_object_object_foreachC(rows, row)
		add_environment_row(page->body, row.key, row.val, nr);
	page_end_table(page);
	if (nr > 1)
		fputs("<p class=\"aside\">Shaded rows differ.</p>\n", page->body);
	fputs("</section>\n", page->body);
	json_object_put(rows);
}
