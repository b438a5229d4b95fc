// SPDX-License-Identifier: GPL-2.0
/* Carries the conversation in SENDs on the control connection. */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/job/memory.h"
#include "rdma.h"

#define RING		DPUSCOPE_WIRE_CONTROL_RING
#define MESSAGES_BYTES	((RING + TRANSPORT_SENDS) * sizeof(union message))

enum { FD_CQ, FD_EVENTS };

static void post_receive(struct rdma_transport *own, uint32_t index)
{
	struct ibv_sge sge = { (uintptr_t)&own->messages[index], sizeof(union message),
			       own->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	if (ibv_post_recv(own->connection.qp, &wr, &bad))
		transport_lose(&own->transport, "the connection takes no more receives");
}

static void send_message(struct transport *transport, const void *message, size_t len)
{
	struct rdma_transport *own = (struct rdma_transport *)transport;
	uint32_t index = RING + own->sent++ % TRANSPORT_SENDS;
	struct ibv_sge sge = { (uintptr_t)&own->messages[index], len, own->mr->lkey };
	struct ibv_send_wr wr = {
		.wr_id = index,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	}, *bad;

	memcpy(&own->messages[index], message, len);
	if (ibv_post_send(own->connection.qp, &wr, &bad))
		transport_lose(transport, "the connection takes no more messages");
}

static size_t take_message(struct transport *transport, union message *message)
{
	struct rdma_transport *own = (struct rdma_transport *)transport;
	uint32_t index = own->taken++ % RING, len = own->received_bytes[index];

	memcpy(message, &own->messages[index], MIN(len, sizeof(*message)));
	post_receive(own, index);
	return len;
}

static void take_completion(struct rdma_transport *own, const struct ibv_wc *wc)
{
	if (wc->status == IBV_WC_WR_FLUSH_ERR) {
		transport_lose(&own->transport, "it closed the connection");
	} else if (wc->wr_id < RING &&
		   (wc->status == IBV_WC_LOC_LEN_ERR || wc->status == IBV_WC_LOC_QP_OP_ERR)) {
		/* rxe gives the second status where other devices give the first. */
		transport_lose(&own->transport, "it sent a message that is too long");
	} else if (wc->status != IBV_WC_SUCCESS) {
		transport_lose(&own->transport, ibv_wc_status_str(wc->status));
	} else if (wc->wr_id >= RING) {
		own->transport.delivered++;
	} else {
		/* A write with immediate data uses a receive too, and leaves old bytes in it. */
		own->received_bytes[wc->wr_id] = wc->opcode == IBV_WC_RECV ? wc->byte_len : 0;
		own->transport.received++;
	}
}

static void service(struct transport *transport)
{
	struct rdma_transport *own = (struct rdma_transport *)transport;
	struct ibv_wc wcs[RING + TRANSPORT_SENDS];
	int nr = 0;

	if (transport->fds[FD_CQ].revents) {
		connection_take_event(&own->connection);
		ibv_req_notify_cq(own->connection.cq, 0);
		nr = ibv_poll_cq(own->connection.cq, ARRAY_SIZE(wcs), wcs);
	}
	if (nr < 0)
		transport_lose(transport, "the completion queue failed");
	for (int i = 0; i < nr; i++)
		take_completion(own, &wcs[i]);
	if (transport->fds[FD_EVENTS].revents)
		transport_lose(transport, connection_ended(&own->connection));
	/* A removed device leaves its channel readable for ever, with nothing in it. */
	if (transport->fds[FD_CQ].revents & (POLLERR | POLLHUP))
		transport_lose(transport, "the DPU's RDMA device was removed");
	if (transport->lost)
		transport->fds[FD_EVENTS].fd = -1;
}

int rdma_transport_open(struct rdma_transport *own, const struct adapter *adapter,
			const struct dpuscope_wire_request *request)
{
	struct connection *connection = &own->connection;
	struct ibv_qp_cap queues = {
		.max_send_wr = TRANSPORT_SENDS,
		.max_recv_wr = RING,
		.max_send_sge = 1,
		.max_recv_sge = 1,
	};
	int ret;

	ret = posix_memalign((void **)&own->messages, sysconf(_SC_PAGESIZE), MESSAGES_BYTES);
	if (ret)
		return error_errno(ret, "cannot allocate the control messages");
	/* valgrind does not see a device write, and would take every message for undefined. */
	memset(own->messages, 0, MESSAGES_BYTES);
	own->mr = ibv_reg_mr(adapter->control_pd, own->messages, MESSAGES_BYTES,
			     IBV_ACCESS_LOCAL_WRITE);
	if (!own->mr)
		return memory_pin_error(errno, "register memory");
	ret = connection_create_queues(connection, adapter, adapter->control_pd, &queues, 0);
	if (ret)
		return ret;

	own->transport = (struct transport) {
		.service = service,
		.take = take_message,
		.send = send_message,
		.fds[FD_CQ] = { connection->channel->fd, POLLIN, 0 },
		.fds[FD_EVENTS] = { connection->events->fd, POLLIN, 0 },
	};
	for (uint32_t i = 0; i < RING; i++)
		post_receive(own, i);
	ibv_req_notify_cq(connection->cq, 0);
	ret = connection_connect(connection, adapter, request);
	own->transport.features = connection->features;
	return ret;
}

void rdma_transport_close(struct rdma_transport *own)
{
	connection_destroy_queues(&own->connection);
	if (own->mr)
		ibv_dereg_mr(own->mr);
	free(own->messages);
}
