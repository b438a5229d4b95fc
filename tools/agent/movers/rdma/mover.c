// SPDX-License-Identifier: GPL-2.0
/* The RDMA mover's table, and how it connects the agent and each lane to the host. */
#include <stdlib.h>

#include "base/netdev.h"
#include "counters.h"
#include "rdma.h"

/*
 * A link-local address needs one of our netdevs, which a descriptor cannot name. This tries
 * each RDMA netdev that -p allows, until the host answers on one.
 */
static int try_links(struct agent *agent, const char *rdma, struct connection *connection, int ret)
{
	struct sockaddr_in6 *host = (struct sockaddr_in6 *)&agent->descriptor.host;
	const char *named = agent->options.device;
	struct topology_address *addresses;
	struct topology_device device;
	size_t nr;

	if (!topology_read_device(rdma, &device) ||
	    (named && !named_device_covers(&agent->named, &device)))
		return ret;
	ret = topology_list_addresses(&device, &addresses, &nr) ?: ret;
	for (size_t i = 0; i < nr && ret; i++) {
		if (addresses[i].kind != DPUSCOPE_ADDRESS_LINK_LOCAL || !addresses[i].is_up ||
		    (named && if_nametoindex(named) && !netdev_is_on(addresses[i].netdev, named)))
			continue;
		connection_close(connection);
		*connection = (struct connection){};
		host->sin6_scope_id = addresses[i].ifindex;
		ret = connection_resolve(connection, &agent->options.source,
					 &agent->descriptor.host);
	}
	free(addresses);
	return ret;
}

static int resolve_host(struct agent *agent, struct connection *connection)
{
	const struct sockaddr_storage *source = &agent->options.source;
	struct sockaddr_in6 *host = (struct sockaddr_in6 *)&agent->descriptor.host;
	bool link_local = host->sin6_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&host->sin6_addr);
	int ret;

	if (source->ss_family && source->ss_family != host->sin6_family)
		return error_set(EAFNOSUPPORT,
				 "the host listens on IPv%d, and --addr is not such an address",
				 host->sin6_family == AF_INET ? 4 : 6);
	if (link_local && source->ss_family)
		host->sin6_scope_id = ((const struct sockaddr_in6 *)source)->sin6_scope_id;
	if (!link_local || host->sin6_scope_id)
		return connection_resolve(connection, source, &agent->descriptor.host);

	ret = error_set(EDESTADDRREQ, "no RDMA netdev here is up with such an address");
	sysfs_for_each(entry, "class/infiniband")
		if (ret)
			ret = try_links(agent, entry.name, connection, ret);
	return !ret ? 0 :
	       error_prefix(ret,
			    "the host listens on a link-local address (an IPv4 address on each side avoids that)");
}

static int find_route(struct agent *agent, struct rdma_agent *own)
{
	struct connection *connection = &own->control.connection;
	int ret;

	ret = resolve_host(agent, connection) ?: adapter_open(&own->adapter, connection->id);
	if (ret)
		return ret;
	agent->device_name = adapter_name(&own->adapter);
	connection_source(connection, &own->source);
	return agent->options.device ? named_device_check(&agent->named, agent->device_name) : 0;
}

static int open_agent(struct agent *agent, const struct dpuscope_wire_request *request,
		      struct transport **transport)
{
	static struct rdma_agent own;

	own = (struct rdma_agent){};
	agent->own = &own;
	*transport = &own.control.transport;
	return find_route(agent, &own) ?: rdma_transport_open(&own.control, &own.adapter, request);
}

static void close_agent(struct agent *agent)
{
	struct rdma_agent *own = agent->own;

	rdma_transport_close(&own->control);
	adapter_close(&own->adapter);
	connection_close(&own->control.connection);
}

static int job_setup(struct job *job)
{
	const char *scatter = getenv("MLX5_SCATTER_TO_CQE");
	const struct rdma_agent *own = job->agent->own;

	if (job->params.op == DPUSCOPE_OP_WRITE_IMM && own->adapter.iwarp)
		return error_set(EOPNOTSUPP, "%s is an iWARP device, which has no write-imm",
				 job->agent->device_name);
	job->limits = own->adapter.limits;
	job->limits.max_depth = adapter_max_depth(&own->adapter, job->params.depth);
	if (scatter && !strcmp(scatter, "0"))
		job->limits.path_flags = DPUSCOPE_PATH_DPU_NO_SCATTER_TO_CQE;
	return 0;
}

