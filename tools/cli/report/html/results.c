// SPDX-License-Identifier: GPL-2.0
/* The page's sections on bench's results: bandwidth and latency against size. */
#include <stdlib.h>
#include <string.h>

#include "cli/report/html/page.h"
#include "common/params.h"
#include "results/stats.h"

#define MAX_SIZE_TICS	18

enum { P50, P99, P999, NR_PERCENTILES };

static const struct {
	const char *key;
	const char *name;
	const char *style;
} percentiles[NR_PERCENTILES] = {
	{ "p50", "p50", "dt 1 lw 2" },
	{ "p99", "p99", "dt (8,5) lw 1.4" },
	{ "p999", "p99.9", "dt (2,4) lw 1.4" },
};

/* The figures of one size. One that is unknown is NaN. */
struct point {
	double size_bytes;
	double bytes_per_s;
	double low_bytes_per_s;
	double high_bytes_per_s;
	double ceiling_bytes_per_s;
	double latency_ns[NR_PERCENTILES];
	size_t nr_runs;
	const char *verified;
};

/* One file's results in one direction, sorted by size. A CSV file names no direction. */
struct series {
	char name[352];
	bool emulated;
	struct point *points;
	size_t nr;
};

struct sweep {
	struct series series[(DPUSCOPE_NR_DIRECTIONS + 1) * PAGE_MAX_INPUTS];
	size_t nr;
	size_t nr_emulated;
	bool mixes_engines;
};

static struct point read_point(struct json_object *result)
{
	struct json_object *interval = member_of(result, "ci95_bytes_per_s");
	struct json_object *verified = member_of(result, "verified");
	struct point point = {
		.size_bytes = member_number(result, "size_bytes"),
		.bytes_per_s = member_number(result, "median_bytes_per_s"),
		.low_bytes_per_s = NAN,
		.high_bytes_per_s = NAN,
		.ceiling_bytes_per_s = member_number(result, "ceiling_bytes_per_s"),
		.nr_runs = member_length(member_of(result, "runs")),
		.verified = !verified ? "-" : json_object_get_boolean(verified) ? "yes" : "no",
	};

	if (member_length(interval) == 2) {
		point.low_bytes_per_s = member_value(json_object_array_get_idx(interval, 0));
		point.high_bytes_per_s = member_value(json_object_array_get_idx(interval, 1));
	}
	for (int i = 0; i < NR_PERCENTILES; i++)
		point.latency_ns[i] = member_number(member_of(result, "latency_ns"),
						    percentiles[i].key);
	return point;
}

/* A CSV file has only the runs, so their median is worked out here. */
static struct point point_of_runs(const struct results_group *group)
{
	struct stats_median rate = stats_median(group->rates, group->nr);

	return (struct point){
		group->size_bytes, rate.median, rate.low, rate.high, NAN, { NAN, NAN, NAN },
		group->nr, "-",
	};
}

static int by_size(const void *a, const void *b)
{
	const struct point *left = a, *right = b;

	return (left->size_bytes > right->size_bytes) - (left->size_bytes < right->size_bytes);
}

static int add_series(struct sweep *sweep, const struct page_input *input, const char *direction,
		      bool emulated)
{
	struct json_object *results = member_of(input->json, "results");
	const char *engine = sweep->mixes_engines ? member_string(input->json, "engine") : "";
	struct series *series = &sweep->series[sweep->nr];

	*series = (struct series){ .emulated = emulated };
	series->points = calloc(member_length(results) + input->results.nr + 1,
				sizeof(*series->points));
	if (!series->points)
		return error_errno(ENOMEM, "cannot read %s", input->file);
	snprintf(series->name, sizeof(series->name), "%.31s%s%s%s%s", engine, *engine ? ": " : "",
		 input->tag, *direction ? " " : "", direction);
	for (size_t i = 0; i < member_length(results); i++) {
		struct json_object *result = json_object_array_get_idx(results, i);
		struct point point = read_point(result);

		if (!strcmp(member_string(result, "direction"), direction) &&
		    !isnan(point.bytes_per_s))
			series->points[series->nr++] = point;
	}
	for (size_t i = 0; !input->json && !*direction && i < input->results.nr; i++)
		series->points[series->nr++] = point_of_runs(&input->results.groups[i]);
	if (!series->nr) {
		free(series->points);
		return 0;
	}
	qsort(series->points, series->nr, sizeof(*series->points), by_size);
	sweep->nr++;
	sweep->nr_emulated += emulated;
	return 0;
}

