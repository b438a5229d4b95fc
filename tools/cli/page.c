// SPDX-License-Identifier: GPL-2.0
#include <json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/page.h"
#include "lib/error.h"
#include "lib/file.h"
#include "lib/markup.h"
#include "lib/stream.h"
#include "lib/user.h"

/* The policy keeps the page offline, and would stop any script. */
static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\"\n"
	"content=\"default-src 'none';style-src 'unsafe-inline'\">\n"
	"<title>dpuscope report</title>\n<style>\n"
	"body{margin:0;background:#f3f5f7;color:#1b232c;font:15px/1.5 system-ui,sans-serif}\n"
	"main{max-width:1000px;margin:auto;padding:24px 16px}\n"
	"h1{margin:0;font-size:26px}h2{margin:0 0 10px;font-size:19px}\n"
	"h3{margin:18px 0 2px;font-size:16px}\n"
	"h1,h3,p,li,.tile{overflow-wrap:anywhere}\n"
	"p{margin:4px 0}.aside,footer{color:#59636e;font-size:13px}\n"
	"section,.tile{background:#fff;border:1px solid #dfe3e8;border-radius:8px}\n"
	"section{margin:16px 0;padding:16px 20px}\n"
	".emulated{margin:14px 0;padding:10px 14px;background:#fff3df;color:#6b3000;"
	"border-left:4px solid #e69f00;border-radius:4px}\n"
	".tiles{display:grid;grid-template-columns:repeat(auto-fit,minmax(210px,1fr));"
	"gap:12px;margin-top:12px}\n"
	".tile{padding:10px 14px;background:#f9fafb}.tile b{display:block;font-size:24px}\n"
	"ul{margin:0;padding:0;list-style:none}\n"
	"li{margin:6px 0;padding:3px 12px;border-left:3px solid #0072b2}\n"
	"li.warning{border-color:#c62828}li b{margin-right:8px}\n"
	"li code{margin-left:8px;color:#59636e;font-size:12px}\n"
	"figure{margin:10px 0}figure,.scroll{overflow-x:auto}\n"
	"svg{display:block;width:100%;min-width:620px;height:auto}\n"
	"table{width:100%;margin:6px 0;border-collapse:collapse;font-size:13px;"
	"font-variant-numeric:tabular-nums}\n"
	"th,td{padding:4px 8px;border-bottom:1px solid #e8ebef;text-align:right;"
	"vertical-align:top;white-space:nowrap}\n"
	"th{color:#59636e;font-weight:600}\n"
	".word{text-align:left;white-space:normal}td.word{overflow-wrap:anywhere;min-width:7em}\n"
	"tr.differs{background:#fff8e6}summary{cursor:pointer;color:#0072b2;font-size:13px}\n"
	"@media print{body{background:none}section{border:0;padding:0}figure{break-inside:avoid}}\n"
	"</style></head><body><main>\n<h1>dpuscope report</h1>\n";

const char *page_note(size_t emulated, size_t nr)
{
	if (!emulated)
		return NULL;
	return emulated < nr ? "PARTLY EMULATED: see the key" : "EMULATED: software, not hardware";
}

struct page_scale page_scale(double max, bool bytes)
{
	static const char *const names[][5] = {
		{ "", "thousand", "million", "billion", "trillion" },
		{ "B", "KiB", "MiB", "GiB", "TiB" },
	};
	double unit = 1, step = bytes ? 1024 : 1000;
	size_t i;

	for (i = 0; i + 1 < ARRAY_SIZE(names[0]) && max >= 2 * unit * step; i++)
		unit *= step;
	return (struct page_scale){ unit, names[bytes][i] };
}

static int print_svg(FILE *out, void *svg)
{
	fprintf(out, "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n%s", (char *)svg);
	return 0;
}

static int save_svg(const char *dir, const char *name, char *svg)
{
	bool as_user = user_files_begin();
	int refused = mkdir(dir, 0777);
	char path[PATH_MAX + 64];

	if (as_user)
		user_files_end();
	if (refused && errno != EEXIST && mkdir(dir, 0777))
		return error_errno(errno, "cannot make the directory %s", dir);
	snprintf(path, sizeof(path), "%s/%s.svg", dir, name);
	return stream_write(path, print_svg, svg);
}

int page_add_chart(struct page *page, struct plot *plot, const char *name, int height)
{
	char *svg;
	int err = plot_render(plot, name, height, &svg);

	if (err)
		return err;
	page->nr_charts++;
	fprintf(page->body, "<figure id=\"%s\">\n%s</figure>\n", name, svg);
	if (page->svg_dir)
		err = save_svg(page->svg_dir, name, svg);
	free(svg);
	return err;
}

