// SPDX-License-Identifier: GPL-2.0
#include "base/file_stream.h"
#include "base/memory.h"

/* A file on a tmpfs takes memory, so this checks that there is some left as the file grows. */
static int check_memory(struct file_stream *file, size_t len)
{
	file->unchecked_bytes += len;
	if (!file->in_memory || file->unchecked_bytes < MEMORY_SMALL_BYTES)
		return 0;
	file->unchecked_bytes = 0;
	return memory_check(len + MEMORY_SMALL_BYTES, "the rest of %s, which is on a tmpfs,",
			    file->out.name);
}

static ssize_t write_some(void *cookie, const char *data, size_t len)
{
	struct file_stream *file = cookie;

	if (file->err)
		return 0;
	file->err = check_memory(file, len) ?: file_out_write(&file->out, data, len);
	if (!file->err)
		return len;
	error_save(&file->failure);
	return 0;
}

int file_stream_open(struct file_stream *file, const char *name)
{
	int err;

	*file = (struct file_stream){ .in_memory = file_is_in_memory(name) };
	err = file_out_open(&file->out, name, 0);
	if (err)
		return err;
	file->stream = fopencookie(file, "w", (cookie_io_functions_t){ .write = write_some });
	if (file->stream)
		return 0;
	file_out_abort(&file->out);
	return error_errno(ENOMEM, "cannot write %s", name);
}

int file_stream_close(struct file_stream *file, int err)
{
	fclose(file->stream);
	if (file->err)
		error_restore(&file->failure);
	err = file->err ?: err ?: file_out_commit(&file->out);
	file_out_abort(&file->out);
	return err;
}