static void sweep_free(struct sweep *sweep)
{
	while (sweep->nr)
		free(sweep->series[--sweep->nr].points);
}

/* Series of different engines measure different paths, so their names must say which. */
static bool mixes_engines(struct page *page)
{
	const char *last = "";

	for (struct page_input *input = NULL; page_next(page, PAGE_RESULTS, &input);) {
		const char *engine = member_string(input->json, "engine");

		if (*last && *engine && strcmp(last, engine))
			return true;
		last = *engine ? engine : last;
	}
	return false;
}

static int sweep_read(struct sweep *sweep, struct page *page)
{
	int err = 0;

	sweep->mixes_engines = mixes_engines(page);
	for (struct page_input *input = NULL; page_next(page, PAGE_RESULTS, &input);) {
		bool emulated = page_is_emulated(page, input, NULL);

		for (int i = 0; i < DPUSCOPE_NR_DIRECTIONS && !err; i++)
			err = add_series(sweep, input, dpuscope_direction_names[i], emulated);
		err = err ?: add_series(sweep, input, "", emulated);
	}
	for (size_t i = 0; i < sweep->nr && sweep->nr_emulated < sweep->nr; i++) {
		char *name = sweep->series[i].name;

		if (sweep->series[i].emulated)
			memcpy(name + strlen(name), " (emulated)", sizeof(" (emulated)"));
	}
	return err;
}

static void add_headline(FILE *out, const struct series *series)
{
	const struct point *best = series->points;

	for (size_t i = 1; i < series->nr; i++)
		if (series->points[i].bytes_per_s > best->bytes_per_s)
			best = &series->points[i];
	fputs("<div class=\"tile\">", out);
	markup_text(out, series->name);
	fprintf(out, "<b>%s</b><span class=\"aside\">%s %s", units_rate(best->bytes_per_s).text,
		series->nr > 1 ? "best median, at" : "median, at",
		units_size(best->size_bytes).text);
	if (best->ceiling_bytes_per_s > 0)
		fprintf(out, "; %.0f%% of the ceiling",
			100 * best->bytes_per_s / best->ceiling_bytes_per_s);
	fputs("</span></div>\n", out);
}

int page_add_headlines(struct page *page)
{
	struct sweep sweep = {};
	int err = sweep_read(&sweep, page);

	if (!err && sweep.nr) {
		fputs("<div class=\"tiles\">\n", page->body);
		for (size_t i = 0; i < sweep.nr; i++)
			add_headline(page->body, &sweep.series[i]);
		fputs("</div>\n", page->body);
	}
	sweep_free(&sweep);
	return err;
}

static void begin_plot(struct plot *plot, const struct sweep *sweep, const char *title)
{
	double min = INFINITY, max = 0;
	int first, last, step;

	for (const struct series *s = sweep->series; s < sweep->series + sweep->nr; s++) {
		min = fmin(min, s->points[0].size_bytes);
		max = fmax(max, s->points[s->nr - 1].size_bytes);
	}
	first = floor(log2(min));
	last = fmin(ceil(log2(max)), 63);
	step = (last - first) / MAX_SIZE_TICS + 1;
	plot_begin(plot, title, page_note(sweep->nr_emulated, sweep->nr));
	plot_set(plot, "set logscale x 2; set xrange [%g:%g]; set xtics ()", exp2(first - 0.4),
		 exp2(last + 0.4));
	plot_set(plot, "set xlabel 'Transfer size (bytes)'");
	for (int power = first; power <= last; power += step)
		plot_set(plot, "set xtics add ('%s' %.1f)", units_size(1ULL << power).text,
			 exp2(power));
}

