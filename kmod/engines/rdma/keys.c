// SPDX-License-Identifier: GPL-2.0
#include "core/memory.h"
#include "job.h"

static int put_keys(struct dpuscope_job *job, u32 direction, struct dpuscope_rdma_route *route)
{
	u64 total = route->region.nr_mrs, done, first;
	struct dpuscope_wire_keys *request;
	int ret = 0, nr, i;

	request = kzalloc(struct_size(request, keys, DPUSCOPE_WIRE_MAX_KEYS), GFP_KERNEL);
	if (!request)
		return dpuscope_job_fail(job, -ENOMEM, "not enough memory to send keys");
	for (done = 0; !ret && done < total; done += nr) {
		first = route->region.extent.first + done;
		nr = min_t(u64, total - done, DPUSCOPE_WIRE_MAX_KEYS);
		request->first = cpu_to_le64(first);
		request->direction = cpu_to_le32(direction);
		request->nr = cpu_to_le32(nr);
		for (i = 0; i < nr; i++) {
			request->keys[i].addr = cpu_to_le64((first + i) << route->host_shift);
			request->keys[i].rkey = cpu_to_le32(route->region.mrs[done + i]->rkey);
		}
		ret = dpuscope_conversation_call(job, DPUSCOPE_WIRE_PUT_KEYS, &request->header,
						 struct_size(request, keys, nr),
						 DPUSCOPE_STALL_TIMEOUT_MS);
	}
	kfree(request);
	return ret;
}

static int get_keys(struct dpuscope_job *job, u32 direction, struct dpuscope_rdma_route *route)
{
	const struct dpuscope_wire_keys *reply = &job->conversation->reply->keys;
	struct dpuscope_wire_keys request = { .direction = cpu_to_le32(direction) };
	u64 total = ((job->dpu_window.bytes - 1) >> route->dpu_shift) + 1, done = 0;
	const char *fault;
	u32 i;

	route->keys = dpuscope_memory_alloc(total, sizeof(*route->keys), NUMA_NO_NODE);
	if (!route->keys)
		return dpuscope_job_fail(job, -ENOMEM,
					 "not enough memory for the agent's %llu keys", total);
	while (done < total) {
		request.first = cpu_to_le64(done);
		if (dpuscope_conversation_call(job, DPUSCOPE_WIRE_GET_KEYS, &request.header,
					       sizeof(request), DPUSCOPE_STALL_TIMEOUT_MS))
			return dpuscope_job_error(job);
		fault = dpuscope_message_keys(reply, direction, done, total, job->split.dpu_span);
		if (fault)
			return dpuscope_conversation_enforce(job, fault);
		for (i = 0; i < le32_to_cpu(reply->nr); i++, done++) {
			route->keys[done].addr = le64_to_cpu(reply->keys[i].addr);
			route->keys[done].rkey = le32_to_cpu(reply->keys[i].rkey);
		}
	}
	return 0;
}

int dpuscope_rdma_keys_exchange(struct dpuscope_job *job, u32 direction,
				struct dpuscope_rdma_route *route)
{
	if (job->params.op == DPUSCOPE_OP_SEND)
		return 0;
	if (job->flow[direction].info.initiator == DPUSCOPE_INITIATOR_HOST)
		return get_keys(job, direction, route);
	return put_keys(job, direction, route);
}