static int connect_lane(const struct job *job, struct flow *flow, struct lane *lane)
{
	const struct agent *agent = job->agent;
	struct dpuscope_wire_request request = message_request(&agent->descriptor);
	struct ibv_qp_cap queues = adapter_queues(flow->role, lane->depth, flow->inline_bytes);
	struct rdma_queue *queue = calloc(1, sizeof(*queue));
	const struct rdma_agent *own = agent->own;
	int ret;

	if (!queue)
		return error_set(ENOMEM, "no memory for a queue");
	lane->own = queue;
	ret = connection_resolve(&queue->connection, &own->source, &agent->descriptor.host) ?:
	      connection_create_queues(&queue->connection, &own->adapter, own->adapter.pd, &queues,
				       adapter_send_ops(&own->adapter, flow->direction, flow->role,
							job->params.op));
	if (ret)
		return ret;
	/* One figure is reported for the flow, so all its lanes keep to the lowest. */
	flow->inline_bytes = queues.max_inline_data;
	lane->event_fd = queue->connection.channel->fd;

	request.role = DPUSCOPE_WIRE_LANE;
	request.direction = flow->direction;
	request.queue = cpu_to_le16(lane->queue);
	request.job_id = cpu_to_le64(job->id);
	return queue_init(lane) ?: connection_connect(&queue->connection, &own->adapter, &request);
}

static int flow_connect(struct job *job, struct flow *flow)
{
	const struct rdma_agent *own = job->agent->own;
	int ret = keys_expect(job, flow);

	flow->early_completion = own->adapter.iwarp && flow->role == ROLE_INITIATOR &&
				 flow->direction == DPUSCOPE_TO_HOST;
	if (!job->agent->options.no_inline)
		flow->inline_bytes = adapter_inline_bytes(flow->direction, flow->role,
							  job->layout.size);
	for (uint32_t queue = 0; queue < job->params.queues && !ret; queue++) {
		ret = connect_lane(job, flow, &flow->lanes[queue]);
		if (ret)
			error_prefix(ret, "queue %u of %u", queue + 1, job->params.queues);
	}
	return ret;
}

static int answer_counters(const struct agent *agent, union message *reply)
{
	const struct rdma_agent *own = agent->own;
	unsigned int port = own->control.connection.id->port_num;
	uint64_t total;
	bool known = counters_read_retransmissions(agent->device_name, port, &total);

	reply->counters.retransmissions = cpu_to_le64(total);
	reply->counters.known = cpu_to_le32(known);
	message_set_len(reply, sizeof(reply->counters));
	return 0;
}

static int answer(struct job *job, const union message *request, union message *reply)
{
	int ret = 0;

	if (message_type(request) == DPUSCOPE_WIRE_COUNTERS)
		return answer_counters(job->agent, reply);
	if (message_type(request) == DPUSCOPE_WIRE_PUT_KEYS)
		return keys_put(job, &request->keys);
	if (message_type(request) == DPUSCOPE_WIRE_GET_KEYS)
		return keys_get(job, &request->keys, reply);
	for (uint32_t i = 0; i < job->nr_lanes && !ret; i++)
		ret = queue_greet(&job->lanes[i]);
	return ret;
}

static void job_teardown(struct job *job)
{
	for (struct lane *lane = job->lanes; lane < job->lanes + job->nr_lanes; lane++) {
		struct rdma_queue *queue = lane->own;

		if (queue)
			connection_close(&queue->connection);
		free(queue);
		lane->own = NULL;
	}
	job_for_each_flow(flow, job)
		keys_free(flow);
}

static void request_event(struct lane *lane)
{
	ibv_req_notify_cq(((struct rdma_queue *)lane->own)->connection.cq, 0);
}

static void take_event(struct lane *lane)
{
	connection_take_event(&((struct rdma_queue *)lane->own)->connection);
}

const struct mover rdma_mover = {
	.open		= open_agent,
	.close		= close_agent,
	.job_setup	= job_setup,
	.flow_setup	= keys_register,
	.flow_connect	= flow_connect,
	.answer		= answer,
	.job_teardown	= job_teardown,
	.lane_begin	= queue_begin,
	.submit		= queue_submit,
	.commit		= queue_commit,
	.reap		= queue_reap,
	.flush		= queue_flush,
	.request_event	= request_event,
	.take_event	= take_event,
};
