/* SPDX-License-Identifier: GPL-2.0 */
/* Prints the JSON of bench as CSV: a row for each run, and a column for each parameter. */
#ifndef DPUSCOPE_RESULTS_TIDY_H
#define DPUSCOPE_RESULTS_TIDY_H

#include <stdio.h>

#include "results/member.h"

/* With @names_files, the table starts with the column "file". */
void tidy_print_header(FILE *out, bool names_files);

/* @file is NULL unless the header has that column. This flushes @out, and reports its failure. */
int tidy_print_rows(FILE *out, const struct member *document, const char *file);

#endif
