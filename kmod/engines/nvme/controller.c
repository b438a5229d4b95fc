// SPDX-License-Identifier: GPL-2.0
/* Enables, disables and polls an NVMe controller through its registers. */
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/ktime.h>
#include <linux/sched/signal.h>

#include "controller.h"

#define ADMIN_ENTRIES	32U
/* A longer ring needs more contiguous memory than a busy host has. */
#define MAX_ENTRIES	4096U
/* Entries beyond the depth let completions accumulate before a doorbell is needed. */
#define SPARE_ENTRIES	128U
/* An MQES of 0 is invalid. The controllers that are known to report it take this many. */
#define ASSUMED_ENTRIES	64U
#define STOP_GRACE_MS	5000
#define SPIN_NS		(2 * NSEC_PER_MSEC)

static u32 read_status(const struct dnvme_controller *ctrl)
{
	return readl(ctrl->regs + DNVME_REG_CSTS);
}

static u32 doorbell_stride(const struct dnvme_controller *ctrl)
{
	return 4U << FIELD_GET(DNVME_CAP_DSTRD, ctrl->cap);
}

/* Returns how many queue pairs have their doorbells within the BAR, with the admin queue. */
static u32 count_doorbells(const struct dnvme_controller *ctrl)
{
	u64 room = ctrl->regs_bytes - DNVME_REG_DOORBELLS;

	return min_t(u64, div_u64(room, 2 * doorbell_stride(ctrl)), DNVME_MAX_QUEUES + 1);
}

const char *dnvme_controller_fault(const struct dnvme_controller *ctrl)
{
	u32 status = read_status(ctrl);

	if (status == U32_MAX)
		return "is gone";
	if (status & DNVME_CSTS_CFS)
		return "reports a fatal error";
	return status & DNVME_CSTS_RDY ? NULL : "was reset";
}

u32 dnvme_controller_entries(const struct dnvme_controller *ctrl, u32 depth)
{
	return min_t(u32, roundup_pow_of_two(depth + SPARE_ENTRIES), ctrl->max_depth + 1);
}

int dnvme_controller_alloc_queue(struct dnvme_controller *ctrl, struct dnvme_queue *q, u16 id,
				 u32 depth)
{
	q->id = id;
	q->depth = depth;
	q->entries = id ? dnvme_controller_entries(ctrl, depth) :
			  min(ADMIN_ENTRIES, ctrl->max_depth + 1);
	q->sq_doorbell = ctrl->regs + DNVME_REG_DOORBELLS + 2 * id * doorbell_stride(ctrl);
	q->cq_doorbell = q->sq_doorbell + doorbell_stride(ctrl);
	return dnvme_queue_alloc(q, ctrl->dev);
}

static int check_capabilities(struct dnvme_controller *ctrl, struct dpuscope_error *err)
{
	if (ctrl->regs_bytes <= DNVME_REG_DOORBELLS)
		return dnvme_error(ctrl, err, -ENODEV, "BAR 0 is too small for an NVMe controller");
	ctrl->cap = lo_hi_readq(ctrl->regs + DNVME_REG_CAP);
	if (ctrl->cap == U64_MAX)
		return dnvme_error(ctrl, err, -ENODEV, "the controller is gone");
	/* One that claims no command set at all is taken to have the usual one. */
	if ((ctrl->cap & (DNVME_CAP_CSS_NVM | DNVME_CAP_CSS_SEVERAL | DNVME_CAP_CSS_NO_IO)) ==
	    DNVME_CAP_CSS_NO_IO)
		return dnvme_error(ctrl, err, -EOPNOTSUPP,
				   "the controller takes only admin commands, so it has no Read or Write");
	if (ctrl->cap & DNVME_CAP_MPSMIN)
		return dnvme_error(ctrl, err, -EOPNOTSUPP,
				   "the controller's smallest page is %u KiB; the nvme engine needs 4 KiB",
				   4U << FIELD_GET(DNVME_CAP_MPSMIN, ctrl->cap));
	if (count_doorbells(ctrl) < 2)
		return dnvme_error(ctrl, err, -ENODEV,
				   "doorbells %u bytes apart leave no room for an I/O queue in BAR 0",
				   doorbell_stride(ctrl));
	return 0;
}

