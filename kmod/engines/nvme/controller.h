/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An NVMe controller: its registers and its admin queue. This knows nothing of
 * PCI, so that tests can give it registers in memory. The caller serializes
 * everything, and all but dnvme_controller_fault() may sleep.
 */
#ifndef DNVME_CONTROLLER_H
#define DNVME_CONTROLLER_H

#include "core/error.h"
#include "queue.h"
#include "quirks.h"

/* A job needs at most this many I/O queues. */
#define DNVME_MAX_QUEUES	(DPUSCOPE_NR_DIRECTIONS * DPUSCOPE_MAX_QUEUES)
/* This caps an operation even if MDTS is unlimited, since longer ones are little tested. */
#define DNVME_MAX_OP_PAGES	1024
#define DNVME_ADMIN_TIMEOUT_MS	60000
#define DNVME_POLLED		(-1)

/* The caller sets the members up to @reset_function, and zeroes the rest. */
struct dnvme_controller {
	struct device *dev;		/* does the DMA, and names the controller in errors */
	void __iomem *regs;		/* BAR 0 */
	u64 regs_bytes;
	u16 vendor;			/* the function's PCI ids */
	u16 device;
	/* Resets the whole function, and leaves its DMA off. Returns false if it could not. */
	bool (*reset_function)(struct dnvme_controller *ctrl);

	u64 cap;
	u32 quirks;			/* DNVME_QUIRK_* */
	struct dnvme_queue admin;	/* holds one command at a time */
	unsigned int admin_timeout_ms;
	unsigned int stop_grace_ms;	/* how long a killed task still waits for a stop */
	/* During the probe, which may run in a kworker: the task that waits for it. Else NULL. */
	struct task_struct *binder;
	void *page;			/* receives Identify data */
	dma_addr_t page_addr;
	/*
	 * It is enabled, and has answered every admin command. If this is false, only
	 * dnvme_controller_disable() makes sure that it has stopped.
	 */
	bool running;

	u32 max_queues;			/* I/O queue pairs, known once it is enabled */
	u32 max_depth;			/* the most commands in flight on a queue */
	u32 max_op_bytes;		/* MDTS, known once it is enabled */
	unsigned int shutdown_ms;	/* the timeout for a shutdown */
	u32 nr_namespaces;		/* the highest id that a namespace may have */
	char model[41];			/* has only printable characters, as has @serial */
	char serial[21];
};

struct dnvme_namespace {
	u32 id;
	u32 block_shift;
	u64 blocks;
};

/* Checks CAP and allocates the admin queue. It writes no register. */
int dnvme_controller_init(struct dnvme_controller *ctrl, struct dpuscope_error *err);
/* The controller must have stopped. */
void dnvme_controller_destroy(struct dnvme_controller *ctrl);

/*
 * Drops all queues. If the controller does not stop in time, this resets its function.
 * Returns 0 once it has stopped, -ENODEV if it is gone, or another -errno.
 */
int dnvme_controller_disable(struct dnvme_controller *ctrl, struct dpuscope_error *err);
/*
 * The controller must be disabled, with DMA allowed. A signal ends the wait. If this fails,
 * the caller must disable the controller again.
 */
int dnvme_controller_enable(struct dnvme_controller *ctrl, struct dpuscope_error *err);
/* Makes a running controller save its data against a loss of power. Disable it afterwards. */
int dnvme_controller_shutdown(struct dnvme_controller *ctrl, struct dpuscope_error *err);

/* Returns true if the task that has waited since @since_ns has a signal, and should give up. */
bool dnvme_controller_interrupted(const struct dnvme_controller *ctrl, u64 since_ns);

/* Returns the fault, such as "is gone", or NULL. Its register read would distort a run's time. */
const char *dnvme_controller_fault(const struct dnvme_controller *ctrl);

/* Returns the length of the rings of an I/O queue of @depth. */
u32 dnvme_controller_entries(const struct dnvme_controller *ctrl, u32 depth);

/* Sets up a zeroed @q in host memory. @depth is at most max_depth. */
int dnvme_controller_alloc_queue(struct dnvme_controller *ctrl, struct dnvme_queue *q, u16 id,
				 u32 depth);

/*
 * Does one step of a wait for @q that began at @since_ns. The wait spins at first, and then sleeps.
 * Returns what dnvme_queue_take() does, or -EIO if the controller has a fault, or -ETIMEDOUT after
 * @timeout_ms.
 */
int dnvme_controller_poll(const struct dnvme_controller *ctrl, struct dnvme_queue *q,
			  u64 since_ns, unsigned int timeout_ms, struct dnvme_outcome *out);

/* Reads the controller's limits, as the last step of enabling it. */
int dnvme_admin_configure(struct dnvme_controller *ctrl, struct dpuscope_error *err);
/*
 * Finds the active namespace @id. An @id of 0 stands for the lowest, which must be the only one
 * if the caller @writes. Fails if the engine cannot use the namespace's format.
 */
int dnvme_admin_find_namespace(struct dnvme_controller *ctrl, u32 id, bool writes,
			       struct dnvme_namespace *ns, struct dpuscope_error *err);

/*
 * @vector is an MSI-X vector, or DNVME_POLLED. If either call fails, the
 * controller may hold the queue's memory until it is disabled.
 */
int dnvme_admin_create_queue(struct dnvme_controller *ctrl, struct dnvme_queue *q, int vector,
			     struct dpuscope_error *err);
int dnvme_admin_delete_queue(struct dnvme_controller *ctrl, struct dnvme_queue *q,
			     struct dpuscope_error *err);

#define dnvme_error(ctrl, err, code, fmt, ...) \
	dpuscope_error_set(err, code, "%s: " fmt, dev_name((ctrl)->dev), ##__VA_ARGS__)

#endif
