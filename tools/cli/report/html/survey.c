// SPDX-License-Identifier: GPL-2.0
/* Shows what "dpuscope survey" found: as a table, and as marks on the charts. */
#include <string.h>

#include "cli/report/html/chart.h"

#define MAX_ROWS	256
#define MAX_CLIFFS	8

static void add_cliffs(FILE *out, const struct member *row)
{
	const struct member *cliffs = member_of(row, "cliffs");
	size_t nr = 0;

	fputs("<td>", out);
	member_for_each(cliff, cliffs) {
		double bytes = member_number(cliff, "at_bytes");
		double ratio = member_number(cliff, "ratio");

		fputs(nr++ ? "<br>" : "", out);
		if (nr > MAX_CLIFFS) {
			fputs("and more", out);
			break;
		}
		markup_text(out, member_string(cliff, "axis"));
		fprintf(out, " %s", isnan(bytes) ? "-" : units_size(bytes).text);
		if (!isnan(ratio))
			fprintf(out, ": rate &divide; %.1f", ratio);
	}
	if (!nr)
		fputs(member_is_array(cliffs) ? "none found" : "-", out);
	if (member_length(member_of(row, "unfinished")))
		fputs("<br>(unfinished)", out);
}

static void add_count(FILE *out, double count)
{
	if (isnan(count))
		fputs("<td>-", out);
	else
		fprintf(out, "<td>%.0f", count);
}

static void add_row(struct page *page, const struct page_input *input, const struct member *row)
{
	double latency_ns = member_number(row, "latency_ns");
	double peak = member_number(row, "peak_bytes_per_s");
	bool emulated = member_of(row, "emulated") ? member_is_true(row, "emulated") :
			page_is_emulated(page, input, NULL);
	FILE *out = page->body;

	fputs("\n<tr>", out);
	markup_element(out, "td class=\"word\"", "%s%s", input->tag, emulated ? " (emulated)" : "");
	markup_element(out, "td class=\"word\"", "%s %s", member_string(row, "engine"),
		       member_string(row, "direction"));
	fprintf(out, "<td>%s<td>%s", isnan(latency_ns) ? "-" : units_time(latency_ns).text,
		isnan(peak) ? "-" : units_rate(peak).text);
	add_count(out, member_number(row, "peak_ops_per_s"));
	add_count(out, member_number(row, "knee_depth"));
	add_cliffs(out, row);
}

void page_add_surveys(struct page *page)
{
	size_t nr = 0;

	for (struct page_input *input = NULL; page_next(page, PAGE_RESULTS, &input);) {
		member_for_each(row, member_of(input->json, "survey")) {
			if (!nr++) {
				fputs("<section id=\"survey\"><h2>Survey</h2>\n", page->body);
				page_begin_table(page,
						 "Result|Path|Fixed latency|Peak rate|Peak ops/s|Knee depth|Cliffs",
						 2);
			}
			if (nr <= MAX_ROWS)
				add_row(page, input, row);
		}
	}
	if (!nr)
		return;
	page_end_table(page);
	if (nr > MAX_ROWS)
		fprintf(page->body, "<p class=\"aside\">Only the first %d rows are shown.</p>\n",
			MAX_ROWS);
	fputs("</section>\n", page->body);
}

static bool has_word(const struct study *study, const struct series *series,
		     const struct member *row, const char *name)
{
	int factor = study_factor(name);
	uint32_t level = study_level(study, factor, *series->entries);

	return !strcmp(study_value(study, factor, level).text, member_string(row, name));
}

/* A cliff was narrowed by bisection, so it belongs to the longest series of its path. */
static const struct series *find_series(const struct view *view, const struct page_input *input,
					const struct member *row)
{
	const struct study *study = view->layout.study;
	const struct series *longest = NULL;

	layout_for_each(series, &view->layout)
		if (&view->page->inputs[study->entries[*series->entries].input] == input &&
		    has_word(study, series, row, "engine") &&
		    has_word(study, series, row, "direction") &&
		    (!longest || series->nr_entries > longest->nr_entries))
			longest = series;
	return longest;
}

/* The labels stand one above the other, on the side of their line that has more room. */
static void mark(struct chart *chart, const struct view *view, const struct series *series,
		 double bytes, unsigned int number)
{
	struct chart_color color = chart_color(chart->layout, series->color);
	double x = axis_place_number(&view->x, bytes);
	double from = axis_place(&view->x, series->points[0].entry);
	double to = axis_place(&view->x, series->points[series->nr - 1].entry);
	bool left = x - from > to - x;

	if (!(x >= from && x <= to))
		return;
	plot_set(&chart->plot,
		 "set arrow from %.15g, graph 0 to %.15g, graph 1 nohead dt (5,4) lw 1.6 lc rgb '%s'",
		 x, x, color.text);
	plot_set(&chart->plot,
		 "set label %s at %.15g, graph 0 offset %g,%g %s front font ',11' tc rgb '%s'",
		 plot_text(&chart->plot, "cliff at %s", units_size(bytes).text).text, x,
		 left ? -0.5 : 0.5, 0.6 + 0.9 * number, left ? "right" : "left", color.text);
}

/* A survey gives a transfer an alignment by moving it that far from an aligned address. */
static int factor_of(const struct member *cliff)
{
	const char *axis = member_string(cliff, "axis");

	return study_factor(strcmp(axis, "alignment") ? axis : "offset");
}

void chart_mark_cliffs(struct chart *chart, const struct view *view)
{
	unsigned int nr = 0;

	for (struct page_input *input = NULL; page_next(view->page, PAGE_RESULTS, &input);) {
		member_for_each(row, member_of(input->json, "survey")) {
			const struct series *series = find_series(view, input, row);

			if (!series || series->panel != chart->panel || view->x.is_even)
				continue;
			member_for_each(cliff, member_of(row, "cliffs"))
				if (factor_of(cliff) == view->layout.x &&
				    member_number(cliff, "at_bytes") >= 0 && nr < MAX_CLIFFS)
					mark(chart, view, series, member_number(cliff, "at_bytes"),
					     nr++);
		}
	}
}
