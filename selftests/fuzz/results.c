// SPDX-License-Identifier: GPL-2.0
/* bench's JSON and CSV files, as compare reads them, and as --tag does before it appends. */
#include <unistd.h>

#include "fuzz.h"
#include "results/results.h"
#include "results/tag.c"

static void check_group(const struct results_group *group)
{
	assert(group->nr && group->size_bytes && group->direction);
	for (size_t i = 0; i < group->nr; i++)
		assert(group->rates[i] > 0 && isfinite(group->rates[i]));
}

void fuzz(char *text, size_t len)
{
	struct sheet sheet = { .kind = kinds, .fd = fuzz_file(text, len) };
	struct results results;

	if (!sheet_inspect(&sheet) && len)
		assert(memchr(text, ',', len) && sheet.line_open == (text[len - 1] != '\n'));
	lseek(sheet.fd, 0, SEEK_SET);
	if (!results_load(&results, sheet.fd, "input")) {
		assert(results.nr || results.json);
		for (size_t i = 0; i < results.nr; i++)
			check_group(&results.groups[i]);
	}
	results_free(&results);
}
