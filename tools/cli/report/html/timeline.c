// SPDX-License-Identifier: GPL-2.0
/* The page's section on traces: each device's rates over time, with its runs and gaps. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/html/page.h"
#include "trace/downsample.h"
#include "trace/overview.h"

/* A run's size label needs this share of the chart's width. */
#define LABEL_SHARE	0.04
/* A lane of the overview has this many pixels, and its curve this share of them. */
#define LANE_HEIGHT	44
#define LANE_SHARE	0.55
/* This much is filled below a lane, so that an idle time differs from one with no samples. */
#define LANE_FLOOR	0.03

/* @counters share an axis, whose top is @top in @scale's units. */
struct chart {
	struct plot plot;
	const struct downsampled *reduced;
	uint64_t counters;
	struct page_scale scale;
	double top;
};

/* Counters of one family share a chart. Mapped bytes are not moved bytes, and stay apart. */
static const char *family_of(const struct timeline_counter *counter)
{
	if (!fnmatch("pcie[0-9]_*", counter->name, 0))
		return counter->unit == TIMELINE_BYTES ? "PCIe bytes" : "PCIe packets";
	if (counter->unit == TIMELINE_BYTES)
		return strstr(counter->name, "mapped") ? "Bytes mapped" : "Bytes";
	if (!strncmp(counter->name, "ops_", strlen("ops_")))
		return "Operations";
	if (!strncmp(counter->name, "maps_", strlen("maps_")))
		return "Mappings";
	if (strstr(counter->name, "packets"))
		return "Packets";
	return counter->label;
}

static double seconds(const struct chart *chart, uint64_t time_ns)
{
	return (int64_t)(time_ns - chart->reduced->axis.start_ns) / 1e9;
}

static void draw_bands(struct chart *chart, const struct downsample_bands *bands, const char *title,
		       const char *color)
{
	if (!bands->nr)
		return;
	plot_curve(&chart->plot, title, "with filledcurves y1=0 fs solid 1 noborder lc rgb '%s'",
		   color);
	for (const struct downsample_band *b = bands->items; b < bands->items + bands->nr; b++) {
		uint64_t least_ns = b->start_ns + chart->reduced->step_ns;

		plot_point(&chart->plot, "%.9g %g\n%.9g %g\n", seconds(chart, b->start_ns),
			   chart->top, seconds(chart, b->end_ns > least_ns ? b->end_ns : least_ns),
			   chart->top);
	}
}

static void label_runs(struct chart *chart, double width)
{
	const struct downsample_bands *runs = &chart->reduced->runs;
	double free_from = 0;

	for (size_t first = 0, next; first < runs->nr; first = next) {
		const struct downsample_band *band = &runs->items[first];
		double middle;

		for (next = first; next < runs->nr; next++)
			if (runs->items[next].size_bytes != band->size_bytes)
				break;
		middle = (seconds(chart, band->start_ns) +
			  seconds(chart, runs->items[next - 1].end_ns)) / 2;
		if (!band->size_bytes || middle < free_from || middle > width)
			continue;
		plot_set(&chart->plot,
			 "set label '%s' at first %.9g, graph 1 offset 0,0.5 center font ',10'",
			 units_size(band->size_bytes).text, middle);
		free_from = middle + LABEL_SHARE * width;
	}
}

/*
 * Returns the figures of the steps from *@i on, as many as make an interval that resolves the
 * counter's rate, and moves *@i to the last of them. A short remainder is taken too.
 */
static struct downsample_value join_steps(const struct downsampled *reduced, unsigned int counter,
					  size_t *i)
{
	const struct timeline_peaks *peaks = &reduced->device->counters[counter].peaks;
	struct downsample_value sum = reduced->steps[*i].values[counter];
	size_t next = *i + 1;
	double rest_ns = 0;

	if (!peaks->least_ns)
		return sum;
	for (size_t j = next; j < reduced->nr_steps && reduced->steps[j].follows; j++)
		rest_ns += reduced->steps[j].values[counter].time_ns;
	for (; rest_ns > 0 && (sum.time_ns < peaks->least_ns || rest_ns < peaks->least_ns);
	     *i = next++) {
		const struct downsample_value *value = &reduced->steps[next].values[counter];

		sum.total += value->total;
		sum.time_ns += value->time_ns;
		rest_ns -= value->time_ns;
		if (next + 1 == reduced->nr_steps)
			rest_ns = 0;
	}
	sum.peak_per_s = 1e9 * sum.total / sum.time_ns;
	sum.lowest_per_s = sum.peak_per_s;
	return sum;
}

