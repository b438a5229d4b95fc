// SPDX-License-Identifier: GPL-2.0
/* The agent's part in a run. Work that grows with the size has no deadline but its pulse. */
#include "session.h"

static struct dpuscope_rdma_peer *peer_of(struct dpuscope_job *job)
{
	return ((struct dpuscope_rdma_session *)job->priv)->peer;
}

int dpuscope_rdma_run_digest(struct dpuscope_job *job, u32 direction, u64 offset, u64 len,
			     struct dpuscope_digest *digest)
{
	struct dpuscope_rdma_peer *peer = peer_of(job);
	struct dpuscope_wire_digest request = {
		.offset = cpu_to_le64(offset),
		.len = cpu_to_le64(len),
		.direction = cpu_to_le32(direction),
	};
	int ret;

	ret = dpuscope_rdma_peer_call(peer, DPUSCOPE_WIRE_DIGEST, &request.header, sizeof(request),
				      0);
	if (ret)
		return ret;
	digest->hash = le64_to_cpu(peer->reply->digested.hash);
	digest->first_byte = peer->reply->digested.first_byte;
	return 0;
}

static bool dpu_is_poisoned(const struct dpuscope_job *job)
{
	return job->checking && dpuscope_job_has(job, DPUSCOPE_TO_DPU);
}

int dpuscope_rdma_run_prepare(struct dpuscope_job *job)
{
	struct dpuscope_wire_arm request = {
		.count = cpu_to_le64(job->run.count),
		.flags = cpu_to_le32((dpu_is_poisoned(job) ? DPUSCOPE_WIRE_ARM_POISON : 0) |
				     (job->timing ? DPUSCOPE_WIRE_ARM_LATENCY : 0)),
		.poison = job->poison,
	};

	return dpuscope_rdma_peer_call(peer_of(job), DPUSCOPE_WIRE_ARM, &request.header,
				       sizeof(request), 0);
}

int dpuscope_rdma_run_start(struct dpuscope_job *job)
{
	struct dpuscope_wire_header request;

	return dpuscope_rdma_peer_ask(peer_of(job), DPUSCOPE_WIRE_GO, &request, sizeof(request));
}

static int take_figures(struct dpuscope_job *job, u32 direction,
			const struct dpuscope_rdma_expected *expected)
{
	struct dpuscope_rdma_peer *peer = peer_of(job);
	const struct dpuscope_wire_done *done = &peer->reply->done;
	const struct dpuscope_wire_progress *flow = &done->flow[direction];
	const char *fault = dpuscope_rdma_message_done(done, direction, expected);

	if (!fault && !dpuscope_job_progress(job, direction, le64_to_cpu(flow->bytes),
					     le64_to_cpu(flow->ops), 0))
		fault = "a result below its earlier progress";
	if (!fault)
		job->run.flow[direction].time_ns = le64_to_cpu(done->time_ns[direction]);
	return dpuscope_rdma_peer_judge(peer, fault);
}

static int fetch_latency(struct dpuscope_job *job, u32 direction,
			 const struct dpuscope_rdma_expected *expected)
{
	struct dpuscope_histogram *latency = &job->flow[direction].run_latency;
	struct dpuscope_rdma_peer *peer = peer_of(job);
	const char *fault = NULL;
	u32 next = 0;

	while (!fault && next < DPUSCOPE_HISTOGRAM_BUCKETS) {
		struct dpuscope_wire_histogram request = {
			.direction = cpu_to_le32(direction),
			.next = cpu_to_le32(next),
		};
		int ret = dpuscope_rdma_peer_call(peer, DPUSCOPE_WIRE_HISTOGRAM, &request.header,
						  sizeof(request), DPUSCOPE_STALL_TIMEOUT_MS);

		if (ret)
			return ret;
		fault = dpuscope_rdma_message_histogram(&peer->reply->histogram, direction,
							expected, &next, latency);
	}
	return dpuscope_rdma_peer_judge(peer, fault);
}

int dpuscope_rdma_run_finish(struct dpuscope_job *job)
{
	struct dpuscope_rdma_expected expected = { job->params.size_bytes, job->run.count };
	struct dpuscope_rdma_peer *peer = peer_of(job);
	u32 direction;
	int ret;

	/* Every lane has had its last token, so the agent has nothing left to do but answer. */
	ret = dpuscope_rdma_peer_await(peer, DPUSCOPE_STALL_TIMEOUT_MS);
	if (ret)
		return ret;
	expected.wall_ns = peer->replied_ns - peer->asked_ns;
	job->run.dpu_cpu_ns = le64_to_cpu(peer->reply->done.cpu_ns);
	dpuscope_for_each_flow(direction, job)
		if (job->flow[direction].info.initiator == DPUSCOPE_INITIATOR_DPU)
			ret = ret ?: take_figures(job, direction, &expected);
	if (!ret && peer->reply->done.guard_broken && dpu_is_poisoned(job))
		ret = dpuscope_job_fail(job, -EILSEQ,
					"to-dpu: bytes outside the destination were overwritten");

	dpuscope_for_each_flow(direction, job)
		if (job->flow[direction].info.initiator == DPUSCOPE_INITIATOR_DPU && job->timing &&
		    !job->flow[direction].early_completion)
			ret = ret ?: fetch_latency(job, direction, &expected);
	return ret;
}
