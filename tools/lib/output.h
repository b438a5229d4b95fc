/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DPUSCOPE_LIB_OUTPUT_H
#define DPUSCOPE_LIB_OUTPUT_H

#include <stdio.h>

/* Writes what @print prints as file_write() does: whole or not at all. Returns 0 or an error. */
int output_save(const char *name, int (*print)(FILE *out, const void *arg), const void *arg);

#endif
