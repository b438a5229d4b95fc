// SPDX-License-Identifier: GPL-2.0
/* The page's first section: bench's findings, and any failure or loss in the files. */
#include <string.h>

#include "cli/report/html/page.h"
#include "results/support.h"

#define FIRST_FINDINGS	4
#define MAX_FINDINGS	1000

#define CSV_CAVEAT \
	"A CSV file gives only a run's bytes, which are the count times the size. It does not " \
	"say whether it is emulated."

/* A finding with no @code is shown as a warning. */
static void add_finding(struct page *page, const char *tag, const char *text, const char *code)
{
	FILE *out = page->body;

	page->nr_findings++;
	fputs(code ? "<li>" : "<li class=\"warning\">", out);
	if (tag && page_count(page, PAGE_RESULTS) + page_count(page, PAGE_PROFILE) > 1)
		markup_element(out, "b", "%s", tag);
	markup_text(out, text);
	if (code && *code)
		markup_element(out, "code", "%s", code);
	fputs("</li>\n", out);
}

static uint64_t clamped(const struct member *result, const char *key, double least, double most)
{
	return fmin(fmax(member_number(result, key), least), most);
}

/* This works from the parameters, since older files do not have bench's own flags. */
static void add_low_counts(struct page *page, const struct page_input *input)
{
	static const char *const needs[] = { "fill the depth", "cover the window" };
	size_t nr = 0, low[ARRAY_SIZE(needs)] = {};
	char text[128];

	member_for_each(result, member_of(input->json, "results")) {
		uint64_t max_op_bytes = clamped(result, "max_op_bytes", 1, DPUSCOPE_MAX_SIZE);
		double count = member_number(result, "count");
		struct dpuscope_params params = {
			.size_bytes = clamped(result, "size_bytes", 1, DPUSCOPE_MAX_SIZE),
			.window_bytes = clamped(result, "window_bytes", 0, DPUSCOPE_MAX_SIZE),
			.offset_bytes = clamped(result, "offset_bytes", 0, DPUSCOPE_MAX_SIZE),
			.dpu_window_bytes = clamped(result, "dpu_window_bytes", 0,
						    DPUSCOPE_MAX_SIZE),
			.depth = clamped(result, "depth", 1, UINT32_MAX),
			.queues = clamped(result, "queues", 1, UINT32_MAX),
		};

		nr++;
		low[0] += count < support_depth_count(&params, max_op_bytes);
		low[1] += count < support_window_count(&params);
	}
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		snprintf(text, sizeof(text), "In %zu of %zu results, the count is too low to %s.",
			 low[i], nr, needs[i]);
		if (low[i])
			add_finding(page, input->tag, text, "");
	}
}

static void add_troubles(struct page *page, const struct page_input *input)
{
	const struct member *results = member_of(input->json, "results");
	const char *error = member_string(input->json, "error");
	size_t unverified = 0, failed = 0, nr = member_length(results);
	char text[ERROR_TEXT_LEN];

	member_for_each(result, results) {
		unverified += member_is_false(result, "verified");
		failed += member_number(result, "errors") > 0;
	}
	snprintf(text, sizeof(text), "The benchmark did not finish: %s", error);
	if (*error || !nr)
		add_finding(page, input->tag, *error ? text : "There are no results.", NULL);
	snprintf(text, sizeof(text), "Operations failed in %zu of %zu results.", failed, nr);
	if (failed)
		add_finding(page, input->tag, text, NULL);
	snprintf(text, sizeof(text), "The data of %zu of %zu results is not verified.", unverified,
		 nr);
	if (unverified)
		add_finding(page, input->tag, text, NULL);
}

/* A grid has findings for each of its series, which would push the charts out of sight. */
static void add_own_findings(struct page *page, const struct page_input *input)
{
	const struct member *findings = member_of(input->json, "findings");
	size_t nr = member_length(findings), number = 0;
	size_t shown = nr > 2 * FIRST_FINDINGS ? FIRST_FINDINGS : nr;

	member_for_each(finding, findings) {
		if (number == shown)
			fprintf(page->body, "<li><details><summary>%zu more</summary><ul>\n",
				nr - shown);
		if (number++ == MAX_FINDINGS) {
			add_finding(page, NULL, "The file has the rest.", "");
			break;
		}
		add_finding(page, input->tag, member_string(finding, "text"),
			    member_string(finding, "code"));
	}
	if (shown < nr)
		fputs("</ul></details></li>\n", page->body);
}

static void add_profile(struct page *page, const struct page_input *input)
{
	double status = member_number(input->json, "exit_status");
	char text[64];

	snprintf(text, sizeof(text), "The program ended with status %.0f.", status);
	if (status > 0)
		add_finding(page, input->tag, text, NULL);
	add_own_findings(page, input);
	if (member_is_false(input->json, "complete"))
		add_finding(page, input->tag, "A profile missed some calls.", NULL);
	member_for_each(lack, member_of(input->json, "lacks"))
		if (strcmp(member_string(lack, "code"), "complete"))
			add_finding(page, input->tag, member_string(lack, "text"), "");
	if (input->results.is_cut)
		add_finding(page, input->tag,
			    "This profile's file is cut short, so it lacks its findings and may lack its times.",
			    NULL);
	else if (!member_find(input->json, "lacks"))
		add_finding(page, input->tag,
			    "An earlier dpuscope made this profile, so it has no rates, latency or findings. Make it again with 'profile --timing'.",
			    "");
}

void page_add_findings(struct page *page)
{
	fputs("<section id=\"findings\"><h2>Findings</h2>\n<ul>\n", page->body);
	for (struct page_input *input = NULL; page_next(page, PAGE_RESULTS, &input);) {
		if (input->json)
			add_troubles(page, input);
		else
			add_finding(page, input->tag, CSV_CAVEAT, "");
		add_own_findings(page, input);
		add_low_counts(page, input);
	}
	for (struct page_input *input = NULL; page_next(page, PAGE_PROFILE, &input);)
		add_profile(page, input);
	for (struct page_input *input = NULL; page_next(page, PAGE_TRACE, &input);)
		for (unsigned int i = 0; i < input->timeline.nr_warnings; i++)
			add_finding(page, NULL, input->timeline.warnings[i], NULL);
	fputs("</ul>\n", page->body);
	if (!page->nr_findings)
		fputs("<p>These files hold no finding, and show no failure or loss.</p>\n",
		      page->body);
	page_add_headlines(page);
	fputs("</section>\n", page->body);
}
