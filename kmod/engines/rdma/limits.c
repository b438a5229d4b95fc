// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/sizes.h>
#include <rdma/ib_verbs.h>

#include "limits.h"

/* mlx5 allocates an MR's page list in one piece, at 8 bytes a page. */
#define MAX_SPAN_PAGES	16384U
/* A credit notice costs about as much as a small message, so they should be rare. */
#define MIN_RING	256U
#define RING_PER_DEPTH	4
#define SPARE_CQES	2

/* The most that an entry of each ring takes in mlx5, rxe or siw, and what a QP takes besides. */
#define SEND_BYTES	384ULL
#define RECEIVE_BYTES	128ULL
#define CQE_BYTES	128ULL
#define QP_BYTES	SZ_64K

struct dpuscope_rdma_shape dpuscope_rdma_shape_of(u32 sends, u32 receives)
{
	/* An error flushes every request into the CQ, signalled or not. */
	return (struct dpuscope_rdma_shape){ sends, receives, sends + receives + SPARE_CQES };
}

/* The entry beyond the depth or the ring is for the closing notice. */
struct dpuscope_rdma_shape dpuscope_rdma_shape_lane(enum dpuscope_role role, u32 depth, u32 ring)
{
	u32 sends = DPUSCOPE_RDMA_MIN_SENDS, receives = DPUSCOPE_RDMA_NOTICE_RECEIVES;

	if (role == DPUSCOPE_ROLE_INITIATOR)
		sends = max(sends, depth + 1);
	if (role == DPUSCOPE_ROLE_RECEIVER)
		receives = ring + 1;
	return dpuscope_rdma_shape_of(sends, receives);
}

/* Drivers add an entry to a ring, and round it up to a power of two. */
u64 dpuscope_rdma_shape_bytes(struct dpuscope_rdma_shape shape)
{
	return QP_BYTES + 2 * (rounddown_pow_of_two(shape.sends) * SEND_BYTES +
			       rounddown_pow_of_two(shape.receives) * RECEIVE_BYTES +
			       rounddown_pow_of_two(shape.cqes) * CQE_BYTES);
}

u32 dpuscope_rdma_limits_depth(const struct dpuscope_rdma_limits *limits)
{
	const u32 others = DPUSCOPE_RDMA_MIN_SENDS + 1 + SPARE_CQES;

	if (limits->max_wrs < DPUSCOPE_RDMA_MIN_SENDS || limits->max_cqes < 2 * others)
		return 0;
	return min_t(u32, min(limits->max_wrs - 1, limits->max_cqes - others), DPUSCOPE_MAX_DEPTH);
}

u32 dpuscope_rdma_limits_ring(u32 depth, u32 ceiling)
{
	u32 ring = min(max(depth * RING_PER_DEPTH, MIN_RING), ceiling);

	return ring - ring % DPUSCOPE_WIRE_CREDIT_PARTS;
}

/* Drivers round queues up to a power of two, so try one that fills such a queue exactly. */
u32 dpuscope_rdma_limits_retry(u32 refused)
{
	return refused < DPUSCOPE_RDMA_MIN_SENDS ? 0 : rounddown_pow_of_two(refused) - 1;
}

/* Some drivers keep a message's length in an int. */
u64 dpuscope_rdma_limits_op(const struct dpuscope_rdma_limits *limits, u64 peer_op_bytes)
{
	return min_t(u64, min(limits->max_op_bytes, peer_op_bytes), SZ_1G);
}

u8 dpuscope_rdma_limits_reads(u32 own, u32 asked)
{
	return min_t(u32, min(own, asked), U8_MAX);
}

u64 dpuscope_rdma_limits_span(const struct dpuscope_rdma_limits *limits)
{
	u64 bytes = (u64)min(limits->max_mr_pages, MAX_SPAN_PAGES) * limits->page_bytes;

	/* A scatterlist entry's length has 32 bits. */
	bytes = min_t(u64, min(bytes, limits->max_mr_bytes), SZ_1G);
	return bytes < limits->page_bytes ? 0 : rounddown_pow_of_two(bytes);
}

u64 dpuscope_rdma_limits_span_retry(const struct dpuscope_rdma_limits *limits, u64 span)
{
	u64 list_bytes = (span >> ilog2(limits->page_bytes)) * sizeof(u64);

	return list_bytes > limits->page_bytes ? span / 2 : 0;
}

/*
 * The device takes the low bits of a bus address from the buffer offset, so the two
 * must agree in those bits. A page cannot continue into another segment either.
 */
u32 dpuscope_rdma_limits_page(const struct dpuscope_rdma_limits *limits,
			      const struct dpuscope_segment *segment, u64 start, u64 end)
{
	u64 forbidden = segment->addr ^ segment->offset;
	u32 page = limits->page_bytes, size;

	while (segment->offset + segment->len < end) {
		segment++;
		forbidden |= segment->addr | segment->offset;
	}
	/* Once one page holds all the bytes, a larger one is no gain. */
	for (size = page; size < SZ_1G && !(forbidden & size) && (start ^ (end - 1)) >= page;) {
		size *= 2;
		if (limits->large_pages & size)
			page = size;
	}
	return page;
}

int dpuscope_rdma_limits_access(const struct dpuscope_rdma_limits *limits, u32 direction,
				enum dpuscope_role role, u32 op)
{
	bool remote = role != DPUSCOPE_ROLE_INITIATOR && op != DPUSCOPE_OP_SEND;

	if (direction == DPUSCOPE_TO_DPU)
		return remote ? IB_ACCESS_REMOTE_READ : 0;
	/* iWARP delivers the answer to a READ as a write from the peer. */
	if (remote || (role == DPUSCOPE_ROLE_INITIATOR && limits->iwarp))
		return IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
	return IB_ACCESS_LOCAL_WRITE;
}

struct dpuscope_rdma_extent dpuscope_rdma_extent_of(const struct dpuscope_layout *layout,
						    u32 direction, u64 span)
{
	struct dpuscope_rdma_extent extent;
	u32 shift = ilog2(span);

	extent.start = layout->base[direction];
	extent.end = extent.start + layout->extent;
	extent.first = extent.start >> shift;
	extent.nr = ((extent.end - 1) >> shift) - extent.first + 1;
	/* No operation crosses the end of a span, so the guard needs no span of its own. */
	if (direction == DPUSCOPE_TO_HOST)
		extent.end = min(extent.end + DPUSCOPE_GUARD_BYTES, round_up(extent.end, span));
	return extent;
}
