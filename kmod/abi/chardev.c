// SPDX-License-Identifier: GPL-2.0
/* /dev/dpuscopeN: see uapi/dpuscope_ioctl.h. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "chardev_job.h"
#include "class.h"
#include "core/owner.h"

/* An open file. Its address is its name as an owner. The cdev holds a reference to @dev. */
struct client {
	struct dpuscope_device *dev;
	spinlock_t error_lock;		/* protects last_error */
	struct dpuscope_error last_error;
};

union argument {
	struct dpuscope_error_text error;
	struct dpuscope_buffer_params buffer;
	struct dpuscope_buffer_freed freed;
	struct dpuscope_blob blob;
	struct dpuscope_sync sync;
	struct dpuscope_peer peer;
	struct dpuscope_job_start start;
	struct dpuscope_run run;
	struct dpuscope_job_latency latency;
	struct dpuscope_job_histogram histogram;
	struct dpuscope_received received;
	struct dpuscope_job_attrs attrs;
};

static const unsigned int commands[] = {
	DPUSCOPE_IOC_ERROR, DPUSCOPE_IOC_BUFFER_ALLOC, DPUSCOPE_IOC_BUFFER_FREE,
	DPUSCOPE_IOC_DESCRIPTOR, DPUSCOPE_IOC_INFO, DPUSCOPE_IOC_SYNC, DPUSCOPE_IOC_PEER_WAIT,
	DPUSCOPE_IOC_JOB_START, DPUSCOPE_IOC_JOB_RUN, DPUSCOPE_IOC_JOB_LATENCY,
	DPUSCOPE_IOC_JOB_END, DPUSCOPE_IOC_RECEIVED, DPUSCOPE_IOC_JOB_START_ATTRS,
	DPUSCOPE_IOC_JOB_RUN_ATTRS, DPUSCOPE_IOC_JOB_LATENCY_ATTRS, DPUSCOPE_IOC_CHANNEL_OPEN,
	DPUSCOPE_IOC_RECHECK, DPUSCOPE_IOC_JOB_HISTOGRAM,
};

/* Returns this module's form of @cmd, whose structure may have another size, or else 0. */
static unsigned int known_command(unsigned int cmd)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (!((commands[i] ^ cmd) & ~IOCSIZE_MASK))
			return commands[i];
	return 0;
}

static int remember(struct client *client, int ret, const struct dpuscope_error *err)
{
	if (ret < 0) {
		spin_lock(&client->error_lock);
		client->last_error = *err;
		spin_unlock(&client->error_lock);
	}
	return ret;
}

static int get_error(struct client *client, struct dpuscope_error_text *out)
{
	spin_lock(&client->error_lock);
	strscpy_pad(out->text, client->last_error.text, sizeof(out->text));
	spin_unlock(&client->error_lock);
	return 0;
}

static int get_blob(struct client *client, unsigned int cmd, struct dpuscope_blob *blob,
		    struct dpuscope_error *err)
{
	struct dpuscope_text text = {};
	int ret;

	if (cmd == DPUSCOPE_IOC_DESCRIPTOR)
		ret = dpuscope_contents_descriptor(client->dev, client, &text, err);
	else
		ret = dpuscope_contents_info(client->dev, client, &text, err);
	if (!ret &&
	    copy_to_user(u64_to_user_ptr(blob->data), text.data, min_t(u64, blob->len, text.len)))
		ret = dpuscope_chardev_bad_address(err);
	blob->len = text.len;
	dpuscope_text_free(&text);
	return ret;
}

static int dispatch(struct client *client, unsigned int cmd, union argument *arg,
		    struct dpuscope_error *err)
{
	struct dpuscope_device *dev = client->dev;

