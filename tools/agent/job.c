// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "control.h"
#include "job.h"
#include "keys.h"
#include "memory.h"
#include "uapi/dpuscope_ioctl.h"

struct flow *job_flow(struct job *job, __le32 direction)
{
	uint32_t index = le32_to_cpu(direction);

	if (index < DPUSCOPE_NR_DIRECTIONS && job->params.has[index])
		return &job->flows[index];
	error_set(EPROTO, "the host named direction %u, which the job lacks", index);
	return NULL;
}

static uint32_t nr_flows(const struct job *job)
{
	return job->params.has[DPUSCOPE_TO_HOST] + job->params.has[DPUSCOPE_TO_DPU];
}

static int check_job(const struct job *job)
{
	const struct job_params *params = &job->params;
	const struct site *site = job->site;

	if (params->layout.bytes > site->descriptor.size_bytes)
		return error_set(EPROTO, "the host's job takes %ju bytes, and its buffer has %ju",
				 (uint64_t)params->layout.bytes, site->descriptor.size_bytes);
	if (site->options->command == COMMAND_SEND &&
	    (params->has[DPUSCOPE_TO_DPU] || params->role[DPUSCOPE_TO_HOST] != ROLE_INITIATOR))
		return error_set(EPROTO,
				 "the host asked a sender for something other than its file");
	if (params->op == DPUSCOPE_OP_WRITE_IMM && job->caps.iwarp)
		return error_set(EOPNOTSUPP, "%s is an iWARP device, which has no write-imm",
				 adapter_name(&site->adapter));
	if (params->has[DPUSCOPE_TO_HOST] && site->input_fd >= 0 &&
	    site->input_bytes < params->layout.size)
		return error_set(ENODATA,
				 "the input has %ju bytes, fewer than the size of %ju (%s)",
				 site->input_bytes, (uint64_t)params->layout.size,
				 site->options->input);
	return 0;
}

/* Returns what the data and the queues will take. */
static uint64_t plan_pinning(struct job *job, uint32_t depth)
{
	uint64_t bytes = nr_flows(job) * (roundup(job->params.layout.size, sysconf(_SC_PAGESIZE)) +
					  job->params.queues * adapter_queue_bytes(depth));

	job->site->adapter.pinned_bytes = control_pinned_bytes() + bytes;
	return bytes;
}

static int start_flow(struct job *job, struct flow *flow)
{
	const struct job_params *params = &job->params;
	uint32_t direction = flow - job->flows;
	struct region *region = &flow->region;
	const struct site *site = job->site;
	unsigned int access;
	int ret;

	access = caps_access(&job->caps, direction, params->role[direction], params->op);
	if (site->options->relaxed_ordering)
		access |= IBV_ACCESS_RELAXED_ORDERING;
	ret = region_map(region, params->layout.size) ?:
	      region_register(region, &site->adapter, access);
	if (ret || direction == DPUSCOPE_TO_DPU)
		return ret;
	if (site->input_fd < 0)
		return region_generate(region, params->id);
	return region_load(region, site->input_fd, site->options->input);
}

static uint32_t path_flags(const struct job *job)
{
	const char *scatter = getenv("MLX5_SCATTER_TO_CQE");

	return (job->site->options->relaxed_ordering ? DPUSCOPE_PATH_DPU_RELAXED_ORDERING : 0) |
	       (scatter && !strcmp(scatter, "0") ? DPUSCOPE_PATH_DPU_NO_SCATTER_TO_CQE : 0);
}

int job_start(struct job *job, const union message *request, union message *reply)
{
	const struct adapter *adapter = &job->site->adapter;
	int ret;

	job->caps = adapter->caps;
	ret = message_parse_job(&job->params, &request->job) ?: check_job(job);
	if (ret)
		return ret;
	job->caps.max_depth = adapter_max_depth(adapter, job->params.depth);
	ret = memory_check(plan_pinning(job, MIN(job->params.depth, job->caps.max_depth)));
	for (struct flow *flow = job_next(job, NULL); flow; flow = job_next(job, flow))
		ret = ret ?: start_flow(job, flow);
	if (ret)
		return ret;

	reply->limits.max_op_bytes = cpu_to_le64(job->caps.max_op_bytes);
	reply->limits.span_bytes = cpu_to_le64(job->caps.span_bytes);
	reply->limits.max_depth = cpu_to_le32(job->caps.max_depth);
	reply->limits.path_flags = cpu_to_le32(path_flags(job));
	message_set_len(reply, sizeof(reply->limits));
	return 0;
}

static int route_flow(struct job *job, struct flow *flow, const struct connect_params *connect)
{
	uint32_t direction = flow - job->flows;
	enum role role = job->params.role[direction];

	flow->route = (struct route) {
		.direction = direction,
		.role = role,
		.op = job->params.op,
		.queues = job->params.queues,
		.depth = connect->depth,
		.ring = connect->ring,
		.early_completion = job->caps.iwarp && role == ROLE_INITIATOR &&
				    direction == DPUSCOPE_TO_HOST,
		.layout = job->params.layout,
		.split = connect->split,
		.data = flow->region.data,
		.mrs = flow->region.mrs,
		.dpu_shift = __builtin_ctzll(connect->split.dpu_span),
	};
	return keys_expect(flow);
}

