/* SPDX-License-Identifier: GPL-2.0 */
/* What a device can do, and what follows for a job. Arithmetic only. */
#ifndef DPUSCOPE_RDMA_LIMITS_H
#define DPUSCOPE_RDMA_LIMITS_H

#include "core/job.h"
#include "uapi/dpuscope_wire.h"

/* Receives that a lane keeps posted for tokens, unless it is a receiver. */
#define DPUSCOPE_RDMA_TOKEN_RECEIVES	8
/* Every send queue has room for tokens, and for a chain of registrations. */
#define DPUSCOPE_RDMA_MIN_SENDS		32

/**
 * struct dpuscope_rdma_limits - as queried from a device and its port
 * @max_op_bytes: the longest message
 * @max_mr_bytes: the longest MR
 * @max_mr_pages: in one fast-reg MR
 * @max_mrs: on the whole device
 * @max_wrs: in one queue. mlx5 claims more than it grants
 * @max_cqes: in one CQ
 * @reads_in: READs that a QP can serve at once
 * @reads_out: READs that a QP can have under way
 * @page_bytes: the host's page size
 * @iwarp: the transport is iWARP
 */
struct dpuscope_rdma_limits {
	u64 max_op_bytes;
	u64 max_mr_bytes;
	u32 max_mr_pages;
	u32 max_mrs;
	u32 max_wrs;
	u32 max_cqes;
	u32 reads_in;
	u32 reads_out;
	u32 page_bytes;
	bool iwarp;
};

/* The sizes of a QP's queues, and of the CQ that they share. */
struct dpuscope_rdma_shape {
	u32 sends;
	u32 receives;
	u32 cqes;
};

/* Bytes @start to @end of the buffer, in the @nr spans from number @first on. */
struct dpuscope_rdma_extent {
	u64 start;
	u64 end;
	u64 first;
	u64 nr;
};

struct dpuscope_rdma_shape dpuscope_rdma_shape_of(u32 sends, u32 receives);
struct dpuscope_rdma_shape dpuscope_rdma_shape_lane(enum dpuscope_role role, u32 depth, u32 ring);

/* The greatest depth or ring whose shape the device claims to have; 0 if none. */
u32 dpuscope_rdma_limits_depth(const struct dpuscope_rdma_limits *limits);
/* The ring that keeps a sender of @depth busy, within @ceiling; 0 if there is none. */
u32 dpuscope_rdma_limits_ring(u32 depth, u32 ceiling);
/* The ceiling to try after a QP for @refused could not be made; 0 to give up. */
u32 dpuscope_rdma_limits_retry(u32 refused);

u64 dpuscope_rdma_limits_op(const struct dpuscope_rdma_limits *limits, u64 peer_op_bytes);
/* What to accept, when the peer proposes @asked READs at once and the device has @own. */
u8 dpuscope_rdma_limits_reads(u32 own, u32 asked);

/* The bytes that each MR covers, a power of two; 0 if the device has no fast-reg MRs. */
u64 dpuscope_rdma_limits_span(const struct dpuscope_rdma_limits *limits);
/* The span to try after an MR could not be allocated; 0 if a smaller one would not help. */
u64 dpuscope_rdma_limits_span_retry(const struct dpuscope_rdma_limits *limits, u64 span);
/* IB_ACCESS_* for a direction's MRs. */
int dpuscope_rdma_limits_access(const struct dpuscope_rdma_limits *limits, u32 direction,
				enum dpuscope_role role, u32 op);

struct dpuscope_rdma_extent dpuscope_rdma_extent_of(const struct dpuscope_layout *layout,
						    u32 direction, u64 span);

#endif
