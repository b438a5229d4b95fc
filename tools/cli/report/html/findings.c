// SPDX-License-Identifier: GPL-2.0
/* The page's first section: bench's findings, and any failure or loss in the files. */
#include "cli/report/html/page.h"

#define CSV_CAVEAT \
	"A CSV file gives a run's bytes for its size, and does not say whether it is emulated."

/* A finding with no @code is shown as a warning. */
static void add_finding(struct page *page, const char *tag, const char *text, const char *code)
{
	FILE *out = page->body;

	page->nr_findings++;
	fputs(code ? "<li>" : "<li class=\"warning\">", out);
	if (tag && page_count(page, PAGE_RESULTS) > 1)
		markup_element(out, "b", "%s", tag);
	markup_text(out, text);
	if (code && *code)
		markup_element(out, "code", "%s", code);
	fputs("</li>\n", out);
}

static void add_troubles(struct page *page, const struct page_input *input)
{
	struct json_object *results = member_of(input->json, "results");
	const char *error = member_string(input->json, "error");
	size_t unverified = 0, failed = 0, nr = member_length(results);
	char text[ERROR_TEXT_LEN];

	for (size_t i = 0; i < nr; i++) {
		struct json_object *result = json_object_array_get_idx(results, i);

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

int page_add_findings(struct page *page)
{
	int err;

	fputs("<section id=\"findings\"><h2>Findings</h2>\n<ul>\n", page->body);
	for (struct page_input *input = NULL; page_next(page, PAGE_RESULTS, &input);) {
		struct json_object *findings = member_of(input->json, "findings");

		if (input->json)
			add_troubles(page, input);
		else
			add_finding(page, input->tag, CSV_CAVEAT, "");
		for (size_t i = 0; i < member_length(findings); i++) {
			struct json_object *finding = json_object_array_get_idx(findings, i);

			add_finding(page, input->tag, member_string(finding, "text"),
				    member_string(finding, "code"));
		}
	}
	for (struct page_input *input = NULL; page_next(page, PAGE_PROFILE, &input);)
		if (member_is_false(input->json, "complete"))
			add_finding(page, input->tag, "A profile missed some calls.", NULL);
	for (struct page_input *input = NULL; page_next(page, PAGE_TRACE, &input);)
		for (unsigned int i = 0; i < input->timeline.nr_warnings; i++)
			add_finding(page, NULL, input->timeline.warnings[i], NULL);
	fputs("</ul>\n", page->body);
	if (!page->nr_findings)
		fputs("<p>These files hold no finding, and show no failure or loss.</p>\n",
		      page->body);
	err = page_add_headlines(page);
	fputs("</section>\n", page->body);
	return err;
}
