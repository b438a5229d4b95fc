// SPDX-License-Identifier: GPL-2.0
/* Creates /sys/kernel/debug/dpuscope, its bind and unbind files, and each device's directory. */
#include <linux/slab.h>

#include "abi.h"
#include "core/bind.h"
#include "core/owner.h"
#include "core/parse.h"
#include "debugfs.h"

static struct dpuscope_debugfs top;

static int bind_store(struct dpuscope_debugfs *dir, int index, char *line,
		      struct dpuscope_error *err)
{
	struct dpuscope_bind_params params = {};
	struct dpuscope_bind_line bind;
	int ret;

	ret = dpuscope_parse_bind(line, &bind, err);
	if (ret)
		return ret;
	params.dma_bits = bind.dma_bits;
	if (bind.engine)
		dpuscope_engine_request(bind.engine);
	return dpuscope_bind(bind.bdf, bind.engine ?: DPUSCOPE_NO_ENGINE, &params, err);
}

static int unbind_store(struct dpuscope_debugfs *dir, int index, char *line,
			struct dpuscope_error *err)
{
	return dpuscope_unbind(line, err);
}

static const struct dpuscope_debugfs_file top_files[] = {
	{ .name = "bind", .store = bind_store },
	{ .name = "unbind", .store = unbind_store },
	{}
};

static void device_remove_dir(struct dpuscope_device *dev)
{
	struct dpuscope_debugfs *dir = dev->debugfs;

	/* This waits for readers and writers, whom the abort has already woken. */
	debugfs_remove(dir->dentry);
	dpuscope_owner_leave(dev, dir);
	dev->debugfs = NULL;
	kfree(dir);
}

static int device_add_dir(struct dpuscope_device *dev)
{
	struct dpuscope_debugfs *dir = kzalloc(sizeof(*dir), GFP_KERNEL);

	if (!dir)
		return -ENOMEM;
	dir->dev = dev;
	dev->debugfs = dir;
	dpuscope_debugfs_mkdir(dir, dpuscope_device_name(dev), top.dentry);
	dpuscope_debugfs_add(dir, dir->dentry, dpuscope_debugfs_error_files);
	dpuscope_debugfs_add_buffer(dir);
	dpuscope_debugfs_add(dir, dir->dentry, dpuscope_debugfs_transfer_files);
	dpuscope_debugfs_add(dir, dir->dentry, dpuscope_debugfs_watch_files);
	if (!dir->lacks_memory)
		return 0;
	device_remove_dir(dev);
	return -ENOMEM;
}

const struct dpuscope_interface dpuscope_debugfs_interface = {
	.add = device_add_dir,
	.remove = device_remove_dir,
};

int dpuscope_debugfs_init(void)
{
	dpuscope_debugfs_mkdir(&top, KBUILD_MODNAME, NULL);
	return top.lacks_memory ? -ENOMEM : 0;
}

/* An open file holds the module, so none of these is in use at exit. */
void dpuscope_debugfs_open(void)
{
	dpuscope_debugfs_add(&top, top.dentry, dpuscope_debugfs_error_files);
	dpuscope_debugfs_add(&top, top.dentry, top_files);
	if (top.lacks_memory)
		pr_err("not enough memory for the files in debugfs: reload the module\n");
}

void dpuscope_debugfs_exit(void)
{
	debugfs_remove(top.dentry);
}
