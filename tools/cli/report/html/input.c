// SPDX-License-Identifier: GPL-2.0
/* Opens the files that "dpuscope report" was given, and names each for the page. */
#include <string.h>
#include <unistd.h>

#include "cli/report/html/page.h"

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
	return member_is_true(input->json, "emulated");
}

bool page_is_emulated(struct page *page, const struct page_input *input, const char *device)
{
	if (member_of(input->json, "emulated"))
		return says_emulated(input);
	device = device ?: member_string(input->json, "device");
	for (unsigned int i = 0; i < input->timeline.nr_devices; i++) {
		const struct timeline_device *own = input->timeline.devices[i];

		if (own->has_origin && !strcmp(own->name, device))
			return own->origin.emulated;
	}
	for (struct page_input *other = NULL; page_next(page, PAGE_RESULTS, &other);)
		if (says_emulated(other) && !strcmp(member_string(other->json, "device"), device))
			return true;
	return false;
}

static void find_short_tag(const struct page_input *input, char tag[PAGE_TAG_LEN])
{
	const char *own = member_string(input->json, "tag"), *base = basename(input->file);
	const char *dot = strrchr(base, '.');

	if (*own)
		snprintf(tag, PAGE_TAG_LEN, "%s", own);
	else
		snprintf(tag, PAGE_TAG_LEN, "%.*s",
			 (int)(dot && dot > base ? (size_t)(dot - base) : strlen(base)), base);
}

/* Files that would have the same tag all get their paths. */
static void choose_tag(struct page *page, struct page_input *input)
{
	char wanted[PAGE_TAG_LEN], taken[PAGE_TAG_LEN];

	find_short_tag(input, wanted);
	memcpy(input->tag, wanted, sizeof(wanted));
	for (struct page_input *other = NULL; page_next(page, input->kind, &other);) {
		find_short_tag(other, taken);
		if (other == input || (strcmp(taken, wanted) && strcmp(other->tag, wanted)))
			continue;
		snprintf(other->tag, sizeof(other->tag), "%s", other->file);
		snprintf(input->tag, sizeof(input->tag), "%s", input->file);
	}
}

int page_add_input(struct page *page, const char *file)
{
	struct page_input *input = &page->inputs[page->nr_inputs++];
	struct trace *trace = &input->timeline.trace;
	/* The loader can say best what is wrong with a CSV file that it does not recognize. */
	bool csv = page_is_wanted(page) && !strcasecmp(strrchr(file, '.') ?: "", ".csv");
	int err = trace_open(trace, file);

	input->file = trace->name;
	input->kind = PAGE_TRACE;
	if (!err && !trace->is_dat && (csv || results_recognize(trace->fd))) {
		lseek(trace->fd, 0, SEEK_SET);
		err = results_load(&input->results, trace->fd, trace->name);
		input->json = input->results.json;
		input->kind = input->results.is_profile ? PAGE_PROFILE : PAGE_RESULTS;
	}
	choose_tag(page, input);
	return err || input->kind != PAGE_PROFILE ? err : page_check_profile(input);
}

void page_free(struct page *page)
{
	study_free(&page->study);
	while (page->nr_inputs) {
		struct page_input *input = &page->inputs[--page->nr_inputs];

		results_free(&input->results);
		timeline_free(&input->timeline);
	}
}
