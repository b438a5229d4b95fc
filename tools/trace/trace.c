// SPDX-License-Identifier: GPL-2.0
/* Opens a trace, and tells its form from its first bytes. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/temp.h"
#include "base/text.h"
#include "trace/format.h"

static const struct {
	const char *magic;
	const char *advice;
} wrappers[] = {
	{ "\x1f\x8b", "is compressed; unpack it with gunzip" },
	{ "\xfd\x37zXZ", "is compressed; unpack it with unxz" },
	{ "\x28\xb5\x2f\xfd", "is compressed; unpack it with unzstd" },
	{ "\xff\xfe", "is UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'" },
	{ "\xfe\xff", "is UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'" },
};

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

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

static int recognize(struct trace *trace)
{
	char head[64] = "";
	const char *text;

	if (pread(trace->fd, head, sizeof(head) - 1, 0) < 0)
		return error_errno(errno, "cannot read %s", trace->name);
	if (starts_with(head, TRACE_DAT_MAGIC))
		trace->form = TRACE_FORM_DAT;
	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (starts_with(head, wrappers[i].magic))
			return error_set(EINVAL, "%s %s", trace->name, wrappers[i].advice);
	text = text_skip_bom(head);
	text += strspn(text, " \t\r\n");
	if (*text == '{' && text[1 + strspn(text + 1, " \t\r\n")] == '"')
		trace->form = TRACE_FORM_JSON;
	return 0;
}

int trace_open(struct trace *trace, const char *name)
{
	bool piped = !strcmp(name, "-");
	int err;

	*trace = (struct trace){ .name = piped ? "standard input" : name };
	trace->fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : file_open(name, O_RDONLY, 0);
	if (trace->fd < 0)
		return piped ? error_errno(errno, "cannot read standard input") : trace->fd;
	err = measure(trace) ?: recognize(trace);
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
	if (trace->form == TRACE_FORM_DAT)
		return trace_dat_read(trace, handler, arg);
	return trace_text_read(trace, handler, arg);
}
