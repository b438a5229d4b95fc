// SPDX-License-Identifier: GPL-2.0
/* "dpuscope report": reads its options and its files, and chooses the output. */
#include <stdlib.h>
#include <string.h>

#include "base/device.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/report/html/page.h"
#include "process/stream.h"
#include "results/tidy.h"
#include "trace/peaks.h"

enum {
	ARG_CSV = ARG_OWN,
	ARG_PERFETTO,
	ARG_HTML,
	ARG_SVG,
	ARG_PDF,
	ARG_X,
	ARG_BY,
	ARG_WHERE,
	ARG_LABELS,
	ARG_CAPTURE,
};

static const struct command_option report_options[] = {
	{ .help = "What to read" },
	{ "device", 'p', "DEV", "only this device's samples; or dpu, or pid-N" },
	{ "session", ARG_CAPTURE, "N", "only those from the sampler's Nth start to its stop" },
	{ "labels", ARG_LABELS, "A,B,...", "other names for the counters, in their order" },

	{ .help = "What to write, in place of the summary" },
	{ "csv", ARG_CSV, NULL, "print a row for each sample, or for each run of bench" },
	{ "perfetto", ARG_PERFETTO, "OUT", "a trace for ui.perfetto.dev" },
	{ "html", ARG_HTML, "OUT", "one page, from traces, results and profiles" },
	{ "svg", ARG_SVG, "DIR", "that page's charts, a file each" },
	{ "pdf", ARG_PDF, "DIR", "the same charts, in the sizes of a paper" },
	COMMAND_OPTION_JSON,

	{ .help = "The charts of results" },
	{ "x", ARG_X, "NAME", "the parameter on the x axis (the one with the most values)" },
	{ "by", ARG_BY, "NAME", "the parameter that has a line for each value" },
	{ "where", ARG_WHERE, "NAME=VALUES", "only these, as in size=64,4K; may be repeated" },
	{}
};

/* @labels point into @label_text. @page holds the open files, whichever output is chosen. */
struct report {
	const char *files[PAGE_MAX_INPUTS];
	size_t nr_files;
	struct bdf device;
	uint64_t capture;
	char *label_text;
	const char *labels[TIMELINE_MAX_COUNTERS];
	unsigned int nr_labels;
	bool csv;
	bool json;
	const char *perfetto;
	struct page page;
};

static int parse_labels(struct report *report, const char *text)
{
	char *rest;

	free(report->label_text);
	report->label_text = strdup(text);
	if (!report->label_text)
		return error_errno(ENOMEM, "--labels");
	report->nr_labels = 0;
	for (rest = report->label_text; rest;) {
		const char *label = strsep(&rest, ",");

		label += strspn(label, " ");
		if (!*label || report->nr_labels == TIMELINE_MAX_COUNTERS)
			return error_usage("--labels: give one name for each counter");
		for (unsigned int i = 0; i < report->nr_labels; i++)
			if (!strcmp(label, report->labels[i]))
				return error_usage("--labels: '%s' stands twice", label);
		report->labels[report->nr_labels++] = label;
	}
	return 0;
}

/* The trace may be from another machine, so an address need not exist here. */
static int parse_device(struct report *report, const char *text)
{
	bool is_track = !strcmp(text, TRACE_DPU) ||
			!strncmp(text, TRACE_PROCESS, strlen(TRACE_PROCESS));
	int err = 0;

	if (strcmp(text, TRACE_PMU_LOGGER)) {
		if (!device_parse_bdf(text, &report->device))
			err = device_resolve(text, &report->device);
		if (!err || !is_track)
			return err;
	}
	snprintf(report->device.text, sizeof(report->device.text), "%s", text);
	return 0;
}