int dnvme_controller_init(struct dnvme_controller *ctrl, struct dpuscope_error *err)
{
	int ret = check_capabilities(ctrl, err);

	if (ret)
		return ret;
	/* MQES counts entries from zero, and a ring holds one command fewer than its entries. */
	ctrl->max_depth = FIELD_GET(DNVME_CAP_MQES, ctrl->cap) ?: ASSUMED_ENTRIES - 1;
	ctrl->max_depth = min(ctrl->max_depth, MAX_ENTRIES - 1);
	ctrl->quirks = dnvme_quirks_of(ctrl->vendor, ctrl->device, NULL);
	ctrl->admin_timeout_ms = DNVME_ADMIN_TIMEOUT_MS;
	ctrl->stop_grace_ms = STOP_GRACE_MS;

	ctrl->page = dma_alloc_coherent(ctrl->dev, DNVME_PAGE_BYTES, &ctrl->page_addr,
					GFP_KERNEL | __GFP_NOWARN);
	if (!ctrl->page || dnvme_controller_alloc_queue(ctrl, &ctrl->admin, 0, 1)) {
		dnvme_controller_destroy(ctrl);
		return dnvme_error(ctrl, err, -ENOMEM, "no memory for the admin queue");
	}
	return 0;
}

void dnvme_controller_destroy(struct dnvme_controller *ctrl)
{
	dnvme_queue_free(&ctrl->admin, ctrl->dev);
	if (ctrl->page)
		dma_free_coherent(ctrl->dev, DNVME_PAGE_BYTES, ctrl->page, ctrl->page_addr);
	ctrl->page = NULL;
}

/* Controllers are tested against Linux's driver, which rounds up to whole seconds. */
static unsigned int units_to_ms(u32 units)
{
	return roundup(max(units, 1U) * DNVME_TIMEOUT_UNIT_MS, MSEC_PER_SEC);
}

static unsigned int ready_timeout_ms(const struct dnvme_controller *ctrl)
{
	return units_to_ms(FIELD_GET(DNVME_CAP_TO, ctrl->cap));
}

/* The task first waits 1 s, which a healthy controller seldom needs. Giving up means a reset. */
bool dnvme_controller_interrupted(const struct dnvme_controller *ctrl, u64 since_ns)
{
	return signal_pending(ctrl->binder ?: current) && ktime_get_ns() - since_ns > NSEC_PER_SEC;
}

/*
 * Giving up on a stop leaks the DMA memory. So only a kill may cause that, except in the probe,
 * when the controller has been given just a few pages.
 */
static bool may_abandon(const struct dnvme_controller *ctrl)
{
	if (ctrl->binder)
		return signal_pending(ctrl->binder);
	/* When an exiting program closes its files, its fatal signal is no longer pending. */
	return fatal_signal_pending(current) || (current->flags & PF_EXITING);
}

static int wait_status(const struct dnvme_controller *ctrl, u32 mask, u32 value,
		       unsigned int timeout_ms, const char *what, struct dpuscope_error *err)
{
	bool starting = value == DNVME_CSTS_RDY;
	u64 start_ns = ktime_get_ns();

	for (;;) {
		u64 waited_ms = div_u64(ktime_get_ns() - start_ns, NSEC_PER_MSEC);
		u32 status = read_status(ctrl);

		if (status == U32_MAX)
			return dnvme_error(ctrl, err, -ENODEV, "the controller is gone");
		if ((status & mask) == value)
			return 0;
		if (starting ? dnvme_controller_interrupted(ctrl, start_ns) :
			       may_abandon(ctrl) && waited_ms >= ctrl->stop_grace_ms)
			return dnvme_error(ctrl, err, -EINTR,
					   "interrupted while waiting for the controller to %s",
					   what);
		/* A fatal error from before the reset may show until the controller is ready. */
		if (waited_ms >= timeout_ms && starting && (status & DNVME_CSTS_CFS))
			return dnvme_error(ctrl, err, -EIO,
					   "the controller reports a fatal error as it starts");
		if (waited_ms >= timeout_ms)
			return dnvme_error(ctrl, err, -ETIMEDOUT,
					   "the controller did not %s within %u ms; check its service on the DPU, or power-cycle it",
					   what, timeout_ms);
		usleep_range(1000, 2000);
	}
}