void page_begin_table(struct page *page, const char *headings, int nr_words)
{
	fputs("<div class=\"scroll\"><table><tr>", page->body);
	while (*headings) {
		int len = strcspn(headings, "|");

		markup_element(page->body, nr_words-- > 0 ? "th class=\"word\"" : "th", "%.*s", len,
			       headings);
		headings += len + !!headings[len];
	}
}

void page_end_table(struct page *page)
{
	fputs("\n</table></div>\n", page->body);
}

static bool has_emulated(struct page *page, const struct page_input *input)
{
	for (unsigned int i = 0; i < input->timeline.nr_devices; i++)
		if (page_is_emulated(page, input, input->timeline.devices[i]->name))
			return true;
	return input->json && page_is_emulated(page, input, NULL);
}

static void add_sources(struct page *page)
{
	FILE *out = page->body;
	size_t emulated = 0;

	fputs("<p class=\"aside\">From ", out);
	for (size_t i = 0; i < page->nr_inputs; i++) {
		fputs(i ? ", " : "", out);
		markup_text(out, page->inputs[i].file);
		emulated += has_emulated(page, &page->inputs[i]);
	}
	fputs("</p>\n", out);
	if (!emulated)
		return;
	fprintf(out, "<p class=\"emulated\"><b>%s.</b> ",
		emulated < page->nr_inputs ? "Partly emulated" : "Emulated");
	fprintf(out, "%s measure software, not PCIe or a DPU.</p>\n",
		emulated < page->nr_inputs ? "Figures that are marked so" : "These figures");
}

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

static int add_findings(struct page *page)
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

/* Adds @object's leaves to @rows as "PREFIX.KEY": [a text for each column]. */
static void flatten(struct json_object *rows, size_t column, const char *prefix,
		    struct json_object *value)
{
	struct json_object_iter member;
	struct json_object *row;
	char key[256];

	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreachC(value, member) {
			snprintf(key, sizeof(key), "%s%s%s", prefix, *prefix ? "." : "",
				 member.key);
			flatten(rows, column, key, member.val);
		}
		return;
	}
	if (!value)
		return;
	row = document_member(rows, prefix);
	if (!row) {
		row = json_object_new_array();
		json_object_object_add(rows, prefix, row);
	}
	if (row)
		json_object_array_put_idx(row, column, json_object_get(value));
}

static void add_environment_row(FILE *out, const char *key, struct json_object *row, size_t nr)
{
	bool differs = false;

	for (size_t i = 1; i < nr; i++)
		differs |= !json_object_equal(json_object_array_get_idx(row, 0),
					      json_object_array_get_idx(row, i));
	fputs(differs && strcmp(key, "date") ? "\n<tr class=\"differs\">" : "\n<tr>", out);
	markup_element(out, "th class=\"word\"", "%s", key);
	for (size_t i = 0; i < nr; i++)
		markup_element(out, "td class=\"word\"", "%s",
			       json_object_get_string(json_object_array_get_idx(row, i)) ?: "-");
}

static void add_environment(struct page *page)
{
	static const char *const keys[] = { "device", "engine", "path", "via", "emulated" };
	struct json_object_iter row;
	struct json_object *rows;
	size_t nr = 0;

	rows = page_count(page, PAGE_RESULTS) ? json_object_new_object() : NULL;
	if (!rows)
		return;
	fputs("<section id=\"environment\"><h2>Environment</h2>\n", page->body);
	page_begin_table(page, " ", 1);
	for (struct page_input *input = NULL; page_next(page, PAGE_RESULTS, &input);) {
		markup_element(page->body, "th class=\"word\"", "%s", input->tag);
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			flatten(rows, nr, keys[i], document_member(input->json, keys[i]));
		flatten(rows, nr++, "", document_member(input->json, "environment"));
	}
	json_object_object_foreachC(rows, row)
		add_environment_row(page->body, row.key, row.val, nr);
	page_end_table(page);
	if (nr > 1)
		fputs("<p class=\"aside\">Shaded rows differ.</p>\n", page->body);
	fputs("</section>\n", page->body);
	json_object_put(rows);
}

static int print_page(FILE *out, void *arg)
{
	struct page *page = arg;
	int err;

	page->body = out;
	fputs(head, out);
	add_sources(page);
	err = add_findings(page) ?: page_add_results(page) ?: page_add_timelines(page) ?:
	      page_add_profiles(page);
	if (err)
		return err;
	add_environment(page);
	fputs("<footer>dpuscope " DPUSCOPE_VERSION "</footer>\n</main></body></html>\n", out);
	return 0;
}

int page_write(struct page *page, const char *name)
{
	int err = stream_write(name ?: "/dev/null", print_page, page);

	if (!err && !name && !page->nr_charts)
		return error_set(ENODATA, "these files hold nothing to draw");
	return err;
}
