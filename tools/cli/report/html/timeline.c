// SPDX-License-Identifier: GPL-2.0
/* The page's section on traces: each device's rates over time, with its runs and gaps. */
#include <inttypes.h>
#include <string.h>

#include "cli/report/html/page.h"
#include "trace/downsample.h"

/* A run's size label needs this share of the chart's width. */
#define LABEL_SHARE	0.04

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
	return (int64_t)(time_ns - chart->reduced->device->span.start_ns) / 1e9;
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
	const struct timeline_span *span = &chart->reduced->device->span;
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
	snprintf(title, sizeof(title), "%s over time, %s", family_of(first), device->name);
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

static void add_sums(struct page *page, const struct timeline_device *device)
{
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
				(peaks->end_ns - device->span.start_ns) / 1e9);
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
	FILE *out = page->body;
	int err;

	markup_element(out, "h3", "%s: %s%s", input->tag, device->name,
		       emulated ? " (emulated)" : "");
	fprintf(out, "<p class=\"aside\">%" PRIu64 " samples over %s, %" PRIu64 " lost",
		device->span.samples, units_time(device->span.time_ns).text, device->span.missing);
	if (device->timed_samples)
		fprintf(out, "; the worst interval is %s",
			units_time(device->worst_interval_ns).text);
	if (device->runs)
		fprintf(out, "; %" PRIu64 " runs, with their size above them", device->runs);
	fputs(".", out);
	if (reduced->merged)
		fputs(" A line is the mean, and its shade spans the single samples.", out);
	if (!emulated && !device->has_origin)
		fputs(" This trace does not say whether its device is emulated.", out);
	fputs("</p>\n", out);
	err = add_charts(page, reduced, emulated, number);
	add_sums(page, device);
	if (report_caveat(device))
		markup_element(out, "p class=\"aside\"", "%s", report_caveat(device));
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
		for (unsigned int i = 0; i < input->timeline.nr_devices && !err; i++)
			err = add_device(page, input, &all[i], ++number);
		downsample_free(&input->timeline, all);
		if (err)
			return err;
	}
	fputs("</section>\n", page->body);
	return 0;
}
