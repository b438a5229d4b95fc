/* SPDX-License-Identifier: GPL-2.0 */
/* Prints a user's text as one cell of a CSV file. */
#ifndef DPUSCOPE_OUTPUT_CELL_H
#define DPUSCOPE_OUTPUT_CELL_H

#include <stdio.h>

/* Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void cell_print(FILE *out, const char *text);

#endif
