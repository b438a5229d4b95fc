// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>

#include "agent/control/message.h"
#include "agent/job/memory.h"
#include "agent/job/task.h"
#include "base/clock.h"
#include "connection.h"

#define RESOLVE_TIMEOUT_MS	4000
/* A lost request is first sent again after 5 s, or with OFED after up to 19 s. */
#define EVENT_TIMEOUT_MS	22000
#define CANCEL_CHECK_MS		100
/* This is the most, and for RNR it means for ever. The pulse notices a host that has gone. */
#define RETRIES			7
/* This stands for 0.01 ms. The connection manager's own choice is 655 ms. */
#define RNR_TIMER		1
/* InfiniBand's "consumer reject". A port with no listener gives another reason. */
#define REFUSED_BY_LISTENER	28

static int host_error(int ret, const struct sockaddr_storage *host)
{
	char name[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";

	getnameinfo((const struct sockaddr *)host, sizeof(*host), name, sizeof(name), port,
		    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	return error_prefix(ret, "cannot connect to %s port %s", name, port);
}

static int route_error(int errnum)
{
	return error_set(errnum,
			 "no RDMA route to the host (%s); both sides need an address on an RDMA netdev that is up",
			 strerror(errnum));
}

/* If the host's rdma_accept() fails, rdma_cm sends a refusal of its own, with no data. */
static int judge_refusal(const struct rdma_cm_event *event, uint32_t *features)
{
	const struct rdma_conn_param *conn = &event->param.conn;
	int ret = message_check_answer(conn->private_data, conn->private_data_len, features);

	if (ret == -ECONNREFUSED && event->status == REFUSED_BY_LISTENER)
		return error_set(ECONNREFUSED,
				 "refused with no reason: the host is short of memory, or the descriptor is stale and the port now another program's");
	return ret ?: error_set(EACCES, "the host refused, and gave no reason");
}

static int judge_event(const struct rdma_cm_event *event, enum rdma_cm_event_type want,
		       uint32_t *features)
{
	const struct rdma_conn_param *conn = &event->param.conn;

	if (event->event == RDMA_CM_EVENT_REJECTED)
		return judge_refusal(event, features);
	if (event->event == want)
		return want != RDMA_CM_EVENT_ESTABLISHED ? 0 :
		       message_check_answer(conn->private_data, conn->private_data_len, features);
	if (want != RDMA_CM_EVENT_ESTABLISHED)
		return route_error(event->status < 0 ? -event->status : EHOSTUNREACH);
	return error_set(EHOSTUNREACH,
			 "the host did not accept (%s, status %d); check that its buffer still exists",
			 rdma_event_str(event->event), event->status);
}

static int wait_event(struct connection *connection, enum rdma_cm_event_type want)
{
	struct pollfd fd = { .fd = connection->events->fd, .events = POLLIN };
	uint64_t deadline_ns = clock_after_ms(EVENT_TIMEOUT_MS);
	struct rdma_cm_event *event;
	int ret;

	while (poll(&fd, 1, CANCEL_CHECK_MS) <= 0) {
		ret = task_cancelled();
		if (ret)
			return ret;
		if (!clock_ms_until(deadline_ns))
			return error_set(ETIMEDOUT,
					 "no answer in %d s; check that the host's RDMA link is up",
					 EVENT_TIMEOUT_MS / 1000);
	}
	if (rdma_get_cm_event(connection->events, &event))
		return error_errno(errno, "cannot read a connection event");
	ret = judge_event(event, want, &connection->features);
	rdma_ack_cm_event(event);
	return ret;
}

static int resolve(struct connection *connection, struct sockaddr_storage source,
		   struct sockaddr_storage host)
{
	int ret;

	if (rdma_resolve_addr(connection->id, source.ss_family ? (struct sockaddr *)&source : NULL,
			      (struct sockaddr *)&host, RESOLVE_TIMEOUT_MS))
		return !source.ss_family ? route_error(errno) :
		       error_errno(errno, "--addr is not an address of an RDMA netdev here");
	ret = wait_event(connection, RDMA_CM_EVENT_ADDR_RESOLVED);
	if (ret)
		return ret;
	if (rdma_resolve_route(connection->id, RESOLVE_TIMEOUT_MS))
		return route_error(errno);
	return wait_event(connection, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

int connection_resolve(struct connection *connection, const struct sockaddr_storage *source,
		       const struct sockaddr_storage *host)
{
	int ret;

	connection->events = rdma_create_event_channel();
	if (!connection->events ||
	    rdma_create_id(connection->events, &connection->id, NULL, RDMA_PS_TCP))
		return error_set(errno,
				 "cannot use RDMA (%s); it needs a device in \"rdma link\", its rdma-core provider and the rdma_ucm module",
				 strerror(errno));
	ret = resolve(connection, *source, *host);
	return ret ? host_error(ret, host) : 0;
}

void connection_source(const struct connection *connection, struct sockaddr_storage *source)
{
	*source = connection->id->route.addr.src_storage;
	if (source->ss_family == AF_INET)
		((struct sockaddr_in *)source)->sin_port = 0;
	else
		((struct sockaddr_in6 *)source)->sin6_port = 0;
}

static int create_qp(struct connection *connection, struct ibv_pd *pd, struct ibv_qp_cap *queues,
		     uint64_t send_ops)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = connection->cq,
		.recv_cq = connection->cq,
		.cap = *queues,
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | (send_ops ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = pd,
		.send_ops_flags = send_ops,
	};

	if (rdma_create_qp_ex(connection->id, &attr))
		return errno;
	connection->qp = connection->id->qp;
	connection->builder = send_ops ? ibv_qp_to_qp_ex(connection->qp) : NULL;
	queues->max_inline_data = MIN(queues->max_inline_data, attr.cap.max_inline_data);
	return 0;
}

/* Returns a domain in which a queue pair has no locks and a doorbell of its own, or else @pd. */
static struct ibv_pd *thread_domain(struct connection *connection, struct ibv_pd *pd)
{
	struct ibv_parent_domain_init_attr parent = { .pd = pd };
	struct ibv_td_init_attr thread = {};

	connection->thread = ibv_alloc_td(pd->context, &thread);
	if (!connection->thread)
		return pd;
	parent.td = connection->thread;
	connection->domain = ibv_alloc_parent_domain(pd->context, &parent);
	return connection->domain ?: pd;
}

static int create_cq(struct connection *connection, struct ibv_context *verbs, uint32_t entries,
		     bool one_thread)
{
	/* Queues take the device's interrupt vectors in turn, so that no one CPU serves all. */
	static unsigned int nr_made;
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries,
		.channel = connection->channel,
		.comp_vector = nr_made++ % (verbs->num_comp_vectors ?: 1),
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED,
	};

	connection->poller = one_thread ? ibv_create_cq_ex(verbs, &attr) : NULL;
	connection->cq = connection->poller ? ibv_cq_ex_to_cq(connection->poller) :
			 ibv_create_cq(verbs, entries, NULL, attr.channel, attr.comp_vector);
	return connection->cq ? 0 : memory_pin_error(errno, "create a completion queue");
}

int connection_create_queues(struct connection *connection, const struct adapter *adapter,
			     struct ibv_pd *pd, struct ibv_qp_cap *queues, uint64_t send_ops)
{
	int ret;

	if (connection->id->verbs != adapter->verbs)
		return error_set(ENODEV, "the route to the host no longer takes %s",
				 adapter_name(adapter));
	connection->channel = ibv_create_comp_channel(adapter->verbs);
	if (!connection->channel)
		return error_errno(errno, "cannot create a completion channel");
	fcntl(connection->channel->fd, F_SETFL, O_NONBLOCK);
	ret = create_cq(connection, adapter->verbs, adapter_cq_entries(queues), send_ops);
	if (ret)
		return ret;

	if (send_ops && !create_qp(connection, thread_domain(connection, pd), queues, send_ops))
		return 0;
	/* No query tells how much may be inline. */
	ret = create_qp(connection, pd, queues, 0);
	if (ret && queues->max_inline_data) {
		queues->max_inline_data = 0;
		ret = create_qp(connection, pd, queues, 0);
	}
	return ret ? memory_pin_error(ret, "create a queue pair") : 0;
}

int connection_connect(struct connection *connection, const struct adapter *adapter,
		       const struct dpuscope_wire_request *request)
{
	struct ibv_qp_attr attr = { .min_rnr_timer = RNR_TIMER };
	struct rdma_conn_param param = {
		.private_data = request,
		.private_data_len = sizeof(*request),
		.responder_resources = adapter->reads_in,
		.initiator_depth = adapter->reads_out,
		.retry_count = RETRIES,
		.rnr_retry_count = RETRIES,
	};
	uint8_t ack_timeout = adapter->limits.software ? DPUSCOPE_WIRE_ACK_TIMEOUT_SOFTWARE :
							 DPUSCOPE_WIRE_ACK_TIMEOUT;
	int ret;

	if (rdma_set_option(connection->id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT,
			    &ack_timeout, sizeof(ack_timeout)))
		error_note("warning: cannot set the ACK timeout: %s", strerror(errno));
	if (!rdma_connect(connection->id, &param))
		ret = wait_event(connection, RDMA_CM_EVENT_ESTABLISHED);
	else
		ret = errno == ECONNREFUSED ? message_check_answer(NULL, 0, NULL) :
		      route_error(errno);
	if (ret)
		return host_error(ret, &connection->id->route.addr.dst_storage);

	/* Credit keeps receives posted, so a device that refuses this loses nothing. */
	if (!adapter->iwarp)
		ibv_modify_qp(connection->qp, &attr, IBV_QP_MIN_RNR_TIMER);
	return 0;
}

void connection_take_event(struct connection *connection)
{
	struct ibv_cq *cq;
	void *context;

	if (!ibv_get_cq_event(connection->channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
}

const char *connection_ended(struct connection *connection)
{
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(connection->events, &event))
		return "the connection manager failed";
	type = event->event;
	rdma_ack_cm_event(event);
	if (type == RDMA_CM_EVENT_DEVICE_REMOVAL)
		return "the DPU's RDMA device was removed";
	return type == RDMA_CM_EVENT_ADDR_CHANGE ? NULL : "it closed the connection";
}

void connection_destroy_queues(struct connection *connection)
{
	if (connection->qp) {
		rdma_disconnect(connection->id);
		rdma_destroy_qp(connection->id);
	}
	if (connection->domain)
		ibv_dealloc_pd(connection->domain);
	if (connection->thread)
		ibv_dealloc_td(connection->thread);
	if (connection->cq)
		ibv_destroy_cq(connection->cq);
	if (connection->channel)
		ibv_destroy_comp_channel(connection->channel);
	*connection = (struct connection){ .events = connection->events, .id = connection->id };
}

void connection_close(struct connection *connection)
{
	connection_destroy_queues(connection);
	if (connection->id)
		rdma_destroy_id(connection->id);
	if (connection->events)
		rdma_destroy_event_channel(connection->events);
}
