/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Words and limits that every dpuscope interface shares. Values never change. */
#ifndef _UAPI_DPUSCOPE_H
#define _UAPI_DPUSCOPE_H

#include <linux/types.h>

#define DPUSCOPE_VERSION	"0.1.0"

/* Sizes of text fields, with the terminating NUL. */
#define DPUSCOPE_NAME_LEN	32
#define DPUSCOPE_TEXT_LEN	256

#define DPUSCOPE_MAX_SIZE	(1ULL << 44)
#define DPUSCOPE_MAX_OFFSET	(1ULL << 30)
#define DPUSCOPE_MAX_DEPTH	65536
#define DPUSCOPE_MAX_QUEUES	64
#define DPUSCOPE_DEFAULT_DEPTH	16
/* Transfers a second. */
#define DPUSCOPE_MAX_RATE	1000000000ULL

/* Bytes after a destination that are watched for an overrun. */
#define DPUSCOPE_GUARD_BYTES	64

/* The first two index arrays of DPUSCOPE_NR_DIRECTIONS. */
enum dpuscope_direction {
	DPUSCOPE_TO_HOST	= 0,
	DPUSCOPE_TO_DPU		= 1,
	DPUSCOPE_BOTH		= 2,
};

#define DPUSCOPE_NR_DIRECTIONS	2

/*
 * The default is the engine's own for rma. A send or a write with immediate
 * can only be posted by the side that has the data, so there it is that side.
 */
enum dpuscope_initiator {
	DPUSCOPE_INITIATOR_DEFAULT	= 0,
	DPUSCOPE_INITIATOR_DPU		= 1,
	DPUSCOPE_INITIATOR_HOST		= 2,
};

enum dpuscope_op {
	DPUSCOPE_OP_RMA		= 0,
	DPUSCOPE_OP_SEND	= 1,
	DPUSCOPE_OP_WRITE_IMM	= 2,
};

/* The order in which transfers visit the window. */
enum dpuscope_pattern {
	DPUSCOPE_PATTERN_SEQ	= 0,
	DPUSCOPE_PATTERN_RANDOM	= 1,
};

enum dpuscope_completion {
	DPUSCOPE_COMPLETION_POLL	= 0,
	DPUSCOPE_COMPLETION_IRQ		= 1,
};

/* How the transfers of a job with a rate become due. */
enum dpuscope_arrival {
	DPUSCOPE_ARRIVAL_FIXED		= 0,
	DPUSCOPE_ARRIVAL_POISSON	= 1,
};

#endif
