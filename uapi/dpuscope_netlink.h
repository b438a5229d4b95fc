/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink family: binding, configuration and queries. Anyone may
 * query; the rest needs CAP_SYS_ADMIN. Every refusal has an extack text.
 * Attributes in brackets are optional. In these names, a SLOT is one sampled counter.
 *
 * DPUSCOPE_CMD_GET	BDF, or a dump of all. Replies with a device.
 * DPUSCOPE_CMD_BIND	BDF, [ENGINE], [DMA_BITS], [PREVIOUS_DRIVER], [VIA]. VIA
 *			chooses among the function's RDMA devices. Replies
 *			with the device. EEXIST if it has that engine already,
 *			EBUSY if it is not idle or another driver holds it.
 * DPUSCOPE_CMD_UNBIND	BDF. Aborts whatever the device is doing.
 *
 * DPUSCOPE_CMD_SAMPLER_GET
 *	BDF. Replies with BDF, PERIOD_US, CONTROL, the four ENABLEs, SLOTS and
 *	[DEFAULT_SLOTS]. Sending that reply as a SAMPLER_SET restores the settings.
 * DPUSCOPE_CMD_SAMPLER_SET
 *	BDF and any attributes of that reply. Either all take effect, or none. SLOTS replaces all
 *	the counters, and DEFAULT_SLOTS overrides SLOTS. With CONTROL 1 the rest is applied before
 *	the start, and with CONTROL 0 after the stop. Changing the counters gives EBUSY if the
 *	sampler runs and is not being stopped. Replies as SAMPLER_GET does.
 * DPUSCOPE_CMD_OBSERVE
 *	BDF, [CONTROL]. Keeps the observer on until this socket is closed, or
 *	sends CONTROL 0, or the device is unbound. EOPNOTSUPP if this kernel
 *	has nothing to attach to.
 * DPUSCOPE_CMD_PROFILE_RESET
 *	BDF. Zeroes the profile. The totals do not change.
 *
 * The other commands are dumps. They cover the device that BDF names, or all devices if the
 * request has no BDF. Each message has a BDF, and the attributes below.
 *
 * DPUSCOPE_CMD_COUNTER_GET
 *	NAME, SOURCE, UNIT, MIN_PERIOD_US, [TOTAL], [CODE], [MEANING]. The preferred source comes
 *	first. TOTAL need not start at 0, and a driver may reset it. It is absent if the counter
 *	cannot be read now, as when the observer is off, and [UNKNOWN] then says why.
 *	Without CAP_SYS_ADMIN, an rdma or netdev TOTAL may be 0.1 s old.
 * DPUSCOPE_CMD_PROFILE_GET
 *	SOURCE, GROUP, NAME (the API), BUCKET, COUNT, BYTES, ERRORS. Empty rows
 *	are left out. The engine's groups are "send", "read" and "write", as
 *	the initiator sees it, and the observer's is "dma map".
 * DPUSCOPE_CMD_PROCESS_GET
 *	PID, START_NS, UID, COMM, [EXITED]. A process that has run jobs also has BUSY_NS,
 *	BYTES_TO_*, OPS_TO_*, ERRORS and [P99_NS], and one that has made DMA mappings has MAPPED_*
 *	and MAPS. All but P99_NS are totals. PID and START_NS together identify a process. A row
 *	stays for DPUSCOPE_PROCESS_LINGER_S after its process exits, unless the device runs short
 *	of its DPUSCOPE_MAX_PROCESSES rows. PID 0 stands for interrupts, and for processes that
 *	got no row. Without CAP_SYS_ADMIN, only the rows of the caller's own user are sent.
 *	Each row has TIME_NS, and the one whose job is in progress has the STATE "running".
 */
#ifndef _UAPI_DPUSCOPE_NETLINK_H
#define _UAPI_DPUSCOPE_NETLINK_H

#define DPUSCOPE_GENL_NAME	"dpuscope"
#define DPUSCOPE_GENL_VERSION	1

#define DPUSCOPE_NR_SLOTS		8
#define DPUSCOPE_MIN_PERIOD_US		100
#define DPUSCOPE_MAX_PERIOD_US		60000000

/* This counts the NUL. A label has letters, digits and "_-.:/", and is not a key such as "seq". */
#define DPUSCOPE_COUNTER_NAME_LEN	64

#define DPUSCOPE_MAX_PROCESSES		2048
#define DPUSCOPE_PROCESS_LINGER_S	300

/* Which engine total a counter corresponds to. These are also the engine's event codes. */
enum dpuscope_meaning {
	DPUSCOPE_MEANS_BYTES_TO_HOST = 1,
	DPUSCOPE_MEANS_BYTES_TO_DPU,
	DPUSCOPE_MEANS_OPS_TO_HOST,
	DPUSCOPE_MEANS_OPS_TO_DPU,
};

enum dpuscope_cmd {
	DPUSCOPE_CMD_UNSPEC,
	DPUSCOPE_CMD_GET,
	DPUSCOPE_CMD_BIND,
	DPUSCOPE_CMD_UNBIND,
	DPUSCOPE_CMD_SAMPLER_GET,
	DPUSCOPE_CMD_SAMPLER_SET,
	DPUSCOPE_CMD_OBSERVE,
	DPUSCOPE_CMD_COUNTER_GET,
	DPUSCOPE_CMD_PROFILE_GET,
	DPUSCOPE_CMD_PROFILE_RESET,
	DPUSCOPE_CMD_PROCESS_GET,

	__DPUSCOPE_CMD_MAX
};

