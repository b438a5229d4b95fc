/* SPDX-License-Identifier: GPL-2.0 */
/* Prints the JSON of bench as CSV: a row for each run, and a column for each parameter. */
#ifndef DPUSCOPE_RESULTS_TIDY_H
#define DPUSCOPE_RESULTS_TIDY_H

#include <stdio.h>

#include "results/member.h"

/* With a @file, the table starts with a column for that. @nr_results counts those printed of it. */
struct tidy {
	FILE *out;
	const char *file;
	size_t nr_results;
};

/* These flush the output, and report its failure. */
int tidy_print_header(const struct tidy *table);
int tidy_print_rows(struct tidy *table, const struct member *document);

#endif
