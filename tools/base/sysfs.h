/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Paths here are relative to /sys, or to $DPUSCOPE_SYSFS, where a test or a bug
 * report can put a saved tree. Absence is an answer, so readers record no error.
 */
#ifndef DPUSCOPE_BASE_SYSFS_H
#define DPUSCOPE_BASE_SYSFS_H

#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/util.h"

/* Followed by a BDF. */
#define SYSFS_PCI	"bus/pci/devices/"

struct sysfs_path {
	char text[PATH_MAX];
};

/* The full path, by value: open(sysfs_path("class/net").text, ...). */
struct sysfs_path sysfs_path(const char *fmt, ...) __printf(1, 2);

bool sysfs_exists(const char *fmt, ...) __printf(1, 2);

/* The first line, without its newline. On failure @text is empty. */
bool sysfs_read(char *text, size_t size, const char *fmt, ...) __printf(3, 4);

/* Decimal, or hexadecimal after 0x. On failure @value is unchanged. */
bool sysfs_read_number(long long *value, const char *fmt, ...) __printf(2, 3);

/* The last component of a link's target, such as a driver's name. As sysfs_read(). */
bool sysfs_link_name(char *name, size_t size, const char *fmt, ...) __printf(3, 4);

/* Returns 0, or an error with a text. */
int sysfs_write(const char *text, const char *fmt, ...) __printf(2, 3);

/* A directory's names in version order; empty if it is missing. */
struct sysfs_list {
	struct dirent **entries;
	int nr;
};

void sysfs_list(struct sysfs_list *list, const char *fmt, ...) __printf(2, 3);
void sysfs_list_free(struct sysfs_list *list);

#endif
