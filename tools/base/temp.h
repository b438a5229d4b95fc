/* SPDX-License-Identifier: GPL-2.0 */
/* Temporary files, under $TMPDIR or /tmp. */
#ifndef DPUSCOPE_BASE_TEMP_H
#define DPUSCOPE_BASE_TEMP_H

#include <limits.h>

/* Returns the directory that holds them. */
const char *temp_root(void);

/* Creates a file that has no name. Returns its descriptor, or an error. */
int temp_file(void);

/* Creates such a file and copies the rest of @fd into it. @name is for error texts. */
int temp_copy(int fd, const char *name);

/* Copies the rest of @from. Returns 0 or an error. */
int temp_copy_to(int from, const char *from_name, int to, const char *to_name);

/* A directory that only this user can enter. @path is empty until it is created. */
struct temp_dir {
	char path[PATH_MAX - NAME_MAX];
};

int temp_dir_create(struct temp_dir *dir);

/* Removes the directory and the files in it. Records no error. */
void temp_dir_remove(struct temp_dir *dir);

#endif
