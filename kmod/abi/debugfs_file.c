// SPDX-License-Identifier: GPL-2.0
/* Implements the text files in debugfs, and the "error" file that explains a refusal. */
#include <linux/capability.h>
#include <linux/module.h>
#include <linux/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/parse.h"
#include "debugfs.h"

/* An open file. It may outlive its directory, so closing it must not touch that. */
struct reader {
	struct mutex text_lock;		/* protects text and shown */
	struct dpuscope_text text;
	bool shown;
};

ssize_t dpuscope_debugfs_report(struct dpuscope_debugfs *dir, ssize_t ret,
				const struct dpuscope_error *err)
{
	if (ret >= 0)
		return ret;
	spin_lock(&dir->error_lock);
	dir->last_error = *err;
	spin_unlock(&dir->error_lock);
	pr_info_ratelimited("%s\n", err->text);
	return ret;
}

ssize_t dpuscope_debugfs_report_write(struct dpuscope_debugfs *dir, ssize_t ret,
				      const struct dpuscope_error *err)
{
	if (ret < 0)
		return dpuscope_debugfs_report(dir, ret, err);
	spin_lock(&dir->error_lock);
	dir->last_error.text[0] = '\0';
	spin_unlock(&dir->error_lock);
	return ret;
}

static int file_open(struct inode *inode, struct file *file)
{
	const struct dpuscope_debugfs_entry *entry = inode->i_private;
	struct reader *reader;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (((file->f_mode & FMODE_READ) && !entry->file->show) ||
	    ((file->f_mode & FMODE_WRITE) && !entry->file->store))
		return -EACCES;
	reader = kzalloc(sizeof(*reader), GFP_KERNEL);
	if (!reader)
		return -ENOMEM;
	mutex_init(&reader->text_lock);
	file->private_data = reader;
	return 0;
}

static int file_release(struct inode *inode, struct file *file)
{
	struct reader *reader = file->private_data;

	dpuscope_text_free(&reader->text);
	kfree(reader);
	return 0;
}

static int show(const struct dpuscope_debugfs_entry *entry, struct dpuscope_text *text)
{
	struct dpuscope_error err;
	int ret;

	dpuscope_text_free(text);
	ret = entry->file->show(entry->dir, entry->file->index, text, &err);
	if (!ret && text->failed)
		ret = dpuscope_error_set(&err, -ENOMEM, "not enough memory for %s",
					 entry->file->name);
	return dpuscope_debugfs_report(entry->dir, ret, &err);
}

static ssize_t file_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	struct reader *reader = file->private_data;
	ssize_t ret = 0;

	if (mutex_lock_killable(&reader->text_lock))
		return -EINTR;
	if (!*pos || !reader->shown) {
		ret = show(file_inode(file)->i_private, &reader->text);
		reader->shown = !ret;
	}
	if (!ret)
		ret = simple_read_from_buffer(to, len, pos, reader->text.data, reader->text.len);
	mutex_unlock(&reader->text_lock);
	return ret;
}

static int store(const struct dpuscope_debugfs_entry *entry, const char __user *from, size_t len,
		 struct dpuscope_error *err)
{
	const struct dpuscope_debugfs_file *file = entry->file;
	char *line;
	int ret;

	if (len > DPUSCOPE_MAX_LINE)
		return dpuscope_error_set(err, -E2BIG, "%s takes a line of at most %d bytes",
					  file->name, DPUSCOPE_MAX_LINE);
	line = memdup_user_nul(from, len);
	if (IS_ERR(line))
		return dpuscope_error_set(err, PTR_ERR(line), "cannot take the line for %s: %pe",
					  file->name, line);
	if (strlen(line) != len)
		ret = dpuscope_error_set(err, -EINVAL, "%s takes text, with no NUL", file->name);
	else
		ret = file->store(entry->dir, file->index, strim(line), err);
	kfree(line);
	return ret;
}

static ssize_t file_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	const struct dpuscope_debugfs_entry *entry = file_inode(file)->i_private;
	struct dpuscope_error err;
	sigset_t harmless, saved;
	int ret;

	if (!len)
		return 0;
	/* The writer is usually a shell, which catches these signals. They must not end a run. */
	siginitset(&harmless, sigmask(SIGCHLD) | sigmask(SIGWINCH));
	sigprocmask(SIG_BLOCK, &harmless, &saved);
	ret = store(entry, from, len, &err);
	sigprocmask(SIG_SETMASK, &saved, NULL);
	if (ret && entry->file->failed)
		entry->file->failed(entry->dir, &err);
	return dpuscope_debugfs_report_write(entry->dir, ret, &err) ?: len;
}

static const struct file_operations file_fops = {
	.owner = THIS_MODULE,
	.open = file_open,
	.release = file_release,
	.read = file_read,
	.write = file_write,
	.llseek = default_llseek,
};

/* Only ENOMEM counts: a kernel may lack debugfs, but if it has it, scripts need every file. */
struct dentry *dpuscope_debugfs_made(struct dpuscope_debugfs *dir, struct dentry *dentry)
{
	dir->lacks_memory |= PTR_ERR_OR_ZERO(dentry) == -ENOMEM;
	return dentry;
}

void dpuscope_debugfs_add(struct dpuscope_debugfs *dir, struct dentry *parent,
			  const struct dpuscope_debugfs_file *files)
{
	struct dpuscope_debugfs_entry *entry;
	umode_t mode;

	for (; files->name; files++) {
		if (WARN_ON_ONCE(dir->nr_entries == ARRAY_SIZE(dir->entries)))
			return;
		entry = &dir->entries[dir->nr_entries++];
		entry->dir = dir;
		entry->file = files;
		mode = (files->show ? 0400 : 0) | (files->store ? 0200 : 0);
		dpuscope_debugfs_made(dir, debugfs_create_file(files->name, mode, parent, entry,
							       &file_fops));
	}
}

static int error_show(struct dpuscope_debugfs *dir, int index, struct dpuscope_text *out,
		      struct dpuscope_error *err)
{
	spin_lock(&dir->error_lock);
	*err = dir->last_error;
	spin_unlock(&dir->error_lock);
	if (err->text[0])
		dpuscope_text_printf(out, "%s\n", err->text);
	return 0;
}

const struct dpuscope_debugfs_file dpuscope_debugfs_error_files[] = {
	{ .name = "error", .show = error_show },
	{}
};

void dpuscope_debugfs_mkdir(struct dpuscope_debugfs *dir, const char *name, struct dentry *parent)
{
	spin_lock_init(&dir->error_lock);
	dir->dentry = dpuscope_debugfs_made(dir, debugfs_create_dir(name, parent));
}
