/* SPDX-License-Identifier: GPL-2.0 */
/* Temporary files, under $TMPDIR or /tmp. */
#ifndef DPUSCOPE_BASE_TEMP_H
#define DPUSCOPE_BASE_TEMP_H

#include <limits.h>

/* A file with no name. Returns its descriptor, or an error. */
int temp_file(void);

/* Such a file with the rest of @fd, which @name is for error texts. */
int temp_copy(int fd, const char *name);

/* Copies the rest of @from. Returns 0 or an error. */
int temp_pour(int from, const char *from_name, int to, const char *to_name);

/* A directory for this user only. @path is empty while there is none. */
struct temp_dir {
	char path[PATH_MAX - NAME_MAX];
};

int temp_dir_create(struct temp_dir *dir);

/* With the files in it. Records no error. */
void temp_dir_remove(struct temp_dir *dir);

#endif
