/* SPDX-License-Identifier: GPL-2.0 */
/* An output of base/file.h that is written through stdio, for text that is too long to hold. */
#ifndef DPUSCOPE_BASE_FILE_STREAM_H
#define DPUSCOPE_BASE_FILE_STREAM_H

#include <stdio.h>

#include "base/error.h"
#include "base/file.h"

/* Write to @stream. The rest is private, and the structure must not move. */
struct file_stream {
	FILE *stream;
	struct file_out out;
	bool in_memory;
	size_t unchecked_bytes;
	int err;
	struct error_saved failure;
};

int file_stream_open(struct file_stream *file, const char *name);

/* Commits the output, unless a write has failed or @err is set. Returns that error. */
int file_stream_close(struct file_stream *file, int err);

#endif
