// SPDX-License-Identifier: GPL-2.0
/* Reads the user's files, and replaces them atomically. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/user.h"
#include "base/wait.h"

#define MAX_LINKS	40
#define MAX_TEMP_TRIES	100
#define BLOCK_BYTES	65536

/* Call this after user_files_begin() and a system call. It says whether root should retry. */
static bool refused_to_user(bool as_user, int result)
{
	if (!as_user)
		return false;
	user_files_end();
	return result < 0 && (errno == EACCES || errno == EPERM);
}

/* Makes a system call as the invoking user, and again as root if that user is refused. */
#define as_user_or_root(call) ({ \
	bool as_user = user_files_begin(); \
	int result = call; \
	refused_to_user(as_user, result) ? (call) : result; \
})

/* A file that only root can create is given to @heir's owner, or else to the invoking user. */
static int open_path(const char *path, int flags, mode_t mode, const struct stat *heir)
{
	bool as_user = user_files_begin();
	int fd = open(path, flags | O_CLOEXEC | O_NOCTTY, mode);
	bool creates;
	uid_t uid;
	gid_t gid;

	if (!refused_to_user(as_user, fd))
		return fd;
	creates = (flags & O_CREAT) && access(path, F_OK);
	fd = open(path, flags | O_CLOEXEC | O_NOCTTY, mode);
	if (fd >= 0 && creates && user_invoking(&uid, &gid) &&
	    fchown(fd, heir ? heir->st_uid : uid, heir ? heir->st_gid : gid))
		error_note("%s stays root's: %s", path, strerror(errno));
	return fd;
}

/* These wait for the other end of a FIFO themselves, since open(2) could miss a signal. */
static int open_fifo_to_write(const char *path)
{
	struct wait wait = wait_begin();
	int fd;

	while ((fd = open_path(path, O_WRONLY | O_NONBLOCK, 0, NULL)) < 0 && errno == ENXIO) {
		if (wait_retry(&wait)) {
			errno = EINTR;
			break;
		}
	}
	return fd;
}

static int open_fifo_to_read(const char *path)
{
	int fd = open_path(path, O_RDONLY | O_NONBLOCK, 0, NULL);

	if (fd >= 0 && wait_readable(fd)) {
		close(fd);
		errno = EINTR;
		return -1;
	}
	if (fd >= 0)
		fcntl(fd, F_SETFL, 0);
	return fd;
}

/* Returns the length of the directory part with its final slash, or 0 for a bare name. */
static int directory_len(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash - path + 1 : 0;
}

/* Returns whether the directory of @path is on the kind of file system that has @magic. */
static bool lies_on(const char *path, unsigned int magic)
{
	char directory[PATH_MAX + 1];
	struct statfs fs;

	snprintf(directory, sizeof(directory), "%.*s.", directory_len(path), path);
	return !statfs(directory, &fs) && (unsigned int)fs.f_type == magic;
}

/* Unlike realpath(), this also finds where a dangling link points. */
static int follow_links(struct file_out *out, bool *in_place)
{
	char link[PATH_MAX];

	for (int i = 0; i < MAX_LINKS; i++) {
		int len = as_user_or_root(readlink(out->target, link, PATH_MAX - 1));
		int keep;

		if (len < 0)
			return 0;
		/* A link in /proc, such as /dev/stdout's, stands for an open file, not a name. */
		if (lies_on(out->target, PROC_SUPER_MAGIC)) {
			*in_place = true;
			return 0;
		}
		keep = link[0] == '/' ? 0 : directory_len(out->target);
		if (keep + len >= PATH_MAX)
			return error_errno(ENAMETOOLONG, "cannot write %s", out->name);
		memcpy(out->target + keep, link, len);
		out->target[keep + len] = '\0';
	}
	return error_errno(ELOOP, "cannot write %s", out->name);
}

/* @old->st_mode is 0 unless a file exists whose mode and owner the new one should get. */
static int find_target(struct file_out *out, const char *name, unsigned int flags,
		       struct stat *old, bool *in_place)
{
	out->fd = -1;
	out->name = name;
	out->temp[0] = '\0';
	old->st_mode = 0;
	*in_place = false;
	if (!*name)
		return error_set(ENOENT, "cannot write a file with an empty name");
	if (strlen(name) >= sizeof(out->target))
		return error_errno(ENAMETOOLONG, "cannot write %.64s...", name);
	memcpy(out->target, name, strlen(name) + 1);
	if (flags & FILE_PRIVATE)
		return 0;
	/* The kernel walks the links first, so that fs.protected_symlinks holds. */
	if (as_user_or_root(stat(name, old))) {
		if (errno != ENOENT)
			return error_errno(errno, "cannot write %s", name);
		return follow_links(out, in_place);
	}
	if (S_ISDIR(old->st_mode))
		return error_errno(EISDIR, "cannot write %s", name);
	if (geteuid() && access(name, W_OK))
		return error_errno(errno, "cannot write %s", name);
	*in_place = !S_ISREG(old->st_mode);
	return *in_place ? 0 : follow_links(out, in_place);
}

