/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The jobs that lists of parameters multiply out to. Each has an index, in which the size changes
 * fastest, then the parameters from the end of their table to its start, and the engine slowest.
 */
#ifndef DPUSCOPE_CLI_BENCH_GRID_H
#define DPUSCOPE_CLI_BENCH_GRID_H

#include "base/engine.h"
#include "cli/bench/lists.h"
#include "output/emit.h"

#define GRID_MAX_AXES	32
/* The size is the first row of dpuscope_param_table. */
#define GRID_SIZE_AXIS	0

/* @axes has one for each row of dpuscope_param_table. It is empty if its option was not given. */
struct grid {
	const struct engine *engines[ENGINE_MAX];
	size_t nr_engines;
	struct list axes[GRID_MAX_AXES];
};

struct bench_options;
struct bench_request;

/* Says whether the row is the size, or has an option that takes a list. */
bool grid_has_axis(const struct dpuscope_field *field);

/* Returns the first such row from @field on, or the table's end. */
const struct dpuscope_field *grid_next_axis(const struct dpuscope_field *field);

/* Declares @field, and sets it to each such row. */
#define grid_for_each_axis(field) \
	for (const struct dpuscope_field *(field) = grid_next_axis(dpuscope_param_table); \
	     (field)->name; (field) = grid_next_axis((field) + 1))

/* Returns the axis of the row called @name. */
const struct list *grid_axis(const struct grid *grid, const char *name);

static inline const struct list *grid_sizes(const struct grid *grid)
{
	return &grid->axes[GRID_SIZE_AXIS];
}

/* Takes the list in args->value. */
int grid_parse_engines(struct grid *grid, const struct args *args);

/* Returns -EUSAGE for a grid of more than GRID_MAX_JOBS. The calls below need one that passes. */
int grid_check_count(const struct grid *grid);
size_t grid_count(const struct grid *grid);

/* Says whether nothing but the size varies. */
bool grid_is_sweep(const struct grid *grid);

/* Returns the job with @index. Its engine is NULL if the grid has none yet. */
struct bench_request grid_request(const struct bench_options *options, size_t index);

/* Emits the object "grid", which is the same for two commands only if they run the same jobs. */
void grid_emit(struct emit *e, const struct bench_options *options);

void grid_free(struct grid *grid);

#endif
