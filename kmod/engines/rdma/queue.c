// SPDX-License-Identifier: GPL-2.0
#include "queue.h"

/* The agent's first token has been sent, and a registration needs no peer. */
#define SETUP_TIMEOUT_MS	DPUSCOPE_PEER_TIMEOUT_MS

static struct dpuscope_rdma_queue *queue_of(struct dpuscope_rdma_link *link)
{
	return container_of(link, struct dpuscope_rdma_queue, link);
}

static void on_completion(struct ib_cq *cq, void *link)
{
	struct dpuscope_rdma_queue *queue = queue_of(link);

	/* A queue that could not be stopped outlives its job; see stop_queues(). */
	rcu_read_lock();
	switch (READ_ONCE(queue->phase)) {
	case DPUSCOPE_RDMA_SETTING_UP:
		wake_up_all(&queue->lane->job->dev->wait);
		break;
	case DPUSCOPE_RDMA_RUNNING:
		dpuscope_lane_wake(queue->lane);
		break;
	case DPUSCOPE_RDMA_ENDING:
		break;
	}
	rcu_read_unlock();
}

static void on_fault(struct ib_event *event, void *link)
{
	struct dpuscope_rdma_queue *queue = queue_of(link);

	if (event->event != IB_EVENT_CQ_ERR && event->event != IB_EVENT_QP_FATAL &&
	    event->event != IB_EVENT_QP_REQ_ERR && event->event != IB_EVENT_QP_ACCESS_ERR)
		return;
	rcu_read_lock();
	if (READ_ONCE(queue->phase) != DPUSCOPE_RDMA_ENDING)
		dpuscope_rdma_lane_fail(queue->lane, -EIO, "the device reports: %s",
					ib_event_msg(event->event));
	rcu_read_unlock();
}

/*
 * An agent that fails to connect one lane drops the others, and its reply says
 * why. So while setting up, a broken lane is left for its CQ to show.
 */
static void on_hangup(struct dpuscope_rdma_link *link)
{
	struct dpuscope_rdma_queue *queue = queue_of(link);

	if (READ_ONCE(queue->phase) == DPUSCOPE_RDMA_RUNNING)
		dpuscope_rdma_lane_fail(queue->lane, -ECONNRESET,
					"the agent disconnected; see whether it is still running");
}

/* A receiver's tokens take their turn among its data, so it can post none ahead. */
static int prime(struct dpuscope_rdma_link *link)
{
	struct dpuscope_rdma_queue *queue = queue_of(link);
	int nr = queue->lane->role == DPUSCOPE_ROLE_RECEIVER ? 1 : DPUSCOPE_RDMA_TOKEN_RECEIVES;
	int ret = 0;

	while (!ret && nr--)
		ret = dpuscope_rdma_lane_expect_token(queue);
	return ret;
}

static const struct dpuscope_rdma_link_ops link_ops = {
	.completion = on_completion,
	.fault = on_fault,
	.prime = prime,
	.hangup = on_hangup,
};

int dpuscope_rdma_queue_create(struct dpuscope_lane *lane, const struct dpuscope_rdma_route *route,
			       struct ib_pd *pd)
{
	struct dpuscope_job *job = lane->job;
	struct dpuscope_rdma_shape shape;
	struct dpuscope_rdma_queue *queue;
	int ret = -ENOMEM;

	shape = dpuscope_rdma_shape_lane(lane->role, job->params.depth, job->ring);
	queue = kvzalloc_node(sizeof(*queue), GFP_KERNEL, job->buffer->node);
	if (queue) {
		lane->priv = queue;
		queue->lane = lane;
		queue->route = route;
		queue->slots.size = shape.sends;
		dpuscope_rdma_credit_init(&queue->credit, job->ring);
		queue->uses_credit = job->params.op != DPUSCOPE_OP_RMA;
		queue->tags = kvmalloc_node(lane->depth * sizeof(*queue->tags), GFP_KERNEL,
					    job->buffer->node);
		if (queue->tags)
			ret = dpuscope_rdma_link_init(&queue->link, &link_ops, pd, shape,
						      lane - job->lanes);
	}
	return ret ? dpuscope_rdma_lane_fail(lane, ret, "cannot make a CQ of %u entries: %pe",
					     shape.cqes, ERR_PTR(ret)) : 0;
}

void dpuscope_rdma_queue_free(struct dpuscope_rdma_queue *queue)
{
	dpuscope_rdma_link_free(&queue->link);
	kvfree(queue->tags);
	kvfree(queue);
}

static bool quiet(void *arg)
{
	struct dpuscope_rdma_queue *queue = arg;

	do {
		if (dpuscope_rdma_lane_reap(queue->lane, NULL) < 0 ||
		    (queue->token_heard && !dpuscope_rdma_slots_used(&queue->slots)))
			return true;
	} while (dpuscope_rdma_lane_arm(queue->lane));
	return false;
}

static int wait_quiet(struct dpuscope_rdma_queue *queue, const char *what)
{
	int ret = dpuscope_job_wait(queue->lane->job, quiet, queue, SETUP_TIMEOUT_MS);

	if (ret == -ETIME)
		return dpuscope_rdma_lane_fail(queue->lane, -ETIMEDOUT,
					       "%s did not come within %u s", what,
					       SETUP_TIMEOUT_MS / 1000);
	return ret;
}

int dpuscope_rdma_queue_greet(struct dpuscope_rdma_queue *queue)
{
	if (!queue->link.qp)
		return dpuscope_rdma_lane_fail(queue->lane, -EPROTO,
					       "the agent broke the protocol: it did not connect");
	if (queue->lane->role == DPUSCOPE_ROLE_INITIATOR &&
	    queue->route->opcode == IB_WR_RDMA_READ && !queue->link.reads_out)
		return dpuscope_rdma_lane_fail(queue->lane, -EOPNOTSUPP,
					       "the connection allows no RDMA READ; let the DPU initiate");
	return wait_quiet(queue, "the agent's first token");
}

static int post_registration(struct dpuscope_rdma_queue *queue, struct ib_mr *mr, int access,
			     bool last)
{
	struct ib_reg_wr wr = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = access,
	};
	int ret;

	if (dpuscope_rdma_slots_take(&queue->slots, last))
		wr.wr.send_flags = IB_SEND_SIGNALED;
	wr.wr.wr_id = dpuscope_rdma_id(DPUSCOPE_RDMA_REGISTRATION, 0, queue->slots.taken);
	ret = ib_post_send(queue->link.qp, &wr.wr, NULL);
	return ret ? dpuscope_rdma_lane_fail(queue->lane, ret, "cannot register memory: %pe",
					     ERR_PTR(ret)) : 0;
}

int dpuscope_rdma_queue_register(struct dpuscope_rdma_queue *queue, int access)
{
	const struct dpuscope_rdma_region *region = &queue->route->region;
	int ret = 0;
	u64 i;

	for (i = 0; !ret && i < region->nr_mrs; i++) {
		bool last = i + 1 == region->nr_mrs || !((u32)(i + 1) % DPUSCOPE_RDMA_MIN_SENDS);

		ret = post_registration(queue, region->mrs[i], access, last);
		if (!ret && last)
			ret = wait_quiet(queue, "the completion of a memory registration");
	}
	return ret;
}
