// SPDX-License-Identifier: GPL-2.0
/* Checks the memory that bench itself takes. The module checks the buffer and the queues. */
#include <sys/param.h>

#include "base/file.h"
#include "base/memory.h"
#include "cli/bench/bench.h"

/* What json-c takes for one run and for the rest of one result, with their text and its file. */
#define RUN_JSON_BYTES		1400
#define RESULT_JSON_BYTES	(32 << 10)

static uint64_t count_results(const struct bench_options *options)
{
	uint64_t flows = options->params.direction == DPUSCOPE_BOTH ? DPUSCOPE_NR_DIRECTIONS : 1;

	return flows * MAX(options->nr_sizes, 1);
}

static uint64_t rows_bytes(const struct bench_options *options)
{
	return count_results(options) * options->runs * sizeof(struct tag_row);
}

static uint64_t output_bytes(const struct bench_options *options)
{
	bool stores = options->output && options->params.direction == DPUSCOPE_TO_HOST;

	return stores && file_is_in_memory(options->output) ? options->sizes[0].bytes : 0;
}

int bench_memory_check_results(const struct bench_options *options)
{
	uint64_t each = RESULT_JSON_BYTES + (uint64_t)options->runs * RUN_JSON_BYTES;

	return memory_check(count_results(options) * each + rows_bytes(options),
			    "a report of %ju runs", count_results(options) * options->runs);
}

int bench_memory_check_jobs(const struct bench_options *options)
{
	uint64_t output = output_bytes(options), rows = rows_bytes(options);

	/* The module has left room for this much beside the buffer. */
	if (output + rows < MEMORY_SMALL_BYTES)
		return 0;
	if (output)
		return memory_check(output + rows, "besides the buffer, %s, which is on a tmpfs,",
				    options->output);
	return memory_check(rows, "besides the buffer, keeping %ju runs",
			    count_results(options) * options->runs);
}
