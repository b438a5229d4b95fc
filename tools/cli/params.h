/* SPDX-License-Identifier: GPL-2.0 */
/* The options, the help and the JSON of a job's parameters, made from a table's rows. */
#ifndef DPUSCOPE_CLI_PARAMS_H
#define DPUSCOPE_CLI_PARAMS_H

#include "base/args.h"
#include "base/units.h"
#include "common/params.h"
#include "output/emit.h"

/* The key of a parameter's option is this plus the index of its row. */
#define ARG_FIRST_PARAM	1024

/*
 * Stores an option for each row that offers one, up to @end, and returns the place after
 * the last. The options' texts last until the next call.
 */
struct command_option *params_add_options(struct command_option *option,
					  const struct command_option *end,
					  const struct dpuscope_field *table);

/* Sets the member of @object for the option that args_next() returned as @key. */
int params_take(const struct dpuscope_field *table, void *object, int key, const struct args *args);

/* Adds each parameter that results record to the JSON. It prints no text. */
void params_emit(struct emit *e, const struct dpuscope_field *table, const void *object);

/* Returns a parameter's value as users would type it. */
struct units_text params_text(const struct dpuscope_field *field, uint64_t value);

/* Returns the word for the value of the choice called @name, or "unknown". */
const char *params_word(const char *name, uint64_t value);

#endif
