// SPDX-License-Identifier: GPL-2.0
/* Writes the page's frame, and the parts that its sections share. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cli/report/html/page.h"
#include "process/stream.h"

/* The Content-Security-Policy keeps the page from fetching anything or running a script. */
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

static int add_svg(struct page *page, struct plot *plot, const char *name, int height)
{
	char path[PATH_MAX + 64], *svg;
	int err = plot_draw_svg(plot, name, height, &svg);

	if (!err)
		fprintf(page->body, "<figure id=\"%s\">\n%s</figure>\n", name, svg);
	if (!err && page->svg_dir) {
		snprintf(path, sizeof(path), "%s/%s.svg", page->svg_dir, name);
		err = file_make_directory(page->svg_dir) ?: stream_write(path, print_svg, svg);
	}
	free(svg);
	return err;
}

static int add_pdf(struct page *page, struct plot *plot, const char *name, int height)
{
	char path[PATH_MAX + 64], *pdf;
	size_t len;
	int err = plot_draw_pdf(plot, height, &pdf, &len);

	snprintf(path, sizeof(path), "%s/%s.pdf", page->pdf_dir, name);
	err = err ?: file_make_directory(page->pdf_dir) ?: file_write(path, pdf, len, 0);
	free(pdf);
	return err;
}

int page_add_chart(struct page *page, struct plot *plot, const char *name, int height)
{
	int err = 0;

	page->nr_charts++;
	if (page->name || page->svg_dir)
		err = add_svg(page, plot, name, height);
	if (!err && page->pdf_dir)
		err = add_pdf(page, plot, name, height);
	plot_end(plot);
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
	member_for_each(result, member_of(input->json, "results"))
		if (member_is_true(result, "emulated"))
			return true;
	return input->json && page_is_emulated(page, input, NULL);
}

static void add_sources(struct page *page)
{
	FILE *out = page->body;
	bool partly = page->study.factors[FACTOR_EMULATED].nr > 1;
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
	partly |= emulated < page->nr_inputs;
	fprintf(out, "<p class=\"emulated\"><b>%s.</b> ", partly ? "Partly emulated" : "Emulated");
	fprintf(out, "%s measure software, not PCIe or a DPU.</p>\n",
		partly ? "Figures that are marked so" : "These figures");
}

static int print_page(FILE *out, void *arg)
{
	struct page *page = arg;
	int err;

	page->body = out;
	fputs(head, out);
	add_sources(page);
	page_add_surveys(page);
	page_add_findings(page);
	err = page_add_results(page) ?: page_add_timelines(page) ?: page_add_profiles(page);
	if (err)
		return err;
	page_add_environment(page);
	fputs("<footer>dpuscope " DPUSCOPE_VERSION "</footer>\n</main></body></html>\n", out);
	return 0;
}

int page_write(struct page *page)
{
	int err = study_read(&page->study, page) ?:
		  stream_write(page->name ?: "/dev/null", print_page, page);

	if (!err && !page->name && !page->nr_charts)
		return error_set(ENODATA, "these files hold nothing to draw");
	return err;
}

int page_write_results(const char *page_name, const char *json_file)
{
	struct page page = PAGE_INIT;
	int err;

	page.name = page_name;
	err = page_add_input(&page, json_file) ?: page_write(&page);
	page_free(&page);
	return err;
}
