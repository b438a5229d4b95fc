/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sorts results into series, and gives each series a panel and a colour. A series is the
 * results that differ only in one factor, which is the chart's x.
 */
#ifndef DPUSCOPE_CLI_REPORT_HTML_LAYOUT_H
#define DPUSCOPE_CLI_REPORT_HTML_LAYOUT_H

#include "cli/report/html/study.h"

#define LAYOUT_ALL		(-1)

/* @entries ascend in x. @points are those that are drawn, which are spread evenly over them. */
struct series {
	const uint32_t *entries;
	uint32_t nr_entries;
	uint32_t nr;
	struct point *points;
	int panel;
	int color;
};

/**
 * struct layout - the series of one chart
 * @study: where the results are
 * @x: the factor that varies within a series, or FACTOR_NONE if each has one result
 * @by: the factor that the colours stand for, or FACTOR_NONE if they stand for several
 * @held: the factors of which only the first value is drawn
 * @order: the memory of the series' entries
 * @series: sorted by panel, and then by colour
 * @nr: the number of @series
 * @nr_panels: the number of panels
 * @nr_colors: the number of colours
 * @nr_columns: the number of panels in a row
 * @nr_entries: the number of results that have a value of @x
 * @nr_points: how many of those are drawn
 */
struct layout {
	const struct study *study;
	int x;
	int by;
	uint32_t held;
	uint32_t *order;
	struct series *series;
	size_t nr;
	int nr_panels;
	int nr_colors;
	int nr_columns;
	size_t nr_entries;
	size_t nr_points;
};

/* Declares @s. */
#define layout_for_each(s, layout) \
	for (struct series *(s) = (layout)->series; (s) < (layout)->series + (layout)->nr; (s)++)

/* Finds the series along @x among the files in the mask @inputs. Call layout_free() afterwards. */
int layout_find(struct layout *layout, const struct study *study, int x, uint64_t inputs);

/* Makes a series of each point of @from for which @wanted is true. @from must outlive @layout. */
int layout_split(struct layout *layout, const struct layout *from,
		 bool (*wanted)(const struct layout *from, const struct point *point));

/* Returns the number of values of x in @series. */
size_t layout_length(const struct layout *layout, const struct series *series);

/* Drops the series for which @wanted is false. */
void layout_keep(struct layout *layout,
		 bool (*wanted)(const struct layout *, const struct series *, void *), void *arg);

/* Returns the numeric factor with the most values among the series, or FACTOR_NONE. */
int layout_longest_factor(struct layout *layout);

/*
 * Gives out the panels and up to @max_colors colours, drops the series that get none, and reads
 * the points. If @by is FACTOR_NONE, it chooses what the colours stand for.
 */
int layout_arrange(struct layout *layout, int by, int max_colors);

/* These name what the series of one panel, of one colour, and of the whole chart have in common. */
struct study_text layout_panel_title(const struct layout *layout, int panel);
struct study_text layout_color_title(const struct layout *layout, int color);
struct study_text layout_subtitle(const struct layout *layout, uint32_t left_out);

/* Returns the note for plot_begin(). */
const char *layout_note(const struct layout *layout);

void layout_free(struct layout *layout);

#endif