enum dpuscope_attr {
	DPUSCOPE_A_UNSPEC,
	DPUSCOPE_A_PAD,
	DPUSCOPE_A_BDF,			/* string */
	DPUSCOPE_A_INDEX,		/* u32: the N of dpuscopeN */
	DPUSCOPE_A_ENGINE,		/* string; "none" by default */
	DPUSCOPE_A_DMA_BITS,		/* u32: the width of the device's addresses */
	DPUSCOPE_A_PREVIOUS_DRIVER,	/* string: the driver to give the function back to */
	DPUSCOPE_A_STATE,		/* string: idle, ready (it has a buffer) or running */
	DPUSCOPE_A_PATH,		/* string: what moves the bytes, such as "roce" */
	DPUSCOPE_A_VIA,			/* string: the RDMA device or the controller's model */
	DPUSCOPE_A_EMULATED,		/* flag */
	DPUSCOPE_A_NEEDS_AGENT,		/* flag */
	DPUSCOPE_A_SELF_DRIVEN,		/* flag: the device does its own DMA, and runs no jobs */
	DPUSCOPE_A_BUFFER_BYTES,	/* u64 */
	DPUSCOPE_A_BYTES_TO_HOST,	/* u64: BYTES_TO_HOST to BUSY_NS are totals since bind */
	DPUSCOPE_A_BYTES_TO_DPU,	/* u64 */
	DPUSCOPE_A_OPS_TO_HOST,		/* u64 */
	DPUSCOPE_A_OPS_TO_DPU,		/* u64 */
	DPUSCOPE_A_ERRORS,		/* u64 */
	DPUSCOPE_A_BUSY_NS,		/* u64 */

	DPUSCOPE_A_PERIOD_US,		/* u64 */
	DPUSCOPE_A_CONTROL,		/* u8: 1 is on and 0 is off, as for each ENABLE */
	DPUSCOPE_A_ENABLE_FTRACE,	/* u8: samples are trace events */
	DPUSCOPE_A_ENABLE_CONSOLE,	/* u8: samples go to the kernel log */
	DPUSCOPE_A_ENABLE_OBSERVER,	/* u8: the observer is on even if nothing else needs it */
	DPUSCOPE_A_SLOTS,		/* nest of SLOT, in order; set NLA_F_NESTED on both */
	DPUSCOPE_A_SLOT,		/* nest of enum dpuscope_slot_attr; may be empty */
	DPUSCOPE_A_DEFAULT_SLOTS,	/* flag: the counters are the device's defaults */

	DPUSCOPE_A_NAME,		/* string */
	DPUSCOPE_A_SOURCE,		/* string: engine, rdma, netdev or observer */
	DPUSCOPE_A_UNIT,		/* string: bytes, ns or count */
	DPUSCOPE_A_MIN_PERIOD_US,	/* u64 */
	DPUSCOPE_A_TOTAL,		/* u64 */
	DPUSCOPE_A_CODE,		/* u32: its event code */
	DPUSCOPE_A_MEANING,		/* u32: enum dpuscope_meaning */

	DPUSCOPE_A_GROUP,		/* string */
	DPUSCOPE_A_BUCKET,		/* u32: libfabric's, from 0 for 0_64 to 8 for 4M_UP */
	DPUSCOPE_A_COUNT,		/* u64 */
	DPUSCOPE_A_BYTES,		/* u64 */

	DPUSCOPE_A_PID,			/* u32: the thread group, in the caller's namespace */
	DPUSCOPE_A_START_NS,		/* u64: when it started, on CLOCK_BOOTTIME */
	DPUSCOPE_A_UID,			/* u32: real, in the caller's namespace */
	DPUSCOPE_A_COMM,		/* string: any bytes, control characters too */
	DPUSCOPE_A_EXITED,		/* flag */
	DPUSCOPE_A_P99_NS,		/* u64: of the last run that timed its transfers */
	DPUSCOPE_A_MAPPED_TO_HOST,	/* u64: bytes mapped, which are not bytes moved */
	DPUSCOPE_A_MAPPED_TO_DPU,	/* u64 */
	DPUSCOPE_A_MAPPED_BOTH,		/* u64: bytes mapped for both directions at once */
	DPUSCOPE_A_MAPS,		/* u64 */

	DPUSCOPE_A_OBSERVING,		/* flag, in SAMPLER_GET's reply: the observer is on */
	DPUSCOPE_A_ENABLE_OPS,		/* u8: single operations are trace events */

	DPUSCOPE_A_P99_SAMPLES,		/* u64, beside P99_NS: the transfers that were timed */
	DPUSCOPE_A_TIME_NS,		/* u64: when the row was read, on CLOCK_MONOTONIC */
	DPUSCOPE_A_UNKNOWN,		/* string: why a counter has no TOTAL */

	__DPUSCOPE_A_MAX
};

#define DPUSCOPE_A_MAX	(__DPUSCOPE_A_MAX - 1)

/* With PERF_TYPE the counter is a perf event, and NAME is its label. */
enum dpuscope_slot_attr {
	DPUSCOPE_SLOT_A_UNSPEC,
	DPUSCOPE_SLOT_A_PAD,
	DPUSCOPE_SLOT_A_NAME,		/* string */
	DPUSCOPE_SLOT_A_PERF_TYPE,	/* u32 */
	DPUSCOPE_SLOT_A_PERF_CONFIG,	/* u64; each CONFIG is 0 by default */
	DPUSCOPE_SLOT_A_PERF_CONFIG1,	/* u64 */
	DPUSCOPE_SLOT_A_PERF_CONFIG2,	/* u64 */
	DPUSCOPE_SLOT_A_PERF_CPUS,	/* string, as in a PMU's cpumask file; all by default */

	__DPUSCOPE_SLOT_A_MAX
};

#define DPUSCOPE_SLOT_A_MAX	(__DPUSCOPE_SLOT_A_MAX - 1)

#endif
