/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The page of "dpuscope report --html", "--svg" and "--pdf". input.c opens the files, page.c
 * writes the frame, and each section has a file of its own.
 */
#ifndef DPUSCOPE_CLI_REPORT_HTML_PAGE_H
#define DPUSCOPE_CLI_REPORT_HTML_PAGE_H

#include "cli/report/html/plot.h"
#include "cli/report/html/study.h"
#include "cli/report/report.h"
#include "results/results.h"

#define PAGE_MAX_INPUTS	64
#define PAGE_TAG_LEN	256

enum page_kind {
	PAGE_RESULTS,
	PAGE_TRACE,
	PAGE_PROFILE,
};

/* One file. @json is that of @results. No other input of its kind has the same @tag. */
struct page_input {
	enum page_kind kind;
	const char *file;
	char tag[PAGE_TAG_LEN];
	struct results results;
	const struct member *json;
	struct timeline timeline;
};

/* The HTML goes to @body, and from there to the file @name. That and the folders may be NULL. */
struct page {
	struct page_input inputs[PAGE_MAX_INPUTS];
	size_t nr_inputs;
	const char *name;
	const char *svg_dir;
	const char *pdf_dir;
	struct study study;
	FILE *body;
	size_t nr_charts;
	size_t nr_findings;
};

#define PAGE_INIT	{ .study.options = { .x = FACTOR_NONE, .by = FACTOR_NONE } }

static inline bool page_is_wanted(const struct page *page)
{
	return page->name || page->svg_dir || page->pdf_dir;
}

/* Moves *@input, which is NULL at first, to the next input of that kind. */
bool page_next(struct page *page, enum page_kind kind, struct page_input **input);
size_t page_count(struct page *page, enum page_kind kind);

/* Loads a file of results, or opens a trace and leaves it for the caller to scan. */
int page_add_input(struct page *page, const char *file);
void page_free(struct page *page);

/* Tells whether @input or another input says that @device is emulated. NULL is @input's own. */
bool page_is_emulated(struct page *page, const struct page_input *input, const char *device);

/* Returns the note for plot_begin() when @emulated of a chart's @nr sources are emulated. */
const char *page_note(size_t emulated, size_t nr);

/* A unit in which a chart's top is a short number, such as 1048576 with the name "MiB". */
struct page_scale {
	double unit;
	const char *name;
};

struct page_scale page_scale(double max, bool bytes);

/* Ends @plot, and puts it on the page, in NAME.svg and in NAME.pdf. */
int page_add_chart(struct page *page, struct plot *plot, const char *name, int height);

/* Starts a table. '|' separates @headings, and the first @nr_words columns hold text. */
void page_begin_table(struct page *page, const char *headings, int nr_words);
void page_end_table(struct page *page);

/* Fails unless each row of a profile has a count, and a bucket that we know. */
int page_check_profile(const struct page_input *input);

void page_add_findings(struct page *page);

/* Each writes nothing if there is no input of its kind. */
void page_add_headlines(struct page *page);
void page_add_surveys(struct page *page);
int page_add_results(struct page *page);
void page_add_table(struct page *page);
int page_add_timelines(struct page *page);
int page_add_programs(struct page *page);
int page_add_profiles(struct page *page);
void page_add_environment(struct page *page);

int page_write(struct page *page);

/* Does what "dpuscope report @json_file --html @page_name" does. */
int page_write_results(const char *page_name, const char *json_file);

#endif
