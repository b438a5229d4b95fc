// SPDX-License-Identifier: GPL-2.0
#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/page.h"
#include "lib/error.h"
#include "lib/file.h"
#include "lib/results.h"
#include "lib/stats.h"

#define MAX_JSON_BYTES	(1 << 30)
#define CSV_CAVEAT \
	"A CSV file gives a run's bytes for its size, and does not say whether it is emulated."

struct json_object *page_member(struct json_object *object, const char *key)
{
	struct json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return value;
}

const char *page_string(struct json_object *object, const char *key)
{
	struct json_object *value = page_member(object, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

double page_value(struct json_object *value)
{
	double number = json_object_get_double(value);

	if (!json_object_is_type(value, json_type_int) &&
	    !json_object_is_type(value, json_type_double))
		return NAN;
	return number >= 0 && number < 0x1p64 ? number : NAN;
}

double page_number(struct json_object *object, const char *key)
{
	return page_value(page_member(object, key));
}

size_t page_length(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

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
	return json_object_get_boolean(page_member(input->json, "emulated"));
}

bool page_is_emulated(struct page *page, const struct page_input *input, const char *device)
{
	if (page_member(input->json, "emulated"))
		return says_emulated(input);
	device = device ?: page_string(input->json, "device");
	for (unsigned int i = 0; i < input->timeline.nr_devices; i++) {
		const struct timeline_device *own = input->timeline.devices[i];

		if (own->has_origin && !strcmp(own->name, device))
			return own->origin.emulated;
	}
	for (struct page_input *other = NULL; page_next(page, PAGE_RESULTS, &other);)
		if (says_emulated(other) && !strcmp(page_string(other->json, "device"), device))
			return true;
	return false;
}

static int parse_json(struct page_input *input, const char *text, size_t len)
{
	struct json_tokener *tokener = json_tokener_new();
	size_t skipped = strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3, end;
	int err = 0;

	if (!tokener)
		return error_errno(ENOMEM, "cannot read %s", input->file);
	input->json = json_tokener_parse_ex(tokener, text + skipped, len + 1 - skipped);
	end = skipped + json_tokener_get_parse_end(tokener);
	if (!input->json)
		err = error_set(EINVAL, "%s is not valid JSON: %s at byte %zu", input->file,
				json_tokener_error_desc(json_tokener_get_error(tokener)), end);
	else if (end < len && text[end + strspn(text + end, " \t\r\n")])
		err = error_set(EINVAL, "%s goes on after its JSON; give each result a file",
				input->file);
	json_tokener_free(tokener);
	return err;
}

static int check_items(const struct page_input *input, const char *key, const char *number)
{
	struct json_object *items = page_member(input->json, key);

	for (size_t i = 0; i < page_length(items); i++)
		if (isnan(page_number(json_object_array_get_idx(items, i), number)))
			return error_set(EINVAL, "%s: %s[%zu] has no number \"%s\"", input->file,
					 key, i, number);
	return 0;
}

static int classify(struct page_input *input)
{
	if (page_number(input->json, "schema") > EMIT_SCHEMA)
		return error_set(EPROTO, "%s has a later schema than %d; use a later dpuscope",
				 input->file, EMIT_SCHEMA);
	if (json_object_is_type(page_member(input->json, "results"), json_type_array)) {
		input->kind = PAGE_RESULTS;
		return check_items(input, "results", "size_bytes");
	}
	if (json_object_is_type(page_member(input->json, "rows"), json_type_array)) {
		input->kind = PAGE_PROFILE;
		return check_items(input, "rows", "count") ?: page_check_profile(input);
	}
	return error_set(EINVAL, "%s is JSON, but not that of 'dpuscope bench' or 'profile'",
			 input->file);
}

static int read_json(struct page_input *input)
{
	const struct trace *source = &input->timeline.trace;
	char *text = source->bytes < MAX_JSON_BYTES ? calloc(1, source->bytes + 1) : NULL;
	int err;

	if (!text)
		return error_errno(ENOMEM, "cannot read %s", input->file);
	err = file_read_at(source->fd, input->file, text, source->bytes, 0) ?:
	      parse_json(input, text, source->bytes) ?: classify(input);
	free(text);
	return err;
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

	if (!err) {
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
	const char *tag = page_string(input->json, "tag"), *base = basename(input->file);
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
	int err = trace_open(&input->timeline.trace, file);

	input->file = input->timeline.trace.name;
	input->kind = PAGE_TRACE;
	if (!err && input->timeline.trace.form == TRACE_FORM_JSON)
		err = read_json(input);
	else if (!err && !strcasecmp(strrchr(file, '.') ?: "", ".csv"))
		err = read_csv(input);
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
