// SPDX-License-Identifier: GPL-2.0
/* Submits and reaps NVMe I/O commands. This is the code that runs while a run is timed. */
#include "job.h"

/* These empty polls take tens of milliseconds, so a register read then distorts nothing. */
#define STALLED_POLLS	BIT(20)

static bool is_writable(const struct dnvme_job *nj, u64 block, u32 blocks)
{
	u64 first = nj->first_block[DPUSCOPE_TO_DPU];

	return block >= first && block - first < nj->writable_blocks &&
	       blocks <= nj->writable_blocks - (block - first);
}

int dnvme_lane_push(struct dnvme_lane *nl, const struct dnvme_io *io)
{
	struct dnvme_job *nj = nl->job;
	u32 blocks = io->len >> nj->ns.block_shift;
	struct dnvme_command *cmd;

	/* The command holds the number of blocks minus 1, so 0 blocks would become 65536. */
	if (unlikely(!blocks || (io->opcode != DNVME_READ && !is_writable(nj, io->block, blocks))))
		return dnvme_job_fail(nj, -EPERM,
				      "%u blocks from block %llu are not within the allowed range",
				      blocks, io->block);

	/* The ring starts zeroed, and nothing writes the fields that are not set here. */
	cmd = dnvme_queue_push(&nl->queue, io->tag);
	nl->queue.tags[io->tag].block = io->block;
	cmd->opcode = io->opcode;
	cmd->nsid = cpu_to_le32(nj->ns.id);
	cmd->dw10 = cpu_to_le32(lower_32_bits(io->block));
	cmd->dw11 = cpu_to_le32(upper_32_bits(io->block));
	cmd->dw12 = cpu_to_le32(blocks - 1);
	dnvme_prp_point(io->prp, io->offset, io->len, cmd);
	return 0;
}

int dnvme_lane_fail(struct dnvme_lane *nl, int ret, u8 opcode, const struct dnvme_outcome *out)
{
	const char *name = opcode == DNVME_READ ? "Read" : "Write";
	struct dnvme_job *nj = nl->job;

	switch (ret) {
	case -EPROTO:
		return dnvme_job_fail(nj, ret,
				      "the controller completed command id %u on queue %u, which was not in flight",
				      out->tag, nl->queue.id);
	case -ETIMEDOUT:
		return dnvme_job_fail(nj, ret, "the controller left a %s unanswered for %u s", name,
				      DPUSCOPE_STALL_TIMEOUT_MS / 1000);
	case -EIO:
		return dnvme_job_fail(nj, ret, "the controller %s",
				      dnvme_controller_fault(&nj->fn->ctrl) ?: "had a fault");
	default:
		return dnvme_job_fail(nj, -EIO, "a %s from block %llu failed: %s (status %#x)",
				      name, nl->queue.tags[out->tag].block,
				      dnvme_status_name(out->status), out->status);
	}
}

int dnvme_submit(struct dpuscope_lane *lane, struct dpuscope_request *req)
{
	const struct dpuscope_step *step = &req->series.step;
	struct dnvme_lane *nl = lane->priv;
	struct dnvme_io io = {
		.prp = &nl->job->prp,
		.offset = step->host_offset,
		.block = nl->first_block + (step->dpu_offset >> nl->job->ns.block_shift),
		.len = step->len,
		.tag = req->tag,
		.opcode = nl->opcode,
	};

	return dnvme_lane_push(nl, &io);
}

int dnvme_commit(struct dpuscope_lane *lane)
{
	struct dnvme_lane *nl = lane->priv;

	dnvme_queue_commit(&nl->queue);
	return 0;
}

static int reap_nothing(struct dnvme_lane *nl)
{
	if (likely(++nl->idle_polls % STALLED_POLLS) || !dnvme_controller_fault(&nl->job->fn->ctrl))
		return 0;
	return dnvme_lane_fail(nl, -EIO, nl->opcode, NULL);
}

int dnvme_reap(struct dpuscope_lane *lane, u32 *tags)
{
	struct dnvme_lane *nl = lane->priv;
	struct dnvme_outcome out;
	int ret, error = 0, n = 0;

	if (!dnvme_queue_pending(&nl->queue))
		return reap_nothing(nl);
	nl->idle_polls = 0;

	while ((ret = dnvme_queue_take(&nl->queue, &out)) > 0) {
		if (likely(!out.status)) {
			tags[n++] = out.tag;
		} else {
			lane->errors++;
			error = dnvme_lane_fail(nl, ret, nl->opcode, &out);
		}
	}
	if (unlikely(ret))
		error = dnvme_lane_fail(nl, ret, nl->opcode, &out);
	/* Some controllers hold the next interrupt back until the head has moved. */
	if (nl->irq)
		dnvme_queue_acknowledge(&nl->queue);
	return n ?: error;
}

/* The interrupt is never masked, so this only checks for a completion that has already come. */
bool dnvme_arm(struct dpuscope_lane *lane)
{
	struct dnvme_lane *nl = lane->priv;

	return dnvme_queue_pending(&nl->queue);
}
