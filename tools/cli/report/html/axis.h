/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The axes of the charts of results. gnuplot's own axes are always linear: these give each
 * value its position, and the tics.
 */
#ifndef DPUSCOPE_CLI_REPORT_HTML_AXIS_H
#define DPUSCOPE_CLI_REPORT_HTML_AXIS_H

#include "cli/report/html/layout.h"
#include "cli/report/html/page.h"

enum scale_kind { SCALE_BYTES, SCALE_COUNT, SCALE_TIME };

/* An axis for a measure. Set @kind, give it each value with scale_take(), and then draw it. */
struct scale {
	enum scale_kind kind;
	bool is_log;
	double min;
	double max;
	struct page_scale unit;
	char label[48];
};

/* Leaves out a value that is not positive. */
void scale_take(struct scale *scale, double value);
/* Sets the range and the tics of the axis "x", "y" or "cb", and then @scale->label. */
void scale_draw(struct scale *scale, struct plot *plot, const char *axis);
double scale_place(const struct scale *scale, double value);

/* Returns a value in two or three figures, without the unit that the scale's tics give. */
struct units_text scale_brief(const struct scale *scale, double value);

/* An axis for a factor, with the levels of it that a layout draws. */
struct axis {
	const struct study *study;
	int factor;
	uint32_t *levels;
	size_t nr;
	/* The levels stand at even distances. Otherwise they stand by their numbers. */
	bool is_even;
	bool is_log;
	/* A logarithmic axis has 0 here, to the left of the other values. */
	double zero;
};

/* Call axis_free() even after a failure. With @even, the distances are even for numbers too. */
int axis_find(struct axis *axis, const struct layout *layout, int factor, bool even);
void axis_free(struct axis *axis);

double axis_place(const struct axis *axis, uint32_t entry);
double axis_place_number(const struct axis *axis, double number);

/* Sets the range and the tics of x. */
void axis_draw(const struct axis *axis, struct plot *plot);

/* These name a factor: on an axis, and in a sentence. */
struct study_text axis_label(const struct study *study, int factor);
const char *axis_name(const struct study *study, int factor);

#endif