	switch (cmd) {
	case DPUSCOPE_IOC_ERROR:
		return get_error(client, &arg->error);
	case DPUSCOPE_IOC_BUFFER_ALLOC:
		return dpuscope_owner_alloc(dev, client, &arg->buffer, err);
	case DPUSCOPE_IOC_BUFFER_FREE:
		return dpuscope_owner_free(dev, client, &arg->freed, err);
	case DPUSCOPE_IOC_DESCRIPTOR:
	case DPUSCOPE_IOC_INFO:
		return get_blob(client, cmd, &arg->blob, err);
	case DPUSCOPE_IOC_SYNC:
		return dpuscope_contents_sync(dev, client,
					      arg->sync.reserved ? 0 : arg->sync.target, err);
	case DPUSCOPE_IOC_PEER_WAIT:
		return dpuscope_owner_peer(dev, client, &arg->peer, err);
	case DPUSCOPE_IOC_JOB_START:
		return dpuscope_chardev_start(dev, client, &arg->start, err);
	case DPUSCOPE_IOC_JOB_RUN:
		return dpuscope_chardev_run(dev, client, &arg->run, err);
	case DPUSCOPE_IOC_JOB_LATENCY:
		return dpuscope_chardev_latency(dev, client, &arg->latency, err);
	case DPUSCOPE_IOC_JOB_START_ATTRS:
		return dpuscope_chardev_attrs(dev, client, &dpuscope_call_setup, &arg->attrs, err);
	case DPUSCOPE_IOC_JOB_RUN_ATTRS:
		return dpuscope_chardev_attrs(dev, client, &dpuscope_call_run, &arg->attrs, err);
	case DPUSCOPE_IOC_JOB_LATENCY_ATTRS:
		return dpuscope_chardev_attrs(dev, client, &dpuscope_call_latency, &arg->attrs,
					      err);
	case DPUSCOPE_IOC_JOB_HISTOGRAM:
		return dpuscope_chardev_histogram(dev, client, &arg->histogram, err);
	case DPUSCOPE_IOC_JOB_END:
		return dpuscope_owner_end(dev, client, err);
	case DPUSCOPE_IOC_RECEIVED:
		return dpuscope_owner_received(dev, client, &arg->received, err);
	case DPUSCOPE_IOC_RECHECK:
		return dpuscope_owner_recheck(dev, client, err);
	case DPUSCOPE_IOC_CHANNEL_OPEN:
		return dpuscope_contents_channel(dev, client, err);
	default:
		return dpuscope_error_set(err, -ENOTTY, "this module does not have that ioctl");
	}
}

static int fetch(union argument *arg, unsigned int known, const void __user *from, size_t size,
		 struct dpuscope_error *err)
{
	int ret = copy_struct_from_user(arg, _IOC_SIZE(known), from, size);

	if (ret == -E2BIG)
		return dpuscope_error_set(err, ret, "the request needs a newer dpuscope module");
	return ret ? dpuscope_chardev_bad_address(err) : 0;
}

static bool deliver(void __user *to, size_t size, const union argument *arg, unsigned int known)
{
	size_t shared = min_t(size_t, size, _IOC_SIZE(known));

	return !copy_to_user(to, arg, shared) && !clear_user(to + shared, size - shared);
}

static long chardev_ioctl(struct file *file, unsigned int cmd, unsigned long address)
{
	void __user *user = (void __user *)address;
	unsigned int known = known_command(cmd);
	bool is_run = known == DPUSCOPE_IOC_JOB_RUN || known == DPUSCOPE_IOC_JOB_RUN_ATTRS;
	struct client *client = file->private_data;
	struct dpuscope_error err;
	union argument arg;
	int ret = 0;

	memset(&arg, 0, sizeof(arg));
	if (_IOC_DIR(known) & _IOC_WRITE)
		ret = fetch(&arg, known, user, _IOC_SIZE(cmd), &err);
	if (ret)
		return remember(client, ret, &err);

	ret = dispatch(client, known, &arg, &err);
	if ((_IOC_DIR(known) & _IOC_READ) && (!ret || is_run) &&
	    !deliver(user, _IOC_SIZE(cmd), &arg, known) && !ret)
		ret = dpuscope_chardev_bad_address(&err);
	return remember(client, ret, &err);
}

static int chardev_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct client *client = file->private_data;
	struct dpuscope_error err;

	return remember(client, dpuscope_contents_mmap(client->dev, client, vma, &err), &err);
}

static int chardev_open(struct inode *inode, struct file *file)
{
	struct client *client;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	client = kzalloc(sizeof(*client), GFP_KERNEL);
	if (!client)
		return -ENOMEM;
	client->dev = container_of(inode->i_cdev, struct dpuscope_node, cdev)->dev;
	spin_lock_init(&client->error_lock);
	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int chardev_release(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;

	dpuscope_owner_leave(client->dev, client);
	kfree(client);
	return 0;
}

const struct file_operations dpuscope_chardev_fops = {
	.owner = THIS_MODULE,
	.open = chardev_open,
	.release = chardev_release,
	.unlocked_ioctl = chardev_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = chardev_mmap,
};
