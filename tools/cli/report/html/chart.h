/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of chart that the page draws of results. */
#ifndef DPUSCOPE_CLI_REPORT_HTML_CHART_H
#define DPUSCOPE_CLI_REPORT_HTML_CHART_H

#include "cli/report/html/axis.h"

#define CHART_GREY	"#59636e"

/* The series along one factor. @suffix ends the names of its charts. */
struct view {
	struct page *page;
	struct layout layout;
	struct axis x;
	char suffix[40];
};

/* The caller sets @plot's axes, and starts each of its panels with chart_next_panel(). */
struct chart {
	struct plot plot;
	const struct layout *layout;
	struct study_text subtitle;
	struct study_text x_label;
	int panel;
	const struct series *first;
	const struct series *end;
};

struct chart_color {
	char text[8];
};

void chart_begin(struct chart *chart, const struct layout *layout, const char *fmt, ...)
	__printf(3, 4);
/* Returns false after the last panel. */
bool chart_next_panel(struct chart *chart);
int chart_end(struct chart *chart, const struct view *view, const char *name);

/* Declares @s, and sets it to each series of the current panel. */
#define chart_for_each(s, chart) \
	for (const struct series *(s) = (chart)->first; (s) < (chart)->end; (s)++)

/* Returns the colour at @share, from 0 to 1, of a ramp that gets lighter all the way. */
struct chart_color chart_ramp(double share);
struct chart_color chart_color(const struct layout *layout, int color);
/* Returns gnuplot's number for a filled mark. The one before it is the same mark, but open. */
int chart_mark(int color);

/* Adds a line for each colour to the key. */
void chart_add_key(struct chart *chart, bool marks);

bool chart_has(const struct layout *layout, enum measure measure);

/* Each adds a chart called @name, or nothing if no result has its figures. */
int chart_add_curves(const struct view *view, enum measure first, enum measure last,
		     const char *name);
int chart_add_distribution(const struct view *view, const char *name);
/* The rows are the colours of @view's layout. */
int chart_add_heat_map(const struct view *view, enum measure measure, const char *name);

/* Marks the cliffs that a survey found along x, in the current panel. */
void chart_mark_cliffs(struct chart *chart, const struct view *view);

extern const char *const chart_measure_names[NR_FIGURES];

static inline enum scale_kind chart_scale_kind(enum measure measure)
{
	return measure == MEASURE_BYTES ? SCALE_BYTES :
	       measure == MEASURE_OPS ? SCALE_COUNT : SCALE_TIME;
}

#endif