static bool has_ceiling(const struct series *series)
{
	for (size_t i = 0; i < series->nr; i++)
		if (series->points[i].ceiling_bytes_per_s > 0)
			return true;
	return false;
}

/* Series differ in their marks as well as their colours, for pages that are printed in grey. */
static int mark_of(size_t index)
{
	static const int filled[] = { 7, 5, 9, 13, 11 };

	return filled[index % ARRAY_SIZE(filled)];
}

static void draw_bandwidth(struct plot *plot, const struct series *series, size_t index,
			   double unit)
{
	const struct point *end = series->points + series->nr, *point;
	const char *color = plot_color(index);

	plot_curve(plot, series->name, "with linespoints lw 2 pt %d ps 0.7 lc rgb '%s'",
		   mark_of(index), color);
	for (point = series->points; point < end; point++)
		plot_point(plot, "%.1f %g", point->size_bytes, point->bytes_per_s / unit);
	plot_curve(plot, NULL, "with lines lw 1.2 lc rgb '%s'", color);
	for (point = series->points; point < end; point++)
		if (point->low_bytes_per_s <= point->high_bytes_per_s)
			plot_point(plot, "%.1f %g\n%.1f %g\n", point->size_bytes,
				   point->low_bytes_per_s / unit, point->size_bytes,
				   point->high_bytes_per_s / unit);
	if (!has_ceiling(series))
		return;
	plot_curve(plot, NULL, "with linespoints dt (8,5) lw 1.4 pt %d lc rgb '%s'",
		   series->nr > 1 ? -1 : 1, color);
	for (point = series->points; point < end; point++)
		if (point->ceiling_bytes_per_s > 0)
			plot_point(plot, "%.1f %g", point->size_bytes,
				   point->ceiling_bytes_per_s / unit);
}

static int add_bandwidth_chart(struct page *page, const struct sweep *sweep)
{
	struct page_scale scale;
	bool ceiling = false;
	struct plot plot;
	double max = 1;

	for (const struct series *s = sweep->series; s < sweep->series + sweep->nr; s++) {
		ceiling |= has_ceiling(s);
		for (const struct point *p = s->points; p < s->points + s->nr; p++)
			max = fmax(fmax(max, p->bytes_per_s),
				   fmax(p->high_bytes_per_s, p->ceiling_bytes_per_s));
	}
	scale = page_scale(max, true);
	begin_plot(&plot, sweep, "Bandwidth against size");
	plot_set(&plot, "set ylabel '%s/s'", scale.name);
	plot_set_top(&plot, 1.08 * max / scale.unit);
	for (size_t i = 0; i < sweep->nr; i++)
		draw_bandwidth(&plot, &sweep->series[i], i, scale.unit);
	if (ceiling)
		plot_key(&plot, "link ceiling", "with lines dt (8,5) lw 1.4 lc rgb '#59636e'");
	return page_add_chart(page, &plot, "bandwidth", 380);
}

static void draw_latency(struct plot *plot, const struct series *series, size_t index)
{
	for (int i = 0; i < NR_PERCENTILES; i++) {
		plot_curve(plot, i == P50 ? series->name : NULL,
			   "with linespoints %s pt %d ps %g lc rgb '%s'", percentiles[i].style,
			   mark_of(index) - (i != P50), i == P50 ? 0.7 : 0.45, plot_color(index));
		for (const struct point *p = series->points; p < series->points + series->nr; p++)
			if (p->latency_ns[i] >= 1)
				plot_point(plot, "%.1f %g", p->size_bytes, p->latency_ns[i]);
	}
}

/* Puts tics at 1, 2 and 5 in each decade, or only at 1 if there are many decades. */
static void set_time_axis(struct plot *plot, double min_ns, double max_ns)
{
	static const char *const names[] = { "ns", "µs", "ms", "s" };
	static const int steps[] = { 1, 2, 5 };
	size_t nr_steps = max_ns / min_ns > 1000 ? 1 : ARRAY_SIZE(steps);

	plot_set(plot, "set logscale y; set yrange [%g:%g]; set ytics ()", min_ns / 1.7,
		 max_ns * 1.7);
	for (int power = fmax(log10(min_ns) - 1, 0); power <= log10(2 * max_ns); power++) {
		int unit = power < 9 ? power / 3 : 3;

		for (size_t i = 0; i < nr_steps; i++)
			plot_set(plot, "set ytics add (%s %g)",
				 plot_text(plot, "%g %s", steps[i] * exp10(power - 3 * unit),
					   names[unit]).text, steps[i] * exp10(power));
	}
}

