/* SPDX-License-Identifier: GPL-2.0 */
/* Writes an output of base/file.h through stdio. */
#ifndef DPUSCOPE_PROCESS_STREAM_H
#define DPUSCOPE_PROCESS_STREAM_H

#include <stdio.h>

/* Calls @print, and keeps the file only if that returns 0 and all was written. */
int stream_write(const char *name, int (*print)(FILE *out, void *arg), void *arg);

#endif