static int take(struct report *report, int key, const struct args *args)
{
	struct study_options *study = &report->page.study.options;

	if (key == 'p')
		return parse_device(report, args->value);
	if (key == ARG_CAPTURE)
		return units_parse_u64(args->name, args->value, 1, INT64_MAX, &report->capture);
	if (key == ARG_LABELS)
		return parse_labels(report, args->value);
	if (key == ARG_X)
		return study_parse_factor(args->name, args->value, &study->x);
	if (key == ARG_BY)
		return study_parse_factor(args->name, args->value, &study->by);
	if (key == ARG_WHERE)
		return study_add_filter(study, args->value);
	if (key == ARG_CSV)
		report->csv = true;
	else if (key == ARG_JSON)
		report->json = true;
	else if (key == ARG_PERFETTO)
		report->perfetto = args->value;
	else if (key == ARG_HTML)
		report->page.name = args->value;
	else if (key == ARG_SVG)
		report->page.svg_dir = args->value;
	else if (key == ARG_PDF)
		report->page.pdf_dir = args->value;
	else if (report->nr_files < PAGE_MAX_INPUTS)
		report->files[report->nr_files++] = args->value;
	else
		return error_usage("there can be at most %d files", PAGE_MAX_INPUTS);
	return 0;
}

static int check_not_an_input(const struct report *report, const char *output)
{
	int err = 0;

	for (size_t i = 0; output && i < report->nr_files && !err; i++)
		err = file_check_not_input(output, report->files[i]);
	return err;
}

/* "--html *.json" would take the first result for the page's name. */
static int check_page_name(const char *name)
{
	const char *dot = name ? strrchr(name, '.') : NULL;

	if (dot && (!strcmp(dot, ".json") || !strcmp(dot, ".dat")))
		return error_usage("--html takes the page's name, and '%s' looks like an input",
				   name);
	return 0;
}

static int refuse_second_file(const struct report *report)
{
	return error_set(EUSAGE,
			 "'%s' is a second file, and only the charts and the --csv of results take several",
			 report->files[1]);
}

static int parse(struct report *report, struct args *args)
{
	const struct study_options *study = &report->page.study.options;
	int key, err = 0;

	while (!err && (key = args_next(args)) > 0)
		err = take(report, key, args);
	if (err || key)
		return err ?: key;
	if (!report->nr_files)
		return error_usage("no file was named; 'dpuscope record' makes one");
	if (report->csv + report->json + !!report->perfetto + page_is_wanted(&report->page) > 1)
		return error_usage("give one of --csv, --json, --perfetto and --html");
	if (report->nr_files > 1 && !page_is_wanted(&report->page) && !report->csv)
		return refuse_second_file(report);
	if ((study->x != FACTOR_NONE || study->by != FACTOR_NONE || study->nr_filters) &&
	    !page_is_wanted(&report->page))
		return error_set(EUSAGE,
				 "--x, --by and --where are for the charts of --html, --svg and --pdf");
	return check_not_an_input(report, report->perfetto ?: report->page.name) ?:
	       check_page_name(report->page.name);
}

static int need_one_device(const struct timeline *timeline, const char *option)
{
	if (timeline->nr_main == 1)
		return 0;
	return error_usage("%s has %s%s %s%s, and %s takes one device; choose it with -p",
			   timeline->trace.name, timeline->devices[0]->name,
			   timeline->nr_main > 2 ? "," : " and", timeline->devices[1]->name,
			   timeline->nr_main > 2 ? " and more" : "", option);
}

static int apply_labels(const struct report *report, struct timeline *timeline)
{
	struct timeline_device *device = timeline->devices[0];
	int err;

	if (!report->nr_labels)
		return 0;
	err = need_one_device(timeline, "--labels");
	if (err)
		return err;
	if (report->nr_labels != device->nr_counters)
		return error_usage("--labels has %u names, and %s has %u counters",
				   report->nr_labels, timeline->trace.name, device->nr_counters);
	for (unsigned int i = 0; i < report->nr_labels; i++)
		device->counters[i].label = report->labels[i];
	return 0;
}

void report_warn(const char *text)
{
	char *printable = text_to_printable(text);

	error_note("warning: %s", printable ?: "?");
	free(printable);
}

