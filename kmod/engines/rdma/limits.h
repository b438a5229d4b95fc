/* SPDX-License-Identifier: GPL-2.0 */
/* A device's limits, and the sizes that a job derives from them. It is arithmetic only. */
#ifndef DPUSCOPE_RDMA_LIMITS_H
#define DPUSCOPE_RDMA_LIMITS_H

#include "core/buffer.h"
#include "core/job.h"
#include "uapi/dpuscope_wire.h"

/* Receives that a lane keeps posted for notices, unless it is a receiver. */
#define DPUSCOPE_RDMA_NOTICE_RECEIVES	8
/* Every send queue has room for notices, and for a chain of registrations. */
#define DPUSCOPE_RDMA_MIN_SENDS		32

/**
 * struct dpuscope_rdma_limits - what a device and its port report
 * @max_op_bytes: the longest message
 * @max_mr_bytes: the longest MR
 * @max_mr_pages: the most pages in one fast-reg MR
 * @max_mrs: the most MRs on the whole device
 * @max_wrs: the most requests in one queue. mlx5 claims more than it grants
 * @max_cqes: the most entries in one CQ
 * @reads_in: how many READs a QP can serve at once
 * @reads_out: how many READs a QP can have in flight
 * @page_bytes: the host's page size
 * @large_pages: the sizes above @page_bytes that an MR's pages may have, one bit for each
 * @iwarp: the port uses iWARP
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
	u32 large_pages;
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
/* Returns an upper estimate of what a driver allocates for a QP of @shape and its CQ. */
u64 dpuscope_rdma_shape_bytes(struct dpuscope_rdma_shape shape);

/* Returns the greatest depth or ring whose shape the device claims to have; 0 if none. */
u32 dpuscope_rdma_limits_depth(const struct dpuscope_rdma_limits *limits);
/* Returns the ring that keeps a sender of @depth busy, within @ceiling; 0 if there is none. */
u32 dpuscope_rdma_limits_ring(u32 depth, u32 ceiling);
/* Returns the ceiling to try after a QP for @refused could not be made; 0 to give up. */
u32 dpuscope_rdma_limits_retry(u32 refused);

u64 dpuscope_rdma_limits_op(const struct dpuscope_rdma_limits *limits, u64 peer_op_bytes);
/* Returns how many READs to allow at once, if the agent wants @asked and the device has @own. */
u8 dpuscope_rdma_limits_reads(u32 own, u32 asked);

/* Returns the bytes that each MR covers, a power of two; 0 if there are no fast-reg MRs. */
u64 dpuscope_rdma_limits_span(const struct dpuscope_rdma_limits *limits);
/* Returns the span to try after an MR could not be allocated; 0 if a smaller one is no help. */
u64 dpuscope_rdma_limits_span_retry(const struct dpuscope_rdma_limits *limits, u64 span);
/* Returns the largest page size that maps bytes @start to @end; @segment holds @start. */
u32 dpuscope_rdma_limits_page(const struct dpuscope_rdma_limits *limits,
			      const struct dpuscope_segment *segment, u64 start, u64 end);
/* Returns the IB_ACCESS_* flags for a direction's MRs. */
int dpuscope_rdma_limits_access(const struct dpuscope_rdma_limits *limits, u32 direction,
				enum dpuscope_role role, u32 op);

struct dpuscope_rdma_extent dpuscope_rdma_extent_of(const struct dpuscope_layout *layout,
						    u32 direction, u64 span);

#endif
