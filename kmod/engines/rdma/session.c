// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>

#include "pick.h"
#include "session.h"

#define KNOWN_PATH_FLAGS \
	(DPUSCOPE_PATH_DPU_RELAXED_ORDERING | DPUSCOPE_PATH_DPU_NO_SCATTER_TO_CQE)

int dpuscope_rdma_session_pick(struct dpuscope_job *job)
{
	struct dpuscope_rdma_listener *listener = dpuscope_rdma_listener_of(job->dev);
	struct dpuscope_rdma_session *session;

	if (job->params.op == DPUSCOPE_OP_WRITE_IMM && listener->limits.iwarp)
		return dpuscope_job_fail(job, -EOPNOTSUPP,
					 "%s is iWARP, which has no write-imm; use rma or send",
					 job->dev->attachment.via);
	session = kzalloc(sizeof(*session), GFP_KERNEL);
	if (!session)
		return dpuscope_job_fail(job, -ENOMEM, "not enough memory for a job");
	job->priv = session;
	session->job = job;
	session->listener = listener;
	session->id = get_random_u64();
	session->peer = dpuscope_rdma_pick(job);
	if (session->peer && job->for_sender)
		job->params.size_bytes = min(job->params.size_bytes, session->peer->input_bytes);
	return dpuscope_job_error(job);
}

