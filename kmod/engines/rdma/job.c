// SPDX-License-Identifier: GPL-2.0
#include "core/memory.h"
#include "job.h"

/*
 * For each page of an MR, mlx5 keeps 8 bytes, rxe 16 and siw 24, in an array that may be
 * rounded up to a power of two.
 */
#define MR_BYTES_PER_PAGE	48

int dpuscope_rdma_job_pick(struct dpuscope_job *job)
{
	struct dpuscope_rdma_listener *listener = dpuscope_rdma_listener_of(job->dev);
	struct dpuscope_rdma_job *rdma;

	if (job->params.op == DPUSCOPE_OP_WRITE_IMM && listener->limits.iwarp)
		return dpuscope_job_fail(job, -EOPNOTSUPP,
					 "%s is iWARP, which has no write-imm; use rma or send",
					 job->dev->attachment.via);
	rdma = kzalloc(sizeof(*rdma), GFP_KERNEL);
	if (!rdma)
		return dpuscope_job_fail(job, -ENOMEM, "not enough memory for a job");
	job->priv = rdma;
	rdma->job = job;
	rdma->listener = listener;
	return dpuscope_agents_job_pick(job);
}

static int try_shapes(struct dpuscope_rdma_job *rdma)
{
	struct dpuscope_job *job = rdma->job;
	struct dpuscope_rdma_shape shape;
	u32 direction;
	int ret;

	dpuscope_for_each_flow(direction, job) {
		shape = dpuscope_rdma_shape_lane(dpuscope_job_role(job, direction),
						 job->params.depth, job->ring);
		if (!dpuscope_memory_remains(dpuscope_rdma_shape_bytes(shape)))
			return dpuscope_job_fail(job, -ENOMEM,
						 "one queue of depth %u needs more memory than the host can spare",
						 job->params.depth);
		ret = dpuscope_rdma_conn_try(rdma->pd, rdma->listener->id->port_num, shape);
		if (ret)
			return ret;
	}
	return 0;
}

static int choose_depth(struct dpuscope_rdma_job *rdma, u32 agent_depth)
{
	u32 ceiling = min(dpuscope_rdma_limits_depth(&rdma->listener->limits), agent_depth);
	struct dpuscope_job *job = rdma->job;
	bool uses_ring = job->params.op != DPUSCOPE_OP_RMA;
	int ret = -ERANGE;

	while (ceiling) {
		job->ring = uses_ring ? dpuscope_rdma_limits_ring(job->params.depth, ceiling) : 0;
		job->params.depth = min(job->params.depth, uses_ring ? job->ring : ceiling);
		if (!job->params.depth)
			break;
		ret = try_shapes(rdma);
		if (!ret || dpuscope_job_error(job))
			return ret;
		ceiling = dpuscope_rdma_limits_retry(max(job->params.depth, job->ring));
	}
	return dpuscope_job_fail(job, ret, "%s and the agent cannot make a queue of any depth: %pe",
				 job->dev->attachment.via, ERR_PTR(ret));
}

static void destroy_regions(struct dpuscope_rdma_job *rdma)
{
	u32 direction;

	for (direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++)
		rdma->stuck |= !dpuscope_rdma_region_destroy(&rdma->routes[direction].region);
}

static int create_regions(struct dpuscope_rdma_job *rdma, u64 span)
{
	struct dpuscope_job *job = rdma->job;
	u64 nr_mrs = 0;
	u32 direction;
	int ret;

	dpuscope_for_each_flow(direction, job)
		nr_mrs += dpuscope_rdma_extent_of(&job->layout, direction, span).nr;
	if (nr_mrs > rdma->listener->limits.max_mrs)
		return dpuscope_job_fail(job, -EDOM,
					 "the job needs %llu MRs of %llu bytes, and %s has %u; use a smaller size or window",
					 nr_mrs, span, job->dev->attachment.via,
					 rdma->listener->limits.max_mrs);
	dpuscope_for_each_flow(direction, job) {
		ret = dpuscope_rdma_region_create(&rdma->routes[direction].region, job,
						  direction, rdma->pd, span,
						  &rdma->listener->limits);
		if (ret)
			return ret;
	}
	return 0;
}