/* This skips the shutdown, which could do DMA through a previous driver's stale queues. */
static int clear_enable(struct dnvme_controller *ctrl, const char *what, struct dpuscope_error *err)
{
	u32 config = readl(ctrl->regs + DNVME_REG_CC);

	if (config != U32_MAX) {
		writel(config & ~(DNVME_CC_EN | DNVME_CC_SHN), ctrl->regs + DNVME_REG_CC);
		if (ctrl->quirks & DNVME_QUIRK_SETTLES)
			msleep(DNVME_SETTLE_MS);
	}
	return wait_status(ctrl, DNVME_CSTS_RDY, 0, ready_timeout_ms(ctrl), what, err);
}

int dnvme_controller_disable(struct dnvme_controller *ctrl, struct dpuscope_error *err)
{
	int ret;

	ctrl->running = false;
	ret = clear_enable(ctrl, "stop", err);
	if (ret != -ETIMEDOUT || !ctrl->reset_function(ctrl))
		return ret;
	return clear_enable(ctrl, "stop, after a function level reset,", err);
}

/* A controller with several command sets need not offer the NVM command set alone. */
static u32 settings(const struct dnvme_controller *ctrl)
{
	return DNVME_CC_SETTINGS | (ctrl->cap & DNVME_CAP_CSS_SEVERAL ? DNVME_CC_CSS_ALL : 0);
}

/* CAP.TO may change once CC is written, and CRTO can hold longer timeouts than CAP.TO. */
static unsigned int enable_timeout_ms(struct dnvme_controller *ctrl)
{
	u32 units = 0;

	ctrl->cap &= ~DNVME_CAP_TO;
	ctrl->cap |= lo_hi_readq(ctrl->regs + DNVME_REG_CAP) & DNVME_CAP_TO;
	if (ctrl->cap & DNVME_CAP_CRWMS)
		units = FIELD_GET(DNVME_CRTO_CRWMT, readl(ctrl->regs + DNVME_REG_CRTO));
	return max(ready_timeout_ms(ctrl), units_to_ms(units));
}

int dnvme_controller_enable(struct dnvme_controller *ctrl, struct dpuscope_error *err)
{
	u32 last = ctrl->admin.entries - 1;
	unsigned int timeout_ms;
	int ret;

	dnvme_queue_reset(&ctrl->admin);
	writel(last << 16 | last, ctrl->regs + DNVME_REG_AQA);
	lo_hi_writeq(ctrl->admin.sq_addr, ctrl->regs + DNVME_REG_ASQ);
	lo_hi_writeq(ctrl->admin.cq_addr, ctrl->regs + DNVME_REG_ACQ);
	writel(settings(ctrl), ctrl->regs + DNVME_REG_CC);
	timeout_ms = enable_timeout_ms(ctrl);
	writel(settings(ctrl) | DNVME_CC_EN, ctrl->regs + DNVME_REG_CC);

	ret = wait_status(ctrl, DNVME_CSTS_RDY, DNVME_CSTS_RDY, timeout_ms, "become ready", err);
	if (ret)
		return ret;
	ctrl->running = true;
	ctrl->max_queues = count_doorbells(ctrl) - 1;
	return dnvme_admin_configure(ctrl, err);
}

int dnvme_controller_shutdown(struct dnvme_controller *ctrl, struct dpuscope_error *err)
{
	ctrl->running = false;
	writel(settings(ctrl) | DNVME_CC_EN | DNVME_CC_SHN_NORMAL, ctrl->regs + DNVME_REG_CC);
	return wait_status(ctrl, DNVME_CSTS_SHST, DNVME_CSTS_SHST_DONE, ctrl->shutdown_ms,
			   "shut down", err);
}

int dnvme_controller_poll(const struct dnvme_controller *ctrl, struct dnvme_queue *q,
			  u64 since_ns, unsigned int timeout_ms, struct dnvme_outcome *out)
{
	u64 waited_ns = ktime_get_ns() - since_ns;
	int ret = dnvme_queue_take(q, out);

	if (ret)
		return ret;
	if (waited_ns < SPIN_NS) {
		cond_resched();
		return 0;
	}
	if (dnvme_controller_fault(ctrl))
		return -EIO;
	if (waited_ns > (u64)timeout_ms * NSEC_PER_MSEC)
		return -ETIMEDOUT;
	usleep_range(200, 1000);
	return 0;
}
