// SPDX-License-Identifier: GPL-2.0
/* Access to a buffer's bytes and to its description, without waiting for a run. */
#include <linux/pci.h>

#include "internal.h"
#include "owner.h"

/* Takes map_lock, so that the buffer and its engine stay. A NULL @owner matches any owner. */
static int hold(struct dpuscope_device *dev, const void *owner, bool needs_rest,
		struct dpuscope_error *err)
{
	const char *name = dpuscope_device_name(dev);
	int ret;

	mutex_lock(&dev->map_lock);
	spin_lock_irq(&dev->state_lock);
	ret = dpuscope_owner_check(dev, owner ?: dev->owner ?: dev, err);
	if (!ret && !dev->published)
		ret = dpuscope_error_set(err, -EBUSY, "the buffer of %s is being changed", name);
	/* A sender learns of its success before its job ends, so reading is allowed by then. */
	if (!ret && needs_rest && dev->job && (dev->busy_since_ns || !dev->job->for_sender))
		ret = dpuscope_error_set(err, -EBUSY, "%s is running a job", name);
	spin_unlock_irq(&dev->state_lock);
	if (ret)
		mutex_unlock(&dev->map_lock);
	return ret;
}

/* Between jobs the buffer is synced for the CPU, unless the device starts its own DMA. */
static bool device_has_it(const struct dpuscope_device *dev)
{
	return dev->engine->flags & DPUSCOPE_ENGINE_SELF_DRIVEN;
}

int dpuscope_contents_sync(struct dpuscope_device *dev, const void *owner, u32 target,
			   struct dpuscope_error *err)
{
	int ret;

	if (target != DPUSCOPE_SYNC_FOR_CPU && target != DPUSCOPE_SYNC_FOR_DEVICE)
		return dpuscope_error_set(err, -EINVAL, "a sync is for the CPU or for the device");
	ret = hold(dev, owner, true, err);
	if (ret)
		return ret;
	if (device_has_it(dev) && target == DPUSCOPE_SYNC_FOR_CPU)
		dpuscope_buffer_sync_for_cpu(dev->buffer, dev->buffer->size);
	else if (device_has_it(dev))
		dpuscope_buffer_sync_for_device(dev->buffer, dev->buffer->size);
	mutex_unlock(&dev->map_lock);
	return 0;
}

static size_t fit(const struct dpuscope_buffer *buf, u64 offset, size_t len)
{
	return offset < buf->size ? min_t(u64, len, buf->size - offset) : 0;
}

ssize_t dpuscope_contents_read(struct dpuscope_device *dev, const void *owner, u64 offset,
			       void *data, size_t len, struct dpuscope_error *err)
{
	int ret = hold(dev, owner, true, err);

	if (ret)
		return ret;
	len = fit(dev->buffer, offset, len);
	if (len)
		memcpy(data, dev->buffer->data + offset, len);
	mutex_unlock(&dev->map_lock);
	return len;
}

ssize_t dpuscope_contents_write(struct dpuscope_device *dev, const void *owner, u64 offset,
				const void *data, size_t len, struct dpuscope_error *err)
{
	ssize_t ret = hold(dev, owner, true, err);
	struct dpuscope_buffer *buf;

	if (ret)
		return ret;
	buf = dev->buffer;
	ret = fit(buf, offset, len);
	if (ret) {
		/*
		 * The later sync covers more than this write, and must not undo the device's
		 * writes.
		 */
		if (device_has_it(dev))
			dpuscope_buffer_sync_for_cpu(buf, offset + ret);
		memcpy(buf->data + offset, data, ret);
		if (device_has_it(dev))
			dpuscope_buffer_sync_for_device(buf, offset + ret);
	} else if (len) {
		ret = dpuscope_error_set(err, -ENOSPC, "the buffer ends at %llu bytes", buf->size);
	}
	mutex_unlock(&dev->map_lock);
	return ret;
}

int dpuscope_contents_mmap(struct dpuscope_device *dev, const void *owner,
			   struct vm_area_struct *vma, struct dpuscope_error *err)
{
	int ret = hold(dev, owner, false, err);

	if (ret)
		return ret;
	ret = dpuscope_buffer_mmap(dev->buffer, vma);
	if (ret == -EINVAL)
		dpuscope_error_set(err, ret, "a mapping must be shared, and within %llu bytes",
				   dev->buffer->size);
	else if (ret)
		dpuscope_error_set(err, ret, "cannot map the buffer: %pe", ERR_PTR(ret));
	mutex_unlock(&dev->map_lock);
	return ret;
}

static int finish_text(struct dpuscope_device *dev, struct dpuscope_text *out,
		       struct dpuscope_error *err)
{
	mutex_unlock(&dev->map_lock);
	if (out->failed)
		return dpuscope_error_set(err, -ENOMEM, "not enough memory for the description");
	return 0;
}

static void describe(struct dpuscope_device *dev, struct dpuscope_text *out)
{
	const struct dpuscope_buffer *buf = dev->buffer;

	dpuscope_text_printf(out, "{\n  \"schema\": 1,\n  \"device\": \"%s\"",
			     dpuscope_device_name(dev));
	dpuscope_text_printf(out, ",\n  \"engine\": \"%s\",\n  \"path\": ", dev->engine->name);
	dpuscope_text_quote(out, dev->attachment.path);
	dpuscope_text_printf(out, ",\n  \"emulated\": %s,\n  \"size_bytes\": %llu",
			     dev->attachment.emulated ? "true" : "false", buf->size);
	if (buf->node == NUMA_NO_NODE)
		dpuscope_text_printf(out, ",\n  \"numa_node\": null");
	else
		dpuscope_text_printf(out, ",\n  \"numa_node\": %d", buf->node);
	dpuscope_text_printf(out, ",\n  \"bounced\": %s",
			     buf->mapping & DPUSCOPE_MAPPING_BOUNCED ? "true" : "false");
	if (dev->engine->info)
		dev->engine->info(dev, out);
	dpuscope_text_printf(out, "\n}\n");
}

int dpuscope_contents_descriptor(struct dpuscope_device *dev, const void *owner,
				 struct dpuscope_text *out, struct dpuscope_error *err)
{
	int ret = hold(dev, owner, false, err);

	if (ret)
		return ret;
	if (dev->engine->open_channel) {
		ret = dpuscope_error_set(err, -EOPNOTSUPP,
					 "with engine %s the command makes the key and the descriptor: use dpuscope bench or dpuscope recv",
					 dev->engine->name);
		mutex_unlock(&dev->map_lock);
		return ret;
	}
	/* Scripts wait for both files to be non-empty, whatever the engine. */
	if (dev->engine->descriptor)
		dev->engine->descriptor(dev, out);
	else
		describe(dev, out);
	return finish_text(dev, out, err);
}

int dpuscope_contents_info(struct dpuscope_device *dev, const void *owner,
			   struct dpuscope_text *out, struct dpuscope_error *err)
{
	int ret = hold(dev, owner, false, err);

	if (ret)
		return ret;
	describe(dev, out);
	return finish_text(dev, out, err);
}

int dpuscope_contents_channel(struct dpuscope_device *dev, const void *owner,
			      struct dpuscope_error *err)
{
	int ret = hold(dev, owner, false, err);

	if (ret)
		return ret;
	if (dev->engine->open_channel)
		ret = dev->engine->open_channel(dev, err);
	else
		ret = dpuscope_error_set(err, -EOPNOTSUPP, "engine %s has no channels",
					 dev->engine->name);
	mutex_unlock(&dev->map_lock);
	return ret;
}
