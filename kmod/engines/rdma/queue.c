// SPDX-License-Identifier: GPL-2.0
#include "core/memory.h"
#include "queue.h"

/* Set-up waits only for a notice that has been sent already, and for local registrations. */
#define SETUP_TIMEOUT_MS	DPUSCOPE_PEER_TIMEOUT_MS

static struct dpuscope_rdma_queue *queue_of(struct dpuscope_rdma_conn *conn)
{
	return container_of(conn, struct dpuscope_rdma_queue, conn);
}

static void on_completion(struct ib_cq *cq, void *conn)
{
	struct dpuscope_rdma_queue *queue = queue_of(conn);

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

static void on_fault(struct ib_event *event, void *conn)
{
	struct dpuscope_rdma_queue *queue = queue_of(conn);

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
 * why. So during set-up, a broken lane is noticed only when its CQ is polled.
 */
static void on_hangup(struct dpuscope_rdma_conn *conn)
{
	struct dpuscope_rdma_queue *queue = queue_of(conn);

	if (READ_ONCE(queue->phase) == DPUSCOPE_RDMA_RUNNING)
		dpuscope_rdma_lane_fail(queue->lane, -ECONNRESET,
					"the agent disconnected; see whether it is still running");
}

/* A receiver takes notices and data from one queue in order, so it posts for the first only. */
static int post_receives(struct dpuscope_rdma_conn *conn)
{
	struct dpuscope_rdma_queue *queue = queue_of(conn);
	int nr = queue->lane->role == DPUSCOPE_ROLE_RECEIVER ? 1 : DPUSCOPE_RDMA_NOTICE_RECEIVES;
	int ret = 0;

	while (!ret && nr--)
		ret = dpuscope_rdma_lane_expect_notice(queue);
	return ret;
}

static const struct dpuscope_rdma_conn_ops conn_ops = {
	.completion = on_completion,
	.fault = on_fault,
	.post_receives = post_receives,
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
	queue = dpuscope_memory_alloc(1, sizeof(*queue), job->buffer->node);
	if (queue) {
		lane->priv = queue;
		queue->lane = lane;
		queue->route = route;
		queue->sq.size = shape.sends;
		dpuscope_credit_init(&queue->credit, job->ring);
		queue->uses_credit = job->params.op != DPUSCOPE_OP_RMA;
		ret = dpuscope_rdma_conn_init(&queue->conn, &conn_ops, pd, shape,
					      lane - job->lanes);
	}
	return ret ? dpuscope_rdma_lane_fail(lane, ret, "cannot make a CQ of %u entries: %pe",
					     shape.cqes, ERR_PTR(ret)) : 0;
}

void dpuscope_rdma_queue_free(struct dpuscope_rdma_queue *queue)
{
	dpuscope_rdma_conn_free(&queue->conn);
	kvfree(queue);
}

static bool greeted_and_idle(void *arg)
{
	struct dpuscope_rdma_queue *queue = arg;

	do {
		if (dpuscope_rdma_lane_reap(queue->lane, NULL) < 0 ||
		    (queue->notice_received && !dpuscope_rdma_sq_used(&queue->sq)))
			return true;
	} while (dpuscope_rdma_lane_arm(queue->lane));
	return false;
}

static int wait_until_idle(struct dpuscope_rdma_queue *queue, const char *what)
{
	int ret = dpuscope_job_wait(queue->lane->job, greeted_and_idle, queue, SETUP_TIMEOUT_MS);

	if (ret == -ETIME)
		return dpuscope_rdma_lane_fail(queue->lane, -ETIMEDOUT,
					       "%s did not come within %u s", what,
					       SETUP_TIMEOUT_MS / 1000);
	return ret;
}

int dpuscope_rdma_queue_greet(struct dpuscope_rdma_queue *queue)
{
	if (!queue->conn.qp)
		return dpuscope_rdma_lane_fail(queue->lane, -EPROTO,
					       "the agent broke the protocol: it did not connect");
	if (queue->lane->role == DPUSCOPE_ROLE_INITIATOR &&
	    queue->route->opcode == IB_WR_RDMA_READ && !queue->conn.reads_out)
		return dpuscope_rdma_lane_fail(queue->lane, -EOPNOTSUPP,
					       "the connection allows no RDMA READ; let the DPU initiate");
	return wait_until_idle(queue, "the agent's first notice");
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

	if (dpuscope_rdma_sq_take(&queue->sq, 1, last))
		wr.wr.send_flags = IB_SEND_SIGNALED;
	wr.wr.wr_id = dpuscope_rdma_id(DPUSCOPE_RDMA_REGISTRATION, queue->sq.taken);
	ret = ib_post_send(queue->conn.qp, &wr.wr, NULL);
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
			ret = wait_until_idle(queue, "the completion of a memory registration");
	}
	return ret;
}