static int check_for_table(const struct report *report, const struct page_input *input)
{
	char why[ERROR_TEXT_LEN];

	if (report->device.text[0] || report->capture || report->nr_labels)
		return error_set(EUSAGE,
				 "-p, --session and --labels are for traces, and %s holds results",
				 input->file);
	if (input->results.without_runs)
		return error_set(ENODATA,
				 "%s: result %zu has no runs, and the table has a row for each run",
				 input->file, input->results.without_runs);
	if (results_find_failure(&input->results, why, sizeof(why)))
		report_warn(why);
	return 0;
}

static int read_file(struct report *report, const char *file)
{
	struct page_input *input = &report->page.inputs[report->page.nr_inputs];
	struct timeline *timeline = &input->timeline;
	int err = page_add_input(&report->page, file);

	if (err || (input->kind != PAGE_TRACE && page_is_wanted(&report->page)))
		return err;
	if (input->kind == PAGE_RESULTS && input->json && report->csv)
		return check_for_table(report, input);
	if (input->kind != PAGE_TRACE)
		return error_set(EINVAL,
				 "%s is %s, not a trace; results and profiles need --html, and the JSON of bench also takes --csv",
				 input->file, input->json ? "JSON" : "CSV");
	if (report->nr_files > 1 && report->csv)
		return refuse_second_file(report);
	timeline->only_device = report->device.text[0] ? report->device.text : NULL;
	timeline->only_capture = report->capture;
	err = timeline_scan(timeline) ?: apply_labels(report, timeline);
	if (err == -ENOMSG && page_is_wanted(&report->page))
		return error_set(EINVAL,
				 "%s. Nor is it JSON from bench or profile, or CSV with the header bytes,time_usec or bytes,bw_KiBps",
				 error_text());
	if (!err && !report->csv && !report->perfetto)
		err = peaks_find(timeline);
	for (unsigned int i = 0; !err && i < timeline->nr_warnings; i++)
		report_warn(timeline->warnings[i]);
	return err;
}

static int print_table(struct page *page)
{
	int err = 0;

	for (size_t i = 0; i < page->nr_inputs && !err; i++) {
		struct tidy table = { stdout, page->nr_inputs > 1 ? page->inputs[i].file : NULL };

		err = i ? 0 : tidy_print_header(&table);
		err = err ?: tidy_print_rows(&table, page->inputs[i].json);
	}
	return err;
}

static int print(struct report *report)
{
	struct timeline *timeline = &report->page.inputs[0].timeline;

	if (page_is_wanted(&report->page))
		return page_write(&report->page);
	if (report->csv && report->page.inputs[0].kind == PAGE_RESULTS)
		return print_table(&report->page);
	if (report->csv)
		return need_one_device(timeline, "--csv") ?: report_csv(timeline);
	if (report->perfetto)
		return stream_write(report->perfetto, report_perfetto, timeline);
	return report_summary(timeline, report->json ? EMIT_JSON : EMIT_TEXT);
}

static int report_run(struct args *args)
{
	struct report report = { .page = PAGE_INIT };
	int err = parse(&report, args);

	for (size_t i = 0; i < report.nr_files && !err; i++)
		err = read_file(&report, report.files[i]);
	err = err ?: print(&report);
	page_free(&report.page);
	free(report.label_text);
	return err;
}

const struct command command_report = {
	.name = "report",
	.summary = "sum up a trace, or draw traces and results",
	.usage = "FILE... [--csv | --json | --perfetto OUT | --html OUT] [OPTION]...",
	.options = report_options,
	.details = "FILE is a trace.dat, or the text of 'trace-cmd report' or tracefs; - is\n"
		   "standard input. This needs no root and no module. --html, --svg and --pdf\n"
		   "need gnuplot, and take the JSON of bench, survey and profile too.\n\n"
		   "  dpuscope report trace.dat --csv >samples.csv\n"
		   "  dpuscope report grid.json --csv >runs.csv\n"
		   "  dpuscope report grid.json --pdf figures --x depth --by size\n"
		   "  dpuscope report before.json after.json trace.dat --html report.html\n",
	.run = report_run,
};
