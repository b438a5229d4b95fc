// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "client/chardev.h"

int chardev_open(struct chardev *dev, const struct device_info *info)
{
	char path[32];

	snprintf(path, sizeof(path), "/dev/dpuscope%u", info->index);
	*dev = (struct chardev){ .bdf = info->bdf };
	dev->fd = open(path, O_RDWR | O_CLOEXEC);
	if (dev->fd >= 0)
		return 0;
	if (errno == EACCES || errno == EPERM)
		return error_set(errno, "cannot open %s: that needs root (CAP_SYS_ADMIN); use sudo",
				 path);
	return error_errno(errno, "cannot open %s", path);
}

void chardev_close(struct chardev *dev)
{
	struct dpuscope_buffer_freed freed = {};

	if (dev->fd < 0)
		return;
	if (dev->data) {
		munmap(dev->data, dev->buffer.size_bytes);
		/* It fails if the device has gone, and then so has the buffer. */
		if (!ioctl(dev->fd, DPUSCOPE_IOC_BUFFER_FREE, &freed))
			dev->unmap_ns = freed.unmap_ns;
	}
	close(dev->fd);
	dev->data = NULL;
	dev->fd = -1;
}

int chardev_call(struct chardev *dev, unsigned long request, void *arg)
{
	struct dpuscope_error_text why = {};
	int errnum;

	if (!ioctl(dev->fd, request, arg))
		return 0;
	errnum = errno;
	if (ioctl(dev->fd, DPUSCOPE_IOC_ERROR, &why) || !why.text[0])
		return error_errno(errnum, "%s", dev->bdf.text);
	error_set(errnum, "%.*s", (int)sizeof(why.text), why.text);
	if (!strstr(error_text(), dev->bdf.text))
		error_prefix(0, "%s", dev->bdf.text);
	return -errnum;
}

int chardev_alloc(struct chardev *dev, const struct dpuscope_buffer_params *params)
{
	struct dpuscope_buffer_params granted = *params;
	void *data;
	int err;

	err = chardev_call(dev, DPUSCOPE_IOC_BUFFER_ALLOC, &granted);
	if (err)
		return err;
	dev->buffer = granted;
	data = mmap(NULL, granted.size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, dev->fd, 0);
	if (data == MAP_FAILED)
		return error_errno(errno, "%s: cannot map its buffer of %s", dev->bdf.text,
				   units_bytes(granted.size_bytes).text);
	dev->data = data;
	return 0;
}

int chardev_fetch(struct chardev *dev, unsigned long request, void **data, size_t *len)
{
	struct dpuscope_blob blob = { .len = 4096 };
	size_t room;
	int err;

	*data = NULL;
	do {
		room = blob.len;
		free(*data);
		*data = calloc(room, 1);
		blob.data = (uintptr_t)*data;
		err = *data ? chardev_call(dev, request, &blob) :
			      error_errno(ENOMEM, "%s: cannot describe its buffer", dev->bdf.text);
	} while (!err && blob.len > room);
	if (err) {
		free(*data);
		*data = NULL;
	}
	*len = blob.len;
	return err;
}
