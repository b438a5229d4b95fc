// SPDX-License-Identifier: GPL-2.0
/* Draws a measure against a factor, with a line for each series. */
#include "cli/report/html/chart.h"

/* More marks would hide the lines. */
#define MAX_LINE_MARKS	40
#define MAX_CHART_MARKS	1500
/* A rate's axis is logarithmic if the rates differ by more than this factor. */
#define LOG_RATIO	40
#define CEILING_STYLE	"dt (8,5) lw 1.4"
#define MISSED_STYLE	"with points pt 2 ps 1.3*" PLOT_MARK " lw 1.6 lc rgb '#c62828'"

/* These are for a chart that has all of the percentiles. */
static const struct {
	const char *name;
	const char *style;
} percentiles[] = {
	{ "p50", "dt 1 lw 2" },
	{ "p99", "dt (8,5) lw 1.4" },
	{ "p99.9", "dt (2,4) lw 1.4" },
};

struct curves {
	struct chart chart;
	const struct view *view;
	struct scale y;
	enum measure first;
	enum measure last;
	bool has_ceiling;
	bool has_missed;
};

/* Declares @p. */
#define for_each_point(p, series) \
	for (const struct point *(p) = (series)->points; \
	     (p) < (series)->points + (series)->nr; (p)++)

static bool is_rate(enum measure measure)
{
	return chart_scale_kind(measure) != SCALE_TIME;
}

/* On a linear axis of bandwidth, small sizes may lie near 0, but no whole series should. */
static void choose_scale(struct curves *curves)
{
	struct scale *y = &curves->y, peaks = {};

	y->kind = chart_scale_kind(curves->first);
	layout_for_each(series, &curves->view->layout) {
		double peak = 0;

		for_each_point(point, series) {
			for (enum measure i = curves->first; i <= curves->last; i++)
				scale_take(y, point->values[i]);
			if (is_rate(curves->first)) {
				scale_take(y, point->low * point->values[curves->first]);
				scale_take(y, point->high * point->values[curves->first]);
			}
			if (curves->first == MEASURE_BYTES)
				scale_take(y, point->ceiling_bytes_per_s);
			peak = fmax(peak, point->values[curves->first]);
		}
		scale_take(&peaks, peak);
	}
	y->is_log = y->kind == SCALE_TIME || peaks.max > LOG_RATIO * peaks.min ||
		    (y->kind == SCALE_COUNT && y->max > LOG_RATIO * y->min);
}

/* The values of a word do not lie on a line, so the series stand side by side at each. */
static double place(const struct curves *curves, const struct series *series,
		    const struct point *point)
{
	const struct view *view = curves->view;
	int nr = view->layout.nr_colors;

	return axis_place(&view->x, point->entry) +
	       (view->x.is_even ? 0.5 * (series->color - (nr - 1) / 2.0) / nr : 0);
}

static bool add_point(struct curves *curves, const struct series *series,
		      const struct point *point, double value)
{
	if (!(value > 0 || (value == 0 && !curves->y.is_log)))
		return false;
	plot_point(&curves->chart.plot, "%.15g %g", place(curves, series, point),
		   scale_place(&curves->y, value));
	return true;
}

static void draw_line(struct curves *curves, const struct series *series, enum measure measure,
		      const char *color)
{
	bool dashed = measure != curves->first, small = curves->view->layout.nr_panels > 1;
	bool marks = curves->view->x.is_even || series->nr == 1 ||
		     (series->nr <= MAX_LINE_MARKS &&
		      curves->view->layout.nr_points <= MAX_CHART_MARKS);

	plot_curve(&curves->chart.plot, NULL, "with %s %s pt %d ps %g*" PLOT_MARK " lc rgb '%s'",
		   curves->view->x.is_even ? "points" : "linespoints",
		   percentiles[measure - curves->first].style,
		   marks ? chart_mark(series->color) - dashed : -1,
		   dashed ? 0.45 : curves->view->x.is_even ? 1 : small ? 0.55 : 0.7, color);
	for_each_point(point, series)
		add_point(curves, series, point, point->values[measure]);
}

static void draw_intervals(struct curves *curves, const struct series *series, const char *color)
{
	plot_curve(&curves->chart.plot, NULL, "with lines lw 1.2 lc rgb '%s'", color);
	for_each_point(point, series) {
		double value = point->values[curves->first];

		if (!(point->low <= point->high))
			continue;
		add_point(curves, series, point, point->low * value);
		add_point(curves, series, point, point->high * value);
		plot_point(&curves->chart.plot, "%s", "");
	}
}

static void draw_ceiling(struct curves *curves, const struct series *series, const char *color)
{
	plot_curve(&curves->chart.plot, NULL,
		   "with linespoints " CEILING_STYLE " pt %d lc rgb '%s'",
		   series->nr > 1 ? -1 : 1, color);
	for_each_point(point, series)
		if (point->ceiling_bytes_per_s > 0)
			curves->has_ceiling |= add_point(curves, series, point,
							 point->ceiling_bytes_per_s);
}

static void draw_missed(struct curves *curves)
{
	plot_curve(&curves->chart.plot, NULL, MISSED_STYLE);
	chart_for_each(series, &curves->chart)
		for_each_point(point, series)
			if (point->rate_missed)
				curves->has_missed |= add_point(curves, series, point,
								point->values[curves->first]);
}

static void draw_panel(struct curves *curves)
{
	chart_for_each(series, &curves->chart) {
		struct chart_color color = chart_color(curves->chart.layout, series->color);

		if (curves->first == MEASURE_BYTES)
			draw_ceiling(curves, series, color.text);
		for (enum measure i = curves->first; i <= curves->last; i++)
			draw_line(curves, series, i, color.text);
		if (is_rate(curves->first))
			draw_intervals(curves, series, color.text);
	}
	draw_missed(curves);
	chart_mark_cliffs(&curves->chart, curves->view);
}

static void add_key(struct curves *curves)
{
	struct plot *plot = &curves->chart.plot;

	chart_add_key(&curves->chart, true);
	for (enum measure i = curves->first; curves->first < curves->last && i <= curves->last; i++)
		if (chart_has(curves->chart.layout, i))
			plot_key(plot, percentiles[i - curves->first].name,
				 "with lines %s lc rgb '" CHART_GREY "'",
				 percentiles[i - curves->first].style);
	if (curves->has_ceiling)
		plot_key(plot, "link ceiling",
			 "with lines " CEILING_STYLE " lc rgb '" CHART_GREY "'");
	if (curves->has_missed)
		plot_key(plot, "rate not held", MISSED_STYLE);
}

int chart_add_curves(const struct view *view, enum measure first, enum measure last,
		     const char *name)
{
	const struct layout *layout = &view->layout;
	struct curves curves = { .view = view, .first = first, .last = last };
	struct plot *plot = &curves.chart.plot;

	if (first != MEASURE_BYTES && !chart_has(layout, first))
		return 0;
	chart_begin(&curves.chart, layout, "%s against %s",
		    first < last ? "Latency" : chart_measure_names[first],
		    axis_name(layout->study, layout->x));
	if (first == MEASURE_UNLOADED)
		curves.chart.subtitle = layout_subtitle(layout, FACTOR_BIT(study_factor("depth")));
	choose_scale(&curves);
	scale_draw(&curves.y, plot, "y");
	plot->y_label = curves.y.label;
	axis_draw(&view->x, plot);
	while (chart_next_panel(&curves.chart))
		draw_panel(&curves);
	add_key(&curves);
	return chart_end(&curves.chart, view, name);
}