static void draw_steps(struct chart *chart, unsigned int counter, bool range)
{
	const struct downsampled *reduced = chart->reduced;
	double unit = chart->scale.unit;
	bool drawing = false;

	for (size_t i = 0; i < reduced->nr_steps; i++) {
		const struct downsample_step *step = &reduced->steps[i];
		struct downsample_value value = join_steps(reduced, counter, &i);
		double mean = 1e9 * value.total / value.time_ns;
		double ends[] = {
			seconds(chart, step->start_ns), seconds(chart, reduced->steps[i].end_ns),
		};
		bool known = !isnan(value.peak_per_s);

		/* An empty line interrupts the curve. */
		if (drawing && (!step->follows || !known))
			plot_point(&chart->plot, "%s", "");
		drawing = known;
		for (size_t j = 0; known && j < ARRAY_SIZE(ends); j++)
			plot_point(&chart->plot, "%.9g %g %g", ends[j],
				   (range ? value.lowest_per_s : mean) / unit,
				   value.peak_per_s / unit);
	}
}

static void draw_counters(struct chart *chart)
{
	const struct timeline_device *device = chart->reduced->device;
	unsigned int index = 0;

	for (unsigned int i = 0; chart->reduced->merged && timeline_next(chart->counters, &i);
	     i++) {
		plot_curve(&chart->plot, NULL,
			   "with filledcurves fs transparent solid 0.4 border lw 0.6 lc rgb '%s'",
			   plot_color(index++));
		draw_steps(chart, i, true);
	}
	index = 0;
	for (unsigned int i = 0; timeline_next(chart->counters, &i); i++) {
		plot_curve(&chart->plot, device->counters[i].label, "with lines lw 1.3 lc rgb '%s'",
			   plot_color(index++));
		draw_steps(chart, i, false);
	}
}

static void set_axes(struct chart *chart, enum timeline_unit unit, double peak_per_s)
{
	const struct timeline_span *span = &chart->reduced->axis;
	double width = fmax(seconds(chart, span->end_ns), 0.000001);

	chart->scale = page_scale(peak_per_s, unit == TIMELINE_BYTES);
	if (unit == TIMELINE_NS)
		chart->scale = (struct page_scale){ 1e7, "% of the time" };
	chart->top = 1.08 * peak_per_s / chart->scale.unit;
	plot_set(&chart->plot, "set ylabel '%s%s'", chart->scale.name,
		 unit == TIMELINE_NS ? "" : *chart->scale.name ? "/s" : "per second");
	plot_set_top(&chart->plot, chart->top);
	/* On the axis, a rate of 0 would look like a gap. */
	plot_set(&chart->plot, "set yrange [%g:%g]", -0.03 * chart->top, chart->top);
	plot_set(&chart->plot, "set xlabel 'Seconds'; set xrange [0:%.9g]", width);
	label_runs(chart, width);
}

