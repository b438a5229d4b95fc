/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink family: binding, configuration and queries. Anyone may
 * query; the rest needs CAP_SYS_ADMIN. Every refusal has an extack text.
 *
 * DPUSCOPE_CMD_GET	BDF, or a dump of all. Replies with a device.
 * DPUSCOPE_CMD_BIND	BDF, [ENGINE], [DMA_BITS], [PREVIOUS_DRIVER]. Replies
 *			with the device. EEXIST if it has that engine already,
 *			EBUSY if it is not idle or another driver holds it.
 * DPUSCOPE_CMD_UNBIND	BDF. Aborts whatever the device is doing.
 */
#ifndef _UAPI_DPUSCOPE_NETLINK_H
#define _UAPI_DPUSCOPE_NETLINK_H

#define DPUSCOPE_GENL_NAME	"dpuscope"
#define DPUSCOPE_GENL_VERSION	1

enum dpuscope_cmd {
	DPUSCOPE_CMD_UNSPEC,
	DPUSCOPE_CMD_GET,
	DPUSCOPE_CMD_BIND,
	DPUSCOPE_CMD_UNBIND,

	__DPUSCOPE_CMD_MAX
};

enum dpuscope_attr {
	DPUSCOPE_A_UNSPEC,
	DPUSCOPE_A_PAD,
	DPUSCOPE_A_BDF,			/* string */
	DPUSCOPE_A_INDEX,		/* u32: the N of dpuscopeN */
	DPUSCOPE_A_ENGINE,		/* string; "none" by default */
	DPUSCOPE_A_DMA_BITS,		/* u32: the width of the device's addresses */
	DPUSCOPE_A_PREVIOUS_DRIVER,	/* string: kept for whoever gives the function back */
	DPUSCOPE_A_STATE,		/* string: idle, ready (it has a buffer) or running */
	DPUSCOPE_A_PATH,		/* string: what moves the bytes, such as "roce" */
	DPUSCOPE_A_VIA,			/* string: the RDMA device or the controller's model */
	DPUSCOPE_A_EMULATED,		/* flag */
	DPUSCOPE_A_NEEDS_AGENT,		/* flag */
	DPUSCOPE_A_SELF_DRIVEN,		/* flag: the device does its own DMA, and runs no jobs */
	DPUSCOPE_A_BUFFER_BYTES,	/* u64 */
	DPUSCOPE_A_BYTES_TO_HOST,	/* u64: this and the next five are totals since bind */
	DPUSCOPE_A_BYTES_TO_DPU,	/* u64 */
	DPUSCOPE_A_OPS_TO_HOST,		/* u64 */
	DPUSCOPE_A_OPS_TO_DPU,		/* u64 */
	DPUSCOPE_A_ERRORS,		/* u64 */
	DPUSCOPE_A_BUSY_NS,		/* u64 */

	__DPUSCOPE_A_MAX
};

#define DPUSCOPE_A_MAX	(__DPUSCOPE_A_MAX - 1)

#endif
