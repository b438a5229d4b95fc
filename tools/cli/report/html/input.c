// SPDX-License-Identifier: GPL-2.0
#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/report/html/page.h"
#include "results/results.h"
#include "results/stats.h"

#define CSV_CAVEAT \
	"A CSV file gives a run's bytes for its size, and does not say whether it is emulated."

bool page_next(struct page *page, enum page_kind kind, struct page_input **input)
{
	for (*input = *input ? *input + 1 : page->inputs; *input < page->inputs + page->nr_inputs;
	     (*input)++)
		if ((*input)->kind == kind)
			return true;
	return false;
}

size_t page_count(struct page *page, enum page_kind kind)
{
	size_t nr = 0;

	for (struct page_input *input = NULL; page_next(page, kind, &input);)
		nr++;
	return nr;
}

static bool says_emulated(const struct page_input *input)
{
	return json_object_get_boolean(document_member(input->json, "emulated"));
}

bool page_is_emulated(struct page *page, const struct page_input *input, const char *device)
{
	if (document_member(input->json, "emulated"))
		return says_emulated(input);
	device = device ?: document_string(input->json, "device");
	for (unsigned int i = 0; i < input->timeline.nr_devices; i++) {
		const struct timeline_device *own = input->timeline.devices[i];

		if (own->has_origin && !strcmp(own->name, device))
			return own->origin.emulated;
	}
	for (struct page_input *other = NULL; page_next(page, PAGE_RESULTS, &other);)
		if (says_emulated(other) && !strcmp(document_string(other->json, "device"), device))
			return true;
	return false;
}

static int check_items(const struct page_input *input, const char *key, const char *number)
{
	struct json_object *items = document_member(input->json, key);

	for (size_t i = 0; i < document_length(items); i++)
		if (isnan(document_number(json_object_array_get_idx(items, i), number)))
			return error_set(EINVAL, "%s: %s[%zu] has no number \"%s\"", input->file,
					 key, i, number);
	return 0;
}

static int classify(struct page_input *input)
{
	if (document_number(input->json, "schema") > EMIT_SCHEMA)
		return error_set(EPROTO, "%s has a later schema than %d; use a later dpuscope",
				 input->file, EMIT_SCHEMA);
	if (json_object_is_type(document_member(input->json, "results"), json_type_array)) {
		input->kind = PAGE_RESULTS;
		return check_items(input, "results", "size_bytes");
	}
	if (json_object_is_type(document_member(input->json, "rows"), json_type_array)) {
		input->kind = PAGE_PROFILE;
		return check_items(input, "rows", "count") ?: page_check_profile(input);
	}
	return error_set(EINVAL, "%s is JSON, but not that of 'dpuscope bench' or 'profile'",
			 input->file);
}

static int read_json(struct page_input *input)
{
	int fd = input->timeline.trace.fd, err;
	char *text;

	lseek(fd, 0, SEEK_SET);
	err = document_read(fd, input->file, &text) ?:
	      document_parse_json(input->file, text, &input->json);
	free(text);
	if (err == -ENODATA)
		return error_set(ENODATA, "%s is not valid JSON: it is cut short", input->file);
	return err ?: classify(input);
}

static void emit_group(struct emit *e, const struct results_group *group)
{
	struct stats_median m = stats_median(group->rates, group->nr);

	emit_object(e, NULL);
	emit_u64(e, "size_bytes", NULL, group->size_bytes);
	emit_real(e, "median_bytes_per_s", NULL, m.median, 0);
	emit_array(e, "ci95_bytes_per_s");
	emit_real(e, NULL, NULL, m.low, 0);
	emit_real(e, NULL, NULL, m.high, 0);
	emit_close(e);
	emit_array(e, "runs");
	for (size_t i = 0; i < group->nr; i++)
		emit_null(e, NULL, NULL);
	emit_close(e);
	emit_close(e);
}

/* A tag's CSV file becomes as much of bench's JSON as it can fill. */
static int read_csv(struct page_input *input)
{
	struct results results;
	struct emit e;
	int err = results_read(&results, input->file);

	if (!err && results.json) {
		input->json = json_object_get(results.json);
		err = classify(input);
	} else if (!err) {
		emit_begin(&e, stdout, EMIT_TEXT);
		emit_array(&e, "findings");
		emit_object(&e, NULL);
		emit_string(&e, "text", NULL, CSV_CAVEAT);
		emit_close(&e);
		emit_close(&e);
		emit_array(&e, "results");
		for (size_t i = 0; i < results.nr; i++)
			emit_group(&e, &results.groups[i]);
		input->kind = PAGE_RESULTS;
		input->json = json_object_get(e.open[0]);
		err = emit_end(&e);
	}
	results_free(&results);
	return err;
}

static bool is_taken(struct page *page, const struct page_input *input)
{
	for (struct page_input *other = NULL; page_next(page, input->kind, &other);)
		if (other != input && !strcmp(other->tag, input->tag))
			return true;
	return false;
}

static void choose_tag(struct page *page, struct page_input *input)
{
	const char *tag = document_string(input->json, "tag"), *base = basename(input->file);
	const char *dot = strrchr(base, '.');

	if (*tag)
		snprintf(input->tag, sizeof(input->tag), "%s", tag);
	else
		snprintf(input->tag, sizeof(input->tag), "%.*s",
			 (int)(dot && dot > base ? (size_t)(dot - base) : strlen(base)), base);
	if (is_taken(page, input))
		snprintf(input->tag, sizeof(input->tag), "%s", input->file);
}

int page_add_input(struct page *page, const char *file)
{
	struct page_input *input = &page->inputs[page->nr_inputs++];
	struct trace *trace = &input->timeline.trace;
	int err;

	input->kind = PAGE_TRACE;
	if (strcasecmp(strrchr(file, '.') ?: "", ".csv")) {
		err = trace_open(trace, file);
		input->file = trace->name;
		if (!err && trace->form == TRACE_FORM_JSON)
			err = read_json(input);
	} else {
		trace->fd = -1;
		input->file = file;
		err = read_csv(input);
	}
	choose_tag(page, input);
	return err;
}

void page_free(struct page *page)
{
	while (page->nr_inputs) {
		struct page_input *input = &page->inputs[--page->nr_inputs];

		json_object_put(input->json);
		timeline_free(&input->timeline);
	}
}
