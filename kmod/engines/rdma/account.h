/* SPDX-License-Identifier: GPL-2.0 */
/* A lane's send slots and receive credit. Arithmetic only, for the timed path. */
#ifndef DPUSCOPE_RDMA_ACCOUNT_H
#define DPUSCOPE_RDMA_ACCOUNT_H

#include <linux/types.h>

#include "uapi/dpuscope_wire.h"

/**
 * struct dpuscope_rdma_slots - a send queue, as mlx5 sees it
 * @size: how many requests it holds
 * @taken: the number of the last request. Numbers wrap
 * @freed: the number of the last whose slot is free again
 * @signalled: the number of the last that will have a completion
 *
 * A slot is free only once the completion of its request, or of a later one,
 * has been polled. rxe frees it sooner, which hides any mistake here.
 */
struct dpuscope_rdma_slots {
	u32 size;
	u32 taken;
	u32 freed;
	u32 signalled;
};

static inline u32 dpuscope_rdma_slots_used(const struct dpuscope_rdma_slots *slots)
{
	return slots->taken - slots->freed;
}

static inline u32 dpuscope_rdma_slots_room(const struct dpuscope_rdma_slots *slots)
{
	return slots->size - dpuscope_rdma_slots_used(slots);
}

/*
 * Takes a slot, of which there must be one, for request number slots->taken.
 * Returns whether to signal it: if @signal, or if the queue could never drain otherwise.
 */
static inline bool dpuscope_rdma_slots_take(struct dpuscope_rdma_slots *slots, bool signal)
{
	slots->taken++;
	if (!signal && slots->taken - slots->signalled < slots->size)
		return false;
	slots->signalled = slots->taken;
	return true;
}

/* Request @number has completed. Returns the slots that this frees: 0 if it was not under way. */
static inline u32 dpuscope_rdma_slots_free(struct dpuscope_rdma_slots *slots, u32 number)
{
	u32 nr = number - slots->freed;

	if (nr > dpuscope_rdma_slots_used(slots))
		return 0;
	slots->freed = number;
	return nr;
}

/**
 * struct dpuscope_rdma_credit - one side's view of a lane's receives in a run
 * @ring: the job's
 * @granted: operations that the sender has been told it may post
 * @posted: operations, for the sender, and receives, for the receiver
 */
struct dpuscope_rdma_credit {
	u32 ring;
	u64 granted;
	u64 posted;
};

static inline void dpuscope_rdma_credit_init(struct dpuscope_rdma_credit *credit, u32 ring)
{
	*credit = (struct dpuscope_rdma_credit){ .ring = ring, .granted = ring };
}

/* For the sender: whether the receiver is ready for one more. */
static inline bool dpuscope_rdma_credit_left(const struct dpuscope_rdma_credit *credit)
{
	return credit->posted < credit->granted;
}

/* For the sender: whether a receiver of that ring can have sent another token by now. */
static inline bool dpuscope_rdma_credit_expected(const struct dpuscope_rdma_credit *credit)
{
	return credit->granted < credit->posted + credit->ring;
}

/* For the receiver: whether it owes a token. @all says that it has posted the run's last. */
static inline bool dpuscope_rdma_credit_due(const struct dpuscope_rdma_credit *credit, bool all)
{
	u32 least = all ? 1 : credit->ring / DPUSCOPE_WIRE_CREDIT_PARTS;

	return credit->posted >= credit->granted + least;
}

/* A token was sent, or has come. */
static inline void dpuscope_rdma_credit_grant(struct dpuscope_rdma_credit *credit)
{
	credit->granted += credit->ring / DPUSCOPE_WIRE_CREDIT_PARTS;
}

#endif
