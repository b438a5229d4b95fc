/* SPDX-License-Identifier: GPL-2.0 */
/* An output of lib/file.h that is written through stdio. */
#ifndef DPUSCOPE_LIB_STREAM_H
#define DPUSCOPE_LIB_STREAM_H

#include <stdio.h>

/* Calls @print, and keeps the file only if that returns 0 and all was written. */
int stream_write(const char *name, int (*print)(FILE *out, void *arg), void *arg);

#endif
