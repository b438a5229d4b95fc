// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/param.h>

#include "names.h"
#include "run.h"

static int check_run(struct job *job, uint32_t flags)
{
	if (flags & ~(DPUSCOPE_WIRE_ARM_POISON | DPUSCOPE_WIRE_ARM_LATENCY))
		return error_set(EPROTO, "the host asked for a run with unknown flags %#x", flags);
	if (!job->count || job->count > UINT64_MAX / job->params.layout.size)
		return error_set(EPROTO, "the host asked for a run of %ju transfers",
				 job->count);
	for (struct flow *flow = job_next(job, NULL); flow; flow = job_next(job, flow))
		if (flow->keys_known != flow->keys_wanted)
			return error_set(EPROTO,
					 "the host asked for a run before it had sent its %s keys",
					 names_direction(flow->route.direction));
	return 0;
}

int run_arm(struct job *job, const union message *request, union message *reply)
{
	uint32_t flags = le32_to_cpu(request->arm.flags);
	int ret;

	job->count = le64_to_cpu(request->arm.count);
	job->timing = flags & DPUSCOPE_WIRE_ARM_LATENCY;
	job->poisoned = (flags & DPUSCOPE_WIRE_ARM_POISON) && job->params.has[DPUSCOPE_TO_DPU];
	job->poison = request->arm.poison;
	ret = check_run(job, flags);
	if (!ret && job->poisoned)
		ret = region_poison(&job->flows[DPUSCOPE_TO_DPU].region, job->poison);
	for (uint32_t i = 0; i < job->nr_lanes && !ret; i++)
		ret = lane_arm(&job->lanes[i], job->count, job->timing);
	if (ret)
		return ret;
	crew_arm(job->crew);
	message_set_len(reply, sizeof(reply->header));
	return 0;
}

void run_progress(void *arg, struct dpuscope_wire_progress *progress)
{
	struct job *job = arg;

	for (struct flow *flow = job_next(job, NULL); flow; flow = job_next(job, flow)) {
		struct progress sum = {};

		if (flow->route.role != ROLE_INITIATOR)
			continue;
		for (uint32_t queue = 0; queue < job->params.queues; queue++)
			lane_progress(&flow->lanes[queue], &sum);
		progress[flow->route.direction] = (struct dpuscope_wire_progress) {
			.bytes = cpu_to_le64(sum.bytes),
			.ops = cpu_to_le64(sum.ops),
			.errors = cpu_to_le64(sum.errors),
		};
	}
}

/* A lane that had no part leaves its interval zero. */
static void widen(struct interval *whole, const struct interval *part)
{
	if (!part->end_ns)
		return;
	whole->start_ns = whole->end_ns ? MIN(whole->start_ns, part->start_ns) : part->start_ns;
	whole->end_ns = MAX(whole->end_ns, part->end_ns);
}

static void gather_stripes(const struct job *job, struct flow *flow)
{
	for (uint64_t transfer = 0; transfer < job->count; transfer++) {
		struct interval whole = {};

		for (uint32_t queue = 0; queue < job->params.queues; queue++)
			widen(&whole, &flow->lanes[queue].stripes[transfer]);
		if (whole.end_ns)
			dpuscope_histogram_add(&flow->latency, whole.end_ns - whole.start_ns);
	}
}

static void gather(const struct job *job, struct flow *flow)
{
	struct interval whole = {};

	if (flow->latency.samples)
		memset(&flow->latency, 0, sizeof(flow->latency));
	for (uint32_t queue = 0; queue < job->params.queues; queue++) {
		widen(&whole, &flow->lanes[queue].time);
		dpuscope_histogram_move(&flow->latency, flow->lanes[queue].latency);
	}
	if (dpuscope_plan_striped(job->count, job->params.queues))
		gather_stripes(job, flow);
	/* A coarse clock may not have moved, and a rate needs a time. */
	flow->time_ns = MAX(whole.end_ns - whole.start_ns, 1);
}

int run_finish(struct job *job, union message *reply)
{
	const struct region *destination = &job->flows[DPUSCOPE_TO_DPU].region;
	struct dpuscope_wire_done *done = &reply->done;
	uint64_t cpu_ns = crew_collect(job->crew);

	for (uint32_t i = 0; i < job->nr_lanes; i++)
		if (job->lanes[i].state == LANE_FAILED)
			return lane_explain(&job->lanes[i]);
	for (uint32_t i = 0; i < job->nr_lanes; i++)
		if (job->lanes[i].state != LANE_DONE)
			return error_set(ECANCELED, "the run was called off");

	for (struct flow *flow = job_next(job, NULL); flow; flow = job_next(job, flow)) {
		if (flow->route.role == ROLE_INITIATOR)
			gather(job, flow);
		done->time_ns[flow->route.direction] = cpu_to_le64(flow->time_ns);
	}
	run_progress(job, done->flow);
	done->cpu_ns = cpu_to_le64(cpu_ns);
	done->guard_broken = cpu_to_le32(job->poisoned &&
					 !region_guards_hold(destination, job->poison));
	message_set_len(reply, sizeof(*done));
	job->nr_runs++;
	return 0;
}

int run_histogram(struct job *job, const union message *request, union message *reply)
{
	struct flow *flow = job_flow(job, request->histogram.direction);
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
