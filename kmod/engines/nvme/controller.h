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

/* Both directions at the most queues. */
#define DNVME_MAX_QUEUES	(DPUSCOPE_NR_DIRECTIONS * DPUSCOPE_MAX_QUEUES)
/* Controllers without a limit of their own have been tested with no more than this. */
#define DNVME_MAX_OP_PAGES	1024
#define DNVME_ADMIN_TIMEOUT_MS	30000
#define DNVME_POLLED		(-1)

/**
 * struct dnvme_controller - the caller sets the first three, and zeroes the rest
 * @dev: does the DMA, and names the controller in errors
 * @regs: BAR 0
 * @regs_bytes: its length
 * @cap: the CAP register
 * @admin: one command at a time
 * @admin_timeout_ms: for each
 * @stop_grace_ms: how long a task that was killed still waits for it to stop
 * @page: takes Identify data
 * @page_addr: the controller's view of it
 * @running: it is enabled, and has answered every admin command. Otherwise only
 *	dnvme_controller_disable() makes sure that it has stopped
 * @max_queues: this and the rest come from enabling it: I/O queue pairs
 * @max_depth: commands in flight on each
 * @max_op_bytes: MDTS
 * @shutdown_ms: how long it may take over that
 * @model: printable
 */
struct dnvme_controller {
	struct device *dev;
	void __iomem *regs;
	u64 regs_bytes;

	u64 cap;
	struct dnvme_queue admin;
	unsigned int admin_timeout_ms;
	unsigned int stop_grace_ms;
	void *page;
	dma_addr_t page_addr;
	bool running;

	u32 max_queues;
	u32 max_depth;
	u32 max_op_bytes;
	unsigned int shutdown_ms;
	char model[41];
};

struct dnvme_namespace {
	u32 id;
	u32 block_shift;
	u64 blocks;
};

/* Checks CAP and allocates, writing no register. */
int dnvme_controller_init(struct dnvme_controller *ctrl, struct dpuscope_error *err);
/* Only once it has stopped. */
void dnvme_controller_destroy(struct dnvme_controller *ctrl);

/* Forgets all queues. Returns 0 once it has stopped, -ENODEV if it is gone, or another -errno. */
int dnvme_controller_disable(struct dnvme_controller *ctrl, struct dpuscope_error *err);
/* It is disabled, and may do DMA. A fatal signal ends the wait. Disable it on failure. */
int dnvme_controller_enable(struct dnvme_controller *ctrl, struct dpuscope_error *err);
/* Has a running controller make its data safe from a loss of power. Disable it next. */
int dnvme_controller_shutdown(struct dnvme_controller *ctrl, struct dpuscope_error *err);

/* What is wrong, such as "is gone", or NULL. It reads a register, which spoils timing. */
const char *dnvme_controller_fault(const struct dnvme_controller *ctrl);

/* Sets up a zeroed @q in host memory. @depth is at most max_depth. */
int dnvme_controller_alloc_queue(struct dnvme_controller *ctrl, struct dnvme_queue *q, u16 id,
				 u32 depth);

/*
 * One step of a wait for @q, which began at @since_ns: it spins at first, and
 * then sleeps. Returns what dnvme_queue_take() does, or -EIO if the controller
 * has a fault, or -ETIMEDOUT after @timeout_ms.
 */
int dnvme_controller_poll(const struct dnvme_controller *ctrl, struct dnvme_queue *q,
			  u64 since_ns, unsigned int timeout_ms, struct dnvme_outcome *out);

/* Learns the controller's limits, as the last step of enabling it. */
int dnvme_admin_configure(struct dnvme_controller *ctrl, struct dpuscope_error *err);
/* The active namespace with the lowest id, if its format is one that the engine can use. */
int dnvme_admin_find_namespace(struct dnvme_controller *ctrl, struct dnvme_namespace *ns,
			       struct dpuscope_error *err);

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
