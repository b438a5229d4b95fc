// SPDX-License-Identifier: GPL-2.0
/* The requests of a job. Those whose work grows with the size have no timeout. */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "internal.h"

#define KNOWN_PATH_FLAGS \
	(DPUSCOPE_PATH_DPU_RELAXED_ORDERING | DPUSCOPE_PATH_DPU_NO_SCATTER_TO_CQE)

static int send_job(struct dpuscope_job *job, struct dpuscope_job_message *message)
{
	struct dpuscope_conversation *conv = job->conversation;
	const struct dpuscope_params *params = &job->params;
	const struct dpuscope_field *refused;
	u32 direction;
	size_t len;

	message->job = (struct dpuscope_wire_job){
		.job_id = cpu_to_le64(conv->job_id),
		.size_bytes = cpu_to_le64(params->size_bytes),
		.window_bytes = cpu_to_le64(params->window_bytes),
		.offset_bytes = cpu_to_le64(params->offset_bytes),
		.depth = cpu_to_le32(params->depth),
		.queues = cpu_to_le16(params->queues),
		.direction = params->direction,
		.op = params->op,
		.pattern = params->pattern,
		.completion = params->completion,
	};
	dpuscope_for_each_flow(direction, job)
		message->job.initiator[direction] = job->flow[direction].info.initiator;
	refused = dpuscope_message_add_params(message, &len, dpuscope_param_table, params,
					      conv->caller.features);
	if (refused)
		return dpuscope_job_fail(job, -EOPNOTSUPP,
					 "the agent's release, %s, does not have the parameter %s; update the agent",
					 conv->about.version, refused->name);
	return dpuscope_conversation_call(job, DPUSCOPE_WIRE_JOB, &message->job.header, len, 0);
}

int dpuscope_conversation_announce(struct dpuscope_job *job, u32 *max_depth)
{
	const struct dpuscope_wire_limits *limits = &job->conversation->reply->limits;
	struct dpuscope_job_message *message = kzalloc(sizeof(*message), GFP_KERNEL);
	u32 direction;
	int ret;

	if (!message)
		return dpuscope_job_fail(job, -ENOMEM, "not enough memory for a job");
	ret = send_job(job, message) ?:
	      dpuscope_conversation_enforce(job, dpuscope_message_limits(limits));
	kfree(message);
	if (ret)
		return ret;
	*max_depth = le32_to_cpu(limits->max_depth);
	job->split.max_op = min_t(u64, le64_to_cpu(limits->max_op_bytes), SZ_1G);
	job->split.dpu_span = le64_to_cpu(limits->span_bytes);
	job->dpu_window = dpuscope_dpu_window_of(&job->params, job->split.dpu_span);
	job->path_flags = le32_to_cpu(limits->path_flags) & KNOWN_PATH_FLAGS;
	dpuscope_for_each_flow(direction, job)
		strscpy(job->flow[direction].info.check, "xxh64", DPUSCOPE_NAME_LEN);
	return 0;
}
EXPORT_SYMBOL_GPL(dpuscope_conversation_announce);

int dpuscope_conversation_connect(struct dpuscope_job *job)
{
	const struct dpuscope_wire_connected *reply = &job->conversation->reply->connected;
	struct dpuscope_wire_connect connect = {
		.max_op_bytes = cpu_to_le64(job->split.max_op),
		.host_span_bytes = cpu_to_le64(job->split.host_span),
		.depth = cpu_to_le32(job->params.depth),
		.ring = cpu_to_le32(job->ring),
	};
	u32 direction;

	if (dpuscope_conversation_call(job, DPUSCOPE_WIRE_CONNECT, &connect.header, sizeof(connect),
				       0) ||
	    dpuscope_conversation_enforce(job, dpuscope_message_connected(reply)))
		return dpuscope_job_error(job);
	dpuscope_for_each_flow(direction, job)
		if (job->flow[direction].info.initiator == DPUSCOPE_INITIATOR_DPU)
			job->flow[direction].info.inline_bytes =
				le32_to_cpu(reply->inline_bytes[direction]);
	return 0;
}
EXPORT_SYMBOL_GPL(dpuscope_conversation_connect);

int dpuscope_conversation_digest(struct dpuscope_job *job, u32 direction, u64 offset, u64 len,
				 struct dpuscope_digest *digest)
{
	const struct dpuscope_wire_digested *reply = &job->conversation->reply->digested;
	struct dpuscope_wire_digest part = {
		.offset = cpu_to_le64(offset),
		.len = cpu_to_le64(len),
		.direction = cpu_to_le32(direction),
	};

	if (dpuscope_conversation_call(job, DPUSCOPE_WIRE_DIGEST, &part.header, sizeof(part), 0))
		return dpuscope_job_error(job);
	digest->hash = le64_to_cpu(reply->hash);
	digest->first_byte = reply->first_byte;
	return 0;
}
EXPORT_SYMBOL_GPL(dpuscope_conversation_digest);

static bool dpu_is_poisoned(const struct dpuscope_job *job)
{
	return job->checking && dpuscope_job_has(job, DPUSCOPE_TO_DPU);
}