static int connect_lane(struct job *job, struct lane *lane, struct connection *connection)
{
	const struct route *route = lane->route;
	const struct site *site = job->site;
	struct dpuscope_wire_request request = {
		.role = DPUSCOPE_WIRE_LANE,
		.direction = route->direction,
		.queue = cpu_to_le16(lane->queue),
		.job_id = cpu_to_le64(job->params.id),
	};
	struct ibv_qp_cap queues;
	int ret;

	memcpy(request.token, site->descriptor.token, sizeof(request.token));
	queues = caps_queues(route->role, route->role == ROLE_RECEIVER ? route->ring : route->depth,
			     site->options->no_inline ? 0 :
			     caps_inline_bytes(route->direction, route->role, route->layout.size));
	ret = connection_resolve(connection, &site->source, &site->descriptor.host) ?:
	      connection_create_queues(connection, &site->adapter, site->adapter.pd,
				       crew_assign(job->crew, lane), &queues);
	if (ret)
		return ret;
	lane->qp = connection->id->qp;
	lane->cq = connection->cq;
	lane->inline_bytes = queues.max_inline_data;
	return lane_init(lane) ?: connection_connect(connection, &site->adapter, &request);
}

static int connect_flow(struct job *job, struct flow *flow, union message *reply)
{
	uint32_t inline_bytes = UINT32_MAX;

	flow->lanes = &job->lanes[job->nr_lanes];
	for (uint32_t queue = 0; queue < job->params.queues; queue++) {
		struct lane *lane = &flow->lanes[queue];
		int ret;

		*lane = (struct lane){ .route = &flow->route, .queue = queue };
		ret = connect_lane(job, lane, &job->connections[job->nr_lanes++]);
		if (ret)
			return error_prefix(ret, "queue %u of %u", queue + 1, job->params.queues);
		inline_bytes = MIN(inline_bytes, lane->inline_bytes);
	}
	/* One figure is reported, so it must be true of every lane. */
	for (uint32_t queue = 0; queue < job->params.queues; queue++)
		flow->lanes[queue].inline_bytes = inline_bytes;
	reply->connected.inline_bytes[flow->route.direction] = cpu_to_le32(inline_bytes);
	return 0;
}

static int create_lanes(struct job *job)
{
	uint32_t nr = nr_flows(job) * job->params.queues, targets = 0;
	enum crew_idle polling = job->caps.software ? CREW_YIELD : CREW_SPIN;

	job->lanes = aligned_alloc(__alignof__(*job->lanes), nr * sizeof(*job->lanes));
	job->connections = calloc(nr, sizeof(*job->connections));
	if (!job->lanes || !job->connections)
		return error_set(ENOMEM, "no memory for %u queues", nr);
	for (struct flow *flow = job_next(job, NULL); flow; flow = job_next(job, flow))
		targets += flow->route.role == ROLE_TARGET ? job->params.queues : 0;
	return crew_create(&job->crew, job->site->adapter.verbs, nr - targets, targets,
			   job->params.sleepy ? CREW_SLEEP : polling);
}

int job_connect(struct job *job, const union message *request, union message *reply)
{
	struct connect_params connect;
	int ret;

	ret = message_parse_connect(&connect, &job->params, &job->caps, &request->connect);
	for (struct flow *flow = job_next(job, NULL); flow; flow = job_next(job, flow))
		ret = ret ?: route_flow(job, flow, &connect);
	if (ret)
		return ret;

	plan_pinning(job, connect.depth);
	ret = memory_check(nr_flows(job) * job->params.queues * adapter_queue_bytes(connect.depth));
	ret = ret ?: create_lanes(job);
	for (struct flow *flow = job_next(job, NULL); flow; flow = job_next(job, flow))
		ret = ret ?: connect_flow(job, flow, reply);
	message_set_len(reply, sizeof(reply->connected));
	return ret;
}

int job_greet(struct job *job, const union message *request __maybe_unused,
	      union message *reply __maybe_unused)
{
	int ret = 0;

	for (uint32_t i = 0; i < job->nr_lanes; i++)
		ret = ret ?: lane_greet(&job->lanes[i]);
	return ret;
}

int job_digest(struct job *job, const union message *request, union message *reply)
{
	uint64_t offset = le64_to_cpu(request->digest.offset);
	uint64_t len = le64_to_cpu(request->digest.len);
	struct flow *flow = job_flow(job, request->digest.direction);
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

void job_disconnect(struct job *job)
{
	crew_stop(job->crew);
	for (uint32_t i = 0; i < job->nr_lanes; i++)
		connection_close(&job->connections[i]);
	crew_destroy(job->crew);
	job->crew = NULL;
}

void job_free(struct job *job)
{
	job_disconnect(job);
	for (uint32_t i = 0; i < job->nr_lanes; i++)
		lane_free(&job->lanes[i]);
	free(job->lanes);
	free(job->connections);
	for (int i = 0; i < DPUSCOPE_NR_DIRECTIONS; i++) {
		free(job->flows[i].route.keys);
		region_free(&job->flows[i].region);
	}
	memset(job, 0, sizeof(*job));
}