static int create_temp(struct file_out *out, unsigned int flags, const struct stat *old)
{
	mode_t mode = (flags & FILE_PRIVATE) || old->st_mode ? 0600 : 0666;
	int tries = 0, err;

	do {
		if (snprintf(out->temp, sizeof(out->temp), "%.*s.dpuscope-%d-%" PRIx64,
			     directory_len(out->target), out->target, getpid(),
			     monotonic_ns()) >= (int)sizeof(out->temp)) {
			errno = ENAMETOOLONG;
			break;
		}
		out->fd = open_path(out->temp, O_RDWR | O_CREAT | O_EXCL, mode,
				    old->st_mode ? old : NULL);
	} while (out->fd < 0 && errno == EEXIST && ++tries < MAX_TEMP_TRIES);
	if (out->fd < 0) {
		err = errno;
		out->temp[0] = '\0';
		return error_errno(err, "cannot write %s", out->name);
	}
	/* Some file systems have no modes, which is no reason to lose the data. */
	if (old->st_mode)
		fchmod(out->fd, old->st_mode & 0777);
	return 0;
}

int file_out_open(struct file_out *out, const char *name, unsigned int flags)
{
	struct stat old;
	bool in_place;
	int err;

	err = find_target(out, name, flags, &old, &in_place);
	if (err)
		return err;
	if (!in_place)
		return create_temp(out, flags, &old);
	if (S_ISFIFO(old.st_mode))
		out->fd = open_fifo_to_write(name);
	else
		out->fd = open_path(name, O_WRONLY | (S_ISREG(old.st_mode) ? O_APPEND : 0), 0,
				    NULL);
	return out->fd < 0 ? error_errno(errno, "cannot write %s", name) : 0;
}

int file_out_write(struct file_out *out, const void *data, size_t len)
{
	return file_write_all(out->fd, out->name, data, len);
}

int file_out_commit(struct file_out *out)
{
	int err = 0;

	/* EINVAL is from a pipe or a terminal, which has nothing to sync. */
	if (fsync(out->fd) && errno != EINVAL)
		err = errno;
	if (close(out->fd) && !err)
		err = errno;
	out->fd = -1;
	if (!err && out->temp[0] && as_user_or_root(rename(out->temp, out->target)))
		err = errno;
	if (err) {
		file_out_abort(out);
		return error_errno(err, "cannot write %s", out->name);
	}
	out->temp[0] = '\0';
	return 0;
}

void file_out_abort(struct file_out *out)
{
	if (out->fd >= 0)
		close(out->fd);
	if (out->temp[0])
		as_user_or_root(unlink(out->temp));
	out->fd = -1;
	out->temp[0] = '\0';
}

bool file_find_replaced(struct file_out *out, const char *name)
{
	struct error_saved saved;
	struct stat old;
	bool in_place;
	int err;

	error_save(&saved);
	err = find_target(out, name, 0, &old, &in_place);
	error_restore(&saved);
	return !err && !in_place;
}

bool file_is_replaced(const char *name)
{
	struct file_out out;

	return file_find_replaced(&out, name);
}

int file_check_not_input(const char *output, const char *input)
{
	struct stat out, in;

	if (stat(output, &out) || !S_ISREG(out.st_mode) || stat(input, &in) ||
	    in.st_dev != out.st_dev || in.st_ino != out.st_ino)
		return 0;
	return error_usage("%s is an input, and would be overwritten", output);
}

bool file_is_in_memory(const char *name)
{
	struct file_out out;

	return file_find_replaced(&out, name) &&
	       (lies_on(out.target, TMPFS_MAGIC) || lies_on(out.target, RAMFS_MAGIC));
}

int file_write(const char *name, const void *data, size_t len, unsigned int flags)
{
	struct file_out out;
	int err;

	if (len >= MEMORY_SMALL_BYTES && file_is_in_memory(name) &&
	    memory_check(len, "%s, which is on a tmpfs,", name))
		return -ENOMEM;
	err = file_out_open(&out, name, flags) ?: file_out_write(&out, data, len) ?:
	      file_out_commit(&out);
	file_out_abort(&out);
	return err;
}

int file_check_writable(const char *name)
{
	struct file_out out;
	struct stat old;
	bool in_place;
	int err;

	err = find_target(&out, name, 0, &old, &in_place);
	if (!err && !in_place)
		err = create_temp(&out, 0, &old);
	file_out_abort(&out);
	return err;
}

int file_remove(const char *name)
{
	if (as_user_or_root(unlink(name)) && errno != ENOENT)
		return error_errno(errno, "cannot remove %s", name);
	return 0;
}

int file_rename(const char *name, const char *new_name)
{
	if (as_user_or_root(rename(name, new_name)))
		return error_errno(errno, "cannot write %s", new_name);
	return 0;
}

int file_link(const char *name, const char *new_name)
{
	if (as_user_or_root(link(name, new_name)))
		return error_errno(errno, "cannot write %s", new_name);
	return 0;
}

