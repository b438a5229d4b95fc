// SPDX-License-Identifier: GPL-2.0
#include <net/if.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>
#include <string.h>

#include "lib/array.h"
#include "lib/netlink.h"
#include "lib/rdma_link.h"
#include "lib/sysfs.h"

/* Of the kernel's enum ib_port_state. */
#define PORT_ACTIVE	4

struct listing {
	struct rdma_link **links;
	size_t *nr;
};

static int keep_errno(struct sockaddr_nl *from __maybe_unused, struct nlmsgerr *reply,
		      void *arg)
{
	*(int *)arg = reply->error;
	return NL_STOP;
}

/* Frees @msg, which is NULL if it could not be made. Returns 0 or -errno, and records no text. */
static int request(struct nl_msg *msg, nl_recvmsg_msg_cb_t on_reply, void *arg)
{
	struct nl_sock *sock = msg ? nl_socket_alloc() : NULL;
	int refusal = 0, err = sock ? 0 : -ENOMEM;

	if (!err && nl_connect(sock, NETLINK_RDMA))
		err = -EPROTONOSUPPORT;
	if (!err) {
		if (on_reply) {
			nl_socket_disable_auto_ack(sock);
			nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_reply, arg);
		}
		nl_socket_modify_err_cb(sock, NL_CB_CUSTOM, keep_errno, &refusal);
		if (nl_send_auto(sock, msg) < 0 || nl_recvmsgs_default(sock) < 0)
			err = refusal ?: -EIO;
	}
	nl_socket_free(sock);
	nlmsg_free(msg);
	return err;
}

/* About @link, if there is one. */
static struct nl_msg *message(int cmd, int flags, const struct rdma_link *link)
{
	struct nl_msg *msg = nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, cmd), flags);

	if (msg && link && nla_put_u32(msg, RDMA_NLDEV_ATTR_DEV_INDEX, link->index)) {
		nlmsg_free(msg);
		return NULL;
	}
	return msg;
}

static struct nlattr *attribute(struct nl_msg *msg, int type)
{
	return nlmsg_find_attr(nlmsg_hdr(msg), 0, type);
}

static int on_device(struct nl_msg *msg, void *arg)
{
	struct listing *listing = arg;
	struct rdma_link *link = array_append(listing->links, listing->nr, sizeof(*link));
	char protocol[16];

	if (!link)
		return -NLE_NOMEM;
	*link = (struct rdma_link){
		.index = netlink_u32(attribute(msg, RDMA_NLDEV_ATTR_DEV_INDEX)),
	};
	netlink_text(link->name, sizeof(link->name), attribute(msg, RDMA_NLDEV_ATTR_DEV_NAME));
	netlink_text(protocol, sizeof(protocol), attribute(msg, RDMA_NLDEV_ATTR_DEV_PROTOCOL));
	if (device_rdma_is_software(link->name))
		link->type = strcmp(protocol, "iw") ? "rxe" : "siw";
	return NL_OK;
}

static int on_port(struct nl_msg *msg, void *arg)
{
	struct nlattr *state = attribute(msg, RDMA_NLDEV_ATTR_PORT_STATE);
	struct rdma_link *link = arg;

	if (netlink_u32(attribute(msg, RDMA_NLDEV_ATTR_PORT_INDEX)) != 1)
		return NL_OK;
	netlink_text(link->netdev, sizeof(link->netdev), attribute(msg, RDMA_NLDEV_ATTR_NDEV_NAME));
	link->active = state && nla_get_u8(state) == PORT_ACTIVE;
	return NL_OK;
}

int rdma_link_list(struct rdma_link **links, size_t *nr)
{
	struct listing listing = { links, nr };
	int err;

	*links = NULL;
	*nr = 0;
	if (!sysfs_exists("class/infiniband"))
		return 0;
	err = request(message(RDMA_NLDEV_CMD_GET, NLM_F_DUMP, NULL), on_device, &listing);
	for (struct rdma_link *link = *links; !err && link < *links + *nr; link++)
		err = request(message(RDMA_NLDEV_CMD_PORT_GET, NLM_F_DUMP, link), on_port, link);
	return err ? error_errno(-err, "cannot list the RDMA devices") : 0;
}

int rdma_link_add(const char *name, const char *type, const char *netdev)
{
	struct nl_msg *msg = message(RDMA_NLDEV_CMD_NEWLINK, 0, NULL);
	int err;

	if (msg && (nla_put_string(msg, RDMA_NLDEV_ATTR_DEV_NAME, name) ||
		    nla_put_string(msg, RDMA_NLDEV_ATTR_LINK_TYPE, type) ||
		    nla_put_string(msg, RDMA_NLDEV_ATTR_NDEV_NAME, netdev))) {
		nlmsg_free(msg);
		msg = NULL;
	}
	err = request(msg, NULL, NULL);
	if (err == -EPROTONOSUPPORT || (err == -EINVAL && !sysfs_exists("module/%s", type) &&
					!sysfs_exists("module/rdma_%s", type)))
		return error_set(-err, "this kernel has no %s driver", type);
	return err ? error_errno(-err, "cannot add %s to %s", type, netdev) : 0;
}

int rdma_link_delete(const struct rdma_link *link)
{
	int err = request(message(RDMA_NLDEV_CMD_DELLINK, 0, link), NULL, NULL);

	return err ? error_errno(-err, "cannot delete %s", link->name) : 0;
}
