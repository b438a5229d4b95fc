// SPDX-License-Identifier: GPL-2.0
/* Usage: fork-readers DISK N. N processes in turn each read its first 4 KiB, past the cache. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char block[4096] __attribute__((aligned(4096)));

int main(int argc, char **argv)
{
	int fd, left, status;
	pid_t child;

	if (argc != 3)
		errx(2, "usage: fork-readers DISK N");
	fd = open(argv[1], O_RDONLY | O_DIRECT);
	if (fd < 0)
		err(1, "%s", argv[1]);
	for (left = atoi(argv[2]); left > 0; left--) {
		/* Without a copy of the memory, thousands take only moments in an emulator. */
		child = vfork();
		if (!child)
			_exit(pread(fd, block, sizeof(block), 0) != sizeof(block));
		if (child < 0 || waitpid(child, &status, 0) < 0 || status)
			errx(1, "a reader failed");
	}
	return 0;
}
