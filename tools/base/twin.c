// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/twin.h"

struct path {
	char text[PATH_MAX];
};

static int directory_len(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash - path + 1 : 0;
}

/* The name is the same for each command, so that the next one finds what a killed one left. */
static struct path hidden_name(const char *target, const char *ending)
{
	int len = directory_len(target);
	struct path path;

	snprintf(path.text, sizeof(path.text), "%.*s.%.200s.dpuscope-%s", len, target, target + len,
		 ending);
	return path;
}

static void remove_hidden(const char *target)
{
	struct error_saved saved;

	error_save(&saved);
	file_remove(hidden_name(target, "next").text);
	file_remove(hidden_name(target, "last").text);
	error_restore(&saved);
}

void twin_clean(const char *name)
{
	struct file_out out;

	if (file_find_replaced(&out, name))
		remove_hidden(out.target);
}

void twin_close(struct twin *twin)
{
	if (!twin->is_open)
		return;
	file_out_abort(&twin->shown);
	file_out_abort(&twin->hidden);
	free(twin->behind.text);
	*twin = (struct twin){};
}

static int open_hidden(struct file_out *out, const char *name, const char *ending)
{
	struct path hidden;
	int err = file_out_open(out, name, 0);

	if (err)
		return err;
	hidden = hidden_name(out->target, ending);
	err = file_rename(out->temp, hidden.text);
	if (!err)
		memcpy(out->temp, hidden.text, sizeof(hidden.text));
	return err;
}

int twin_open(struct twin *twin, const char *name)
{
	*twin = (struct twin){ .is_open = true, .shown.fd = -1, .hidden.fd = -1 };
	twin_clean(name);
	return open_hidden(&twin->hidden, name, "next") ?: open_hidden(&twin->shown, name, "last");
}

int twin_write(struct twin *twin, const void *data, size_t len)
{
	return file_out_write(&twin->shown, data, len) ?: file_out_write(&twin->hidden, data, len);
}

/* The copy that has lost the name is written next, so the new name must be on the disk first. */
static void sync_directory(const char *target)
{
	char directory[PATH_MAX + 1];
	int fd;

	snprintf(directory, sizeof(directory), "%.*s.", directory_len(target), target);
	fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return;
	fsync(fd);
	close(fd);
}

int twin_publish(struct twin *twin)
{
	int fd = fcntl(twin->shown.fd, F_DUPFD_CLOEXEC, 0), err;

	if (fd < 0)
		return error_errno(errno, "cannot write %s", twin->shown.name);
	err = file_out_commit(&twin->shown);
	twin->shown.fd = fd;
	sync_directory(twin->shown.target);
	return err;
}

static int write_at(struct file_out *out, uint64_t offset, const void *data, size_t len)
{
	if (lseek(out->fd, offset, SEEK_SET) < 0)
		return error_errno(errno, "cannot write %s", out->name);
	return file_out_write(out, data, len);
}

static int apply(struct file_out *out, const struct twin_change *change)
{
	int err = write_at(out, change->offset, change->text, change->len);
	char spaces[4096];

	memset(spaces, ' ', sizeof(spaces));
	for (uint64_t done = 0; done < change->blank_len && !err; done += sizeof(spaces))
		err = write_at(out, change->blank_offset + done, spaces,
			       MIN(change->blank_len - done, sizeof(spaces)));
	return err;
}

/* A file that has a second name belongs to someone else too, and so must not change. */
static bool is_ours(int fd, const char *path)
{
	struct stat held, named;
	int other = file_open(path, O_PATH, 0);
	bool same = other >= 0 && !fstat(fd, &held) && !fstat(other, &named) &&
		    held.st_dev == named.st_dev && held.st_ino == named.st_ino &&
		    named.st_nlink == 1;

	if (other >= 0)
		close(other);
	return same;
}

/* RENAME_EXCHANGE would do this in one step, but NFS lacks it. */
static int trade_names(struct twin *twin)
{
	const char *target = twin->shown.target, *next = twin->hidden.temp;
	struct path last = hidden_name(target, "last");
	int fd = twin->shown.fd, err;

	if (!is_ours(fd, target) || !is_ours(twin->hidden.fd, next) || file_link(target, last.text))
		return -ESTALE;
	err = file_rename(next, target) ?: file_rename(last.text, next);
	if (err) {
		remove_hidden(target);
		return err;
	}
	sync_directory(target);
	twin->shown.fd = twin->hidden.fd;
	twin->hidden.fd = fd;
	return 0;
}

int twin_change(struct twin *twin, const struct twin_change *change)
{
	int err = apply(&twin->hidden, &twin->behind) ?: apply(&twin->hidden, change);

	free(twin->behind.text);
	twin->behind = *change;
	if (!err && fdatasync(twin->hidden.fd))
		err = error_errno(errno, "cannot write %s", twin->hidden.name);
	return err ?: trade_names(twin);
}
