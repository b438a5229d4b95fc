// SPDX-License-Identifier: GPL-2.0
/* Keeps and lists the jobs of a grid that their engine cannot do. */
#include "base/array.h"
#include "cli/bench/series.h"

#define MAX_REASONS_SHOWN	12

int bench_skip_add(struct bench *bench, size_t index, const char *reason)
{
	char *copy = strdup(reason);
	struct bench_skip *skip = copy ? array_append(&bench->skips, &bench->nr_skips,
						      sizeof(*skip)) : NULL;

	if (!skip) {
		free(copy);
		return error_errno(ENOMEM, "cannot list the skipped jobs");
	}
	*skip = (struct bench_skip){ index, copy };
	return 0;
}

static int by_index(const void *left, const void *right)
{
	const struct bench_skip *a = left, *b = right;

	return (a->index > b->index) - (a->index < b->index);
}

void bench_skips_sort(struct bench *bench)
{
	if (bench->nr_skips)
		qsort(bench->skips, bench->nr_skips, sizeof(*bench->skips), by_index);
}

/* Gives a line to each reason, with the first job that it applies to. */
static void show_reasons(struct emit *e, const struct bench *bench)
{
	uint64_t varied = series_varied_in_grid(&bench->options.grid);
	const struct bench_skip *firsts[MAX_REASONS_SHOWN];
	size_t counts[MAX_REASONS_SHOWN + 1] = {}, nr = 0;

	for (size_t i = 0; i < bench->nr_skips; i++) {
		size_t at = 0;

		while (at < nr && strcmp(firsts[at]->reason, bench->skips[i].reason))
			at++;
		if (at == nr && nr < MAX_REASONS_SHOWN)
			firsts[nr++] = &bench->skips[i];
		counts[at]++;
	}
	for (size_t i = 0; i < nr; i++) {
		struct bench_request request = grid_request(&bench->options, firsts[i]->index);

		emit_shown(e, "skipped", "%zu %s%s): %s", counts[i],
			   counts[i] > 1 ? "jobs (first: " : "job (",
			   series_describe(&request, varied).text, firsts[i]->reason);
	}
	if (counts[MAX_REASONS_SHOWN])
		emit_shown(e, "skipped", "%zu more, for other reasons, which --json lists",
			   counts[MAX_REASONS_SHOWN]);
}

void bench_skips_emit(struct emit *e, const struct bench *bench)
{
	const struct grid *grid = &bench->options.grid;
	bool is_sweep = grid_is_sweep(grid);

	emit_array(e, "skipped_sizes_bytes");
	for (size_t i = 0; i < bench->nr_skips && is_sweep; i++)
		emit_u64(e, NULL, NULL, grid_sizes(grid)->values[bench->skips[i].index].number);
	emit_close(e);
	emit_array(e, "skipped_jobs");
	emit_stream(e);
	for (size_t i = 0; i < bench->nr_skips; i++) {
		struct bench_request request = grid_request(&bench->options, bench->skips[i].index);

		emit_object(e, NULL);
		emit_u64(e, "job", NULL, bench->skips[i].index + 1);
		series_emit(e, &request, ~0ULL);
		emit_string(e, "reason", NULL, bench->skips[i].reason);
		emit_close(e);
	}
	emit_close(e);
	if (!is_sweep)
		show_reasons(e, bench);
}
