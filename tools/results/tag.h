/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Appends a row for each run to times_TAG.csv and bw_TAG.csv in the current directory. They hold
 * earlier results, so both get all of the new rows or neither does.
 */
#ifndef DPUSCOPE_RESULTS_TAG_H
#define DPUSCOPE_RESULTS_TAG_H

#include <stddef.h>
#include <stdint.h>

/* A run. Its time is never 0. */
struct tag_row {
	uint64_t bytes;
	uint64_t time_ns;
};

/* Returns -EUSAGE if no file name can hold @tag. */
int tag_check_name(const char *tag);

/* Fails if rows could not be added. It creates nothing. */
int tag_check_files(const char *tag);

int tag_append(const char *tag, const struct tag_row *rows, size_t nr);

#endif
