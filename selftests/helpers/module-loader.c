// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: module-loader DIRECTORY
 * Loads and unloads that directory's modules, with no new process each time. It
 * answers each line "load NAME [PARAMETERS]" or "unload NAME" with "ok" or an error.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int load(const char *directory, const char *name, const char *parameters)
{
	char path[PATH_MAX];
	int fd, error;

	snprintf(path, sizeof(path), "%s/%s.ko", directory, name);
	fd = open(path, O_RDONLY);
	if (fd < 0)
		err(1, "%s", path);
	error = syscall(SYS_finit_module, fd, parameters, 0) ? errno : 0;
	close(fd);
	return error;
}

static int unload(char *name)
{
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? errno : 0;
}

int main(int argc, char **argv)
{
	char line[1024];

	if (argc != 2)
		errx(2, "usage: module-loader DIRECTORY");
	setlinebuf(stdout);
	while (fgets(line, sizeof(line), stdin)) {
		char *verb = strtok(line, "\n "), *name = strtok(NULL, "\n ");
		int error = EINVAL;

		if (name && !strcmp(verb, "load"))
			error = load(argv[1], name, strtok(NULL, "\n") ?: "");
		else if (name && !strcmp(verb, "unload"))
			error = unload(name);
		puts(error ? strerror(error) : "ok");
	}
	return 0;
}
