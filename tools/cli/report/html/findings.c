// SPDX-License-Identifier: GPL-2.0
#include <json.h>

#include "base/error.h"
#include "cli/report/html/markup.h"
#include "cli/report/html/page.h"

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

static void add_warning(const char *text, void *page)
{
	add_finding(page, NULL, text, NULL);
}

static void add_troubles(struct page *page, const struct page_input *input)
{
	struct json_object *results = document_member(input->json, "results");
	const char *error = document_string(input->json, "error");
	size_t unverified = 0, failed = 0, nr = document_length(results);
	char text[ERROR_TEXT_LEN];

	for (size_t i = 0; i < nr; i++) {
		struct json_object *result = json_object_array_get_idx(results, i);
		struct json_object *verified = document_member(result, "verified");

		unverified += verified && !json_object_get_boolean(verified);
		failed += document_number(result, "errors") > 0;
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
		struct json_object *findings = document_member(input->json, "findings");

		add_troubles(page, input);
		for (size_t i = 0; i < document_length(findings); i++) {
			struct json_object *finding = json_object_array_get_idx(findings, i);

			add_finding(page, input->tag, document_string(finding, "text"),
				    document_string(finding, "code"));
		}
	}
	for (struct page_input *input = NULL; page_next(page, PAGE_PROFILE, &input);) {
		struct json_object *complete = document_member(input->json, "complete");

		if (complete && !json_object_get_boolean(complete))
			add_finding(page, input->tag, "A profile missed some calls.", NULL);
	}
	for (struct page_input *input = NULL; page_next(page, PAGE_TRACE, &input);)
		timeline_warn(&input->timeline, add_warning, page);
	fputs("</ul>\n", page->body);
	if (!page->nr_findings)
		fputs("<p>These files hold no finding, and show no failure or loss.</p>\n",
		      page->body);
	err = page_add_headlines(page);
	fputs("</section>\n", page->body);
	return err;
}
