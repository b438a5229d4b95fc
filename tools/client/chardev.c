// SPDX-License-Identifier: GPL-2.0
/* Makes the ioctls of /dev/dpuscopeN. */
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
#include "common/released.h"

/* This is several times what a call returns, so that a newer module's answer fits too. */
#define MAX_ATTRS	256
#define MAP_ALIGN	(2UL << 20)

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

/* The call fails if the device has gone, and gives no time if the buffer is already freed. */
void chardev_free(struct chardev *dev)
{
	struct dpuscope_buffer_freed freed = {};

	if (!ioctl(dev->fd, DPUSCOPE_IOC_BUFFER_FREE, &freed) && freed.unmap_ns)
		dev->unmap_ns = freed.unmap_ns;
}

void chardev_close(struct chardev *dev)
{
	if (dev->fd < 0)
		return;
	if (dev->data) {
		munmap(dev->data, dev->buffer.size_bytes);
		chardev_free(dev);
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

/* Leaving out defaults lets an older module refuse only what was really asked of it. */
static int call_with_attrs(struct chardev *dev, const struct dpuscope_call *call, void *object)
{
	struct dpuscope_job_attr attrs[MAX_ATTRS] = {};
	struct dpuscope_job_attrs arg = { .data = (uintptr_t)attrs, .room = MAX_ATTRS };
	uint32_t nr = dpuscope_fields_to_attrs(call->params, object, attrs, 0, MAX_ATTRS);
	int err;

	for (uint32_t i = 0; i < nr && i < MAX_ATTRS; i++)
		if (attrs[i].number != dpuscope_field_find(call->params, attrs[i].name)->fallback)
			attrs[arg.nr++] = attrs[i];
	err = chardev_call(dev, call->request, &arg);
	for (uint32_t i = 0; i < arg.nr && i < MAX_ATTRS; i++) {
		dpuscope_fields_take_attr(call->params, object, &attrs[i]);
		dpuscope_fields_take_attr(call->results, object, &attrs[i]);
	}
	return err;
}

/* @carried is @object after a conversion to the older structure and back. */
static int check_carried(const struct dpuscope_call *call, const void *object, const void *carried)
{
	for (const struct dpuscope_field *field = call->params; field->name; field++)
		if (dpuscope_field_get(field, object) != dpuscope_field_get(field, carried))
			return error_set(EOPNOTSUPP,
					 "the loaded module is too old for the parameter %s; unload it, so that the new one is loaded",
					 field->key);
	return 0;
}

static int call_released(struct chardev *dev, const struct dpuscope_call *call, void *object)
{
	int err;

	if (call->request == DPUSCOPE_IOC_JOB_START_ATTRS) {
		struct dpuscope_job_start start = {};
		struct dpuscope_setup carried;

		dpuscope_setup_to_released(&start, object);
		dpuscope_setup_from_released(&carried, &start);
		err = check_carried(call, object, &carried) ?:
		      chardev_call(dev, DPUSCOPE_IOC_JOB_START, &start);
		dpuscope_setup_from_released(object, &start);
	} else if (call->request == DPUSCOPE_IOC_JOB_RUN_ATTRS) {
		struct dpuscope_run_figures carried;
		struct dpuscope_run run;

		dpuscope_run_to_released(&run, object);
		dpuscope_run_from_released(&carried, &run);
		err = check_carried(call, object, &carried) ?:
		      chardev_call(dev, DPUSCOPE_IOC_JOB_RUN, &run);
		dpuscope_run_from_released(object, &run);
	} else {
		struct dpuscope_job_latency latency = {};
		struct dpuscope_latency_figures carried;

		dpuscope_latency_to_released(&latency, object);
		dpuscope_latency_from_released(&carried, &latency);
		err = check_carried(call, object, &carried) ?:
		      chardev_call(dev, DPUSCOPE_IOC_JOB_LATENCY, &latency);
		dpuscope_latency_from_released(object, &latency);
	}
	return err;
}

int chardev_job_call(struct chardev *dev, const struct dpuscope_call *call, void *object)
{
	int err = dev->lacks_attrs ? -ENOTTY : call_with_attrs(dev, call, object);

	dev->lacks_attrs = err == -ENOTTY;
	return dev->lacks_attrs ? call_released(dev, call, object) : err;
}

int chardev_histogram(struct chardev *dev, unsigned int direction, struct dpuscope_histogram *to)
{
	struct dpuscope_job_histogram arg = { .data = (uintptr_t)to, .direction = direction };

	memset(to, 0, sizeof(*to));
	return chardev_call(dev, DPUSCOPE_IOC_JOB_HISTOGRAM, &arg);
}

/*
 * A key that is made on the mapping can use no pages larger than the mapping's alignment.
 * So find a free range, and ask for an aligned address in it. Any other address works too.
 */
static void *map_aligned(int fd, size_t len)
{
	char *range = mmap(NULL, len + MAP_ALIGN, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *hint = NULL;

	if (range != MAP_FAILED) {
		munmap(range, len + MAP_ALIGN);
		hint = range + -(uintptr_t)range % MAP_ALIGN;
	}
	return mmap(hint, len, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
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
	data = map_aligned(dev->fd, granted.size_bytes);
	if (data == MAP_FAILED)
		return error_errno(errno, "%s: cannot map its buffer of %s", dev->bdf.text,
				   units_bytes(granted.size_bytes).text);
	dev->data = data;
	return 0;
}

static int copy_descriptor(const struct chardev *dev, void **data, size_t *len)
{
	*len = dev->descriptor_len;
	*data = malloc(*len);
	if (!*data)
		return error_errno(ENOMEM, "%s: cannot describe its buffer", dev->bdf.text);
	memcpy(*data, dev->descriptor, *len);
	return 0;
}

int chardev_fetch(struct chardev *dev, unsigned long request, void **data, size_t *len)
{
	struct dpuscope_blob blob = { .len = 4096 };
	size_t room;
	int err;

	if (request == DPUSCOPE_IOC_DESCRIPTOR && dev->descriptor)
		return copy_descriptor(dev, data, len);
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
