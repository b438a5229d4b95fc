/* SPDX-License-Identifier: GPL-2.0 */
/* Finds what differs between jobs, and the series: jobs that differ in nothing but their size. */
#ifndef DPUSCOPE_CLI_BENCH_SERIES_H
#define DPUSCOPE_CLI_BENCH_SERIES_H

#include "cli/bench/bench.h"

/* A set of parameters has a bit for each row of dpuscope_param_table, and one for the engine. */
#define SERIES_ROW(field)	(1ULL << ((field) - dpuscope_param_table))
#define SERIES_SIZE		(1ULL << GRID_SIZE_AXIS)
#define SERIES_ENGINE		(1ULL << GRID_MAX_AXES)

/* Returns the bit of the row called @name. */
uint64_t series_bit(const char *name);

/* These return the parameters that are not the same in all jobs: of a session, or of a grid. */
uint64_t series_varied(const struct bench *bench);
uint64_t series_varied_in_grid(const struct grid *grid);

struct series_text {
	char text[256];
};

/* Names the values that @request has for the parameters in @set, as in "depth 4, window 1M". */
struct series_text series_describe(const struct bench_request *request, uint64_t set);

/* Emits them as JSON members. */
void series_emit(struct emit *e, const struct bench_request *request, uint64_t set);

/* Adds a column of the table for each, with what the device granted. */
void series_show_columns(struct emit *e, const struct bench_job *job, uint64_t set);

/*
 * Returns pointers to the jobs, which end with NULL and which the caller frees; or NULL. The
 * first sorts them by size. The second puts each series together, with its sizes ascending.
 */
struct bench_job **series_sort_by_size(const struct bench *bench);
struct bench_job **series_sort(const struct bench *bench);

/* Returns how many jobs from @first on are of one series. */
size_t series_length(struct bench_job *const *first);

#endif