int dpuscope_conversation_run_prepare(struct dpuscope_job *job)
{
	struct dpuscope_wire_arm arm = {
		.count = cpu_to_le64(job->run.count),
		.flags = cpu_to_le32((dpu_is_poisoned(job) ? DPUSCOPE_WIRE_ARM_POISON : 0) |
				     (job->timing ? DPUSCOPE_WIRE_ARM_LATENCY : 0)),
		.poison = job->poison,
	};

	return dpuscope_conversation_call(job, DPUSCOPE_WIRE_ARM, &arm.header, sizeof(arm), 0);
}
EXPORT_SYMBOL_GPL(dpuscope_conversation_run_prepare);

int dpuscope_conversation_run_start(struct dpuscope_job *job)
{
	struct dpuscope_wire_header go;

	return dpuscope_conversation_ask(job, DPUSCOPE_WIRE_GO, &go, sizeof(go));
}
EXPORT_SYMBOL_GPL(dpuscope_conversation_run_start);

static int take_figures(struct dpuscope_job *job, u32 direction,
			const struct dpuscope_expected *expected)
{
	const struct dpuscope_wire_done *done = &job->conversation->reply->done;
	const struct dpuscope_wire_progress *flow = &done->flow[direction];
	const char *fault = dpuscope_message_done(done, direction, expected);

	if (!fault && !dpuscope_job_progress(job, direction, le64_to_cpu(flow->bytes),
					     le64_to_cpu(flow->ops), 0))
		fault = "a result below its earlier progress";
	if (!fault)
		job->run.flow[direction].time_ns = le64_to_cpu(done->time_ns[direction]);
	return dpuscope_conversation_enforce(job, fault);
}

static int fetch_latency(struct dpuscope_job *job, u32 direction,
			 const struct dpuscope_expected *expected)
{
	const char *fault = NULL;
	u32 next = 0;

	while (!fault && next < DPUSCOPE_HISTOGRAM_BUCKETS) {
		struct dpuscope_wire_histogram request = {
			.direction = cpu_to_le32(direction),
			.next = cpu_to_le32(next),
		};

		if (dpuscope_conversation_call(job, DPUSCOPE_WIRE_HISTOGRAM, &request.header,
					       sizeof(request), DPUSCOPE_STALL_TIMEOUT_MS))
			return dpuscope_job_error(job);
		fault = dpuscope_message_histogram(&job->conversation->reply->histogram, direction,
						   expected, &next,
						   &job->flow[direction].run_latency);
	}
	return dpuscope_conversation_enforce(job, fault);
}

/* A load was stopped at no particular count, so the agent says how many transfers it made. */
static int take_load_figures(struct dpuscope_job *load, struct dpuscope_expected *expected)
{
	const union dpuscope_reply *reply = load->conversation->reply;
	u32 direction = load->params.direction;
	struct dpuscope_wire_progress whole = reply->done.flow[direction];
	struct dpuscope_wire_header request;

	expected->count = min(le64_to_cpu(whole.bytes) / expected->size, expected->count);
	if (take_figures(load, direction, expected) ||
	    dpuscope_conversation_call(load, DPUSCOPE_WIRE_OVERLAP, &request, sizeof(request),
				       DPUSCOPE_STALL_TIMEOUT_MS))
		return dpuscope_job_error(load);
	load->overlap = (struct dpuscope_load_progress){
		.bytes = le64_to_cpu(reply->overlap.bytes),
		.ops = le64_to_cpu(reply->overlap.ops),
		.time_ns = le64_to_cpu(reply->overlap.time_ns),
	};
	return dpuscope_conversation_enforce(load, dpuscope_message_overlap(&reply->overlap, &whole,
									    expected));
}

int dpuscope_conversation_run_finish(struct dpuscope_job *job)
{
	struct dpuscope_expected expected = { job->params.size_bytes, job->run.count };
	struct dpuscope_conversation *conv = job->conversation;
	bool guard_broken;
	u32 direction;
	int ret;

	ret = dpuscope_conversation_follow_run(job);
	if (ret)
		return ret;
	expected.wall_ns = conv->replied_ns - dpuscope_conversation_run_began_ns(conv);
	job->run.dpu_cpu_ns = le64_to_cpu(conv->reply->done.cpu_ns);
	guard_broken = conv->reply->done.guard_broken;
	dpuscope_for_each_flow(direction, job)
		if (job->flow[direction].info.initiator == DPUSCOPE_INITIATOR_DPU)
			ret = ret ?: job->measured ? take_load_figures(job, &expected) :
						     take_figures(job, direction, &expected);
	if (!ret && guard_broken && dpu_is_poisoned(job))
		ret = dpuscope_job_fail(job, -EILSEQ,
					"to-dpu: bytes outside the destination were overwritten");
	if (job->measured)
		return ret;

	dpuscope_for_each_flow(direction, job)
		if (job->flow[direction].info.initiator == DPUSCOPE_INITIATOR_DPU && job->timing &&
		    !job->flow[direction].early_completion)
			ret = ret ?: fetch_latency(job, direction, &expected);
	return ret;
}
EXPORT_SYMBOL_GPL(dpuscope_conversation_run_finish);
