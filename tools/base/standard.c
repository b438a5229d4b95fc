// SPDX-License-Identifier: GPL-2.0
/* stdio goes on writing after a signal, so a full pipe would keep a program from ending. */
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/standard.h"

struct standard {
	int fd;
	bool abandoned;
};

/* The recorded error may be the very text that is being printed, so it is left as it is. */
static ssize_t pass_on(void *cookie, const char *data, size_t len)
{
	struct standard *standard = cookie;
	struct error_saved saved;
	int err = -EINTR;

	if (!standard->abandoned) {
		error_save(&saved);
		err = file_write_all(standard->fd, "", data, len);
		error_restore(&saved);
	}
	if (!err)
		return len;
	standard->abandoned = err == -EINTR;
	errno = -err;
	return 0;
}

static FILE *guard(FILE *stream, struct standard *standard, int buffering)
{
	struct stat st;
	FILE *guarded;

	if (fstat(standard->fd, &st) || !(S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode)))
		return stream;
	guarded = fopencookie(standard, "w", (cookie_io_functions_t){ .write = pass_on });
	if (!guarded)
		return stream;
	setvbuf(guarded, NULL, buffering, 0);
	return guarded;
}

void standard_streams_guard(void)
{
	static struct standard out = { .fd = STDOUT_FILENO }, err = { .fd = STDERR_FILENO };

	stdout = guard(stdout, &out, _IOFBF);
	stderr = guard(stderr, &err, _IONBF);
}
