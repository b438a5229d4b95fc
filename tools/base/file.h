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
 * A wait for the other end of a FIFO or a pipe ends as base/wait.h describes, with -EINTR.
 *
 * Everything here returns 0, or a negative errno with a text that names the file.
 */
#ifndef DPUSCOPE_BASE_FILE_H
#define DPUSCOPE_BASE_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The file has mode 0600, belongs to the user, and replaces whatever has its name. */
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
/* One of these ends the output. A failed commit aborts it, and a second abort is harmless. */
int file_out_commit(struct file_out *out);
void file_out_abort(struct file_out *out);

/* Returns whether the output @name would be on a tmpfs, where its contents take memory. */
bool file_is_in_memory(const char *name);

/* Returns whether writing the output @name again would replace it, unlike a FIFO or a device. */
bool file_is_replaced(const char *name);

/* The same, and fills in out->target. It records no error. */
bool file_find_replaced(struct file_out *out, const char *name);

/* Fails with -EUSAGE if @output is the regular file @input, under any name. */
int file_check_not_input(const char *output, const char *input);

/* Opens, writes and commits an output. It refuses one on a tmpfs that memory cannot hold. */
int file_write(const char *name, const void *data, size_t len, unsigned int flags);

/* Checks that file_write() could start. It leaves nothing behind, and does not open a FIFO. */
int file_check_writable(const char *name);

/* A missing file is no error. */
int file_remove(const char *name);

int file_rename(const char *name, const char *new_name);
int file_link(const char *name, const char *new_name);

/* A directory that already exists is not an error. */
int file_make_directory(const char *name);

/* Calls open(2) under the rules above, with O_CLOEXEC. Returns a descriptor or an error. */
int file_open(const char *name, int flags, mode_t mode);

/* Opens a regular file or a block device, and gives its length. Returns as file_open(). */
int file_open_input(const char *name, uint64_t *bytes);

/* Works as read(2) does, and returns the count or an error. */
ssize_t file_read_some(int fd, const char *name, void *data, size_t len);

/*
 * Reads the rest of @fd, which may be a pipe, and appends a NUL. It returns -EFBIG for more
 * than @limit bytes. The caller frees *@data, also after an error.
 */
int file_read_all(int fd, const char *name, size_t limit, char **data, size_t *len);

/* These move all @len bytes despite short counts. A short file gives -ENODATA. */
int file_read_at(int fd, const char *name, void *data, size_t len, uint64_t offset);
int file_write_all(int fd, const char *name, const void *data, size_t len);

#endif
