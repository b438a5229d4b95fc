// SPDX-License-Identifier: GPL-2.0
/* Checks the memory that bench itself takes. The module checks the buffer and the queues. */
#include "base/file.h"
#include "base/memory.h"
#include "cli/bench/bench.h"

/* What json-c takes for one run and for the rest of one result, with their text and its file. */
#define RUN_JSON_BYTES		1400
#define RESULT_JSON_BYTES	(32 << 10)
/* What a result keeps until the end, besides its job and its runs: its histogram and its cells. */
#define RESULT_KEPT_BYTES	(4 << 10)

static uint64_t count_runs(const struct bench_options *options)
{
	return (uint64_t)options->runs * bench_nr_rounds(options);
}

static uint64_t kept_bytes(const struct bench_options *options, size_t nr_results)
{
	uint64_t round = sizeof(struct bench_round) + options->runs * sizeof(struct tag_row);

	return nr_results * (sizeof(struct bench_job) + bench_nr_rounds(options) * round);
}

static uint64_t output_bytes(const struct bench_options *options)
{
	bool stores = options->output && options->params.direction == DPUSCOPE_TO_HOST;

	if (!stores || !file_is_in_memory(options->output))
		return 0;
	return grid_sizes(&options->grid)->values[0].number;
}

/* The JSON is made of one result at a time. */
int bench_memory_check_results(const struct bench_options *options, size_t nr_results)
{
	uint64_t json = RESULT_JSON_BYTES + count_runs(options) * RUN_JSON_BYTES;

	return memory_check(json + kept_bytes(options, nr_results) + nr_results * RESULT_KEPT_BYTES,
			    "a report of %ju runs", nr_results * count_runs(options));
}

int bench_memory_check_jobs(const struct bench_options *options)
{
	size_t nr = grid_count(&options->grid);
	uint64_t output = output_bytes(options), kept = kept_bytes(options, nr);

	/* The module has left room for this much beside the buffer. */
	if (output + kept < MEMORY_SMALL_BYTES)
		return 0;
	if (output)
		return memory_check(output + kept, "besides the buffer, %s, which is on a tmpfs,",
				    options->output);
	return memory_check(kept, "besides the buffer, keeping %ju runs", nr * count_runs(options));
}
