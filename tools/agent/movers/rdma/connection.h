/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One reliable connection to the host, made in the order of these calls. They
 * block, but not past a deadline or task_cancelled().
 */
#ifndef AGENT_MOVERS_RDMA_CONNECTION_H
#define AGENT_MOVERS_RDMA_CONNECTION_H

#include "adapter.h"

/*
 * It is closed if all is zero. @cq serves both queues, and @features is from the host's answer.
 * @builder is @qp if that has ibv_wr_*(), and @thread and @domain then spare it its locks.
 * @poller is @cq if that has ibv_start_poll(), which then takes no lock either.
 */
struct connection {
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_cq_ex *poller;
	struct ibv_qp *qp;
	struct ibv_qp_ex *builder;
	struct ibv_td *thread;
	struct ibv_pd *domain;
	uint32_t features;
};

/* Finds the device and the route. A @source with no family leaves the choice to the kernel. */
int connection_resolve(struct connection *connection, const struct sockaddr_storage *source,
		       const struct sockaddr_storage *host);

/* Gives the resolved source address without its port. */
void connection_source(const struct connection *connection, struct sockaddr_storage *source);

/*
 * @queues->max_inline_data is lowered to what the device grants. With @send_ops, which are
 * IBV_QP_EX_WITH_* flags, it sets @builder and @poller if it can. Only one thread at a time
 * may then post and poll.
 */
int connection_create_queues(struct connection *connection, const struct adapter *adapter,
			     struct ibv_pd *pd, struct ibv_qp_cap *queues, uint64_t send_ops);

/* Receives must be posted by now. */
int connection_connect(struct connection *connection, const struct adapter *adapter,
		       const struct dpuscope_wire_request *request);

/* Takes an event of @channel, if there is one. The CQ must be asked again for the next. */
void connection_take_event(struct connection *connection);

/* Takes an event, once @events->fd is readable. Returns why the connection is over, or NULL. */
const char *connection_ended(struct connection *connection);

/* Both work at any stage. After either, the device reaches no memory through the connection. */
void connection_destroy_queues(struct connection *connection);

/* librdmacm may close the device with its last connection, so all else must be gone by then. */
void connection_close(struct connection *connection);

#endif
