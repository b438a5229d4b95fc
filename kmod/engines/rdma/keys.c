// SPDX-License-Identifier: GPL-2.0
#include "session.h"

static int put_some(struct dpuscope_rdma_session *session, u32 direction, u64 from, u32 nr,
		    struct dpuscope_wire_keys *request)
{
	const struct dpuscope_rdma_route *route = &session->routes[direction];
	u64 first = route->region.extent.first + from;
	u32 i;

	request->first = cpu_to_le64(first);
	request->direction = cpu_to_le32(direction);
	request->nr = cpu_to_le32(nr);
	for (i = 0; i < nr; i++) {
		request->keys[i].addr = cpu_to_le64((first + i) << route->host_shift);
		request->keys[i].rkey = cpu_to_le32(route->region.mrs[from + i]->rkey);
	}
	return dpuscope_rdma_peer_call(session->peer, DPUSCOPE_WIRE_PUT_KEYS, &request->header,
				       struct_size(request, keys, nr), DPUSCOPE_STALL_TIMEOUT_MS);
}

static int put_keys(struct dpuscope_rdma_session *session, u32 direction)
{
	u64 total = session->routes[direction].region.nr_mrs, done;
	struct dpuscope_wire_keys *request;
	int ret = 0;

	request = kzalloc(struct_size(request, keys, DPUSCOPE_WIRE_MAX_KEYS), GFP_KERNEL);
	if (!request)
		return dpuscope_job_fail(session->job, -ENOMEM, "not enough memory to send keys");
	for (done = 0; !ret && done < total; done += DPUSCOPE_WIRE_MAX_KEYS)
		ret = put_some(session, direction, done,
			       min_t(u64, total - done, DPUSCOPE_WIRE_MAX_KEYS), request);
	kfree(request);
	return ret;
}

/* Returns how many came, or -errno. */
static int get_some(struct dpuscope_rdma_session *session, u32 direction, u64 first, u64 total)
{
	struct dpuscope_rdma_key *keys = session->routes[direction].keys + first;
	struct dpuscope_rdma_peer *peer = session->peer;
	const struct dpuscope_wire_keys *reply = &peer->reply->keys;
	struct dpuscope_wire_keys request = {
		.first = cpu_to_le64(first),
		.direction = cpu_to_le32(direction),
	};
	int ret, i;

	ret = dpuscope_rdma_peer_call(peer, DPUSCOPE_WIRE_GET_KEYS, &request.header,
				      sizeof(request), DPUSCOPE_STALL_TIMEOUT_MS) ?:
	      dpuscope_rdma_peer_judge(peer,
				       dpuscope_rdma_message_keys(reply, direction, first, total,
								  session->job->split.dpu_span));
	if (ret)
		return ret;
	for (i = 0; i < le32_to_cpu(reply->nr); i++) {
		keys[i].addr = le64_to_cpu(reply->keys[i].addr);
		keys[i].rkey = le32_to_cpu(reply->keys[i].rkey);
	}
	return i;
}

/* The least span keeps the table below 1/256 of the buffer, whatever the agent says. */
static int get_keys(struct dpuscope_rdma_session *session, u32 direction)
{
	struct dpuscope_rdma_route *route = &session->routes[direction];
	u64 total = ((session->job->params.size_bytes - 1) >> route->dpu_shift) + 1, done;
	int ret;

	route->keys = kvcalloc(total, sizeof(*route->keys), GFP_KERNEL | __GFP_NOWARN);
	if (!route->keys)
		return dpuscope_job_fail(session->job, -ENOMEM,
					 "not enough memory for the agent's %llu keys", total);
	for (done = 0; done < total; done += ret) {
		ret = get_some(session, direction, done, total);
		if (ret < 0)
			return ret;
	}
	return 0;
}

int dpuscope_rdma_keys_exchange(struct dpuscope_rdma_session *session, u32 direction)
{
	struct dpuscope_job *job = session->job;

	if (job->params.op == DPUSCOPE_OP_SEND)
		return 0;
	if (job->flow[direction].info.initiator == DPUSCOPE_INITIATOR_HOST)
		return get_keys(session, direction);
	return put_keys(session, direction);
}
