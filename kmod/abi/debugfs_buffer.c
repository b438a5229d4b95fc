// SPDX-License-Identifier: GPL-2.0
/* The files of a device's buffer/ directory in debugfs. */
#include <linux/capability.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/owner.h"
#include "core/parse.h"
#include "debugfs.h"

/* The core's locks cannot be held across a user's page fault, so data goes by way of a copy. */
#define MAX_COPY_BYTES	SZ_1M

static int size_show(struct dpuscope_debugfs *dir, int index, struct dpuscope_text *out,
		     struct dpuscope_error *err)
{
	struct dpuscope_status status;

	dpuscope_device_status(dir->dev, &status);
	dpuscope_text_printf(out, "%llu\n", status.buffer_bytes);
	return 0;
}

static int size_store(struct dpuscope_debugfs *dir, int index, char *line,
		      struct dpuscope_error *err)
{
	struct dpuscope_buffer_params params;
	struct dpuscope_buffer_freed freed;
	int ret;

	ret = dpuscope_parse_buffer(line, &params, err);
	if (ret)
		return ret;
	if (!params.size_bytes)
		return dpuscope_owner_free(dir->dev, dir, &freed, err);
	params.flags = DPUSCOPE_BUFFER_RECEIVE;
	return dpuscope_owner_alloc(dir->dev, dir, &params, err);
}

static int descriptor_show(struct dpuscope_debugfs *dir, int index, struct dpuscope_text *out,
			   struct dpuscope_error *err)
{
	return dpuscope_contents_descriptor(dir->dev, NULL, out, err);
}

static int info_show(struct dpuscope_debugfs *dir, int index, struct dpuscope_text *out,
		     struct dpuscope_error *err)
{
	return dpuscope_contents_info(dir->dev, NULL, out, err);
}

static int sync_store(struct dpuscope_debugfs *dir, int index, char *line,
		      struct dpuscope_error *err)
{
	if (!strcmp(line, "cpu"))
		return dpuscope_contents_sync(dir->dev, dir, DPUSCOPE_SYNC_FOR_CPU, err);
	if (!strcmp(line, "device"))
		return dpuscope_contents_sync(dir->dev, dir, DPUSCOPE_SYNC_FOR_DEVICE, err);
	return dpuscope_error_set(err, -EINVAL, "sync takes cpu or device");
}

static int data_open(struct inode *inode, struct file *file)
{
	return capable(CAP_SYS_ADMIN) ? 0 : -EPERM;
}

static ssize_t data_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	struct dpuscope_debugfs *dir = file_inode(file)->i_private;
	struct dpuscope_error err;
	ssize_t ret = 0;
	void *copy;

	len = min_t(size_t, len, MAX_COPY_BYTES);
	copy = kvmalloc(len, GFP_KERNEL);
	if (!copy)
		return -ENOMEM;

	/* An open file's first read must see what a self-driven device has written. */
	if (!*pos || !READ_ONCE(file->private_data))
		ret = dpuscope_contents_sync(dir->dev, dir, DPUSCOPE_SYNC_FOR_CPU, &err);
	if (!ret) {
		WRITE_ONCE(file->private_data, dir);
		ret = dpuscope_contents_read(dir->dev, dir, *pos, copy, len, &err);
	}
	dpuscope_debugfs_report(dir, ret, &err);
	if (ret > 0 && copy_to_user(to, copy, ret))
		ret = -EFAULT;
	if (ret > 0)
		*pos += ret;
	kvfree(copy);
	return ret;
}

static ssize_t data_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct dpuscope_debugfs *dir = file_inode(file)->i_private;
	struct dpuscope_error err;
	ssize_t ret;
	void *copy;

	len = min_t(size_t, len, MAX_COPY_BYTES);
	copy = vmemdup_user(from, len);
	if (IS_ERR(copy))
		return PTR_ERR(copy);
	ret = dpuscope_contents_write(dir->dev, dir, *pos, copy, len, &err);
	if (ret > 0)
		*pos += ret;
	kvfree(copy);
	return dpuscope_debugfs_report_write(dir, ret, &err);
}

static loff_t data_llseek(struct file *file, loff_t offset, int whence)
{
	struct dpuscope_debugfs *dir = file_inode(file)->i_private;
	struct dpuscope_status status;

	dpuscope_device_status(dir->dev, &status);
	return fixed_size_llseek(file, offset, whence, status.buffer_bytes);
}

static const struct file_operations data_fops = {
	.owner = THIS_MODULE,
	.open = data_open,
	.read = data_read,
	.write = data_write,
	.llseek = data_llseek,
};

void dpuscope_debugfs_add_buffer(struct dpuscope_debugfs *dir)
{
	static const struct dpuscope_debugfs_file files[] = {
		{ .name = "size", .show = size_show, .store = size_store },
		{ .name = "descriptor", .show = descriptor_show },
		{ .name = "info", .show = info_show },
		{ .name = "sync", .store = sync_store },
		{}
	};
	struct dentry *buffer = debugfs_create_dir("buffer", dir->dentry);

	dpuscope_debugfs_add(dir, dpuscope_debugfs_made(dir, buffer), files);
	dpuscope_debugfs_made(dir, debugfs_create_file("data", 0600, buffer, dir, &data_fops));
}
