// SPDX-License-Identifier: GPL-2.0
/* The page's section on profiled programs: their rates, queue pairs and latencies. */
#include <string.h>

#include "cli/profile/timing.h"
#include "cli/report/html/page.h"

#define MAX_ROWS	64
#define HEADINGS_LEN	256

static void add_figure(FILE *out, enum profile_unit unit, const struct member *object,
		       const char *key)
{
	fprintf(out, "<td>%s", profile_format(unit, member_number(object, key)).text);
}

static void begin_row(struct page *page, const struct page_input *input)
{
	fputs("\n<tr>", page->body);
	markup_element(page->body, "td class=\"word\"", "%s%s", input->tag,
		       page_is_emulated(page, input, NULL) ? " (emulated)" : "");
}

static void add_rates(struct page *page)
{
	page_begin_table(page, "Profile|Elapsed, with set-up|Ops/s|Rate", 1);
	for (struct page_input *input = NULL; page_next(page, PAGE_PROFILE, &input);) {
		begin_row(page, input);
		add_figure(page->body, PROFILE_TIME, input->json, "elapsed_ns");
		add_figure(page->body, PROFILE_MEAN, input->json, "ops_per_s");
		add_figure(page->body, PROFILE_RATE, input->json, "bytes_per_s");
	}
	page_end_table(page);
}

static void add_figures(FILE *out, int table, const struct member *figures)
{
	for (const struct profile_column *column = profile_columns;
	     column < profile_columns + PROFILE_NR_FIGURES; column++)
		if (column->label && column->table == table)
			add_figure(out, column->unit, figures, column->key);
}

static void add_queue_pairs(struct page *page, const struct page_input *input, int table)
{
	const struct member *all = member_of(input->json, "queue_pairs");
	FILE *out = page->body;
	size_t nr = 0;

	if (member_length(all) != 1) {
		begin_row(page, input);
		markup_element(out, "td class=\"word\"", "all%s",
			       member_length(all) > MAX_ROWS ? "; the busiest follow" : "");
		add_figures(out, table, member_of(input->json, "timing"));
	}
	member_for_each(qp, all) {
		if (nr++ == MAX_ROWS)
			break;
		begin_row(page, input);
		markup_element(out, "td class=\"word\"", "%s/%s of process %s",
			       member_string(qp, "rdma"),
			       profile_format(PROFILE_COUNT, member_number(qp, "qp_num")).text,
			       profile_format(PROFILE_COUNT, member_number(qp, "pid")).text);
		add_figures(out, table, qp);
	}
}

static bool next_timed(struct page *page, struct page_input **input)
{
	while (page_next(page, PAGE_PROFILE, input))
		if (member_is_object(member_of((*input)->json, "timing")))
			return true;
	return false;
}

static void add_table(struct page *page, int table)
{
	char headings[HEADINGS_LEN] = "Profile|Queue pair";

	for (const struct profile_column *column = profile_columns;
	     column < profile_columns + PROFILE_NR_FIGURES; column++) {
		size_t len = strlen(headings);

		if (column->label && column->table == table)
			snprintf(headings + len, sizeof(headings) - len, "|%s", column->label);
	}
	page_begin_table(page, headings, 2);
	for (struct page_input *input = NULL; next_timed(page, &input);)
		add_queue_pairs(page, input, table);
	page_end_table(page);
}

static bool read_bin(const struct member *bin, double *us, double *count)
{
	const struct member *upper = member_first_of_array(bin);

	*us = member_value(upper) / 1000;
	*count = upper ? member_value(member_next(upper)) : NAN;
	return *us > 0 && *count > 0;
}

/* The latencies of a profile or of all of them, in microseconds. */
struct latencies {
	double samples;
	double least;
	double most;
};

static void measure(struct latencies *latencies, const struct page_input *input)
{
	double us, count;

	member_for_each(bin, member_at(input->json, "timing/latency_histogram")) {
		if (!read_bin(bin, &us, &count))
			continue;
		latencies->least = latencies->samples ? fmin(latencies->least, us) : us;
		latencies->most = fmax(latencies->most, us);
		latencies->samples += count;
	}
}

static void add_curve(struct plot *plot, const struct page_input *input, bool marked,
		      unsigned int index)
{
	char name[sizeof(input->tag) + 16];
	double us, count, seen = 0;
	struct latencies own = {};

	measure(&own, input);
	if (!own.samples)
		return;
	snprintf(name, sizeof(name), "%s%s", input->tag, marked ? " (emulated)" : "");
	plot_curve(plot, name, "with steps lw 2 lc rgb '%s'", plot_color(index));
	plot_point(plot, "%g 0", own.least);
	member_for_each(bin, member_at(input->json, "timing/latency_histogram")) {
		if (!read_bin(bin, &us, &count))
			continue;
		seen += count;
		plot_point(plot, "%g %g", us, 100 * seen / own.samples);
	}
}

static int add_latency_chart(struct page *page)
{
	size_t nr = 0, nr_emulated = 0, index = 0;
	struct latencies all = {};
	struct plot plot;

	for (struct page_input *input = NULL; next_timed(page, &input); nr++) {
		measure(&all, input);
		nr_emulated += page_is_emulated(page, input, NULL);
	}
	if (!all.samples)
		return 0;
	plot_begin(&plot, "Latency from post to completion", page_note(nr_emulated, nr));
	/* The axis holds two powers of ten at least, and leaves room for the label of the last. */
	plot_set(&plot, "set logscale x; set xrange [%g:%g]", pow(10, ceil(log10(all.least)) - 1),
		 1.3 * pow(10, floor(log10(all.most)) + 1));
	plot_set(&plot, "set yrange [0:102]; set ytics 20; set format x '%%.10g'");
	plot_set(&plot, "set xlabel 'Latency (us)'; set ylabel 'Completed by then (%%)'");
	for (struct page_input *input = NULL; next_timed(page, &input);)
		add_curve(&plot, input, nr_emulated < nr && page_is_emulated(page, input, NULL),
			  index++);
	return page_add_chart(page, &plot, "program-latency", 250);
}

int page_add_programs(struct page *page)
{
	struct page_input *input = NULL;
	bool any = false;
	int err = 0;

	while (page_next(page, PAGE_PROFILE, &input))
		any |= member_of(input->json, "elapsed_ns") || member_of(input->json, "timing");
	if (!any)
		return 0;
	fputs("<section id=\"programs\"><h2>Programs</h2>\n", page->body);
	add_rates(page);
	input = NULL;
	if (next_timed(page, &input)) {
		markup_element(page->body, "p class=\"aside\"", "%s",
			       "Below, the rates are from the first post to the last completion. Batch is the requests for each doorbell, and Idle the time with nothing in flight.");
		for (int table = 0; table < PROFILE_NR_TABLES; table++)
			add_table(page, table);
		err = add_latency_chart(page);
	}
	fputs("</section>\n", page->body);
	return err;
}