static int choose_span(struct dpuscope_rdma_job *rdma)
{
	const struct dpuscope_rdma_limits *limits = &rdma->listener->limits;
	struct dpuscope_job *job = rdma->job;
	u64 span = dpuscope_rdma_limits_span(limits), start_ns = ktime_get_ns();
	int ret = -EOPNOTSUPP;

	while (span) {
		ret = create_regions(rdma, span);
		if (!ret) {
			job->split.host_span = span;
			job->register_ns = ktime_get_ns() - start_ns;
			return 0;
		}
		destroy_regions(rdma);
		if (ret != -ENOMEM || rdma->stuck)
			break;
		span = dpuscope_rdma_limits_span_retry(limits, span);
	}
	return dpuscope_job_fail(job, ret, "cannot register %llu bytes with %s: %pe",
				 job->layout.bytes, job->dev->attachment.via, ERR_PTR(ret));
}

static enum ib_wr_opcode opcode_of(u32 op, u32 direction)
{
	if (op == DPUSCOPE_OP_SEND)
		return IB_WR_SEND;
	if (op == DPUSCOPE_OP_WRITE_IMM)
		return IB_WR_RDMA_WRITE_WITH_IMM;
	return direction == DPUSCOPE_TO_HOST ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE;
}

static void plan_flow(struct dpuscope_rdma_job *rdma, u32 direction)
{
	struct dpuscope_rdma_route *route = &rdma->routes[direction];
	struct dpuscope_job *job = rdma->job;
	struct dpuscope_flow *flow = &job->flow[direction];
	bool reads = (flow->info.initiator == DPUSCOPE_INITIATOR_HOST) ==
		     (direction == DPUSCOPE_TO_HOST);

	route->host_shift = ilog2(job->split.host_span);
	route->dpu_shift = ilog2(job->split.dpu_span);
	route->opcode = opcode_of(job->params.op, direction);
	flow->early_completion = rdma->listener->limits.iwarp && !reads;
}

static u64 flow_memory_bytes(const struct dpuscope_rdma_job *rdma, u32 direction)
{
	const struct dpuscope_job *job = rdma->job;
	struct dpuscope_rdma_shape shape =
		dpuscope_rdma_shape_lane(dpuscope_job_role(job, direction), job->params.depth,
					 job->ring);
	u64 list_bytes = min(dpuscope_rdma_limits_span(&rdma->listener->limits),
			     job->layout.extent) / PAGE_SIZE * sizeof(struct scatterlist);
	u64 keys = DIV_ROUND_UP(job->dpu_window.bytes, job->split.dpu_span);
	u64 queue_bytes = sizeof(struct dpuscope_rdma_queue) + dpuscope_rdma_shape_bytes(shape);

	return job->params.queues * queue_bytes + keys * sizeof(struct dpuscope_rdma_key) +
	       PFN_UP(job->layout.extent) * MR_BYTES_PER_PAGE + list_bytes;
}

int dpuscope_rdma_job_setup(struct dpuscope_job *job)
{
	struct dpuscope_rdma_job *rdma = job->priv;
	u32 direction, agent_depth;
	struct ib_pd *pd;
	int ret;

	pd = ib_alloc_pd(rdma->listener->ibdev, 0);
	if (IS_ERR(pd))
		return dpuscope_job_fail(job, PTR_ERR(pd),
					 "%s cannot make a protection domain: %pe",
					 job->dev->attachment.via, pd);
	rdma->pd = pd;

	ret = dpuscope_conversation_announce(job, &agent_depth) ?: choose_depth(rdma, agent_depth);
	if (ret)
		return ret;
	job->split.max_op = dpuscope_rdma_limits_op(&rdma->listener->limits, job->split.max_op);
	dpuscope_for_each_flow(direction, job)
		job->engine_bytes += flow_memory_bytes(rdma, direction);
	return 0;
}

