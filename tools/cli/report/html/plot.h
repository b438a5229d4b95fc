/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Draws a chart as SVG with gnuplot. gnuplot's language can run commands, so it never sees a
 * user's text: plot_text() gives a placeholder, which is replaced in the SVG. Only plot_render()
 * reports failure.
 */
#ifndef DPUSCOPE_CLI_REPORT_HTML_PLOT_H
#define DPUSCOPE_CLI_REPORT_HTML_PLOT_H

#include <stdbool.h>

#include "cli/report/html/markup.h"

#define PLOT_WIDTH		960
#define PLOT_MAX_TEXTS		512
/* A longer text loses its middle. */
#define PLOT_MAX_TEXT_LEN	72

struct plot_part {
	FILE *file;
	char *data;
	size_t len;
};

struct plot {
	struct plot_part settings;
	struct plot_part curves;
	struct plot_part points;
	char *texts[PLOT_MAX_TEXTS];
	unsigned int nr_texts;
	unsigned int nr_curves;
	unsigned int nr_keys;
	unsigned int key_len;
	bool failed;
};

/* A string for gnuplot, with its quotes. */
struct plot_text {
	char text[PLOT_MAX_TEXT_LEN + 16];
};

/* @note, if there is one, stands out at the top right. */
void plot_begin(struct plot *plot, const char *title, const char *note);

struct plot_text plot_text(struct plot *plot, const char *fmt, ...) __printf(2, 3);

/* plot_set() adds a gnuplot command, and plot_point() a line of the current curve's data. */
void plot_add_line(struct plot_part *part, const char *fmt, ...) __printf(2, 3);
#define plot_set(plot, ...)	plot_add_line(&(plot)->settings, __VA_ARGS__)
#define plot_point(plot, ...)	plot_add_line(&(plot)->points, __VA_ARGS__)

/* The y axis runs from 0 to @top, which is positive. */
void plot_set_top(struct plot *plot, double top);

/* plot_curve() starts a curve, which is in the key if it has a title. plot_key() has no curve. */
void plot_add_entry(struct plot *plot, bool curve, const char *title, const char *style, ...)
	__printf(4, 5);
#define plot_curve(plot, ...)	plot_add_entry(plot, true, __VA_ARGS__)
#define plot_key(plot, ...)	plot_add_entry(plot, false, __VA_ARGS__)

/* Returns "#rrggbb". Colour-blind readers can tell these colours apart. */
const char *plot_color(unsigned int index);

/*
 * Gives an <svg> element, which the caller frees, and ends @plot. Its ids start
 * with @id, so that several can share a page. @height is without the key.
 */
int plot_render(struct plot *plot, const char *id, int height, char **svg);

#endif
