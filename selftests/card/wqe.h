/* SPDX-License-Identifier: GPL-2.0 */
/* A request in a send queue. It starts on a block, and its segments may wrap around. */
#ifndef CARD_WQE_H
#define CARD_WQE_H

#include "card.h"
#include "layout.h"

static inline const uint8_t *wqe_segment(const struct qp *qp, uint32_t block, uint32_t segment)
{
	return qp->queue + ((block * BLOCK_BYTES + segment * SEGMENT_BYTES) &
			    (qp->queue_len * BLOCK_BYTES - 1));
}

/* The number of the first segment of an RDMA request that names data. */
static inline uint32_t wqe_first_data(uint8_t opcode)
{
	return opcode == WQE_OPCODE_SEND || opcode == WQE_OPCODE_SEND_IMM ? 1 : 2;
}

static inline bool request_is_fenced(const struct request *request)
{
	return field_get(request->wqe, WQE_FENCE) >= WQE_FIRST_FULL_FENCE;
}

#endif
