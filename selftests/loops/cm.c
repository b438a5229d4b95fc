// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for librdmacm, since the simulated card has no connection manager. Every
 * address is the DPU's function, and each QP is connected to itself. So a lane's closing
 * notice comes back to it as the host's answer.
 */
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "uapi/dpuscope_wire.h"

#define DEVICE	"mlx5_1"
#define PORT	1

struct channel {
	struct rdma_event_channel channel;
	struct rdma_cm_event event;
	struct dpuscope_wire_answer answer;
};

static struct ibv_context *open_device(void)
{
	static struct ibv_context *verbs;
	struct ibv_device **device = verbs ? NULL : ibv_get_device_list(NULL);

	for (; device && *device && !verbs; device++)
		if (!strcmp(ibv_get_device_name(*device), DEVICE))
			verbs = ibv_open_device(*device);
	if (!verbs)
		errx(1, "cannot open " DEVICE "; run this under selftests/card/run");
	return verbs;
}

static int announce(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	((struct channel *)id->channel)->event.event = type;
	return eventfd_write(id->channel->fd, 1);
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
	struct channel *own = calloc(1, sizeof(*own));

	if (!own)
		return NULL;
	own->channel.fd = eventfd(0, EFD_CLOEXEC);
	return &own->channel;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
	close(channel->fd);
	free(channel);
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	*event = &((struct channel *)channel)->event;
	return eventfd_read(channel->fd, &(eventfd_t){ 0 });
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
	return 0;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
		   enum rdma_port_space space)
{
	*id = calloc(1, sizeof(**id));
	if (!*id)
		return -1;
	(*id)->channel = channel;
	return 0;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
	free(id);
	return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *from, struct sockaddr *to, int ms)
{
	id->verbs = open_device();
	id->port_num = PORT;
	id->route.addr.src_addr = *to;
	return announce(id, RDMA_CM_EVENT_ADDR_RESOLVED);
}

int rdma_resolve_route(struct rdma_cm_id *id, int ms)
{
	return announce(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

/* The card loses no packet, so the ACK timeout has no effect on it. */
int rdma_set_option(struct rdma_cm_id *id, int level, int name, void *value, size_t len)
{
	return 0;
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *init)
{
	struct ibv_qp *qp = ibv_create_qp_ex(id->verbs, init);
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = PORT,
		.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
	};

	id->qp = qp;
	return !qp || ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				    IBV_QP_ACCESS_FLAGS) ? -1 : 0;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
	ibv_destroy_qp(id->qp);
	id->qp = NULL;
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	const struct dpuscope_wire_request *request = param->private_data;
	struct channel *own = (struct channel *)id->channel;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = id->qp->qp_num,
		.ah_attr = { .is_global = 1, .port_num = PORT },
		.rnr_retry = param->rnr_retry_count,
	};

	if (ibv_query_gid(id->verbs, PORT, 0, &attr.ah_attr.grh.dgid) ||
	    ibv_modify_qp(id->qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
			  IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
			  IBV_QP_MIN_RNR_TIMER))
		return -1;
	attr.qp_state = IBV_QPS_RTS;
	if (ibv_modify_qp(id->qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			  IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC))
		return -1;
	own->answer.prefix = request->prefix;
	own->answer.version = request->prefix.version_max;
	own->event.param.conn.private_data = &own->answer;
	own->event.param.conn.private_data_len = sizeof(own->answer);
	return announce(id, RDMA_CM_EVENT_ESTABLISHED);
}

int rdma_disconnect(struct rdma_cm_id *id)
{
	return 0;
}
