/* SPDX-License-Identifier: GPL-2.0 */
/* A job on an NVMe namespace. to-host is Read, and to-dpu is Write. */
#ifndef DNVME_JOB_H
#define DNVME_JOB_H

#include "core/engine.h"
#include "function.h"
#include "prp.h"

/* A lane's priv, which is one I/O queue pair. */
struct dnvme_lane {
	struct dnvme_queue queue;
	struct dnvme_job *job;
	struct dpuscope_lane *lane;	/* NULL until dnvme_lanes_setup() */
	u64 first_block;		/* where each transfer starts */
	u8 opcode;
	u32 idle_polls;			/* polls since the last completion */
	int irq;			/* the IRQ that has a handler, or 0 */
	bool created;			/* the controller has the queue, or may have it */
} ____cacheline_aligned;

/* A job's priv. It does not change while a run is timed. */
struct dnvme_job {
	struct dpuscope_job *core;
	struct dnvme_function *fn;
	struct dnvme_namespace ns;
	u64 first_block[DPUSCOPE_NR_DIRECTIONS];
	/* This many blocks may be written from first_block[DPUSCOPE_TO_DPU]; 0 without consent. */
	u64 writable_blocks;
	struct dnvme_prp prp;		/* describes the job's buffer */
	struct dpuscope_buffer *scratch;	/* for untimed passes; NULL unless checking */
	struct dnvme_prp scratch_prp;
	struct dnvme_lane *lanes;	/* in the same order as the core's lanes */
	u32 nr_lanes;
	u32 first_queue;		/* the id of the first lane's queue */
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

/* Every I/O command goes through here. A Write outside the allowed range fails the job. */
int dnvme_lane_push(struct dnvme_lane *nl, const struct dnvme_io *io);

/* Fails the job, given the result of dnvme_queue_take() or dnvme_controller_poll(). */
int dnvme_lane_fail(struct dnvme_lane *nl, int ret, u8 opcode, const struct dnvme_outcome *out);

/* Calls dpuscope_job_fail() with the PCI address in front of the message. */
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
int dnvme_submit(struct dpuscope_lane *lane, struct dpuscope_request *req);
int dnvme_commit(struct dpuscope_lane *lane);
int dnvme_reap(struct dpuscope_lane *lane, u32 *tags);
bool dnvme_arm(struct dpuscope_lane *lane);

#endif