u32 dpuscope_rdma_job_admit(struct dpuscope_job *job, const struct dpuscope_rdma_request *request)
{
	const struct dpuscope_caller *caller = &request->caller;
	struct dpuscope_lane *lane;

	lockdep_assert_held(&dpuscope_rdma_listener_of(job->dev)->admit_lock);
	if (caller->job_id != job->conversation->job_id)
		return DPUSCOPE_WIRE_BAD_REQUEST;
	dpuscope_for_each_lane(lane, job) {
		struct dpuscope_rdma_queue *queue = lane->priv;
		int ret;

		if (lane->direction != caller->direction || lane->queue != caller->queue ||
		    queue->conn.qp)
			continue;
		ret = dpuscope_rdma_conn_accept(&queue->conn, request);
		if (!ret)
			return DPUSCOPE_WIRE_ACCEPTED;
		dpuscope_rdma_lane_fail(lane, ret,
					"cannot make and connect a QP: %pe; try fewer queues",
					ERR_PTR(ret));
		return DPUSCOPE_WIRE_NO_RESOURCES;
	}
	return DPUSCOPE_WIRE_BAD_REQUEST;
}

static void set_admitting(struct dpuscope_rdma_job *rdma, bool admitting)
{
	mutex_lock(&rdma->listener->admit_lock);
	rdma->listener->admitting = admitting ? rdma->job : NULL;
	mutex_unlock(&rdma->listener->admit_lock);
}

/* The first lane of a direction registers its memory. Keys may be sent only after that. */
static int open_lane(struct dpuscope_rdma_job *rdma, struct dpuscope_lane *lane)
{
	struct dpuscope_job *job = rdma->job;
	int access, ret;
	u64 start_ns;

	ret = dpuscope_rdma_queue_greet(lane->priv);
	if (ret || lane->queue)
		return ret;
	access = dpuscope_rdma_limits_access(&rdma->listener->limits, lane->direction, lane->role,
					     job->params.op);
	start_ns = ktime_get_ns();
	ret = dpuscope_rdma_queue_register(lane->priv, access);
	job->register_ns += ktime_get_ns() - start_ns;
	return ret ?: dpuscope_rdma_keys_exchange(job, lane->direction,
						  &rdma->routes[lane->direction]);
}

static void set_phase(struct dpuscope_job *job, enum dpuscope_rdma_phase phase)
{
	struct dpuscope_rdma_queue *queue;
	struct dpuscope_lane *lane;

	dpuscope_for_each_lane(lane, job) {
		queue = lane->priv;
		if (queue)
			WRITE_ONCE(queue->phase, phase);
	}
}

/* Returns the port's MTU as it is now, or -errno. */
static int port_mtu_bytes(struct dpuscope_job *job)
{
	struct dpuscope_rdma_listener *listener = dpuscope_rdma_listener_of(job->dev);
	struct ib_port_attr port;

	return ib_query_port(listener->ibdev, listener->id->port_num, &port) ?:
	       ib_mtu_enum_to_int(port.active_mtu);
}

/*
 * rdma_cm accepts any path MTU, and longer packets than the port takes are then lost for ever.
 * Failing the job, and not the connection, tells an agent of any release the reason.
 */
static int check_path_mtu(struct dpuscope_job *job)
{
	int port_bytes = port_mtu_bytes(job), path_bytes = 0;
	struct dpuscope_rdma_queue *queue;
	struct dpuscope_lane *lane;

	dpuscope_for_each_lane(lane, job) {
		queue = lane->priv;
		path_bytes = max(path_bytes, queue->conn.mtu_bytes);
	}
	job->path_mtu_bytes = path_bytes;
	if (port_bytes <= 0 || path_bytes <= port_bytes)
		return 0;
	return dpuscope_job_fail(job, -EMSGSIZE,
				 "the DPU has chosen a path MTU of %d, but the host's port on %s has an MTU of %d; raise the MTU of the host's netdev, or lower that of the DPU's",
				 path_bytes, job->dev->attachment.via, port_bytes);
}

