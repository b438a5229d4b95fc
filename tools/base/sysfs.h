/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads and writes sysfs. Paths are relative to /sys, or to $DPUSCOPE_SYSFS, where a test or
 * a bug report can put a saved tree. A missing file records no error when it is read.
 */
#ifndef DPUSCOPE_BASE_SYSFS_H
#define DPUSCOPE_BASE_SYSFS_H

#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/util.h"

/* A BDF follows this in a path. */
#define SYSFS_PCI	"bus/pci/devices/"

struct sysfs_path {
	char text[PATH_MAX];
};

/* Returns the full path by value, as in open(sysfs_path("class/net").text, ...). */
struct sysfs_path sysfs_path(const char *fmt, ...) __printf(1, 2);

/* The last arguments of each sysfs_*() macro are those of sysfs_path(). */
#define sysfs_exists(...)		(!access(sysfs_path(__VA_ARGS__).text, F_OK))

/* Reads the first line, without its newline. On failure @line is empty. */
bool path_read(const char *path, char *line, size_t size);
#define sysfs_read(line, size, ...)	path_read(sysfs_path(__VA_ARGS__).text, line, size)

/* Reads a decimal number, or a hexadecimal one after 0x. On failure @value is unchanged. */
bool path_read_number(const char *path, long long *value);
#define sysfs_read_number(value, ...)	path_read_number(sysfs_path(__VA_ARGS__).text, value)

/* Reads the last part of a link's target, such as a driver's name. On failure @name is empty. */
bool path_link_name(const char *path, char *name, size_t size);
#define sysfs_link_name(name, size, ...) path_link_name(sysfs_path(__VA_ARGS__).text, name, size)

/* Returns 0, or an error with a text. */
int path_write(const char *path, const char *line);
#define sysfs_write(line, ...)		path_write(sysfs_path(__VA_ARGS__).text, line)

/* A directory's entries in version order. A missing directory has none. */
struct sysfs_list {
	struct dirent **entries;
	int nr, next;
	const char *name;
	bool is_directory;
};

struct sysfs_list path_list(const char *path);
#define sysfs_list(list, ...)		(*(list) = path_list(sysfs_path(__VA_ARGS__).text))
bool sysfs_list_next(struct sysfs_list *list);
void sysfs_list_free(struct sysfs_list *list);

/* Declares @entry, whose name is each of a directory's in turn. The body may break or return. */
#define sysfs_for_each(entry, ...) \
	for (struct sysfs_list entry __attribute__((__cleanup__(sysfs_list_free))) = \
	     path_list(sysfs_path(__VA_ARGS__).text); sysfs_list_next(&(entry));)

#endif
