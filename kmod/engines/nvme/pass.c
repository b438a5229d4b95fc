// SPDX-License-Identifier: GPL-2.0
/*
 * Untimed passes over the namespace, for checking. They go through the scratch
 * buffer, a command at a time, on the first lane's queue while it is idle.
 */
#include <linux/ktime.h>
#include <linux/string.h>
#include <linux/xxhash.h>

#include "job.h"

/* The scratch buffer gets this before a Read, so that a Read that moves nothing is noticed. */
#define STALE_BYTE	0x6b

static int pass_io(struct dnvme_job *nj, u8 opcode, u64 block, u32 len)
{
	struct dnvme_io io = {
		.prp = &nj->scratch_prp,
		.block = block,
		.len = len,
		.opcode = opcode,
	};
	struct dnvme_lane *nl = &nj->lanes[0];
	u64 since_ns = ktime_get_ns();
	struct dnvme_outcome out;
	int ret = dpuscope_job_yield(nj->core) ?: dnvme_lane_push(nl, &io);

	if (ret)
		return ret;
	dnvme_queue_commit(&nl->queue);
	while (!(ret = dnvme_controller_poll(&nj->fn->ctrl, &nl->queue, since_ns,
					     DPUSCOPE_STALL_TIMEOUT_MS, &out)))
		if (dpuscope_job_yield(nj->core))
			return dpuscope_job_error(nj->core);
	if (ret < 0 || out.status)
		return dnvme_lane_fail(nl, ret, opcode, &out);
	dnvme_queue_acknowledge(&nl->queue);
	return 0;
}

static int pass_read(struct dnvme_job *nj, u64 block, u32 len)
{
	int ret;

	memset(nj->scratch->data, STALE_BYTE, len);
	dpuscope_buffer_sync_for_device(nj->scratch, len);
	ret = pass_io(nj, DNVME_READ, block, len);
	if (!ret)
		dpuscope_buffer_sync_for_cpu(nj->scratch, len);
	return ret;
}

int dnvme_digest(struct dpuscope_job *job, u32 direction, u64 offset, u64 len,
		 struct dpuscope_digest *digest)
{
	struct dnvme_job *nj = job->priv;
	u32 shift = nj->ns.block_shift;
	u64 at = offset, end = offset + len;
	struct xxh64_state state;

	xxh64_reset(&state, 0);
	while (at < end) {
		u32 skip = at & (BIT(shift) - 1);
		u32 part = min(end - at, nj->scratch->size - skip);
		int ret = pass_read(nj, nj->first_block[direction] + (at >> shift),
				    ALIGN(skip + part, BIT(shift)));

		if (ret)
			return ret;
		if (at == offset)
			digest->first_byte = nj->scratch->data[skip];
		xxh64_update(&state, nj->scratch->data + skip, part);
		at += part;
	}
	digest->hash = xxh64_digest(&state);
	return 0;
}

int dnvme_run_prepare(struct dpuscope_job *job)
{
	struct dnvme_job *nj = job->priv;
	u64 at, size = job->params.size_bytes;
	int ret = 0;

	if (!job->checking || !dpuscope_job_has(job, DPUSCOPE_TO_DPU))
		return 0;
	memset(nj->scratch->data, job->poison, nj->scratch->size);
	dpuscope_buffer_sync_for_device(nj->scratch, nj->scratch->size);
	for (at = 0; at < size && !ret; at += nj->scratch->size)
		ret = pass_io(nj, DNVME_WRITE,
			      nj->first_block[DPUSCOPE_TO_DPU] + (at >> nj->ns.block_shift),
			      min(size - at, nj->scratch->size));
	if (!ret)
		dpuscope_buffer_sync_for_cpu(nj->scratch, nj->scratch->size);
	return ret;
}
