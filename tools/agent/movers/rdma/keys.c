// SPDX-License-Identifier: GPL-2.0
/* Registers the DPU's data, and exchanges keys with the host. */
#include <stdlib.h>
#include <sys/param.h>

#include "agent/job/memory.h"
#include "rdma.h"

/* The most keys for one direction. They take 4 MiB, and on siw they cover 256 GiB. */
#define MAX_HOST_KEYS	(1U << 18)

int keys_register(struct job *job, struct flow *flow)
{
	const struct rdma_agent *own = job->agent->own;
	uint64_t span_bytes = job->limits.span_bytes, size_bytes = flow->region.size_bytes;
	unsigned int access = adapter_access(&own->adapter, flow->direction, flow->role,
					     job->params.op);
	struct rdma_keys *keys;

	if (job->agent->options.relaxed_ordering)
		access |= IBV_ACCESS_RELAXED_ORDERING;
	keys = calloc(1, sizeof(*keys) + howmany(size_bytes, span_bytes) * sizeof(*keys->mrs));
	if (!keys)
		return error_set(ENOMEM, "no memory for a table of keys");
	flow->own = keys;
	keys->dpu_shift = __builtin_ctzll(span_bytes);
	for (uint64_t at = 0; at < size_bytes; at += span_bytes) {
		struct ibv_mr *mr = ibv_reg_mr(own->adapter.pd, flow->region.data + at,
					       MIN(span_bytes, size_bytes - at), access);

		if (!mr)
			return memory_pin_error(errno, "register memory");
		keys->mrs[keys->nr_mrs++] = mr;
	}
	return 0;
}

void keys_free(struct flow *flow)
{
	struct rdma_keys *keys = flow->own;

	if (!keys)
		return;
	while (keys->nr_mrs)
		ibv_dereg_mr(keys->mrs[--keys->nr_mrs]);
	free(keys->host);
	free(keys);
	flow->own = NULL;
}

int keys_expect(const struct job *job, struct flow *flow)
{
	uint64_t base = job->layout.base[flow->direction];
	struct rdma_keys *keys = flow->own;

	if (flow->role != ROLE_INITIATOR || job->params.op == DPUSCOPE_OP_SEND)
		return 0;
	keys->host_shift = job->split.host_span ? __builtin_ctzll(job->split.host_span) : 63;
	keys->first = base >> keys->host_shift;
	keys->wanted = ((base + job->layout.extent - 1) >> keys->host_shift) - keys->first + 1;
	if (keys->wanted > MAX_HOST_KEYS)
		return error_set(E2BIG,
				 "the job needs %ju of the host's keys, and the limit is %u; use a smaller size or window",
				 keys->wanted, MAX_HOST_KEYS);
	keys->host = calloc(keys->wanted, sizeof(*keys->host));
	return keys->host ? 0 : error_set(ENOMEM, "no memory for a table of keys");
}

static int unexpected(const struct flow *flow, const char *verb, uint64_t first)
{
	return error_set(EPROTO, "the host %s %s keys from %ju on, which the job has no use for",
			 verb, dpuscope_direction_names[flow->direction], first);
}

int keys_put(struct job *job, const struct dpuscope_wire_keys *request)
{
	struct flow *flow = message_flow(job, request->direction);
	uint64_t first = le64_to_cpu(request->first);
	uint32_t nr = le32_to_cpu(request->nr);
	struct rdma_keys *keys;

	if (!flow)
		return -EPROTO;
	keys = flow->own;
	if (first != keys->first + keys->known || !nr || nr > keys->wanted - keys->known)
		return unexpected(flow, "sent", first);
	for (uint32_t i = 0; i < nr; i++)
		keys->host[keys->known++] = (struct host_key) {
			.addr = le64_to_cpu(request->keys[i].addr),
			.rkey = le32_to_cpu(request->keys[i].rkey),
		};
	return 0;
}

int keys_get(struct job *job, const struct dpuscope_wire_keys *request, union message *reply)
{
	struct flow *flow = message_flow(job, request->direction);
	struct dpuscope_wire_keys *out = &reply->keys;
	uint64_t first = le64_to_cpu(request->first);
	const struct rdma_keys *keys;
	uint32_t nr;

	if (!flow)
		return -EPROTO;
	keys = flow->own;
	if (flow->role == ROLE_INITIATOR || job->params.op == DPUSCOPE_OP_SEND ||
	    first >= keys->nr_mrs)
		return unexpected(flow, "asked for", first);

	nr = MIN(keys->nr_mrs - first, DPUSCOPE_WIRE_MAX_KEYS);
	for (uint32_t i = 0; i < nr; i++) {
		out->keys[i].addr = cpu_to_le64((uintptr_t)keys->mrs[first + i]->addr);
		out->keys[i].rkey = cpu_to_le32(keys->mrs[first + i]->rkey);
	}
	out->first = request->first;
	out->direction = request->direction;
	out->nr = cpu_to_le32(nr);
	message_set_len(reply, sizeof(*out) + nr * sizeof(*out->keys));
	return 0;
}