static int add_chart(struct page *page, struct chart *chart, bool emulated, const char *name)
{
	const struct downsampled *reduced = chart->reduced;
	const struct timeline_device *device = reduced->device;
	const struct timeline_counter *first = &device->counters[__builtin_ctzll(chart->counters)];
	double peak_per_s = 0;
	char title[256];

	for (unsigned int i = 0; timeline_next(chart->counters, &i); i++)
		for (size_t step = 0; step < reduced->nr_steps; step++)
			peak_per_s = fmax(peak_per_s, join_steps(reduced, i, &step).peak_per_s);
	/* Counters that never moved get no chart. The table shows them. */
	if (!peak_per_s)
		return 0;
	snprintf(title, sizeof(title), "%s over time, %s", family_of(first),
		 report_name(device).text);
	plot_begin(&chart->plot, title, page_note(emulated, 1));
	set_axes(chart, first->unit, peak_per_s);
	draw_bands(chart, &reduced->runs, "run", "#e4ecf3");
	draw_bands(chart, &reduced->failed_runs, "failed run", "#ffdf9e");
	draw_bands(chart, &reduced->losses, "lost samples", "#f5bcbc");
	draw_counters(chart);
	return page_add_chart(page, &chart->plot, name, 270);
}

static int add_charts(struct page *page, const struct downsampled *reduced, bool emulated,
		      unsigned int number)
{
	const struct timeline_device *device = reduced->device;
	unsigned int nr = device->nr_counters;
	size_t before = page->nr_charts;
	uint64_t drawn = 0;
	int err = 0;

	for (unsigned int i = 0; i < nr && !err; i++) {
		struct chart chart = { .reduced = reduced };
		char name[48];

		if (drawn >> i & 1)
			continue;
		for (unsigned int j = i; j < nr; j++)
			if (device->counters[i].unit == device->counters[j].unit &&
			    !strcmp(family_of(&device->counters[i]),
				    family_of(&device->counters[j])))
				chart.counters |= 1ULL << j;
		drawn |= chart.counters;
		snprintf(name, sizeof(name), "timeline-%u-%zu", number,
			 page->nr_charts - before + 1);
		err = add_chart(page, &chart, emulated, name);
	}
	return err;
}

static struct units_text format_total(const struct timeline_counter *counter)
{
	struct units_text text;

	if (counter->unit != TIMELINE_COUNT)
		return (counter->unit == TIMELINE_NS ? units_time : units_bytes)(counter->total);
	snprintf(text.text, sizeof(text.text), "%" PRIu64, counter->total);
	return text;
}

static void add_sums(struct page *page, const struct downsampled *reduced)
{
	const struct timeline_device *device = reduced->device;

	page_begin_table(page, "Counter|Sum|Mean|Peak|Peak over|Peak at", 1);
	for (unsigned int i = 0; i < device->nr_counters; i++) {
		const struct timeline_counter *counter = &device->counters[i];
		const struct timeline_peaks *peaks = &counter->peaks;

		fputs("\n<tr>", page->body);
		markup_element(page->body, "td class=\"word\"", "%s", counter->label);
		fprintf(page->body, "<td title=\"%" PRIu64 "\">%s<td>%s<td>%s<td>", counter->total,
			format_total(counter).text,
			report_rate(counter, report_mean(counter)).text,
			report_rate(counter, peaks->highest_per_s).text);
		if (peaks->highest_per_s > 0)
			fprintf(page->body, "%s<td>%.3f s", units_time(peaks->length_ns).text,
				(peaks->end_ns - reduced->axis.start_ns) / 1e9);
		else
			fputs("-<td>-", page->body);
	}
	page_end_table(page);
}

static int add_device(struct page *page, const struct page_input *input,
		      const struct downsampled *reduced, unsigned int number)
{
	const struct timeline_device *device = reduced->device;
	bool emulated = page_is_emulated(page, input, device->name);
	struct report_text clock = report_clock(device);
	FILE *out = page->body;
	int err;

	markup_element(out, "h3", "%s: %s%s", input->tag, report_name(device).text,
		       emulated ? " (emulated)" : "");
	fprintf(out, "<p class=\"aside\">%" PRIu64 " samples over %s, %" PRIu64 " lost",
		device->span.samples, units_time(device->span.time_ns).text, device->span.missing);
	if (device->timed_samples)
		fprintf(out, "; the worst interval is %s",
			units_time(device->worst_interval_ns).text);
	if (device->runs)
		fprintf(out, "; %" PRIu64 " runs, with their size above them", device->runs);
	fputs(".", out);
	if (input->timeline.clock.hz && *clock.text)
		fprintf(out, " Its times are %s.", clock.text);
	if (reduced->merged)
		fputs(" A line is the mean, and its shade spans the single samples.", out);
	if (!emulated && !device->has_origin)
		fputs(" This trace does not say whether its device is emulated.", out);
	fputs("</p>\n", out);
	err = add_charts(page, reduced, emulated, number);
	add_sums(page, reduced);
	if (report_caveat(device))
		markup_element(out, "p class=\"aside\"", "%s", report_caveat(device));
	return err;
}

