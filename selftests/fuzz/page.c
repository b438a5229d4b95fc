// SPDX-License-Identifier: GPL-2.0
/* Files of results and profiles, as report --html reads them. */
#include "cli/report/html/page.h"
#include "fuzz.h"

void fuzz(char *text, size_t len)
{
	static struct page page;
	struct page_input *input = page.inputs;

	if (!page_add_input(&page, fuzz_path(text, len))) {
		assert(input->kind == PAGE_TRACE || input->json || input->results.nr);
		assert(*input->tag);
	}
	page_free(&page);
	memset(input, 0, sizeof(*input));
}
