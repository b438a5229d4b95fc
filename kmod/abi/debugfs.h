/* SPDX-License-Identifier: GPL-2.0 */
/* What the debugfs files share. */
#ifndef DPUSCOPE_DEBUGFS_H
#define DPUSCOPE_DEBUGFS_H

#include <linux/debugfs.h>

#include "core/device.h"
#include "core/text.h"

#define DPUSCOPE_DEBUGFS_MAX_FILES	48

struct dpuscope_debugfs;

/**
 * struct dpuscope_debugfs_file - a text file. Only CAP_SYS_ADMIN may open it
 * @name: in its directory
 * @show: optional: its whole text, as of the read at offset 0
 * @store: optional: takes one line, with no white space around it
 * @index: for the callbacks' use
 * @failed: optional: a write has failed, perhaps before it came to @store
 *
 * All may sleep. What they leave in the error goes to the kernel log, and to
 * the directory's "error" file.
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

/* A device's directory, and the owner that the core knows debugfs as. At the top, @dev is NULL. */
struct dpuscope_debugfs {
	struct dpuscope_device *dev;
	struct dentry *dentry;
	bool lacks_memory;		/* and so a file */

	/* private: */
	spinlock_t error_lock;		/* the next three */
	struct dpuscope_error last_error;
	struct dpuscope_error transfer_error;
	u64 transfer_error_serial;	/* of the device's outcome at that time */
	unsigned int nr_entries;
	struct dpuscope_debugfs_entry entries[DPUSCOPE_DEBUGFS_MAX_FILES];
};

/* Returns @dentry, which debugfs has just made, or failed to. */
struct dentry *dpuscope_debugfs_made(struct dpuscope_debugfs *dir, struct dentry *dentry);

void dpuscope_debugfs_mkdir(struct dpuscope_debugfs *dir, const char *name, struct dentry *parent);

/* @files ends with an empty one. @parent is the directory's dentry, or one below it. */
void dpuscope_debugfs_add(struct dpuscope_debugfs *dir, struct dentry *parent,
			  const struct dpuscope_debugfs_file *files);

/* If @ret is negative, keeps and logs @err. Returns @ret. */
ssize_t dpuscope_debugfs_report(struct dpuscope_debugfs *dir, ssize_t ret,
				const struct dpuscope_error *err);

void dpuscope_debugfs_add_buffer(struct dpuscope_debugfs *dir);
extern const struct dpuscope_debugfs_file dpuscope_debugfs_error_files[];
extern const struct dpuscope_debugfs_file dpuscope_debugfs_transfer_files[];
extern const struct dpuscope_debugfs_file dpuscope_debugfs_watch_files[];

#endif
