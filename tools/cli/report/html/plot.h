/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A chart, drawn as SVG by gnuplot. gnuplot's language can run commands, so it
 * never sees a user's text: plot_text() gives a stand-in, which is replaced in
 * the SVG. Only plot_render() reports failure.
 */
#ifndef DPUSCOPE_CLI_REPORT_HTML_PLOT_H
#define DPUSCOPE_CLI_REPORT_HTML_PLOT_H

#include <stdbool.h>
#include <stdio.h>

#include "base/util.h"

#define PLOT_WIDTH		960
#define PLOT_MAX_TEXTS		512
/* Longer ones lose their middle. */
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

/* One gnuplot command. */
void plot_set(struct plot *plot, const char *fmt, ...) __printf(2, 3);

/* The y axis runs from 0 to @top, which is positive. */
void plot_set_top(struct plot *plot, double top);

/* Starts a curve, where @fmt is what follows its data's name. A NULL @title is not in the key. */
void plot_curve(struct plot *plot, const char *title, const char *fmt, ...) __printf(3, 4);

/* An entry in the key, with no curve. */
void plot_key(struct plot *plot, const char *title, const char *fmt, ...) __printf(3, 4);

/* A line of the curve's data. plot_break() lifts the pen. */
void plot_point(struct plot *plot, const char *fmt, ...) __printf(2, 3);
void plot_break(struct plot *plot);

/* "#rrggbb", chosen to stay apart for colour-blind readers. */
const char *plot_color(unsigned int index);

/*
 * Gives an <svg> element, which the caller frees, and ends @plot. Its ids start
 * with @id, so that several can share a page. @height is without the key.
 */
int plot_render(struct plot *plot, const char *id, int height, char **svg);

#endif