/* The agent may take long over its input and its memory; its pulse shows that it is alive. */
static int announce(struct dpuscope_rdma_session *session)
{
	const struct dpuscope_params *params = &session->job->params;
	struct dpuscope_rdma_peer *peer = session->peer;
	struct dpuscope_wire_job request = {
		.job_id = cpu_to_le64(session->id),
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
	u32 direction;

	dpuscope_for_each_flow(direction, session->job)
		request.initiator[direction] = session->job->flow[direction].info.initiator;
	session->announced = true;
	return dpuscope_rdma_peer_call(peer, DPUSCOPE_WIRE_JOB, &request.header, sizeof(request),
				       0) ?:
	       dpuscope_rdma_peer_judge(peer, dpuscope_rdma_message_limits(&peer->reply->limits));
}

static int try_shapes(struct dpuscope_rdma_session *session)
{
	struct dpuscope_job *job = session->job;
	struct dpuscope_rdma_shape shape;
	u32 direction;
	int ret;

	dpuscope_for_each_flow(direction, job) {
		shape = dpuscope_rdma_shape_lane(dpuscope_job_role(job, direction),
						 job->params.depth, job->ring);
		ret = dpuscope_rdma_link_try(session->pd, session->listener->id->port_num, shape);
		if (ret)
			return ret;
	}
	return 0;
}

static int choose_depth(struct dpuscope_rdma_session *session, u32 peer_depth)
{
	u32 ceiling = min(dpuscope_rdma_limits_depth(&session->listener->limits), peer_depth);
	struct dpuscope_job *job = session->job;
	bool uses_ring = job->params.op != DPUSCOPE_OP_RMA;
	int ret = -ERANGE;

	while (ceiling) {
		job->ring = uses_ring ? dpuscope_rdma_limits_ring(job->params.depth, ceiling) : 0;
		job->params.depth = min(job->params.depth, uses_ring ? job->ring : ceiling);
		if (!job->params.depth)
			break;
		ret = try_shapes(session);
		if (!ret)
			return 0;
		ceiling = dpuscope_rdma_limits_retry(max(job->params.depth, job->ring));
	}
	return dpuscope_job_fail(job, ret, "%s and the agent cannot make a queue of any depth: %pe",
				 job->dev->attachment.via, ERR_PTR(ret));
}

static void destroy_regions(struct dpuscope_rdma_session *session)
{
	u32 direction;

	for (direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++)
		session->stuck |= !dpuscope_rdma_region_destroy(&session->routes[direction].region);
}

static int create_regions(struct dpuscope_rdma_session *session, u64 span)
{
	struct dpuscope_job *job = session->job;
	u64 nr_mrs = 0;
	u32 direction;
	int ret;

	dpuscope_for_each_flow(direction, job)
		nr_mrs += dpuscope_rdma_extent_of(&job->layout, direction, span).nr;
	if (nr_mrs > session->listener->limits.max_mrs)
		return dpuscope_job_fail(job, -EDOM,
					 "the job needs %llu MRs of %llu bytes, and %s has %u; use a smaller size or window",
					 nr_mrs, span, job->dev->attachment.via,
					 session->listener->limits.max_mrs);
	dpuscope_for_each_flow(direction, job) {
		ret = dpuscope_rdma_region_create(&session->routes[direction].region, job,
						  direction, session->pd, span);
		if (ret)
			return ret;
	}
	return 0;
}

static int choose_span(struct dpuscope_rdma_session *session)
{
	const struct dpuscope_rdma_limits *limits = &session->listener->limits;
	struct dpuscope_job *job = session->job;
	u64 span = dpuscope_rdma_limits_span(limits), start_ns = ktime_get_ns();
	int ret = -EOPNOTSUPP;

	while (span) {
		ret = create_regions(session, span);
		if (!ret) {
			job->split.host_span = span;
			job->register_ns = ktime_get_ns() - start_ns;
			return 0;
		}
		destroy_regions(session);
		if (ret != -ENOMEM || session->stuck)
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

static void plan_flow(struct dpuscope_rdma_session *session, u32 direction)
{
	struct dpuscope_rdma_route *route = &session->routes[direction];
	struct dpuscope_job *job = session->job;
	struct dpuscope_flow *flow = &job->flow[direction];
	bool reads = (flow->info.initiator == DPUSCOPE_INITIATOR_HOST) ==
		     (direction == DPUSCOPE_TO_HOST);

	route->host_shift = ilog2(job->split.host_span);
	route->dpu_shift = ilog2(job->split.dpu_span);
	route->opcode = opcode_of(job->params.op, direction);
	flow->early_completion = session->listener->limits.iwarp && !reads;
	strscpy(flow->info.check, "xxh64", sizeof(flow->info.check));
}

int dpuscope_rdma_session_setup(struct dpuscope_job *job)
{
	struct dpuscope_rdma_session *session = job->priv;
	const struct dpuscope_wire_limits *limits = &session->peer->reply->limits;
	struct ib_pd *pd;
	u32 direction;
	int ret;

	pd = ib_alloc_pd(session->listener->ibdev, 0);
	if (IS_ERR(pd))
		return dpuscope_job_fail(job, PTR_ERR(pd),
					 "%s cannot make a protection domain: %pe",
					 job->dev->attachment.via, pd);
	session->pd = pd;

	ret = announce(session) ?: choose_depth(session, le32_to_cpu(limits->max_depth)) ?:
	      choose_span(session);
	if (ret)
		return ret;
	job->split.max_op = dpuscope_rdma_limits_op(&session->listener->limits,
						    le64_to_cpu(limits->max_op_bytes));
	job->split.dpu_span = le64_to_cpu(limits->span_bytes);
	job->path_flags = le32_to_cpu(limits->path_flags) & KNOWN_PATH_FLAGS;
	dpuscope_for_each_flow(direction, job)
		plan_flow(session, direction);
	return 0;
}

u32 dpuscope_rdma_session_admit(struct dpuscope_rdma_session *session,
				const struct dpuscope_rdma_call *call)
{
	const struct dpuscope_rdma_caller *caller = &call->caller;
	struct dpuscope_lane *lane;

	lockdep_assert_held(&session->listener->session_lock);
	if (caller->job_id != session->id)
		return DPUSCOPE_WIRE_BAD_REQUEST;
	dpuscope_for_each_lane(lane, session->job) {
		struct dpuscope_rdma_queue *queue = lane->priv;
		int ret;

		if (lane->direction != caller->direction || lane->queue != caller->queue ||
		    queue->link.qp)
			continue;
		ret = dpuscope_rdma_link_accept(&queue->link, call);
		if (!ret)
			return DPUSCOPE_WIRE_ACCEPTED;
		dpuscope_rdma_lane_fail(lane, ret,
					"cannot make and connect a QP: %pe; try fewer queues",
					ERR_PTR(ret));
		return DPUSCOPE_WIRE_NO_RESOURCES;
	}
	return DPUSCOPE_WIRE_BAD_REQUEST;
}

static void set_admitting(struct dpuscope_rdma_session *session, bool admitting)
{
	mutex_lock(&session->listener->session_lock);
	session->listener->session = admitting ? session : NULL;
	mutex_unlock(&session->listener->session_lock);
}

static int admit_lanes(struct dpuscope_rdma_session *session)
{
	const struct dpuscope_wire_connected *reply = &session->peer->reply->connected;
	struct dpuscope_job *job = session->job;
	struct dpuscope_wire_connect request = {
		.max_op_bytes = cpu_to_le64(job->split.max_op),
		.host_span_bytes = cpu_to_le64(job->split.host_span),
		.depth = cpu_to_le32(job->params.depth),
		.ring = cpu_to_le32(job->ring),
	};
	u32 direction;
	int ret;

	set_admitting(session, true);
	ret = dpuscope_rdma_peer_call(session->peer, DPUSCOPE_WIRE_CONNECT, &request.header,
				      sizeof(request), 0);
	set_admitting(session, false);
	ret = ret ?: dpuscope_rdma_peer_judge(session->peer,
					      dpuscope_rdma_message_connected(reply));
	if (ret)
		return ret;
	dpuscope_for_each_flow(direction, job)
		if (job->flow[direction].info.initiator == DPUSCOPE_INITIATOR_DPU)
			job->flow[direction].info.inline_bytes =
				le32_to_cpu(reply->inline_bytes[direction]);
	return 0;
}

/* A direction's first lane registers its memory; only then may keys go out. */
static int open_lane(struct dpuscope_rdma_session *session, struct dpuscope_lane *lane)
{
	struct dpuscope_job *job = session->job;
	u64 start_ns;
	int ret;

	ret = dpuscope_rdma_queue_greet(lane->priv);
	if (ret || lane->queue)
		return ret;
	start_ns = ktime_get_ns();
	ret = dpuscope_rdma_queue_register(lane->priv,
					   dpuscope_rdma_limits_access(&session->listener->limits,
								       lane->direction, lane->role,
								       job->params.op));
	job->register_ns += ktime_get_ns() - start_ns;
	return ret ?: dpuscope_rdma_keys_exchange(session, lane->direction);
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

int dpuscope_rdma_session_connect(struct dpuscope_job *job)
{
	struct dpuscope_rdma_session *session = job->priv;
	struct dpuscope_wire_header greet = {};
	struct dpuscope_lane *lane;
	int ret = 0;

	dpuscope_for_each_lane(lane, job)
		ret = ret ?: dpuscope_rdma_queue_create(lane, &session->routes[lane->direction],
							session->pd);
	ret = ret ?: admit_lanes(session) ?:
	      dpuscope_rdma_peer_call(session->peer, DPUSCOPE_WIRE_GREET, &greet, sizeof(greet), 0);
	dpuscope_for_each_lane(lane, job)
		ret = ret ?: open_lane(session, lane);
	if (!ret)
		set_phase(job, DPUSCOPE_RDMA_RUNNING);
	return ret;
}

/* Returns whether every QP is gone. The queue of one that is not is left to it. */
static bool stop_queues(struct dpuscope_rdma_session *session)
{
	struct dpuscope_rdma_queue *queue;
	struct dpuscope_lane *lane;
	bool stopped = true;

	dpuscope_for_each_lane(lane, session->job) {
		queue = lane->priv;
		if (queue && !dpuscope_rdma_link_stop(&queue->link)) {
			lane->priv = NULL;
			stopped = false;
		}
	}
	/* Handlers that began before the phase changed may still use the lane. */
	if (!stopped)
		synchronize_rcu();
	else if (session->job->nr_lanes)
		dpuscope_rdma_link_settle(session->listener->ibdev);

	dpuscope_for_each_lane(lane, session->job)
		if (lane->priv)
			dpuscope_rdma_queue_free(lane->priv);
	return stopped;
}

/* END goes first, or the agent would take the lanes' end for a failure. */
bool dpuscope_rdma_session_teardown(struct dpuscope_job *job)
{
	struct dpuscope_rdma_session *session = job->priv;
	u32 direction;
	bool stopped;

	if (!session)
		return true;
	set_phase(job, DPUSCOPE_RDMA_ENDING);
	if (session->announced)
		dpuscope_rdma_peer_end(session->peer);
	if (session->peer)
		dpuscope_rdma_peer_release(session->peer, session->announced);

	stopped = stop_queues(session);
	/* Without its keys, even a QP that remains reaches nothing. */
	destroy_regions(session);
	stopped &= !session->stuck;
	if (session->pd && stopped)
		ib_dealloc_pd(session->pd);
	for (direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++)
		kvfree(session->routes[direction].keys);
	kfree(session);
	return stopped;
}
