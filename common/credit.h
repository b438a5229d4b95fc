/* SPDX-License-Identifier: GPL-2.0 */
/* Flow control for send and write-imm on one lane, as uapi/dpuscope_wire.h defines it. */
#ifndef DPUSCOPE_COMMON_CREDIT_H
#define DPUSCOPE_COMMON_CREDIT_H

#include "common.h"
#include "uapi/dpuscope_wire.h"

/**
 * struct dpuscope_credit - one side's view of the receiver's queue during a run
 * @ring: how many receives the receiver keeps posted
 * @granted: how many operations the sender has been told that it may post
 * @posted: the operations that the sender has posted, or the receiver's receives
 */
struct dpuscope_credit {
	__u32 ring;
	__u64 granted;
	__u64 posted;
};

static inline void dpuscope_credit_init(struct dpuscope_credit *credit, __u32 ring)
{
	*credit = (struct dpuscope_credit){ .ring = ring, .granted = ring };
}

/* For the sender: how many more operations the receiver is ready for. */
static inline __u64 dpuscope_credit_left(const struct dpuscope_credit *credit)
{
	return credit->granted - credit->posted;
}

/* For the sender: whether an honest receiver can have sent another notice by now. */
static inline bool dpuscope_credit_expected(const struct dpuscope_credit *credit)
{
	return credit->granted < credit->posted + credit->ring;
}

/* For the receiver: whether it owes a notice. @all says that it has posted the run's last. */
static inline bool dpuscope_credit_due(const struct dpuscope_credit *credit, bool all)
{
	__u32 least = all ? 1 : credit->ring / DPUSCOPE_WIRE_CREDIT_PARTS;

	return credit->posted >= credit->granted + least;
}

/* Counts a notice that the receiver has sent, or that has reached the sender. */
static inline void dpuscope_credit_grant(struct dpuscope_credit *credit)
{
	credit->granted += credit->ring / DPUSCOPE_WIRE_CREDIT_PARTS;
}

#endif