int file_make_directory(const char *name)
{
	if (as_user_or_root(mkdir(name, 0777)) && errno != EEXIST)
		return error_errno(errno, "cannot make the directory %s", name);
	return 0;
}

int file_open(const char *name, int flags, mode_t mode)
{
	struct stat st;
	int fd;

	if (flags == O_RDONLY && !as_user_or_root(stat(name, &st)) && S_ISFIFO(st.st_mode))
		fd = open_fifo_to_read(name);
	else
		fd = open_path(name, flags, mode, NULL);
	if (fd < 0)
		return error_errno(errno, "cannot %s %s",
				   (flags & O_ACCMODE) == O_RDONLY ? "read" : "write", name);
	return fd;
}

static int measure_input(int fd, const char *name, uint64_t *bytes)
{
	struct stat st;
	off_t end;

	if (fstat(fd, &st))
		return error_errno(errno, "cannot read %s", name);
	if (S_ISDIR(st.st_mode))
		return error_errno(EISDIR, "cannot read %s", name);
	if (!S_ISREG(st.st_mode) && !S_ISBLK(st.st_mode))
		return error_set(ESPIPE, "%s has no length; give a regular file or a block device",
				 name);
	end = lseek(fd, 0, SEEK_END);
	if (end < 0 || lseek(fd, 0, SEEK_SET))
		return error_errno(errno, "cannot find the length of %s", name);
	*bytes = end;
	return 0;
}

int file_open_input(const char *name, uint64_t *bytes)
{
	/* Without O_NONBLOCK, a FIFO would hang here instead of being refused. */
	int fd = file_open(name, O_RDONLY | O_NONBLOCK, 0);
	int err;

	if (fd < 0)
		return fd;
	err = measure_input(fd, name, bytes);
	if (!err)
		return fd;
	close(fd);
	return err;
}

int file_read_at(int fd, const char *name, void *data, size_t len, uint64_t offset)
{
	size_t done = 0;

	while (done < len) {
		ssize_t got = pread(fd, (char *)data + done, len - done, offset + done);

		if (got > 0)
			done += got;
		else if (!got)
			return error_set(ENODATA,
					 "%s ends after %" PRIu64 " bytes, and %" PRIu64
					 " are needed",
					 name, offset + done, offset + len);
		else if (errno != EINTR || wait_stops())
			return error_errno(errno, "cannot read %s", name);
	}
	return 0;
}

/* Returns whether a read or a write of @fd may have to wait for another program. */
static bool may_block(int fd)
{
	struct stat st;

	return !fstat(fd, &st) && !S_ISREG(st.st_mode) && !S_ISBLK(st.st_mode);
}

ssize_t file_read_some(int fd, const char *name, void *data, size_t len)
{
	bool waits = may_block(fd);

	for (;;) {
		ssize_t got;

		if (waits && wait_readable(fd))
			return error_errno(EINTR, "cannot read %s", name);
		got = read(fd, data, len);
		if (got >= 0)
			return got;
		if (errno != EINTR && errno != EAGAIN)
			return error_errno(errno, "cannot read %s", name);
		/* A file of tracefs looks regular, and may block too. */
		waits = true;
	}
}

int file_read_all(int fd, const char *name, size_t limit, char **data, size_t *len)
{
	struct stat st;
	size_t expected = !fstat(fd, &st) && S_ISREG(st.st_mode) ? st.st_size : 0, room = 0;

	*data = NULL;
	for (*len = 0; expected <= limit && *len <= limit;) {
		ssize_t got;

		if (*len == room) {
			char *grown;

			room = MAX(expected, room + room / 8) + BLOCK_BYTES;
			grown = realloc(*data, room);
			if (!grown)
				return error_errno(ENOMEM, "cannot read %s", name);
			*data = grown;
		}
		got = file_read_some(fd, name, *data + *len, MIN(room - *len, BLOCK_BYTES));
		if (got <= 0) {
			(*data)[*len] = '\0';
			return got;
		}
		*len += got;
	}
	return error_set(EFBIG, "%s is too long: it has more than %zu bytes", name, limit);
}

int file_write_all(int fd, const char *name, const void *data, size_t len)
{
	bool waits = may_block(fd);
	struct wait wait = wait_begin();
	/* A pipe that has room takes PIPE_BUF bytes without blocking. */
	size_t most = waits && !(fcntl(fd, F_GETFL) & O_NONBLOCK) ? PIPE_BUF : len;
	size_t done = 0;

	while (done < len) {
		ssize_t put;

		if (waits && wait_writable(&wait, fd))
			return error_errno(EINTR, "cannot write %s", name);
		put = write(fd, (const char *)data + done, MIN(len - done, most));
		if (put > 0)
			done += put;
		else if (!put || (errno != EINTR && (errno != EAGAIN || !waits)))
			return error_errno(put ? errno : ENOSPC, "cannot write %s", name);
	}
	return 0;
}
