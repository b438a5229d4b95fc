/* SPDX-License-Identifier: GPL-2.0 */
/* The values that one parameter takes in a grid, from a list such as 1,4:64,100:200+25. */
#ifndef DPUSCOPE_CLI_BENCH_LISTS_H
#define DPUSCOPE_CLI_BENCH_LISTS_H

#include "base/args.h"
#include "base/units.h"
#include "common/params.h"

#define GRID_MAX_JOBS	100000

enum list_kind {
	LIST_PLAIN,
	/* It ended in %, and belongs to the row whose name has "_percent" added. */
	LIST_PERCENT,
	/* The word "auto", which only the depth takes. */
	LIST_AUTO,
};

struct list_value {
	uint64_t number;
	enum list_kind kind;
	bool from_range;
};

/* A list that is all zero has no values. */
struct list {
	struct list_value *values;
	size_t nr;
};

/* Replaces the values with those in args->value. @field is a row of dpuscope_param_table. */
int list_parse(struct list *list, const struct dpuscope_field *field, const struct args *args);

int list_add(struct list *list, struct list_value value);
void list_free(struct list *list);

/* Returns the row that holds @field as a percentage, or NULL. */
const struct dpuscope_field *list_percent_field(const struct dpuscope_field *field);

/* These move one value into and out of @params. Only the depth uses @auto_depth. */
void list_apply(const struct dpuscope_field *field, struct list_value value,
		struct dpuscope_params *params, bool *auto_depth);
struct list_value list_value_of(const struct dpuscope_field *field,
				const struct dpuscope_params *params, bool auto_depth);

/* Returns the value as a user would type it. */
struct units_text list_text(const struct dpuscope_field *field, struct list_value value);

#endif
