/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a lane's completions in place, for the movers whose CQ has ibv_start_poll(). */
#ifndef AGENT_MOVERS_COMPLETIONS_H
#define AGENT_MOVERS_COMPLETIONS_H

#include <infiniband/verbs.h>

#include "mover.h"

/* A wr_id below this is an operation's number. A mover may use the two others for its own ends. */
#define COMPLETIONS_FIRST_OTHER_ID	(UINT64_MAX - 1)

/*
 * Ends the poll, and deals with its current completion, which is no success of an operation.
 * Returns whether that shows that operations have succeeded, and then the last one's @number.
 */
typedef bool completions_other_fn(struct lane *lane, struct ibv_cq_ex *cq, uint64_t *number);

static inline uint32_t completions_fail(struct lane *lane)
{
	lane_fail(lane, EPIPE, "cannot poll for completions");
	return 0;
}

static inline bool completions_at_operation(const struct ibv_cq_ex *cq)
{
	return cq->status == IBV_WC_SUCCESS && cq->wr_id < COMPLETIONS_FIRST_OTHER_ID;
}

/*
 * Goes on with a poll that has started, but no further than the lane's last operation or the
 * first other completion, and ends it. Returns how many @numbers it has stored.
 */
static __always_inline uint32_t completions_take(struct lane *lane, struct ibv_cq_ex *cq,
						 uint64_t *numbers, completions_other_fn *other)
{
	uint32_t nr = 0;
	int ret = 0;

	do {
		if (!completions_at_operation(cq))
			return nr + other(lane, cq, &numbers[nr]);
		numbers[nr++] = cq->wr_id;
		if (cq->wr_id + 1 == lane->posted || nr == DPUSCOPE_BATCH)
			break;
		ret = ibv_next_poll(cq);
	} while (!ret);
	ibv_end_poll(cq);
	if (ret && ret != ENOENT)
		completions_fail(lane);
	return nr;
}

#endif
