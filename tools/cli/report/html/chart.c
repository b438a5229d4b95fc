// SPDX-License-Identifier: GPL-2.0
/* What the charts of results share: their frame, their colours and their key. */
#include <stdarg.h>

#include "cli/report/html/chart.h"

#define CHART_HEIGHT	380
/* The end of the ramp is too light for a line on white. */
#define LAST_LINE_SHARE	0.88

const char *const chart_measure_names[NR_FIGURES] = {
	[MEASURE_BYTES] = "Bandwidth",
	[MEASURE_OPS] = "Operations a second",
	[MEASURE_P50] = "Median latency",
	[MEASURE_P99] = "p99 latency",
	[MEASURE_P999] = "p99.9 latency",
	[MEASURE_UNLOADED] = "Latency at depth 1",
};

void chart_begin(struct chart *chart, const struct layout *layout, const char *fmt, ...)
{
	char title[128];
	va_list args;

	va_start(args, fmt);
	vsnprintf(title, sizeof(title), fmt, args);
	va_end(args);
	plot_begin(&chart->plot, title, layout_note(layout));
	chart->layout = layout;
	chart->panel = -1;
	chart->end = layout->series;
	chart->subtitle = layout_subtitle(layout, 0);
	if (layout->x != FACTOR_NONE)
		chart->x_label = axis_label(layout->study, layout->x);
	chart->plot.subtitle = chart->subtitle.text;
	chart->plot.x_label = chart->x_label.text;
	chart->plot.nr_columns = layout->nr_columns;
	chart->plot.fits_column = true;
}

bool chart_next_panel(struct chart *chart)
{
	const struct layout *layout = chart->layout;

	if (++chart->panel == layout->nr_panels)
		return false;
	chart->first = chart->end;
	while (chart->end < layout->series + layout->nr && chart->end->panel == chart->panel)
		chart->end++;
	plot_panel(&chart->plot, layout_panel_title(layout, chart->panel).text);
	return true;
}

int chart_end(struct chart *chart, const struct view *view, const char *name)
{
	char full_name[80];

	snprintf(full_name, sizeof(full_name), "%s%s", name, view->suffix);
	return page_add_chart(view->page, &chart->plot, full_name, CHART_HEIGHT);
}

struct chart_color chart_ramp(double share)
{
	static const unsigned char stops[][3] = {
		{ 0x2d, 0x0b, 0x59 }, { 0x2f, 0x55, 0xa4 }, { 0x12, 0x95, 0x94 },
		{ 0x7d, 0xb8, 0x3a }, { 0xff, 0xd2, 0x3c },
	};
	double at = fmin(fmax(share, 0), 1) * (ARRAY_SIZE(stops) - 1);
	size_t stop = fmin(at, ARRAY_SIZE(stops) - 2);
	struct chart_color color;
	unsigned char rgb[3];

	for (size_t i = 0; i < ARRAY_SIZE(rgb); i++)
		rgb[i] = lround(stops[stop][i] +
				(at - stop) * (stops[stop + 1][i] - stops[stop][i]));
	snprintf(color.text, sizeof(color.text), "#%02x%02x%02x", rgb[0], rgb[1], rgb[2]);
	return color;
}

struct chart_color chart_color(const struct layout *layout, int color)
{
	struct chart_color plain;

	if (layout->by != FACTOR_NONE && study_is_numeric(layout->by) && layout->nr_colors > 3)
		return chart_ramp(LAST_LINE_SHARE * color / (layout->nr_colors - 1));
	snprintf(plain.text, sizeof(plain.text), "%s", plot_color(color));
	return plain;
}

/* Series differ in their marks as well as their colours, for pages that are printed in grey. */
int chart_mark(int color)
{
	static const int filled[] = { 7, 5, 9, 13, 11 };

	return filled[color % ARRAY_SIZE(filled)];
}

static bool uses_color(const struct layout *layout, int color)
{
	layout_for_each(series, layout)
		if (series->color == color)
			return true;
	return false;
}

void chart_add_key(struct chart *chart, bool marks)
{
	const struct layout *layout = chart->layout;

	for (int color = 0; color < layout->nr_colors; color++)
		if (uses_color(layout, color))
			plot_key(&chart->plot, layout_color_title(layout, color).text,
				 "with linespoints lw 2 pt %d ps 0.7*" PLOT_MARK " lc rgb '%s'",
				 marks ? chart_mark(color) : -1, chart_color(layout, color).text);
}

bool chart_has(const struct layout *layout, enum measure measure)
{
	layout_for_each(series, layout)
		for (size_t i = 0; i < series->nr; i++)
			if (series->points[i].values[measure] > 0)
				return true;
	return false;
}
