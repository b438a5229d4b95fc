// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/param.h>

#include "keys.h"
#include "names.h"

int keys_expect(struct flow *flow)
{
	struct route *route = &flow->route;
	uint64_t base = route->layout.base[route->direction];

	if (route->role != ROLE_INITIATOR || route->op == DPUSCOPE_OP_SEND)
		return 0;
	route->host_shift = route->split.host_span ? __builtin_ctzll(route->split.host_span) : 63;
	route->first_key = base >> route->host_shift;
	flow->keys_wanted = ((base + route->layout.extent - 1) >> route->host_shift) -
			    route->first_key + 1;
	if (flow->keys_wanted > MESSAGE_MAX_HOST_KEYS)
		return error_set(E2BIG,
				 "the job needs %ju of the host's keys, and the limit is %u; use a smaller size or window",
				 flow->keys_wanted, MESSAGE_MAX_HOST_KEYS);
	route->keys = calloc(flow->keys_wanted, sizeof(*route->keys));
	return route->keys ? 0 : error_set(ENOMEM, "no memory for a table of keys");
}

static int unexpected(const struct flow *flow, const char *verb, uint64_t first)
{
	return error_set(EPROTO, "the host %s %s keys from %ju on, which the job has no use for",
			 verb, names_direction(flow->route.direction), first);
}

int keys_put(struct job *job, const union message *request, union message *reply)
{
	const struct dpuscope_wire_keys *keys = &request->keys;
	struct flow *flow = job_flow(job, keys->direction);
	uint64_t first = le64_to_cpu(keys->first);
	uint32_t nr = le32_to_cpu(keys->nr);

	if (!flow)
		return -EPROTO;
	if (first != flow->route.first_key + flow->keys_known || !nr ||
	    nr > flow->keys_wanted - flow->keys_known)
		return unexpected(flow, "sent", first);
	for (uint32_t i = 0; i < nr; i++)
		flow->route.keys[flow->keys_known++] = (struct host_key) {
			.addr = le64_to_cpu(keys->keys[i].addr),
			.rkey = le32_to_cpu(keys->keys[i].rkey),
		};
	message_set_len(reply, sizeof(reply->header));
	return 0;
}

int keys_get(struct job *job, const union message *request, union message *reply)
{
	struct flow *flow = job_flow(job, request->keys.direction);
	uint64_t first = le64_to_cpu(request->keys.first);
	struct dpuscope_wire_keys *keys = &reply->keys;
	uint32_t nr;

	if (!flow)
		return -EPROTO;
	if (flow->route.role == ROLE_INITIATOR || flow->route.op == DPUSCOPE_OP_SEND ||
	    first >= flow->region.nr_mrs)
		return unexpected(flow, "asked for", first);

	nr = MIN(flow->region.nr_mrs - first, DPUSCOPE_WIRE_MAX_KEYS);
	for (uint32_t i = 0; i < nr; i++) {
		const struct ibv_mr *mr = flow->region.mrs[first + i];

		keys->keys[i].addr = cpu_to_le64((uintptr_t)mr->addr);
		keys->keys[i].rkey = cpu_to_le32(mr->rkey);
	}
	keys->first = request->keys.first;
	keys->direction = request->keys.direction;
	keys->nr = cpu_to_le32(nr);
	message_set_len(reply, sizeof(*keys) + nr * sizeof(*keys->keys));
	return 0;
}
