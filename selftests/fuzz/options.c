// SPDX-License-Identifier: GPL-2.0
/* bench's command line, with its sizes, CPU lists, block ranges, addresses and perf events. */
#include "cli/bench/bench.h"
#include "fuzz.h"

#define MAX_WORDS	32

static void check_cpus(const struct placement_cpus *cpus)
{
	static char text[5 * PLACEMENT_MAX_CPUS];
	struct placement_cpus again;

	if (placement_is_empty(cpus))
		return;
	placement_format(cpus, text, sizeof(text));
	assert(!placement_parse("cpus", text, &again) && !memcmp(cpus, &again, sizeof(again)));
}

static void check_options(const struct bench_options *options)
{
	const struct dpuscope_params *params = &options->params;

	const struct list *sizes = grid_sizes(&options->grid);

	assert(grid_count(&options->grid) <= GRID_MAX_JOBS && options->runs);
	for (size_t i = 0; i < sizes->nr; i++)
		assert(sizes->values[i].number && sizes->values[i].number <= DPUSCOPE_MAX_SIZE);
	assert(params->write_blocks <= INT64_MAX);
	for (const struct dpuscope_field *field = dpuscope_param_table; field->name; field++)
		assert(field->flags & DPUSCOPE_FIELD_NO_OPTION ||
		       dpuscope_field_allows(field, dpuscope_field_get(field, params)));
	assert(options->sampler.nr_counters <= DPUSCOPE_NR_SLOTS);
	check_cpus(&options->cpus);
}

void fuzz(char *text, size_t len __maybe_unused)
{
	char *argv[MAX_WORDS + 1] = { "dpuscope", "bench" };
	static struct bench_options options;
	struct args args;
	int argc = 2;

	setenv("DPUSCOPE_SYSFS", FIXTURES "/fuzz", 0);
	while (text && argc < MAX_WORDS)
		argv[argc++] = strsep(&text, " ");
	args_init(&args, bench_option_table, argc, argv, 2);
	if (!bench_options_parse(&options, &args))
		check_options(&options);
	grid_free(&options.grid);
}
