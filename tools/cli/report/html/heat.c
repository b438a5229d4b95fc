// SPDX-License-Identifier: GPL-2.0
/* Draws a measure as the colour of a cell, for each value of two factors. */
#include "cli/report/html/chart.h"

/* A cell shows its figure if it has room for this many letters, and there are few rows. */
#define FIGURE_LEN	4.4
#define MAX_FIGURE_ROWS	10
#define MAX_ROW_TICS	8

struct heat {
	struct chart chart;
	const struct view *view;
	enum measure measure;
	struct axis rows;
	struct scale colors;
	bool has_figures;
};

static void draw_axes(struct heat *heat)
{
	struct plot *plot = &heat->chart.plot;
	const struct axis *rows = &heat->rows;

	heat->colors = (struct scale){ .kind = chart_scale_kind(heat->measure), .is_log = true };
	layout_for_each(series, heat->chart.layout)
		for (size_t i = 0; i < series->nr; i++)
			scale_take(&heat->colors, series->points[i].values[heat->measure]);
	scale_draw(&heat->colors, plot, "cb");
	plot->color_label = heat->colors.label;
	plot->fits_column = false;
	axis_draw(&heat->view->x, plot);
	plot_set(plot, "unset grid; set yrange [-0.5:%g]; set ytics ()", rows->nr - 0.5);
	for (size_t i = 0; i < rows->nr; i += (rows->nr + MAX_ROW_TICS - 1) / MAX_ROW_TICS)
		plot_tic(plot, "y", i,
			 study_value(rows->study, rows->factor, rows->levels[i]).text);
	plot_set(plot, "set palette defined (0 '%s', 1 '%s', 2 '%s', 3 '%s', 4 '%s')",
		 chart_ramp(0).text, chart_ramp(0.25).text, chart_ramp(0.5).text,
		 chart_ramp(0.75).text, chart_ramp(1).text);
}

static void draw_cell(struct heat *heat, const struct point *point)
{
	double x = axis_place(&heat->view->x, point->entry);
	double y = axis_place(&heat->rows, point->entry);
	double value = point->values[heat->measure];
	const struct scale *colors = &heat->colors;
	struct plot *plot = &heat->chart.plot;

	if (!(value > 0))
		return;
	plot_point(plot, "%g %g 0.5 0.5 %g", x, y, scale_place(colors, value));
	if (heat->has_figures)
		plot_set(plot, "set label %s at %g,%g center front font ',9' tc rgb '%s'",
			 plot_text(plot, "%s", scale_brief(colors, value).text).text, x, y,
			 value / colors->min > pow(colors->max / colors->min, 0.55) ? "#000000" :
										      "#ffffff");
}

static void draw_panel(struct heat *heat)
{
	plot_curve(&heat->chart.plot, NULL,
		   "using 1:2:3:4:5 with boxxyerror fs solid 1 noborder lc palette");
	chart_for_each(series, &heat->chart)
		for (const struct point *p = series->points; p < series->points + series->nr; p++)
			/* Of a job that was measured again, the last result is taken. */
			if (p + 1 == series->points + series->nr ||
			    axis_place(&heat->view->x, p->entry) !=
			    axis_place(&heat->view->x, p[1].entry))
				draw_cell(heat, p);
}

int chart_add_heat_map(const struct view *view, enum measure measure, const char *name)
{
	const struct layout *layout = &view->layout;
	struct heat heat = { .view = view, .measure = measure };
	struct study_text y_label = axis_label(layout->study, layout->by);
	int err;

	if (!chart_has(layout, measure))
		return 0;
	err = axis_find(&heat.rows, layout, layout->by, true);
	if (!err) {
		chart_begin(&heat.chart, layout, "%s by %s and %s", chart_measure_names[measure],
			    axis_name(layout->study, layout->x),
			    axis_name(layout->study, layout->by));
		heat.chart.plot.y_label = y_label.text;
		heat.has_figures = heat.rows.nr <= MAX_FIGURE_ROWS &&
				   view->x.nr * FIGURE_LEN <= plot_panel_len(&heat.chart.plot);
		draw_axes(&heat);
		while (chart_next_panel(&heat.chart))
			draw_panel(&heat);
		err = chart_end(&heat.chart, view, name);
	}
	axis_free(&heat.rows);
	return err;
}