int dpuscope_rdma_lanes_setup(struct dpuscope_job *job)
{
	struct dpuscope_rdma_job *rdma = job->priv;
	struct dpuscope_wire_header greet = {};
	struct dpuscope_lane *lane;
	u32 direction;
	int ret;

	ret = choose_span(rdma);
	if (ret)
		return ret;
	dpuscope_for_each_flow(direction, job)
		plan_flow(rdma, direction);
	dpuscope_for_each_lane(lane, job)
		ret = ret ?: dpuscope_rdma_queue_create(lane, &rdma->routes[lane->direction],
							rdma->pd);
	if (ret)
		return ret;
	set_admitting(rdma, true);
	ret = dpuscope_conversation_connect(job);
	set_admitting(rdma, false);
	ret = ret ?: check_path_mtu(job) ?:
	      dpuscope_conversation_call(job, DPUSCOPE_WIRE_GREET, &greet, sizeof(greet), 0);
	dpuscope_for_each_lane(lane, job)
		ret = ret ?: open_lane(rdma, lane);
	if (!ret)
		set_phase(job, DPUSCOPE_RDMA_RUNNING);
	return ret;
}

void dpuscope_rdma_stall_hint(struct dpuscope_job *job, char *text, size_t size)
{
	int port_bytes = port_mtu_bytes(job);

	if (port_bytes > 0 && job->path_mtu_bytes > port_bytes)
		snprintf(text, size, "the path MTU is %u, but the host's port now takes only %d",
			 job->path_mtu_bytes, port_bytes);
	else if (job->path_mtu_bytes)
		snprintf(text, size, "check that every hop carries the path MTU of %u",
			 job->path_mtu_bytes);
}

/* Each side counts only what it has sent again itself, so the figure needs both. */
bool dpuscope_rdma_retransmissions(struct dpuscope_job *job, u64 *total)
{
	struct dpuscope_rdma_listener *listener = dpuscope_rdma_listener_of(job->dev);
	const struct dpuscope_wire_counters *dpu = &job->conversation->reply->counters;
	struct dpuscope_wire_header request;

	if (!(job->conversation->caller.features & DPUSCOPE_WIRE_FEATURE_COUNTERS) ||
	    !dpuscope_rdma_counters_retransmissions(listener->ibdev, listener->id->port_num,
						    total) ||
	    dpuscope_conversation_call(job, DPUSCOPE_WIRE_COUNTERS, &request, sizeof(request),
				       DPUSCOPE_STALL_TIMEOUT_MS))
		return false;
	*total += le64_to_cpu(dpu->retransmissions);
	return dpu->known;
}

/* Returns whether every QP was destroyed. The queue of a QP that remains is never freed. */
static bool stop_queues(struct dpuscope_rdma_job *rdma)
{
	struct dpuscope_rdma_queue *queue;
	struct dpuscope_lane *lane;
	bool stopped = true;

	dpuscope_for_each_lane(lane, rdma->job) {
		queue = lane->priv;
		if (queue && !dpuscope_rdma_conn_stop(&queue->conn)) {
			lane->priv = NULL;
			stopped = false;
		}
	}
	/* Handlers that began before the phase changed may still use the lane. */
	if (!stopped)
		synchronize_rcu();
	else if (rdma->job->nr_lanes)
		dpuscope_rdma_conn_settle(rdma->listener->ibdev);

	dpuscope_for_each_lane(lane, rdma->job)
		if (lane->priv)
			dpuscope_rdma_queue_free(lane->priv);
	return stopped;
}

/* END is sent before the lanes are disconnected, or the agent would report a failure. */
bool dpuscope_rdma_job_teardown(struct dpuscope_job *job)
{
	struct dpuscope_rdma_job *rdma = job->priv;
	u32 direction;
	bool stopped;

	if (!rdma)
		return true;
	set_phase(job, DPUSCOPE_RDMA_ENDING);
	dpuscope_conversation_end(job);

	stopped = stop_queues(rdma);
	/* Once the keys are gone, even a QP that remains cannot reach the buffer. */
	destroy_regions(rdma);
	stopped &= !rdma->stuck;
	if (rdma->pd && stopped)
		ib_dealloc_pd(rdma->pd);
	for (direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++)
		kvfree(rdma->routes[direction].keys);
	kfree(rdma);
	return stopped;
}
