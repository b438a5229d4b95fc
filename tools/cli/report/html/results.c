// SPDX-License-Identifier: GPL-2.0
/* The page's sections on bench's results: bandwidth and latency against size. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "cli/report/html/page.h"
#include "common/params.h"
#include "results/stats.h"
#include "results/support.h"

#define MAX_SIZE_TICS	18
#define SIZE_LABEL	"Transfer size (bytes)"
/* A series is drawn with no more points than this, which is about one for each pixel. */
#define MAX_POINTS	1024

enum { P50, P99, P999, NR_PERCENTILES };

static const struct {
	const char *key;
	const char *name;
	const char *style;
	double min_samples;
} percentiles[NR_PERCENTILES] = {
	{ "p50", "p50", "dt 1 lw 2", 1 },
	{ "p99", "p99", "dt (8,5) lw 1.4", SUPPORT_P99_SAMPLES },
	{ "p999", "p99.9", "dt (2,4) lw 1.4", SUPPORT_P999_SAMPLES },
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

/* A JSON result, or a group of a CSV file. There may be too many to keep a point for each. */
struct source {
	double size_bytes;
	const void *item;
};

/* One file's results in one direction, sorted by size. A CSV file names no direction. */
struct series {
	char name[384];
	bool emulated;
	/* In a CSV file, a point's size is the bytes of a whole run. */
	bool is_csv;
	struct source *sources;
	size_t nr_sources;
	/* These are drawn. They are spread evenly over the sources. */
	struct point *points;
	size_t nr;
};

struct sweep {
	struct series series[(DPUSCOPE_NR_DIRECTIONS + 1) * PAGE_MAX_INPUTS];
	size_t nr;
	size_t nr_emulated;
	size_t nr_csv;
	bool thinned;
	bool mixes_engines;
};

static struct point read_point(const struct member *result)
{
	const struct member *interval = member_of(result, "ci95_bytes_per_s");
	const struct member *latency = member_of(result, "latency_ns");
	double samples = member_number(result, "latency_samples");
	struct point point = {
		.size_bytes = member_number(result, "size_bytes"),
		.bytes_per_s = member_number(result, "median_bytes_per_s"),
		.low_bytes_per_s = NAN,
		.high_bytes_per_s = NAN,
		.ceiling_bytes_per_s = member_number(result, "ceiling_bytes_per_s"),
		.nr_runs = member_length(member_of(result, "runs")),
		.verified = member_is_true(result, "verified") ? "yes" :
			    member_of(result, "verified") ? "no" : "-",
	};

	if (member_length(interval) == 2) {
		point.low_bytes_per_s = member_value(member_first(interval));
		point.high_bytes_per_s = member_value(member_next(member_first(interval)));
	}
	for (int i = 0; i < NR_PERCENTILES; i++)
		point.latency_ns[i] = samples < percentiles[i].min_samples ? NAN :
				      member_number(latency, percentiles[i].key);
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

static struct point point_at(const struct series *series, size_t index)
{
	const void *item = series->sources[index].item;

	return series->is_csv ? point_of_runs(item) : read_point(item);
}

static int by_size(const void *a, const void *b)
{
	const struct source *left = a, *right = b;

	return (left->size_bytes > right->size_bytes) - (left->size_bytes < right->size_bytes);
}

static bool add_source(struct series *series, double size_bytes, const void *item)
{
	struct source *source = array_append(&series->sources, &series->nr_sources,
					     sizeof(*source));

	if (source)
		*source = (struct source){ size_bytes, item };
	return source;
}

static bool find_sources(struct series *series, const struct page_input *input,
			 const char *direction)
{
	const struct results *results = &input->results;

	member_for_each(result, member_of(input->json, "results"))
		if (!strcmp(member_string(result, "direction"), direction) &&
		    !isnan(member_number(result, "median_bytes_per_s")) &&
		    !add_source(series, member_number(result, "size_bytes"), result))
			return false;
	for (size_t i = 0; series->is_csv && !*direction && i < results->nr; i++)
		if (!add_source(series, results->groups[i].size_bytes, &results->groups[i]))
			return false;
	return true;
}

static bool choose_points(struct series *series)
{
	size_t last = series->nr_sources - 1;

	qsort(series->sources, series->nr_sources, sizeof(*series->sources), by_size);
	series->nr = fmin(series->nr_sources, MAX_POINTS);
	series->points = calloc(series->nr, sizeof(*series->points));
	for (size_t i = 0; series->points && i < series->nr; i++)
		series->points[i] = point_at(series, i ? (uint64_t)i * last / (series->nr - 1) : 0);
	return series->points;
}

static int add_series(struct sweep *sweep, const struct page_input *input, const char *direction,
		      bool emulated)
{
	const char *engine = sweep->mixes_engines ? member_string(input->json, "engine") : "";
	struct series *series = &sweep->series[sweep->nr];

	*series = (struct series){ .emulated = emulated, .is_csv = !input->json };
	if (!find_sources(series, input, direction) ||
	    (series->nr_sources && !choose_points(series))) {
		free(series->sources);
		return error_set(ENOMEM, "out of memory while drawing %s", input->file);
	}
	if (!series->nr)
		return 0;
	snprintf(series->name, sizeof(series->name), "%.31s%s%s%s%s", engine, *engine ? ": " : "",
		 input->tag, *direction ? " " : "", direction);
	sweep->nr++;
	sweep->nr_emulated += emulated;
	sweep->nr_csv += series->is_csv;
	sweep->thinned |= series->nr < series->nr_sources;
	return 0;
}

static void sweep_free(struct sweep *sweep)
{
	while (sweep->nr) {
		free(sweep->series[--sweep->nr].points);
		free(sweep->series[sweep->nr].sources);
	}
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
	struct point best = series->points[0];

	for (size_t i = 1; i < series->nr_sources; i++) {
		struct point point = point_at(series, i);

		if (point.bytes_per_s > best.bytes_per_s)
			best = point;
	}
	fputs("<div class=\"tile\">", out);
	markup_text(out, series->name);
	fprintf(out, "<b>%s</b><span class=\"aside\">%s, %s %s", units_rate(best.bytes_per_s).text,
		series->nr > 1 ? "best median" : "median", series->is_csv ? "in runs of" : "at",
		units_exact(best.size_bytes).text);
	if (best.ceiling_bytes_per_s > 0)
		fprintf(out, "; %.0f%% of the ceiling",
			100 * best.bytes_per_s / best.ceiling_bytes_per_s);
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

static void begin_plot(struct plot *plot, const struct sweep *sweep, const char *title,
		       const char *label)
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
	plot_set(plot, "set xlabel '%s'", label);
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
	if (sweep->nr_csv == sweep->nr)
		begin_plot(&plot, sweep, "Bandwidth against the bytes in a run",
			   "Bytes in a run (count times size)");
	else
		begin_plot(&plot, sweep, "Bandwidth against size", !sweep->nr_csv ? SIZE_LABEL :
			   SIZE_LABEL "; for a CSV file, the bytes in a run");
	plot_set(&plot, "set ylabel '%s/s'", scale.name);
	plot_set_top(&plot, 1.08 * max / scale.unit);
	for (size_t i = 0; i < sweep->nr; i++)
		draw_bandwidth(&plot, &sweep->series[i], i, scale.unit);
	if (ceiling)
		plot_key(&plot, "link ceiling", "with lines dt (8,5) lw 1.4 lc rgb '#59636e'");
	return page_add_chart(page, &plot, "bandwidth", 380);
}

static bool has_percentile(const struct series *series, int percentile)
{
	for (size_t i = 0; i < series->nr; i++)
		if (series->points[i].latency_ns[percentile] >= 1)
			return true;
	return false;
}

static void draw_latency(struct plot *plot, const struct series *series, size_t index)
{
	for (int i = 0; i < NR_PERCENTILES; i++) {
		if (!has_percentile(series, i))
			continue;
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
	bool drawn[NR_PERCENTILES] = {};
	struct plot plot;
	int err;

	for (const struct series *s = sweep->series; s < sweep->series + sweep->nr; s++) {
		for (size_t i = 0; i < s->nr * NR_PERCENTILES; i++) {
			double ns = s->points[i / NR_PERCENTILES].latency_ns[i % NR_PERCENTILES];

			min_ns = ns >= 1 ? fmin(min_ns, ns) : min_ns;
			max_ns = fmax(max_ns, ns);
			drawn[i % NR_PERCENTILES] |= ns >= 1;
		}
	}
	if (max_ns < 1)
		return 0;
	fputs("<section id=\"percentiles\"><h2>Latency</h2>\n", page->body);
	markup_element(page->body, "p class=\"aside\"",
		       "From posting a whole transfer to its completion, queueing included. p99 needs %d samples, and p99.9 needs %d.",
		       SUPPORT_P99_SAMPLES, SUPPORT_P999_SAMPLES);
	begin_plot(&plot, sweep, "Latency percentiles", SIZE_LABEL);
	set_time_axis(&plot, min_ns, max_ns);
	for (size_t i = 0; i < sweep->nr; i++)
		draw_latency(&plot, &sweep->series[i], i);
	for (int i = 0; i < NR_PERCENTILES; i++)
		if (drawn[i])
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
	char headings[128];
	int err;

	fputs("<section id=\"results\"><h2>Bandwidth</h2>\n", out);
	markup_element(out, "p class=\"aside\"",
		       "The median of the runs. With 6 runs or more, a bar is its 95%% interval.");
	err = add_bandwidth_chart(page, sweep);
	if (sweep->thinned)
		markup_element(out, "p class=\"aside\"",
			       "The charts draw only %d results of a series. The table has all.",
			       MAX_POINTS);
	fputs("<details><summary>All figures</summary>\n", out);
	snprintf(headings, sizeof(headings),
		 "Result|%s|Runs|Median|95%% CI|Of ceiling|p50|p99|p99.9|Verified",
		 !sweep->nr_csv ? "Size" :
		 sweep->nr_csv < sweep->nr ? "Size (CSV: bytes in a run)" : "Bytes in a run");
	page_begin_table(page, headings, 1);
	for (const struct series *s = sweep->series; s < sweep->series + sweep->nr; s++) {
		for (size_t i = 0; i < s->nr_sources; i++) {
			struct point point = point_at(s, i);

			add_row(out, s, &point);
		}
	}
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
