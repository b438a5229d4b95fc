// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/device.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/report/html/page.h"

enum {
	ARG_CSV = ARG_OWN,
	ARG_PERFETTO,
	ARG_HTML,
	ARG_SVG,
	ARG_LABELS,
	ARG_SESSION,
};

static const struct command_option report_options[] = {
	{ .help = "What to read" },
	{ "device", 'p', "DEV", "only this device's samples" },
	{ "session", ARG_SESSION, "N", "only those from the sampler's Nth start to its stop" },
	{ "labels", ARG_LABELS, "A,B,...", "other names for the counters, in their order" },

	{ .help = "What to write, in place of the summary" },
	{ "csv", ARG_CSV, NULL, "print a row for each sample" },
	{ "perfetto", ARG_PERFETTO, "OUT", "a trace for ui.perfetto.dev" },
	{ "html", ARG_HTML, "OUT", "one page, from traces, results and profiles" },
	{ "svg", ARG_SVG, "DIR", "that page's charts, a file each" },
	COMMAND_OPTION_JSON,
	{}
};

/* @labels point into @label_text. */
struct report {
	const char *files[PAGE_MAX_INPUTS];
	size_t nr_files;
	struct bdf device;
	uint64_t session;
	char *label_text;
	const char *labels[TIMELINE_MAX_COUNTERS];
	unsigned int nr_labels;
	bool csv;
	bool json;
	const char *perfetto;
	const char *html;
	const char *svg;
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
	if (!strcmp(text, TRACE_PMU_LOGGER))
		snprintf(report->device.text, sizeof(report->device.text), TRACE_PMU_LOGGER);
	else if (!device_parse_bdf(text, &report->device))
		return device_resolve(text, &report->device);
	return 0;
}

static int take(struct report *report, int key, const struct args *args)
{
	switch (key) {
	case 'p':
		return parse_device(report, args->value);
	case ARG_SESSION:
		return units_parse_u64(args->name, args->value, 1, INT64_MAX, &report->session);
	case ARG_LABELS:
		return parse_labels(report, args->value);
	case ARG_CSV:
		report->csv = true;
		return 0;
	case ARG_JSON:
		report->json = true;
		return 0;
	case ARG_PERFETTO:
		report->perfetto = args->value;
		return 0;
	case ARG_HTML:
		report->html = args->value;
		return 0;
	case ARG_SVG:
		report->svg = args->value;
		return 0;
	default:
		if (report->nr_files == PAGE_MAX_INPUTS)
			return error_usage("there can be at most %d files", PAGE_MAX_INPUTS);
		report->files[report->nr_files++] = args->value;
		return 0;
	}
}

static int check_not_an_input(const struct report *report, const char *output)
{
	struct stat out, in;

	if (!output || stat(output, &out) || !S_ISREG(out.st_mode))
		return 0;
	for (size_t i = 0; i < report->nr_files; i++)
		if (!stat(report->files[i], &in) && in.st_dev == out.st_dev &&
		    in.st_ino == out.st_ino)
			return error_usage("%s is an input, and would be overwritten", output);
	return 0;
}

static bool wants_page(const struct report *report)
{
	return report->html || report->svg;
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

static int parse(struct report *report, struct args *args)
{
	int key, err = 0;

	while (!err && (key = args_next(args)) > 0)
		err = take(report, key, args);
	if (err || key)
		return err ?: key;
	if (!report->nr_files)
		return error_usage("no file was named; 'dpuscope record' makes one");
	if (report->csv + report->json + !!report->perfetto + wants_page(report) > 1)
		return error_usage("give one of --csv, --json, --perfetto and --html");
	if (report->nr_files > 1 && !wants_page(report))
		return error_usage("'%s' is a second file, and only --html and --svg take several",
				   report->files[1]);
	return check_not_an_input(report, report->perfetto ?: report->html) ?:
	       check_page_name(report->html);
}

static int need_one_device(const struct timeline *timeline, const char *option)
{
	if (timeline->nr_devices == 1)
		return 0;
	return error_usage("%s has %s%s %s%s, and %s takes one device; choose it with -p",
			   timeline->trace.name, timeline->devices[0]->name,
			   timeline->nr_devices > 2 ? "," : " and", timeline->devices[1]->name,
			   timeline->nr_devices > 2 ? " and more" : "", option);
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

static int scan(const struct report *report, struct timeline *timeline)
{
	int err;

	timeline->only_device = report->device.text[0] ? report->device.text : NULL;
	timeline->only_session = report->session;
	err = timeline_scan(timeline) ?: apply_labels(report, timeline);
	if (!err)
		timeline_warn(timeline, timeline_note, NULL);
	return err;
}

static int print_trace(const struct report *report, struct timeline *timeline)
{
	if (report->csv)
		return need_one_device(timeline, "--csv") ?: report_csv(timeline);
	if (report->perfetto)
		return report_perfetto(timeline, report->perfetto);
	return report_summary(timeline, report->json ? EMIT_JSON : EMIT_TEXT);
}

static int report_trace(const struct report *report)
{
	struct timeline timeline = {};
	int err = trace_open(&timeline.trace, report->files[0]);

	if (!err && timeline.trace.form == TRACE_FORM_JSON)
		err = error_set(EINVAL, "%s is JSON, not a trace; results and profiles need --html",
				timeline.trace.name);
	err = err ?: scan(report, &timeline) ?: print_trace(report, &timeline);
	timeline_free(&timeline);
	return err;
}

static int report_page(const struct report *report)
{
	struct page *page = calloc(1, sizeof(*page));
	int err = 0;

	if (!page)
		return error_errno(ENOMEM, "report");
	page->svg_dir = report->svg;
	for (size_t i = 0; i < report->nr_files && !err; i++) {
		err = page_add_input(page, report->files[i]);
		if (!err && page->inputs[i].kind == PAGE_TRACE)
			err = scan(report, &page->inputs[i].timeline);
	}
	err = err ?: page_write(page, report->html);
	page_free(page);
	free(page);
	return err;
}

static int report_run(struct args *args)
{
	struct report report = {};
	int err = parse(&report, args);

	if (!err)
		err = wants_page(&report) ? report_page(&report) : report_trace(&report);
	free(report.label_text);
	return err;
}

const struct command command_report = {
	.name = "report",
	.summary = "sum up a trace, or draw traces and results",
	.usage = "FILE... [--csv | --json | --perfetto OUT | --html OUT] [--svg DIR]",
	.options = report_options,
	.details = "FILE is a trace.dat, or the text of 'trace-cmd report' or tracefs; - is\n"
		   "standard input. This needs no root and no module. --html and --svg need\n"
		   "gnuplot, and take the JSON of bench and profile too.\n\n"
		   "  dpuscope report trace.dat --csv >samples.csv\n"
		   "  dpuscope report before.json after.json trace.dat --html report.html\n",
	.run = report_run,
};
