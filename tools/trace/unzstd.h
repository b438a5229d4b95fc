/* SPDX-License-Identifier: GPL-2.0 */
/* The calls of libzstd, which a build may lack. */
#ifndef DPUSCOPE_TRACE_UNZSTD_H
#define DPUSCOPE_TRACE_UNZSTD_H

#include <stddef.h>

struct ZSTD_DCtx_s;

/* @name is the file's, for the error. */
int unzstd_open(struct ZSTD_DCtx_s **zstd, const char *name);
void unzstd_close(struct ZSTD_DCtx_s *zstd);

/* Returns the unpacked length, which is more than @size after a failure. */
size_t unzstd(struct ZSTD_DCtx_s *zstd, void *data, size_t size, const void *packed, size_t len);

#endif
