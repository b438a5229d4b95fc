// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/xxhash.h>

#include "fake_engine.h"

#define FAKE_MAX_SERIES	3

struct fake_request {
	struct dpuscope_step step;
	u32 tag;
	bool signal;
};

struct fake_queue {
	struct fake_request requests[FAKE_MAX_DEPTH];
	u32 nr;
	u32 committed;
};

static struct fake_device *fake_of(struct dpuscope_job *job)
{
	return job->dev->attachment.priv;
}

static int fake_job_setup(struct dpuscope_job *job)
{
	u32 direction;

	job->params.depth = min_t(u32, job->params.depth, FAKE_MAX_DEPTH);
	job->split = (struct dpuscope_split){ .max_op = FAKE_MAX_OP, .host_span = FAKE_SPAN };
	job->always_signals = fake_of(job)->any_order;
	dpuscope_for_each_flow(direction, job)
		strscpy(job->flow[direction].info.check, "fake", DPUSCOPE_NAME_LEN);
	return 0;
}

static int fake_lanes_setup(struct dpuscope_job *job)
{
	struct fake_queue *queues = kcalloc(job->nr_lanes, sizeof(*queues), GFP_KERNEL);
	struct dpuscope_lane *lane;

	if (!queues)
		return dpuscope_job_fail(job, -ENOMEM, "no memory");
	job->priv = queues;
	dpuscope_for_each_lane(lane, job)
		lane->priv = queues++;
	return 0;
}

static bool fake_job_teardown(struct dpuscope_job *job)
{
	kfree(job->priv);
	return true;
}

static int fake_digest(struct dpuscope_job *job, u32 direction, u64 offset, u64 len,
		       struct dpuscope_digest *digest)
{
	const u8 *data = fake_of(job)->far[direction] + offset;

	*digest = (struct dpuscope_digest){ xxh64(data, len, 0), data[0] };
	return 0;
}

static int fake_run_prepare(struct dpuscope_job *job)
{
	memset(fake_of(job)->far[DPUSCOPE_TO_DPU], job->poison, FAKE_BYTES);
	return 0;
}

static int queue_one(struct dpuscope_lane *lane, const struct fake_request *req)
{
	const struct dpuscope_step *step = &req->step;
	struct fake_queue *queue = lane->priv;

	if (queue->nr == lane->depth)
		return dpuscope_job_fail(lane->job, -ENOMEM, "the send queue overflowed");
	if (!step->len || step->len > FAKE_MAX_OP ||
	    step->host_offset % FAKE_SPAN + step->len > FAKE_SPAN)
		return dpuscope_job_fail(lane->job, -EMSGSIZE, "an operation broke a limit");
	queue->requests[queue->nr++] = *req;
	atomic_add(req->signal, &fake_of(lane->job)->signals);
	return 0;
}

/* It takes only part of a long series, as an engine that is short of credit does. */
static int fake_submit(struct dpuscope_lane *lane, struct dpuscope_request *req)
{
	struct fake_request one = { req->series.step, req->tag };
	int ret = 0;
	u32 i;

	if (req->series.nr > FAKE_MAX_SERIES)
		dpuscope_request_shorten(req, FAKE_MAX_SERIES);
	for (i = 1; i <= req->series.nr && !ret; i++) {
		one.signal = req->series.signal && i == req->series.nr;
		ret = queue_one(lane, &one);
		one.step.host_offset += req->series.stride;
	}
	return ret;
}

static int fake_commit(struct dpuscope_lane *lane)
{
	struct fake_queue *queue = lane->priv;

	queue->committed = queue->nr;
	return 0;
}

static int execute(struct dpuscope_lane *lane, const struct dpuscope_step *step)
{
	struct fake_device *fake = fake_of(lane->job);
	u8 *host = lane->job->buffer->data + step->host_offset;
	u8 *far = fake->far[lane->direction] + step->dpu_offset;
	u8 *to = lane->direction == DPUSCOPE_TO_HOST ? host : far;
	bool hit = fake->fault_offset - step->dpu_offset < step->len;

	if (hit && fake->fault == FAKE_FAILS_AN_OP) {
		lane->errors++;
		return dpuscope_job_fail(lane->job, -EIO, "an operation failed");
	}
	if (fake->fault != FAKE_MOVES_NOTHING)
		memcpy(to, to == host ? far : host,
		       step->len + (fake->fault == FAKE_MOVES_TOO_MUCH));
	if (hit && fake->fault == FAKE_FLIPS_A_BYTE)
		to[fake->fault_offset - step->dpu_offset] ^= 1;
	return 0;
}

static int fake_reap(struct dpuscope_lane *lane, u32 *tags)
{
	struct fake_device *fake = fake_of(lane->job);
	struct fake_queue *queue = lane->priv;
	struct fake_request *first = queue->requests;
	u32 nr = 0, i;

	if (!queue->committed || fake->fault == FAKE_NEVER_COMPLETES)
		return 0;
	if (fake->any_order)
		first += queue->committed - 1;
	while (nr < queue->committed && !first[nr].signal)
		nr++;
	if (nr++ == queue->committed)
		return 0;

	for (i = 0; i < nr; i++) {
		if (execute(lane, &first[i].step))
			return i;
		tags[i] = first[i].tag;
	}
	memmove(first, first + nr, (queue->requests + queue->nr - first - nr) * sizeof(*first));
	queue->nr -= nr;
	queue->committed -= nr;
	return nr;
}

static bool fake_arm(struct dpuscope_lane *lane)
{
	return true;
}

const struct dpuscope_engine fake_engine = {
	.name = "fake",
	.flags = DPUSCOPE_ENGINE_LANES,
	.ops_mask = BIT(DPUSCOPE_OP_RMA),
	.job_setup = fake_job_setup,
	.lanes_setup = fake_lanes_setup,
	.job_teardown = fake_job_teardown,
	.digest = fake_digest,
	.run_prepare = fake_run_prepare,
	.submit = fake_submit,
	.commit = fake_commit,
	.reap = fake_reap,
	.arm = fake_arm,
};
