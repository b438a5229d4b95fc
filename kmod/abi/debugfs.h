/* SPDX-License-Identifier: GPL-2.0 */
/* The types and helpers with which the debugfs files are defined. */
#ifndef DPUSCOPE_DEBUGFS_H
#define DPUSCOPE_DEBUGFS_H

#include <linux/debugfs.h>

#include "core/device.h"
#include "core/text.h"

#define DPUSCOPE_DEBUGFS_MAX_FILES	48

struct dpuscope_debugfs;

/**
 * struct dpuscope_debugfs_file - a text file. Only CAP_SYS_ADMIN may open it
 * @name: the file's name
 * @show: optional; prints the whole text, when the file is read at offset 0
 * @store: optional; takes one line, with no white space around it
 * @index: passed to the callbacks
 * @failed: optional; called when a write fails, even if it did not reach @store
 *
 * The callbacks may sleep. Their errors go to the kernel log and the directory's "error" file.
 */
struct dpuscope_debugfs_file {
	const char *name;
	int (*show)(struct dpuscope_debugfs *dir, int index, struct dpuscope_text *out,
		    struct dpuscope_error *err);
	int (*store)(struct dpuscope_debugfs *dir, int index, char *line,
		     struct dpuscope_error *err);
	int index;
	void (*failed)(struct dpuscope_debugfs *dir, const struct dpuscope_error *err);
};

struct dpuscope_debugfs_entry {
	struct dpuscope_debugfs *dir;
	const struct dpuscope_debugfs_file *file;
};

/* A directory; @dev is NULL for the top one. Its address is also debugfs's id as an owner. */
struct dpuscope_debugfs {
	struct dpuscope_device *dev;
	struct dentry *dentry;
	bool lacks_memory;		/* a file is missing for lack of memory */

	/* private: */
	spinlock_t error_lock;		/* protects the two errors and the serial */
	struct dpuscope_error last_error;
	struct dpuscope_error transfer_error;
	u64 transfer_error_serial;	/* the device's outcome serial at that error */
	unsigned int nr_entries;
	struct dpuscope_debugfs_entry entries[DPUSCOPE_DEBUGFS_MAX_FILES];
};

/* Takes the result of a debugfs_create_*() call, notes a lack of memory, and returns it. */
struct dentry *dpuscope_debugfs_made(struct dpuscope_debugfs *dir, struct dentry *dentry);

void dpuscope_debugfs_mkdir(struct dpuscope_debugfs *dir, const char *name, struct dentry *parent);

/* @files ends with an empty entry. @parent is the directory's dentry, or one below it. */
void dpuscope_debugfs_add(struct dpuscope_debugfs *dir, struct dentry *parent,
			  const struct dpuscope_debugfs_file *files);

/* If @ret is negative, keeps and logs @err. Returns @ret. */
ssize_t dpuscope_debugfs_report(struct dpuscope_debugfs *dir, ssize_t ret,
				const struct dpuscope_error *err);

/* Does the same for a write, whose success empties the "error" file. */
ssize_t dpuscope_debugfs_report_write(struct dpuscope_debugfs *dir, ssize_t ret,
				      const struct dpuscope_error *err);

void dpuscope_debugfs_add_buffer(struct dpuscope_debugfs *dir);
extern const struct dpuscope_debugfs_file dpuscope_debugfs_error_files[];
extern const struct dpuscope_debugfs_file dpuscope_debugfs_transfer_files[];
extern const struct dpuscope_debugfs_file dpuscope_debugfs_watch_files[];

#endif
