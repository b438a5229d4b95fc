/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DPUSCOPE_CHARDEV_JOB_H
#define DPUSCOPE_CHARDEV_JOB_H

#include "core/device.h"

/* JOB_START, JOB_RUN and JOB_LATENCY. Each converts its argument, and calls the core. */
int dpuscope_chardev_start(struct dpuscope_device *dev, const void *owner,
			   struct dpuscope_job_start *start, struct dpuscope_error *err);
int dpuscope_chardev_run(struct dpuscope_device *dev, const void *owner, struct dpuscope_run *run,
			 struct dpuscope_error *err);
int dpuscope_chardev_latency(struct dpuscope_device *dev, const void *owner,
			     struct dpuscope_job_latency *latency, struct dpuscope_error *err);

int dpuscope_chardev_histogram(struct dpuscope_device *dev, const void *owner,
			       const struct dpuscope_job_histogram *asked,
			       struct dpuscope_error *err);

/* The form of @call that ends in _ATTRS. It reads and writes the user's array. */
int dpuscope_chardev_attrs(struct dpuscope_device *dev, const void *owner,
			   const struct dpuscope_call *call, struct dpuscope_job_attrs *list,
			   struct dpuscope_error *err);

static inline int dpuscope_chardev_bad_address(struct dpuscope_error *err)
{
	return dpuscope_error_set(err, -EFAULT, "the argument has a bad address");
}

#endif
