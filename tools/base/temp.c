// SPDX-License-Identifier: GPL-2.0
/* Creates and removes temporary files. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/temp.h"

const char *temp_root(void)
{
	const char *root = getenv("TMPDIR");

	return root && *root ? root : "/tmp";
}

static int no_room(void)
{
	return error_errno(errno, "cannot make a temporary file in %s, which TMPDIR can change",
			   temp_root());
}

int temp_file(void)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/dpuscope.XXXXXX", temp_root());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return no_room();
	unlink(path);
	return fd;
}

int temp_copy_to(int from, const char *from_name, int to, const char *to_name)
{
	char data[64 * 1024];
	ssize_t got;
	int err = 0;

	while (!err && (got = file_read_some(from, from_name, data, sizeof(data))))
		err = got < 0 ? got : file_write_all(to, to_name, data, got);
	return err;
}

int temp_copy(int fd, const char *name)
{
	int copy = temp_file(), err;
	char what[PATH_MAX];

	if (copy < 0)
		return copy;
	snprintf(what, sizeof(what), "a copy of %s in %s", name, temp_root());
	err = temp_copy_to(fd, name, copy, what);
	if (err)
		close(copy);
	return err ?: copy;
}

int temp_dir_create(struct temp_dir *dir)
{
	snprintf(dir->path, sizeof(dir->path), "%s/dpuscope.XXXXXX", temp_root());
	if (mkdtemp(dir->path))
		return 0;
	dir->path[0] = '\0';
	return no_room();
}

void temp_dir_remove(struct temp_dir *dir)
{
	DIR *entries = opendir(dir->path);
	struct dirent *entry;

	if (!entries)
		return;
	while ((entry = readdir(entries)))
		unlinkat(dirfd(entries), entry->d_name, 0);
	closedir(entries);
	rmdir(dir->path);
	dir->path[0] = '\0';
}
