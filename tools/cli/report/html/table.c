// SPDX-License-Identifier: GPL-2.0
/* The page's figures as text: the best rate of each path, and a table of every result. */
#include <stdlib.h>
#include <string.h>

#include "cli/report/html/page.h"

#define MAX_TILES	(2 * PAGE_MAX_INPUTS)
/* A row has about 200 bytes. */
#define MAX_ROWS	10000

/* One file's results with one engine and in one direction. */
struct tile {
	struct point best;
	size_t nr;
};

static uint32_t varied(const struct study *study)
{
	uint32_t mask = 0;

	for (int i = 0; i < study->nr_factors; i++)
		mask |= study->factors[i].nr > 1 ? FACTOR_BIT(i) : 0;
	return mask;
}

static uint32_t path_factors(void)
{
	return FACTOR_BIT(FACTOR_EMULATED) | FACTOR_BIT(FACTOR_FILE) |
	       FACTOR_BIT(study_factor("engine")) | FACTOR_BIT(study_factor("direction"));
}

static struct study_text describe(const struct study *study, uint32_t entry, uint32_t mask)
{
	uint32_t levels[STUDY_MAX_FACTORS];

	for (int i = 0; i < study->nr_factors; i++)
		levels[i] = study_level(study, i, entry);
	return study_describe(study, levels,
			      mask & (study_find_notable(study, levels) | path_factors()));
}

/* Names the file and the direction, and the rest of the path if that varied. */
static uint32_t name_factors(const struct study *study)
{
	return (path_factors() & varied(study)) | FACTOR_BIT(FACTOR_FILE) |
	       FACTOR_BIT(study_factor("direction"));
}

static void add_tile(FILE *out, const struct study *study, const struct tile *tile)
{
	const struct point *best = &tile->best;
	int size = study_factor("size");
	struct study_text rest = describe(study, best->entry,
					  varied(study) & ~path_factors() & ~FACTOR_BIT(size));

	fputs("<div class=\"tile\">", out);
	markup_text(out, describe(study, best->entry, name_factors(study)).text);
	fprintf(out, "<b>%s</b><span class=\"aside\">%s, %s %s%s",
		units_rate(best->values[MEASURE_BYTES]).text,
		tile->nr > 1 ? "best median" : "median",
		study->entries[best->entry].is_csv ? "in runs of" : "at",
		units_exact(study_number(study, size, study_level(study, size, best->entry))).text,
		*rest.text ? ", " : "");
	markup_text(out, rest.text);
	if (best->ceiling_bytes_per_s > 0)
		fprintf(out, "; %.0f%% of the ceiling",
			100 * best->values[MEASURE_BYTES] / best->ceiling_bytes_per_s);
	fputs("</span></div>\n", out);
}

void page_add_headlines(struct page *page)
{
	const struct study *study = &page->study;
	uint32_t path = path_factors();
	struct tile tiles[MAX_TILES];
	size_t nr = 0;

	for (uint32_t entry = 0; entry < study->nr; entry++) {
		struct point point = study_point(study, entry);
		struct tile *tile = tiles;

		while (tile < tiles + nr && study_compare(study, path, tile->best.entry, entry))
			tile++;
		if (tile == tiles + MAX_TILES)
			continue;
		if (tile == tiles + nr)
			tiles[nr++] = (struct tile){ point };
		tile->nr++;
		if (point.values[MEASURE_BYTES] > tile->best.values[MEASURE_BYTES])
			tile->best = point;
	}
	if (!nr)
		return;
	fputs("<div class=\"tiles\">\n", page->body);
	for (size_t i = 0; i < nr; i++)
		add_tile(page->body, study, &tiles[i]);
	fputs("</div>\n", page->body);
}

static void add_figures(FILE *out, const struct point *point)
{
	double median = point->values[MEASURE_BYTES];

	fprintf(out, "<td>%zu<td>%s<td>", point->nr_runs, units_rate(median).text);
	if (point->low <= point->high)
		fprintf(out, "%+.1f%% %+.1f%%", 100 * (point->low - 1), 100 * (point->high - 1));
	else
		fputs("-", out);
	if (point->ceiling_bytes_per_s > 0)
		fprintf(out, "<td>%.1f%%", 100 * median / point->ceiling_bytes_per_s);
	else
		fputs("<td>-", out);
	if (isnan(point->values[MEASURE_OPS]))
		fputs("<td>-", out);
	else
		fprintf(out, "<td>%.0f", point->values[MEASURE_OPS]);
	for (int i = MEASURE_P50; i <= MEASURE_P999; i++)
		fprintf(out, "<td>%s",
			isnan(point->values[i]) ? "-" : units_time(point->values[i]).text);
	fprintf(out, "<td>%s", point->verified);
}

static void add_row(FILE *out, const struct study *study, uint32_t entry, uint32_t columns)
{
	struct point point = study_point(study, entry);

	fputs("\n<tr>", out);
	markup_element(out, "td class=\"word\"", "%s%s",
		       describe(study, entry, name_factors(study)).text,
		       point.rate_missed ? " (rate not held)" : "");
	for (int i = 0; i < study->nr_factors; i++) {
		if (!(columns & FACTOR_BIT(i)))
			continue;
		fputs("<td>", out);
		markup_text(out, study_value(study, i, study_level(study, i, entry)).text);
	}
	add_figures(out, &point);
}

static void begin_table(struct page *page, uint32_t columns)
{
	const struct study *study = &page->study;
	char headings[1024] = "Result";
	size_t len = strlen(headings);

	for (int i = 0; i < study->nr_factors; i++) {
		const char *name = study_factor_name(i);

		if (i == study_factor("size"))
			name = !study->nr_csv ? "Size" : study->nr_csv == study->nr ?
			       "Bytes in a run" : "Size (CSV: bytes in a run)";
		if (columns & FACTOR_BIT(i))
			len += snprintf(headings + len, sizeof(headings) - len, "|%s", name);
	}
	snprintf(headings + len, sizeof(headings) - len,
		 "|Runs|Median|95%% CI|Of ceiling|Ops/s|p50|p99|p99.9|Verified");
	page_begin_table(page, headings, 1);
}

void page_add_table(struct page *page)
{
	const struct study *study = &page->study;
	uint32_t columns = (varied(study) & ~path_factors()) | FACTOR_BIT(study_factor("size"));
	FILE *out = page->body;

	fputs("<section id=\"table\"><details><summary>All figures</summary>\n", out);
	if (study->nr > MAX_ROWS)
		markup_element(out, "p class=\"aside\"",
			       "These are the first %d of %zu results. dpuscope report --csv gives all.",
			       MAX_ROWS, study->nr);
	begin_table(page, columns);
	for (uint32_t entry = 0; entry < study->nr && entry < MAX_ROWS; entry++)
		add_row(out, study, entry, columns);
	page_end_table(page);
	fputs("</details></section>\n", out);
}
