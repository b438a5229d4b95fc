// SPDX-License-Identifier: GPL-2.0
/* Wraps an atomic output in a stdio stream. */
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "process/interrupt.h"
#include "process/stream.h"

struct stream {
	struct file_out file;
	int err;
	struct error_saved cause;
};

static ssize_t pass_on(void *cookie, const char *data, size_t len)
{
	struct stream *stream = cookie;

	if (stream->err)
		return 0;
	stream->err = interrupt_check() ?: file_out_write(&stream->file, data, len);
	if (stream->err)
		error_save(&stream->cause);
	return stream->err ? 0 : len;
}

int stream_write(const char *name, int (*print)(FILE *out, void *arg), void *arg)
{
	struct stream stream = {};
	FILE *out;
	int err;

	/* Otherwise Ctrl-C would leave the temporary file behind. */
	interrupt_catch();
	err = file_out_open(&stream.file, name, 0);
	if (err)
		return err;
	out = fopencookie(&stream, "w", (cookie_io_functions_t){ .write = pass_on });
	if (out) {
		err = print(out, arg);
		fclose(out);
	} else {
		err = error_errno(errno, "cannot write %s", name);
	}
	/* @print has seen only that its stream failed, and not which file or why. */
	if (stream.err)
		error_restore(&stream.cause);
	err = stream.err ?: err ?: file_out_commit(&stream.file);
	file_out_abort(&stream.file);
	return err;
}
