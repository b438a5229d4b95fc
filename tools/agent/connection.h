/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One reliable connection to the host, made in the order of these calls. They
 * block, but not past a deadline or chore_cancelled().
 */
#ifndef AGENT_CONNECTION_H
#define AGENT_CONNECTION_H

#include <net/if.h>

#include "adapter.h"
#include "uapi/dpuscope_wire.h"

/* All zero is closed. @id->qp is the queue pair, and @cq serves both of its queues. */
struct connection {
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_cq *cq;
};

/* Finds the device and the route. A @source with no family leaves the choice to the kernel. */
int connection_resolve(struct connection *connection, const struct sockaddr_storage *source,
		       const struct sockaddr_storage *host);

/* The resolved source address without its port, and the netdev that has it, or "". */
void connection_source(const struct connection *connection, struct sockaddr_storage *source);
void connection_netdev(const struct connection *connection, char netdev[IF_NAMESIZE]);

/* @queues->max_inline_data is a wish, and is lowered to what was granted. */
int connection_create_queues(struct connection *connection, const struct adapter *adapter,
			     struct ibv_pd *pd, struct ibv_comp_channel *channel,
			     struct ibv_qp_cap *queues);

/* Receives must be posted by now. The prefix of @request is filled in here. */
int connection_connect(struct connection *connection, const struct adapter *adapter,
		       struct dpuscope_wire_request *request);

/* Takes an event, once @events->fd is readable. Returns why the connection is over, or NULL. */
const char *connection_ended(struct connection *connection);

/* Both work at any stage. After either, the device reaches no memory through the connection. */
void connection_destroy_queues(struct connection *connection);

/* librdmacm may close the device with its last connection, so all else must be gone by then. */
void connection_close(struct connection *connection);

#endif
