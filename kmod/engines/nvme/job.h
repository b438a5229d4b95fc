/* SPDX-License-Identifier: GPL-2.0 */
/* A job on an NVMe namespace. to-host is Read, and to-dpu is Write. */
#ifndef DNVME_JOB_H
#define DNVME_JOB_H

#include "core/engine.h"
#include "function.h"
#include "prp.h"

/**
 * struct dnvme_lane - a lane's priv: an I/O queue pair
 * @queue: the rings
 * @job: its job
 * @lane: the core's, from lanes_setup on
 * @first_block: of each of its transfers
 * @opcode: of each of its commands
 * @idle_polls: since its last completion
 * @irq: that has a handler, or 0
 * @created: the controller has the queue, or may have
 */
struct dnvme_lane {
	struct dnvme_queue queue;
	struct dnvme_job *job;
	struct dpuscope_lane *lane;
	u64 first_block;
	u8 opcode;
	u32 idle_polls;
	int irq;
	bool created;
} ____cacheline_aligned;

/**
 * struct dnvme_job - a job's priv. Constant while a run is timed
 * @core: the job
 * @fn: its function
 * @ns: its namespace
 * @first_block: where each direction's data starts
 * @writable_blocks: from first_block[DPUSCOPE_TO_DPU]; 0 without the user's consent
 * @prp: for the job's buffer
 * @scratch: for untimed passes; NULL unless the job is checking
 * @scratch_prp: for that
 * @lanes: as the core's
 * @nr_lanes: how many
 */
struct dnvme_job {
	struct dpuscope_job *core;
	struct dnvme_function *fn;
	struct dnvme_namespace ns;
	u64 first_block[DPUSCOPE_NR_DIRECTIONS];
	u64 writable_blocks;
	struct dnvme_prp prp;
	struct dpuscope_buffer *scratch;
	struct dnvme_prp scratch_prp;
	struct dnvme_lane *lanes;
	u32 nr_lanes;
};

/* A Read or a Write of @len bytes, between @block and @offset in @prp's buffer. */
struct dnvme_io {
	const struct dnvme_prp *prp;
	u64 offset;
	u64 block;
	u32 len;
	u32 tag;
	u8 opcode;
};

/* The only way to an I/O queue, and so the guard of the writable range. Fails the job. */
int dnvme_lane_push(struct dnvme_lane *nl, const struct dnvme_io *io);

/* Fails the job over what dnvme_queue_take() or dnvme_controller_poll() gave. */
int dnvme_lane_fail(struct dnvme_lane *nl, int ret, u8 opcode, const struct dnvme_outcome *out);

/* dpuscope_job_fail(), with the function's name in front. */
#define dnvme_job_fail(nj, code, fmt, ...) ({						\
	struct dpuscope_job *failed = (nj)->core;					\
											\
	dpuscope_job_fail(failed, code, "%s: " fmt, dpuscope_device_name(failed->dev),	\
			  ##__VA_ARGS__);						\
})

/* The engine's callbacks. */
int dnvme_job_setup(struct dpuscope_job *job);
int dnvme_lanes_setup(struct dpuscope_job *job);
bool dnvme_job_teardown(struct dpuscope_job *job);
int dnvme_digest(struct dpuscope_job *job, u32 direction, u64 offset, u64 len,
		 struct dpuscope_digest *digest);
int dnvme_run_prepare(struct dpuscope_job *job);
int dnvme_submit(struct dpuscope_lane *lane, const struct dpuscope_request *req);
int dnvme_commit(struct dpuscope_lane *lane);
int dnvme_reap(struct dpuscope_lane *lane, u32 *tags);
bool dnvme_arm(struct dpuscope_lane *lane);

#endif
