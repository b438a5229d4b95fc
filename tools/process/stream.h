/* SPDX-License-Identifier: GPL-2.0 */
/* An output of base/file.h that is written through stdio. */
#ifndef DPUSCOPE_PROCESS_STREAM_H
#define DPUSCOPE_PROCESS_STREAM_H

#include <stdio.h>

/* Calls @print, and keeps the file only if that returns 0 and all was written. */
int stream_write(const char *name, int (*print)(FILE *out, void *arg), void *arg);

#endif
