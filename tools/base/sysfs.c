// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/sysfs.h"

/* A path that does not fit becomes the empty one, which names nothing. */
static __printf(2, 0) void build_path(struct sysfs_path *path, const char *fmt, va_list args)
{
	const char *root = secure_getenv("DPUSCOPE_SYSFS");
	size_t size = sizeof(path->text), len;

	len = snprintf(path->text, size, "%s/", root && *root ? root : "/sys");
	if (len < size)
		len += vsnprintf(path->text + len, size - len, fmt, args);
	if (len >= size)
		path->text[0] = '\0';
}

/* For a function whose last named parameter is fmt. */
#define path_from_arguments(path)		\
	do {					\
		va_list args;			\
						\
		va_start(args, fmt);		\
		build_path(path, fmt, args);	\
		va_end(args);			\
	} while (0)

struct sysfs_path sysfs_path(const char *fmt, ...)
{
	struct sysfs_path path;

	path_from_arguments(&path);
	return path;
}

bool sysfs_exists(const char *fmt, ...)
{
	struct sysfs_path path;

	path_from_arguments(&path);
	return !access(path.text, F_OK);
}

static bool read_line(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = -1;

	if (fd >= 0) {
		len = read(fd, text, size - 1);
		close(fd);
	}
	text[len < 0 ? 0 : len] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return len >= 0;
}

bool sysfs_read(char *text, size_t size, const char *fmt, ...)
{
	struct sysfs_path path;

	path_from_arguments(&path);
	return read_line(path.text, text, size);
}

bool sysfs_read_number(long long *value, const char *fmt, ...)
{
	struct sysfs_path path;
	char text[32], *end;
	long long number;

	path_from_arguments(&path);
	if (!read_line(path.text, text, sizeof(text)))
		return false;
	number = strtoll(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
	if (end == text || *end)
		return false;
	*value = number;
	return true;
}

bool sysfs_link_name(char *name, size_t size, const char *fmt, ...)
{
	struct sysfs_path path;
	char target[PATH_MAX];
	ssize_t len;

	path_from_arguments(&path);
	len = readlink(path.text, target, sizeof(target) - 1);
	target[len < 0 ? 0 : len] = '\0';
	snprintf(name, size, "%s", basename(target));
	return len >= 0;
}

int sysfs_write(const char *text, const char *fmt, ...)
{
	struct sysfs_path path;
	int fd, err;

	path_from_arguments(&path);
	fd = open(path.text, O_WRONLY | O_TRUNC | O_CLOEXEC);
	if (fd < 0)
		return error_errno(errno, "cannot write %s", path.text);
	err = file_write_all(fd, path.text, text, strlen(text));
	close(fd);
	return err;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

void sysfs_list(struct sysfs_list *list, const char *fmt, ...)
{
	struct sysfs_path path;

	path_from_arguments(&path);
	list->nr = scandir(path.text, &list->entries, is_visible, versionsort);
	if (list->nr < 0)
		*list = (struct sysfs_list){};
}

void sysfs_list_free(struct sysfs_list *list)
{
	while (list->nr)
		free(list->entries[--list->nr]);
	free(list->entries);
	list->entries = NULL;
}
