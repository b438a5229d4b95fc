// SPDX-License-Identifier: GPL-2.0
/* Opens a trace, and tells its form from its first bytes. */
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/temp.h"
#include "trace/format.h"

/* A trace is read more than once, so a pipe is copied. So is tracefs, which gives no length. */
static int measure(struct trace *trace)
{
	struct stat st;

	if (fstat(trace->fd, &st) || !S_ISREG(st.st_mode) || !st.st_size) {
		int copy = temp_copy(trace->fd, trace->name);

		if (copy < 0)
			return copy;
		close(trace->fd);
		trace->fd = copy;
	}
	trace->bytes = lseek(trace->fd, 0, SEEK_END);
	return trace->bytes ? 0 : error_set(ENODATA, "%s is empty", trace->name);
}

int trace_open(struct trace *trace, const char *name)
{
	bool piped = !strcmp(name, "-");
	char head[sizeof(TRACE_DAT_MAGIC)] = "";
	int err;

	*trace = (struct trace){ .name = piped ? "standard input" : name };
	trace->fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : file_open(name, O_RDONLY, 0);
	if (trace->fd < 0)
		return piped ? error_errno(errno, "cannot read standard input") : trace->fd;
	err = measure(trace) ?:
	      file_read_at(trace->fd, trace->name, head, MIN(sizeof(head) - 1, trace->bytes), 0);
	trace->is_dat = !strcmp(head, TRACE_DAT_MAGIC);
	if (err)
		trace_close(trace);
	return err;
}

void trace_close(struct trace *trace)
{
	if (trace->fd >= 0)
		close(trace->fd);
	trace->fd = -1;
}

int trace_read(struct trace *trace, trace_handler handler, void *arg)
{
	trace->damaged = 0;
	return (trace->is_dat ? trace_dat_read : trace_text_read)(trace, handler, arg);
}
