// SPDX-License-Identifier: GPL-2.0
/* bench's JSON and CSV files, as compare reads them. */
#include <math.h>

#include "fuzz.h"
#include "lib/results.h"

static void check_group(const struct results_group *group)
{
	assert(group->nr && group->size_bytes && group->direction);
	for (size_t i = 0; i < group->nr; i++)
		assert(group->rates[i] > 0 && isfinite(group->rates[i]));
}

void fuzz(char *text, size_t len)
{
	struct results results;

	if (!results_read(&results, fuzz_path(text, len))) {
		assert(results.nr);
		for (size_t i = 0; i < results.nr; i++)
			check_group(&results.groups[i]);
	}
	results_free(&results);
}
