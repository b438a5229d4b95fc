/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parameters of a job, as a file of results records them: the engine, each row of
 * common/params.c that is in the JSON, the second stream, and whether the other direction ran at
 * the same time.
 */
#ifndef DPUSCOPE_RESULTS_PARAMETERS_H
#define DPUSCOPE_RESULTS_PARAMETERS_H

#include "base/units.h"
#include "common/params.h"
#include "results/member.h"

#define PARAMETERS_MAX	24

/*
 * Without a @word it is a number, which is NaN if the job has none. A choice has both: its word,
 * and that word's place in its row. @word may lie in the file's text.
 */
struct parameter {
	const char *word;
	double number;
};

struct parameters {
	struct parameter values[PARAMETERS_MAX];
};

size_t parameters_count(void);
const struct dpuscope_field *parameters_field(size_t index);

/* Takes a JSON name, or an option's name without its dashes. Returns the index, or -1. */
int parameters_find(const char *name);

/* Gives what @result records. A parameter that is newer than the file has its default. */
void parameters_read(struct parameters *parameters, const struct member *document,
		     const struct member *result);

/*
 * Gives what was asked for, which is the same for each repetition of a job. So a rate that
 * followed from a percentage is none, and a depth that bench chose is "auto".
 */
void parameters_of_job(struct parameters *parameters, const struct member *document,
		       const struct member *result);

/* The order is: none, then the numbers, then the words. */
int parameter_compare(const struct parameter *a, const struct parameter *b);
int parameters_compare(const struct parameters *a, const struct parameters *b);

/* Returns the value as a user would type it, or "none". A number is put into @buffer. */
const char *parameter_text(size_t index, const struct parameter *value, struct units_text *buffer);

#endif
