// SPDX-License-Identifier: GPL-2.0
/* The requests that set a job up and ask for its results. */
#include "agent/job/load.h"
#include "agent/movers/mover.h"
#include "conversation.h"

static int answer_job(struct job *job, const union message *request, union message *reply)
{
	int ret = message_parse_job(job, request) ?: job_start(job);

	if (job->agent->options.relaxed_ordering)
		job->limits.path_flags |= DPUSCOPE_PATH_DPU_RELAXED_ORDERING;
	reply->limits.max_op_bytes = cpu_to_le64(job->limits.max_op_bytes);
	reply->limits.span_bytes = cpu_to_le64(job->limits.span_bytes);
	reply->limits.max_depth = cpu_to_le32(job->limits.max_depth);
	reply->limits.path_flags = cpu_to_le32(job->limits.path_flags);
	message_set_len(reply, sizeof(reply->limits));
	return ret;
}

static int answer_connect(struct job *job, const union message *request, union message *reply)
{
	int ret = message_parse_connect(job, &request->connect) ?: job_connect(job);

	job_for_each_flow(flow, job)
		reply->connected.inline_bytes[flow->direction] = cpu_to_le32(flow->inline_bytes);
	message_set_len(reply, sizeof(reply->connected));
	return ret;
}

static int answer_digest(struct job *job, const union message *request, union message *reply)
{
	uint64_t offset = le64_to_cpu(request->digest.offset);
	uint64_t len = le64_to_cpu(request->digest.len);
	struct flow *flow = message_flow(job, request->digest.direction);
	uint64_t hash;
	int ret;

	if (!flow)
		return -EPROTO;
	if (offset >= flow->region.size_bytes || len > flow->region.size_bytes - offset)
		return error_set(EPROTO,
				 "the host asked for a digest of %ju bytes at %ju, outside the data",
				 len, offset);
	ret = region_hash(&flow->region, offset, len, &hash);
	reply->digested.hash = cpu_to_le64(hash);
	reply->digested.first_byte = flow->region.data[offset];
	message_set_len(reply, sizeof(reply->digested));
	return ret;
}

static int answer_arm(struct job *job, const struct dpuscope_wire_arm *arm)
{
	uint32_t flags = le32_to_cpu(arm->flags);

	job->count = le64_to_cpu(arm->count);
	job->timing = flags & DPUSCOPE_WIRE_ARM_LATENCY;
	job->poisoned = (flags & DPUSCOPE_WIRE_ARM_POISON) && job->flows[DPUSCOPE_TO_DPU].role;
	job->poison = arm->poison;
	if (flags & ~(DPUSCOPE_WIRE_ARM_POISON | DPUSCOPE_WIRE_ARM_LATENCY))
		return error_set(EPROTO, "the host asked for a run with unknown flags %#x", flags);
	if (!job->count || job->count > UINT64_MAX / job->layout.size ||
	    !dpuscope_pace_fits(&job->params, job->count))
		return error_set(EPROTO, "the host asked for a run of %ju transfers", job->count);
	return (job->measured ? load_check_arm(job) : 0) ?: run_arm(job);
}

static int answer_histogram(struct job *job, const union message *request, union message *reply)
{
	struct flow *flow = message_flow(job, request->histogram.direction);
	struct dpuscope_wire_histogram *out = &reply->histogram;
	uint32_t next = le32_to_cpu(request->histogram.next), nr = 0;

	if (!flow)
		return -EPROTO;
	if (next > DPUSCOPE_HISTOGRAM_BUCKETS)
		return error_set(EPROTO, "the host asked for latency bucket %u", next);

	for (; next < DPUSCOPE_HISTOGRAM_BUCKETS && nr < DPUSCOPE_WIRE_MAX_BUCKETS; next++) {
		if (!flow->latency.counts[next])
			continue;
		out->buckets[nr].count = cpu_to_le64(flow->latency.counts[next]);
		out->buckets[nr++].bucket = cpu_to_le32(next);
	}
	out->min_ns = cpu_to_le64(flow->latency.min);
	out->max_ns = cpu_to_le64(flow->latency.max);
	out->direction = request->histogram.direction;
	out->next = cpu_to_le32(next);
	out->nr = cpu_to_le32(nr);
	message_set_len(reply, sizeof(*out) + nr * sizeof(*out->buckets));
	return 0;
}

int request_answer(struct job *job, const union message *request, union message *reply)
{
	switch (message_type(request)) {
	case DPUSCOPE_WIRE_JOB:
		return answer_job(job, request, reply);
	case DPUSCOPE_WIRE_CONNECT:
		return answer_connect(job, request, reply);
	case DPUSCOPE_WIRE_DIGEST:
		return answer_digest(job, request, reply);
	case DPUSCOPE_WIRE_ARM:
		return answer_arm(job, &request->arm);
	case DPUSCOPE_WIRE_HISTOGRAM:
		return answer_histogram(job, request, reply);
	case DPUSCOPE_WIRE_OVERLAP:
		load_give_overlap(job, &reply->overlap);
		message_set_len(reply, sizeof(reply->overlap));
		return 0;
	}
	if (job->agent->mover->answer)
		return job->agent->mover->answer(job, request, reply);
	return error_set(EPROTO, "the host sent a request of type %u, which this engine lacks",
			 message_type(request));
}
