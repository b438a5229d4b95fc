// SPDX-License-Identifier: GPL-2.0
/* Reads and writes the files of sysfs. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/sysfs.h"

/* A path that does not fit becomes the empty one, which names nothing. */
struct sysfs_path sysfs_path(const char *fmt, ...)
{
	const char *root = secure_getenv("DPUSCOPE_SYSFS");
	struct sysfs_path path;
	size_t size = sizeof(path.text), len;
	va_list args;

	va_start(args, fmt);
	len = snprintf(path.text, size, "%s/", root && *root ? root : "/sys");
	if (len < size)
		len += vsnprintf(path.text + len, size - len, fmt, args);
	va_end(args);
	if (len >= size)
		path.text[0] = '\0';
	return path;
}

bool path_read(const char *path, char *text, size_t size)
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

bool path_read_number(const char *path, long long *value)
{
	char text[32], *end;
	long long number;

	if (!path_read(path, text, sizeof(text)))
		return false;
	number = strtoll(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
	if (end == text || *end)
		return false;
	*value = number;
	return true;
}

bool path_link_name(const char *path, char *name, size_t size)
{
	char target[PATH_MAX];
	ssize_t len = readlink(path, target, sizeof(target) - 1);

	target[len < 0 ? 0 : len] = '\0';
	snprintf(name, size, "%s", basename(target));
	return len >= 0;
}

int path_write(const char *path, const char *text)
{
	int err, fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);

	if (fd < 0)
		return error_errno(errno, "cannot write %s", path);
	err = file_write_all(fd, path, text, strlen(text));
	close(fd);
	return err;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct sysfs_list path_list(const char *path)
{
	struct sysfs_list list = {};

	list.nr = scandir(path, &list.entries, is_visible, versionsort);
	if (list.nr < 0)
		list.nr = 0;
	return list;
}

bool sysfs_list_next(struct sysfs_list *list)
{
	if (list->next >= list->nr)
		return false;
	list->name = list->entries[list->next]->d_name;
	list->is_directory = list->entries[list->next++]->d_type == DT_DIR;
	return true;
}

void sysfs_list_free(struct sysfs_list *list)
{
	while (list->nr)
		free(list->entries[--list->nr]);
	free(list->entries);
	list->entries = NULL;
}
