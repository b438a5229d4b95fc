/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Describes a chart, which gnuplot draws as SVG or as PDF. gnuplot's language can run commands,
 * so a description never holds a user's text: plot_text() gives a placeholder for it. Only
 * drawing reports failure.
 */
#ifndef DPUSCOPE_CLI_REPORT_HTML_PLOT_H
#define DPUSCOPE_CLI_REPORT_HTML_PLOT_H

#include <stdbool.h>

#include "cli/report/html/markup.h"

/* gnuplot's SVG has one letter to tell the ids of the panels apart. */
#define PLOT_MAX_PANELS		24
/* A longer text loses its middle. */
#define PLOT_MAX_TEXT_LEN	72
/* This takes the name of an axis, a placeholder and a position. */
#define PLOT_ADD_TIC		"set %stics add (%s %.15g)"

/* The variable in a script that holds the size of a mark, which differs between the formats. */
#define PLOT_MARK		"mark"

enum plot_format { PLOT_SVG, PLOT_PDF };

struct plot_part {
	FILE *file;
	char *data;
	size_t len;
};

/* A setting also holds for the later panels, unless it is a label or an arrow. */
struct plot_panel {
	char *title;
	struct plot_part settings;
	struct plot_part curves;
	struct plot_part points;
	unsigned int nr_curves;
};

/* A string for gnuplot, with its quotes. */
struct plot_text {
	char text[PLOT_MAX_TEXT_LEN + 16];
};

struct plot_tic {
	double position;
	struct plot_text label;
	size_t len;
};

/*
 * After plot_begin(), a caller may set the members of the first group. Their texts must last
 * until plot_end(). With @fits_column, a PDF of one panel is as wide as a column of a paper.
 */
struct plot {
	const char *subtitle;
	const char *x_label;
	const char *y_label;
	const char *color_label;
	unsigned int nr_columns;
	bool fits_column;

	struct plot_text title;
	const char *note;
	struct plot_panel panels[PLOT_MAX_PANELS];
	struct plot_panel *panel;
	unsigned int nr_panels;
	char **texts;
	size_t nr_texts;
	struct plot_tic *tics;
	size_t nr_tics;
	double x_span;
	unsigned int nr_keys;
	unsigned int key_len;
	bool failed;
};

/* @note, if there is one, stands out at the top. */
void plot_begin(struct plot *plot, const char *title, const char *note);
void plot_end(struct plot *plot);

/* A chart of several panels calls this before each. Its key belongs to the last. */
void plot_panel(struct plot *plot, const char *title);

struct plot_text plot_text(struct plot *plot, const char *fmt, ...) __printf(2, 3);

/* plot_set() adds a gnuplot command, and plot_point() a line of the current curve's data. */
void plot_add_line(struct plot_part *part, const char *fmt, ...) __printf(2, 3);
#define plot_set(plot, ...)	plot_add_line(&(plot)->panel->settings, __VA_ARGS__)
#define plot_point(plot, ...)	plot_add_line(&(plot)->panel->points, __VA_ARGS__)

/* The y axis runs from 0 to @top, which is positive. */
void plot_set_top(struct plot *plot, double top);

/*
 * @axis is "x", "y" or "cb". Tics of x need plot_x_range(), and must ascend. Of those, as many are
 * drawn as have room.
 */
void plot_x_range(struct plot *plot, double from, double to);
void plot_tic(struct plot *plot, const char *axis, double position, const char *label);

/* plot_curve() starts a curve, which is in the key if it has a title. plot_key() has no curve. */
void plot_add_entry(struct plot *plot, bool curve, const char *title, const char *style, ...)
	__printf(4, 5);
#define plot_curve(plot, ...)	plot_add_entry(plot, true, __VA_ARGS__)
#define plot_key(plot, ...)	plot_add_entry(plot, false, __VA_ARGS__)

/* Returns "#rrggbb". Colour-blind readers can tell these colours apart. */
const char *plot_color(unsigned int index);

/* Returns how many characters fit side by side in a panel, in either format. */
unsigned int plot_panel_len(const struct plot *plot);

/*
 * Each gives a file's contents, which the caller frees even after a failure. @height is that of a
 * chart of one panel, without its key. The SVG's ids start with @id, so that several can share a
 * page.
 */
int plot_draw_svg(struct plot *plot, const char *id, int height, char **svg);
int plot_draw_pdf(struct plot *plot, int height, char **pdf, size_t *len);

/* Fails if gnuplot does not run. */
int plot_check(void);

/* These are for the files plot*.c. The caller frees the script. */
void plot_open_part(struct plot *plot, struct plot_part *part);
void plot_close_part(struct plot *plot, struct plot_part *part);
char *plot_script(struct plot *plot, enum plot_format format, int height);

#endif