static int add_latency(struct page *page, const struct sweep *sweep)
{
	double min_ns = INFINITY, max_ns = 0;
	struct plot plot;
	int err;

	for (const struct series *s = sweep->series; s < sweep->series + sweep->nr; s++) {
		for (size_t i = 0; i < s->nr * NR_PERCENTILES; i++) {
			double ns = s->points[i / NR_PERCENTILES].latency_ns[i % NR_PERCENTILES];

			min_ns = ns >= 1 ? fmin(min_ns, ns) : min_ns;
			max_ns = fmax(max_ns, ns);
		}
	}
	if (max_ns < 1)
		return 0;
	fputs("<section id=\"percentiles\"><h2>Latency</h2>\n", page->body);
	markup_element(page->body, "p class=\"aside\"",
		       "From posting a whole transfer to its completion, queueing included.");
	begin_plot(&plot, sweep, "Latency percentiles");
	set_time_axis(&plot, min_ns, max_ns);
	for (size_t i = 0; i < sweep->nr; i++)
		draw_latency(&plot, &sweep->series[i], i);
	for (int i = 0; i < NR_PERCENTILES; i++)
		plot_key(&plot, percentiles[i].name, "with lines %s lc rgb '#59636e'",
			 percentiles[i].style);
	err = page_add_chart(page, &plot, "latency", 340);
	fputs("</section>\n", page->body);
	return err;
}

static void add_row(FILE *out, const struct series *series, const struct point *point)
{
	fputs("\n<tr>", out);
	markup_element(out, "td class=\"word\"", "%s", series->name);
	fprintf(out, "<td>%s<td>%zu<td>%s<td>", units_size(point->size_bytes).text, point->nr_runs,
		units_rate(point->bytes_per_s).text);
	if (point->low_bytes_per_s <= point->high_bytes_per_s && point->bytes_per_s > 0)
		fprintf(out, "%+.1f%% %+.1f%%",
			100 * (point->low_bytes_per_s / point->bytes_per_s - 1),
			100 * (point->high_bytes_per_s / point->bytes_per_s - 1));
	else
		fputs("-", out);
	if (point->ceiling_bytes_per_s > 0)
		fprintf(out, "<td>%.1f%%", 100 * point->bytes_per_s / point->ceiling_bytes_per_s);
	else
		fputs("<td>-", out);
	for (int i = 0; i < NR_PERCENTILES; i++)
		fprintf(out, "<td>%s",
			isnan(point->latency_ns[i]) ? "-" : units_time(point->latency_ns[i]).text);
	fprintf(out, "<td>%s", point->verified);
}

static int add_bandwidth(struct page *page, const struct sweep *sweep)
{
	FILE *out = page->body;
	int err;

	fputs("<section id=\"results\"><h2>Bandwidth</h2>\n", out);
	markup_element(out, "p class=\"aside\"",
		       "The median of the runs. With 6 runs or more, a bar is its 95%% interval.");
	err = add_bandwidth_chart(page, sweep);
	fputs("<details><summary>All figures</summary>\n", out);
	page_begin_table(page, "Result|Size|Runs|Median|95% CI|Of ceiling|p50|p99|p99.9|Verified",
			 1);
	for (const struct series *s = sweep->series; s < sweep->series + sweep->nr; s++)
		for (size_t i = 0; i < s->nr; i++)
			add_row(out, s, &s->points[i]);
	page_end_table(page);
	fputs("</details></section>\n", out);
	return err;
}

int page_add_results(struct page *page)
{
	struct sweep sweep = {};
	int err = sweep_read(&sweep, page);

	if (!err && sweep.nr)
		err = add_bandwidth(page, &sweep) ?: add_latency(page, &sweep);
	sweep_free(&sweep);
	return err;
}
