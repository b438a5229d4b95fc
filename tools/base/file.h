/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The user's files. An output appears whole or not at all: it is written under
 * a temporary name, synced and renamed. A symbolic link is followed, and a
 * device or a FIFO is written in place.
 *
 * Under sudo each step is tried as the invoking user, which a root-squashed
 * home directory needs, and as root only if that is refused. A new file belongs
 * to that user. One that only root could replace keeps its owner.
 *
 * Everything here returns 0, or a negative errno with a text that names the file.
 */
#ifndef DPUSCOPE_BASE_FILE_H
#define DPUSCOPE_BASE_FILE_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A secret: mode 0600, always the user's own, and it replaces whatever has its name. */
#define FILE_PRIVATE	0x1

/**
 * struct file_out - an output being written
 * @fd: write to it, or use file_out_write()
 * @name: the caller's string, which must outlive this
 * @target: @name with links followed
 * @temp: the temporary name, or empty when writing in place
 */
struct file_out {
	int fd;
	const char *name;
	char target[PATH_MAX];
	char temp[PATH_MAX];
};

int file_out_open(struct file_out *out, const char *name, unsigned int flags);
int file_out_write(struct file_out *out, const void *data, size_t len);
/* One of these ends it. A failed commit has aborted; a further abort is harmless. */
int file_out_commit(struct file_out *out);
void file_out_abort(struct file_out *out);

/* Open, write and commit. */
int file_write(const char *name, const void *data, size_t len, unsigned int flags);

/* Could file_write() start? Leaves nothing behind, and does not open a FIFO. */
int file_check_writable(const char *name);

/* A missing file is no error. */
int file_remove(const char *name);

/* One that exists is no error. */
int file_make_directory(const char *name);

/* open(2) under the rules above, close-on-exec. Returns a descriptor or an error. */
int file_open(const char *name, int flags, mode_t mode);

/* Opens a regular file or a block device, and gives its length. Returns as file_open(). */
int file_open_input(const char *name, uint64_t *bytes);

/*
 * The rest of @fd, which may be a pipe, and a NUL after it. More than @limit bytes
 * is -EFBIG. The caller frees *@data, also after an error.
 */
int file_read_all(int fd, const char *name, size_t limit, char **data, size_t *len);

/* All @len bytes, through short counts and signals. A file that ends early is -ENODATA. */
int file_read_at(int fd, const char *name, void *data, size_t len, uint64_t offset);
int file_write_all(int fd, const char *name, const void *data, size_t len);

#endif