static void draw_lane(struct plot *plot, const struct overview *overview, size_t index)
{
	const struct overview_lane *lane = &overview->lanes[index];
	const struct timeline_counter *counter = overview_counter(lane);
	double base = overview->nr_lanes - 1 - index;

	plot_set(plot, "set label %s at graph 0.004, first %g front font ',10'",
		 plot_text(plot, "%s: %s, mean %s", report_name(lane->device).text, counter->label,
			   report_rate(counter, report_mean(counter)).text).text,
		 base + (1 + LANE_SHARE) / 2);
	plot_curve(plot, NULL, "with filledcurves y1=%g fs solid 0.7 noborder lc rgb '%s'",
		   base - LANE_FLOOR, plot_color(lane->device->index));
	for (unsigned int i = 0; i < overview->nr_columns; i++) {
		double top = base + LANE_SHARE * overview_rate(lane, i) / lane->top_per_s;

		/* An empty line interrupts the curve. */
		if (!isnan(top))
			plot_point(plot, "%.9g %g\n%.9g %g", i * overview->column_ns / 1e9, top,
				   (i + 1) * overview->column_ns / 1e9, top);
		else if (i && !isnan(overview_rate(lane, i - 1)))
			plot_point(plot, "%s", "");
	}
}

static int add_overview(struct page *page, struct page_input *input, unsigned int number)
{
	bool emulated = page_is_emulated(page, input, input->timeline.devices[0]->name);
	struct overview *overview;
	struct plot plot;
	char name[48];
	int err = overview_build(&input->timeline, OVERVIEW_MAX_COLUMNS, &overview);

	if (err || !overview->nr_lanes) {
		free(overview);
		return err;
	}
	markup_element(page->body, "h3", "%s: one timeline", input->tag);
	fputs("<p class=\"aside\">Each lane has its own scale. The charts below share this axis.",
	      page->body);
	if (overview->nr_left_out)
		fprintf(page->body, " %zu more counters have no lane.", overview->nr_left_out);
	fputs("</p>\n", page->body);
	plot_begin(&plot, "All devices on the host's clock", page_note(emulated, 1));
	plot_set(&plot, "unset ytics; set grid xtics noytics; set yrange [-0.1:%zu]",
		 overview->nr_lanes);
	plot_set(&plot, "set xlabel 'Seconds'; set xrange [0:%.9g]",
		 overview->nr_columns * overview->column_ns / 1e9);
	for (size_t i = 0; i < overview->nr_lanes; i++)
		draw_lane(&plot, overview, i);
	snprintf(name, sizeof(name), "timeline-%u-all", number);
	err = page_add_chart(page, &plot, name, 90 + LANE_HEIGHT * overview->nr_lanes);
	free(overview);
	return err;
}

int page_add_timelines(struct page *page)
{
	unsigned int number = 0;
	int err = 0;

	if (!page_count(page, PAGE_TRACE))
		return 0;
	fputs("<section id=\"timeline\"><h2>Counter timeline</h2>\n", page->body);
	for (struct page_input *input = NULL; page_next(page, PAGE_TRACE, &input);) {
		struct downsampled *all;

		err = downsample_build(&input->timeline, &all);
		if (!err && timeline_has_tracks(&input->timeline))
			err = add_overview(page, input, number + 1);
		for (unsigned int i = 0; i < input->timeline.nr_devices && !err; i++)
			err = add_device(page, input, &all[i], ++number);
		downsample_free(&input->timeline, all);
		if (err)
			return err;
	}
	fputs("</section>\n", page->body);
	return 0;
}
