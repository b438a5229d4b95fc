/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A device's buffer and jobs, for the interfaces. An owner is any pointer that
 * stands for one user. Allocating makes it the owner, and others then get
 * -EBUSY, as does a second call while one is under way.
 *
 * All of these sleep, take kernel pointers, and fill in @err when they fail.
 */
#ifndef DPUSCOPE_OWNER_H
#define DPUSCOPE_OWNER_H

#include "device.h"
#include "uapi/dpuscope_histogram.h"
#include "text.h"

struct vm_area_struct;

/* Replaces any buffer that @owner has, unless the new size is refused outright. */
int dpuscope_owner_alloc(struct dpuscope_device *dev, const void *owner,
			 struct dpuscope_buffer_params *params, struct dpuscope_error *err);
/* Succeeds if there is no buffer. */
int dpuscope_owner_free(struct dpuscope_device *dev, const void *owner,
			struct dpuscope_buffer_freed *freed, struct dpuscope_error *err);
/* @owner is going, and has no call under way. */
void dpuscope_owner_leave(struct dpuscope_device *dev, const void *owner);

int dpuscope_owner_peer(struct dpuscope_device *dev, const void *owner,
			struct dpuscope_peer *peer, struct dpuscope_error *err);
int dpuscope_owner_start(struct dpuscope_device *dev, const void *owner,
			 struct dpuscope_setup *start, struct dpuscope_error *err);
int dpuscope_owner_run(struct dpuscope_device *dev, const void *owner,
		       struct dpuscope_run_figures *run, struct dpuscope_error *err);
int dpuscope_owner_latency(struct dpuscope_device *dev, const void *owner,
			   struct dpuscope_latency_figures *latency, struct dpuscope_error *err);
/* @to must be zeroed. */
int dpuscope_owner_histogram(struct dpuscope_device *dev, const void *owner, u32 direction,
			     struct dpuscope_histogram *to, struct dpuscope_error *err);
int dpuscope_owner_end(struct dpuscope_device *dev, const void *owner, struct dpuscope_error *err);
/* A job of one run, whose results go to the device's outcome. Size 0 is the whole buffer. */
int dpuscope_owner_transfer(struct dpuscope_device *dev, const void *owner,
			    const struct dpuscope_params *params,
			    const struct dpuscope_run_figures *run, struct dpuscope_error *err);
int dpuscope_owner_received(struct dpuscope_device *dev, const void *owner,
			    struct dpuscope_received *received, struct dpuscope_error *err);
int dpuscope_owner_recheck(struct dpuscope_device *dev, const void *owner,
			   struct dpuscope_error *err);

/* These do not wait for a run. Read and write return the bytes copied. */
int dpuscope_contents_sync(struct dpuscope_device *dev, const void *owner, u32 target,
			   struct dpuscope_error *err);
ssize_t dpuscope_contents_read(struct dpuscope_device *dev, const void *owner, u64 offset,
			       void *data, size_t len, struct dpuscope_error *err);
ssize_t dpuscope_contents_write(struct dpuscope_device *dev, const void *owner, u64 offset,
				const void *data, size_t len, struct dpuscope_error *err);
int dpuscope_contents_mmap(struct dpuscope_device *dev, const void *owner,
			   struct vm_area_struct *vma, struct dpuscope_error *err);
/* What descriptor.bin and buffer.json hold. With a NULL @owner, anyone's. */
int dpuscope_contents_descriptor(struct dpuscope_device *dev, const void *owner,
				 struct dpuscope_text *out, struct dpuscope_error *err);
int dpuscope_contents_info(struct dpuscope_device *dev, const void *owner,
			   struct dpuscope_text *out, struct dpuscope_error *err);
/* Returns the file descriptor of a new channel; see DPUSCOPE_IOC_CHANNEL_OPEN. */
int dpuscope_contents_channel(struct dpuscope_device *dev, const void *owner,
			      struct dpuscope_error *err);

/* For the core: 0 if @owner has the buffer of a live device. Needs state_lock. */
int dpuscope_owner_check(struct dpuscope_device *dev, const void *owner,
			 struct dpuscope_error *err);

#endif
