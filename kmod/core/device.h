/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A bound PCI function.
 *
 * Locks, outermost first:
 *	the bind lock		users' bind and unbind requests (bind.c)
 *	the PCI device lock	held around a pci_driver's probe and remove
 *	the registry lock	the list of devices, and which engine each has
 *	work_lock		the buffer and the job; held for as long as a run
 *	state_lock		what queries and aborts need; never held for long
 */
#ifndef DPUSCOPE_DEVICE_H
#define DPUSCOPE_DEVICE_H

#include <linux/atomic.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "error.h"
#include "uapi/dpuscope_ioctl.h"

#define DPUSCOPE_MAX_DEVICES	1024

struct dpuscope_engine;
struct dpuscope_job;
struct pci_dev;

/**
 * struct dpuscope_attachment - what an engine tells the core about a function
 * @priv: the engine's own
 * @dma_dev: maps the buffers; NULL for a software device
 * @path: what moves the bytes, such as "roce"
 * @via: the RDMA device, the controller's model or the like; may be empty
 * @emulated: its figures say nothing about hardware
 */
struct dpuscope_attachment {
	void *priv;
	struct device *dma_dev;
	char path[DPUSCOPE_NAME_LEN];
	char via[2 * DPUSCOPE_NAME_LEN];
	bool emulated;
};

/* What runs have moved since bind, warm-up included. These only grow. */
struct dpuscope_totals {
	u64 bytes[DPUSCOPE_NR_DIRECTIONS];
	u64 ops[DPUSCOPE_NR_DIRECTIONS];
	u64 errors;
	u64 busy_ns;
};

/**
 * struct dpuscope_device - a bound function; it may outlive its binding
 * @pdev: referenced for as long as this lives
 * @index: the N of dpuscopeN
 * @engine: NULL for none. This and the next four change under both work_lock
 *	and state_lock, so either is enough to read them
 * @attachment: the engine's
 * @owner: whoever has @buffer
 * @buffer: or NULL
 * @job: or NULL
 * @wait: woken when the job fails or the device halts; see dpuscope_job_wait()
 */
struct dpuscope_device {
	struct pci_dev *pdev;
	u32 index;
	const struct dpuscope_engine *engine;
	struct dpuscope_attachment attachment;
	const void *owner;
	struct dpuscope_buffer *buffer;
	struct dpuscope_job *job;
	wait_queue_head_t wait;

	/* private: to the core */
	struct kref ref;
	struct list_head entry;
	struct mutex work_lock;		/* see above */
	spinlock_t state_lock;		/* see above; taken with interrupts off */
	struct mutex map_lock;		/* keeps buffer for those who cannot wait for a run */
	const char *halted;		/* why nothing may start; state_lock */
	bool made_by_probe;		/* goes when its engine does; registry lock */
	char previous_driver[DPUSCOPE_NAME_LEN];	/* state_lock */

	atomic64_t bytes[DPUSCOPE_NR_DIRECTIONS];
	atomic64_t ops[DPUSCOPE_NR_DIRECTIONS];
	atomic64_t errors;
	u64 busy_ns;			/* in finished runs; state_lock */
	u64 busy_since_ns;		/* the start of the current run, or 0; state_lock */

	struct work_struct receive_work;
	bool receiving;			/* state_lock */
	struct dpuscope_received received;	/* work_lock */

	/* private: to the interfaces */
	struct dpuscope_node *node;
	struct dpuscope_debugfs *debugfs;
};

/* A consistent copy of a device's state, for queries. */
struct dpuscope_status {
	char engine[DPUSCOPE_NAME_LEN];
	char previous_driver[DPUSCOPE_NAME_LEN];
	struct dpuscope_attachment attachment;
	const char *state;
	u64 buffer_bytes;
	bool needs_agent;
	bool self_driven;
};

/* These two do not wait for a run, and work in any context but NMI. */
void dpuscope_device_status(struct dpuscope_device *dev, struct dpuscope_status *status);
void dpuscope_device_totals(struct dpuscope_device *dev, struct dpuscope_totals *totals);

const char *dpuscope_device_name(const struct dpuscope_device *dev);

/* Referenced, or NULL. _next gives the bound device with the lowest index from @index on. */
struct dpuscope_device *dpuscope_device_find(const struct pci_dev *pdev);
struct dpuscope_device *dpuscope_device_next(u32 index);
void dpuscope_device_get(struct dpuscope_device *dev);
void dpuscope_device_put(struct dpuscope_device *dev);

/**
 * struct dpuscope_interface - something that exists once for each device
 * @add: the device was bound; failure undoes the bind
 * @engine_changed: optional
 * @remove: the device is being unbound. Its job has been aborted
 *
 * All are called under the registry lock, and may sleep.
 */
struct dpuscope_interface {
	int (*add)(struct dpuscope_device *dev);
	void (*engine_changed)(struct dpuscope_device *dev);
	void (*remove)(struct dpuscope_device *dev);
};

#endif
