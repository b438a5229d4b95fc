/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/dpuscopeN and its buffer. Failures are recorded in the kernel's own words. */
#ifndef DPUSCOPE_CLIENT_CHARDEV_H
#define DPUSCOPE_CLIENT_CHARDEV_H

#include "client/netlink.h"
#include "common/percentiles.h"

/**
 * struct chardev - an open device
 * @fd: the open file, or -1
 * @bdf: the function's address, for error texts
 * @buffer: what the kernel said of the buffer; it outlasts chardev_close()
 * @data: the buffer's mapping, or NULL
 * @unmap_ns: how long freeing the buffer took, or 0 if it has not been freed
 * @descriptor: the buffer's descriptor if the command made it, or NULL if the module has it
 * @descriptor_len: its length
 * @lacks_attrs: the module has none of the ioctls that end in _ATTRS
 */
struct chardev {
	int fd;
	struct bdf bdf;
	struct dpuscope_buffer_params buffer;
	unsigned char *data;
	uint64_t unmap_ns;
	const void *descriptor;
	size_t descriptor_len;
	bool lacks_attrs;
};

int chardev_open(struct chardev *dev, const struct device_info *info);

/* Frees the buffer, which lets the agent go. The mapping stays valid, as plain memory. */
void chardev_free(struct chardev *dev);

/* Unmaps the buffer, frees it and closes the device. Keeps the recorded error. */
void chardev_close(struct chardev *dev);

/* Allocates the buffer and maps it. */
int chardev_alloc(struct chardev *dev, const struct dpuscope_buffer_params *params);

/* Makes any DPUSCOPE_IOC_* call. Returns 0 or an error. */
int chardev_call(struct chardev *dev, unsigned long request, void *arg);

/*
 * Makes one of a job's three calls. @object is the structure of common/calls.h that @call
 * describes. It gets the results even if the call fails. With a module that has only the
 * older ioctls this uses those, and refuses a parameter that they cannot carry.
 */
int chardev_job_call(struct chardev *dev, const struct dpuscope_call *call, void *object);

/* Fetches the latencies that the job's latency call summed up. ENOTTY means an older module. */
int chardev_histogram(struct chardev *dev, unsigned int direction, struct dpuscope_histogram *to);

/* Fetches DPUSCOPE_IOC_DESCRIPTOR or DPUSCOPE_IOC_INFO. The caller frees *@data. */
int chardev_fetch(struct chardev *dev, unsigned long request, void **data, size_t *len);

#endif
