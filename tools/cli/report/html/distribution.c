// SPDX-License-Identifier: GPL-2.0
/*
 * Draws cumulative distributions of latency. The height of the share F is -log10(1 - F), so each
 * further nine of the tail gets as much room as the last.
 */
#include "cli/report/html/chart.h"

/* With no more series than this, each gets a panel, and x gives the colours. */
#define MAX_OWN_PANELS	12
#define MAX_CURVES	10
/* A curve has about this many steps along each axis at most, and so have all curves together. */
#define MAX_CURVE_STEPS	200.0
#define MAX_CHART_STEPS	10000.0
#define MAX_NINES	9

struct distribution {
	struct chart chart;
	struct scale x;
	double top;
};

static double upper_ns_of(const struct member *bin)
{
	return fmax(member_value(member_first_of_array(bin)), 1);
}

static double count_of(const struct member *bin)
{
	return fmax(member_value(member_next(member_first_of_array(bin))), 0);
}

static double count_samples(const struct member *histogram)
{
	double samples = 0;

	member_for_each(bin, histogram)
		samples += count_of(bin);
	return samples;
}

static bool is_drawn(const struct layout *from, const struct point *point)
{
	if (!member_first_of_array(point->histogram))
		return false;
	if (from->nr <= MAX_OWN_PANELS)
		return count_samples(point->histogram);
	layout_for_each(series, from)
		if (series->points == point)
			return count_samples(point->histogram);
	return false;
}

static void draw_axes(struct distribution *d)
{
	struct plot *plot = &d->chart.plot;

	d->x = (struct scale){ .kind = SCALE_TIME, .is_log = true };
	d->top = 1;
	layout_for_each(series, d->chart.layout) {
		member_for_each(bin, series->points->histogram)
			scale_take(&d->x, upper_ns_of(bin));
		d->top = fmax(d->top, log10(count_samples(series->points->histogram)));
	}
	d->top = fmin(d->top, MAX_NINES);
	scale_draw(&d->x, plot, "x");
	plot->x_label = d->x.label;
	plot->y_label = "Percentile";
	plot_set(plot, "set yrange [0:%g]; set ytics ()", 1.04 * d->top);
	if (d->top < 4.5 || d->chart.layout->nr_panels == 1)
		plot_tic(plot, "y", log10(2), "50");
	for (int nines = 1; nines <= d->top; nines++) {
		char label[24];

		snprintf(label, sizeof(label), "%.*f", nines > 2 ? nines - 2 : 0,
			 100 - exp10(2 - nines));
		plot_tic(plot, "y", nines, label);
	}
}

/* The slowest sample of N stands for the share 1 - 1/N, and the curve ends there. */
static void draw_curve(struct distribution *d, const struct series *series)
{
	const struct member *histogram = series->points->histogram;
	double samples = count_samples(histogram), left = samples, last_x = -INFINITY, last_y = 0;
	double nr_steps = fmin(MAX_CURVE_STEPS, MAX_CHART_STEPS / d->chart.layout->nr);
	struct plot *plot = &d->chart.plot;

	plot_curve(plot, NULL, "with steps lw 1.6 lc rgb '%s'",
		   chart_color(d->chart.layout, series->color).text);
	member_for_each(bin, histogram) {
		double x = scale_place(&d->x, upper_ns_of(bin)), y;

		if (left == samples)
			plot_point(plot, "%g 0", x);
		left -= count_of(bin);
		y = log10(samples / fmax(left, 1));
		if (left && x - last_x < plot->x_span / nr_steps && y - last_y < d->top / nr_steps)
			continue;
		plot_point(plot, "%g %g", x, y);
		last_x = x;
		last_y = y;
	}
}

static int draw(const struct view *view, const struct layout *layout, const char *name)
{
	struct distribution d;

	chart_begin(&d.chart, layout, "Latency distribution");
	draw_axes(&d);
	while (chart_next_panel(&d.chart))
		chart_for_each(series, &d.chart)
			draw_curve(&d, series);
	chart_add_key(&d.chart, false);
	return chart_end(&d.chart, view, name);
}

int chart_add_distribution(const struct view *view, const char *name)
{
	const struct layout *from = &view->layout;
	struct layout layout;
	int err;

	err = layout_split(&layout, from, is_drawn) ?:
	      layout_arrange(&layout, from->nr <= MAX_OWN_PANELS ? from->x : from->by, MAX_CURVES);
	if (!err && layout.nr)
		err = draw(view, &layout, name);
	layout_free(&layout);
	return err;
}
