/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A bound PCI function.
 *
 * Locks, outermost first:
 *	the bind lock		users' bind and unbind requests (bind.c)
 *	the release lock	taking a function from one of our drivers (driver.c)
 *	the PCI device lock	held around a pci_driver's probe and remove
 *	the registry lock	the list of devices, and which engine each has
 *	halt_lock		keeps a device halted until its buffer is gone
 *	work_lock		the buffer and the job; held for as long as a run
 *	map_lock		the buffer, for those who cannot wait for a run. It nests
 *				inside mmap_lock, so nothing under it touches user memory
 *	state_lock		what queries and aborts need; never held for long
 *	busy_lock		the busy time. Nothing nests in it, so perf may take it
 */
#ifndef DPUSCOPE_DEVICE_H
#define DPUSCOPE_DEVICE_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "common/calls.h"
#include "error.h"

#define DPUSCOPE_MAX_DEVICES	1024

struct dpuscope_engine;
struct dpuscope_job;
struct pci_dev;

/**
 * struct dpuscope_attachment - what an engine tells the core about a function
 * @priv: the engine's own data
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
	u64 time_ns;	/* the moment up to which @busy_ns counts; it is never added up */
};

/* @sign is 1, or -1 to subtract. */
static inline void dpuscope_totals_add(struct dpuscope_totals *to,
				       const struct dpuscope_totals *more, s64 sign)
{
	int direction;

	for (direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++) {
		to->bytes[direction] += sign * more->bytes[direction];
		to->ops[direction] += sign * more->ops[direction];
	}
	to->errors += sign * more->errors;
	to->busy_ns += sign * more->busy_ns;
}

/* One CPU's share of the totals. */
struct dpuscope_moved {
	u64 bytes[DPUSCOPE_NR_DIRECTIONS];
	u64 ops[DPUSCOPE_NR_DIRECTIONS];
	u64 errors;
};

/*
 * @dma_bits is 0 if the user gave none. @via is the RDMA device that the user chose, or empty.
 * The core only keeps @previous_driver.
 */
struct dpuscope_bind_params {
	u32 dma_bits;
	char via[2 * DPUSCOPE_NAME_LEN];
	char previous_driver[DPUSCOPE_NAME_LEN];
};

/**
 * struct dpuscope_outcome - the buffer's last job of a single run
 * @valid: there has been such a job
 * @error: 0, or why it failed
 * @why: the failure in words
 * @path: the device's path when the job ran
 * @via: what the path went through then. For a disk, this is its model
 * @emulated: whether the device was emulated when the job ran
 * @start: how it was set up
 * @run: its results
 * @latency: by direction
 * @from_sender: a sender asked for the job
 * @hash: the XXH64 with which its to-host data was checked
 * @successes: such jobs that have succeeded on this buffer
 * @serial: changes with each such job, and with each new buffer
 */
struct dpuscope_outcome {
	bool valid;
	int error;
	struct dpuscope_error why;
	char path[DPUSCOPE_NAME_LEN];
	char via[2 * DPUSCOPE_NAME_LEN];
	bool emulated;
	struct dpuscope_setup start;
	struct dpuscope_run_figures run;
	struct dpuscope_percentiles latency[DPUSCOPE_NR_DIRECTIONS];
	bool from_sender;
	u64 hash;
	u64 successes;
	u64 serial;
};

/**
 * struct dpuscope_device - a bound function; it may outlive its binding
 * @pdev: referenced for as long as this lives
 * @index: the N of dpuscopeN
 * @engine: NULL for none. The members from here to @job change under both work_lock
 *	and state_lock, so either lock is enough to read them
 * @attachment: what the engine said about the function
 * @owner: whoever has @buffer
 * @buffer: the buffer, or NULL
 * @job: the current job, or NULL
 * @agents: the agents of @buffer, if the engine has any; see kmod/conversation/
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
	struct dpuscope_agents *agents;
	wait_queue_head_t wait;

	/* private: to the core */
	struct kref ref;
	struct mutex halt_lock;		/* see above */
	struct mutex work_lock;		/* see above */
	struct mutex map_lock;		/* see above */
	spinlock_t state_lock;		/* see above; taken with interrupts off */

	bool made_by_probe;		/* goes when its engine does; registry lock */
	bool published;			/* the engine knows the buffer; map_lock */
	bool stuck;			/* the device may still reach the buffer; work_lock */
	struct work_struct receive_work;
	struct dpuscope_moved __percpu *moved;

	raw_spinlock_t busy_lock;	/* for the two below; taken with interrupts off */
	u64 busy_ns;			/* in finished runs */
	u64 busy_since_ns;		/* the start of the current run, or 0 */

	/* private: under state_lock */
	struct dpuscope_bind_params bind_params;
	const char *halted;		/* why nothing may start */
	bool owner_busy;		/* an owner's call is under way */
	bool receiving;			/* senders are welcome */
	const void *evicted;		/* the owner that last lost its buffer */
	struct dpuscope_error evicted_why;
	struct dpuscope_outcome outcome;

	/* private: to the interfaces */
	struct dpuscope_node *node;
	struct dpuscope_debugfs *debugfs;
	struct dpuscope_watch *watch;
	const struct dpuscope_watcher *watcher;
	bool trace_ops;			/* single operations are trace events */
};

/* A consistent copy of a device's state, for queries. */
struct dpuscope_status {
	char engine[DPUSCOPE_NAME_LEN];
	char previous_driver[DPUSCOPE_NAME_LEN];
	struct dpuscope_attachment attachment;
	const char *state;
	u64 buffer_bytes;
	u32 dma_bits;
	bool needs_agent;
	bool self_driven;
};

/* These do not wait for a run, and may be called in any context but NMI. */
void dpuscope_device_outcome(struct dpuscope_device *dev, struct dpuscope_outcome *outcome);
u64 dpuscope_device_outcome_serial(struct dpuscope_device *dev);
void dpuscope_device_status(struct dpuscope_device *dev, struct dpuscope_status *status);
void dpuscope_device_totals(struct dpuscope_device *dev, struct dpuscope_totals *totals);

const char *dpuscope_device_name(const struct dpuscope_device *dev);

/* Both return a reference, or NULL. _next finds the first bound device from @index on. */
struct dpuscope_device *dpuscope_device_find(const struct pci_dev *pdev);
struct dpuscope_device *dpuscope_device_next(u32 index);
void dpuscope_device_get(struct dpuscope_device *dev);
void dpuscope_device_put(struct dpuscope_device *dev);

/**
 * struct dpuscope_interface - something that exists once for each device
 * @add: the device was bound; failure undoes the bind
 * @engine_changed: optional: the device has gained or lost an engine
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
