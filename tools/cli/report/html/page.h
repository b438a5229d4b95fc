/* SPDX-License-Identifier: GPL-2.0 */
/*
 * "dpuscope report --html" and "--svg":
 *
 *	page.c			the frame
 *	page_input.c		the files
 *	page_findings.c		findings and troubles
 *	page_results.c		bandwidth and latency
 *	page_timeline.c		counters over time
 *	page_profile.c		size buckets
 *	page_environment.c	where the results were taken
 */
#ifndef DPUSCOPE_CLI_REPORT_HTML_PAGE_H
#define DPUSCOPE_CLI_REPORT_HTML_PAGE_H

#include "cli/report/html/plot.h"
#include "cli/report/report.h"
#include "results/json_file.h"

#define PAGE_MAX_INPUTS	64

struct json_object;

enum page_kind {
	PAGE_RESULTS,
	PAGE_TRACE,
	PAGE_PROFILE,
};

/* @json, unless it is a trace. @tag is its name on the page, which no other of its kind has. */
struct page_input {
	enum page_kind kind;
	const char *file;
	char tag[256];
	struct json_object *json;
	struct timeline timeline;
};

/* @body gets the HTML. @svg_dir, if there is one, gets each chart too. */
struct page {
	struct page_input inputs[PAGE_MAX_INPUTS];
	size_t nr_inputs;
	const char *svg_dir;
	FILE *body;
	size_t nr_charts;
	size_t nr_findings;
};

/* Moves *@input, which is NULL at first, to the next of that kind. */
bool page_next(struct page *page, enum page_kind kind, struct page_input **input);
size_t page_count(struct page *page, enum page_kind kind);

/* A trace is left open, for the caller to scan. */
int page_add_input(struct page *page, const char *file);
void page_free(struct page *page);

/* Does @input say so, or does another say so of @device, which may be NULL for its own? */
bool page_is_emulated(struct page *page, const struct page_input *input, const char *device);

/* For plot_begin(), when @emulated of a chart's @nr sources are. */
const char *page_note(size_t emulated, size_t nr);

/* A step of 1024 or 1000 in which @max is a short number: 1048576 and "MiB", or 1000 and "k". */
struct page_scale {
	double unit;
	const char *name;
};

struct page_scale page_scale(double max, bool bytes);

/* Ends @plot, and puts it on the page and in NAME.svg. */
int page_add_chart(struct page *page, struct plot *plot, const char *name, int height);

/* A table with these headings, between '|'. Its first @nr_words columns are not numbers. */
void page_begin_table(struct page *page, const char *headings, int nr_words);
void page_end_table(struct page *page);

/* Are all its buckets known? */
int page_check_profile(const struct page_input *input);

int page_add_findings(struct page *page);

/* Each writes nothing if there is no input of its kind. */
int page_add_headlines(struct page *page);
int page_add_results(struct page *page);
int page_add_timelines(struct page *page);
int page_add_profiles(struct page *page);
void page_add_environment(struct page *page);

/* @name may be NULL, for the charts alone. */
int page_write(struct page *page, const char *name);

#endif
