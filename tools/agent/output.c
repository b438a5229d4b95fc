// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "chore.h"
#include "output.h"

#define RETRY_MS	20

static int open_fifo(const char *name)
{
	for (;;) {
		int fd = file_open(name, O_WRONLY | O_NONBLOCK, 0);

		if (fd != -ENXIO)
			return fd;
		if (chore_cancelled())
			return error_set(ECANCELED, "cannot write %s: nothing reads it", name);
		poll(NULL, 0, RETRY_MS);
	}
}

static int write_fifo(int fd, const char *name, const char *data, size_t len)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };

	while (len) {
		ssize_t put = write(fd, data, len);

		if (put >= 0) {
			data += put;
			len -= put;
		} else if (errno != EAGAIN) {
			return error_errno(errno, "cannot write %s", name);
		} else if (!poll(&room, 1, RETRY_MS) && chore_cancelled()) {
			return error_set(ECANCELED, "cannot write %s: its reader stalled", name);
		}
	}
	return 0;
}

int output_store(const char *name, const void *data, size_t len)
{
	struct stat st;
	int fd, ret;

	if (stat(name, &st) || !S_ISFIFO(st.st_mode))
		return file_write(name, data, len, 0);
	fd = open_fifo(name);
	if (fd < 0)
		return fd;
	ret = write_fifo(fd, name, data, len);
	close(fd);
	return ret;
}
