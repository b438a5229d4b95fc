// SPDX-License-Identifier: GPL-2.0
/* Sends requests to the RDMA core. */
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>

#include "base/array.h"
#include "client/netlink.h"
#include "rdma/netlink.h"

struct exchange {
	const struct rdma_request *request;
	int refusal;
	int err;
};

struct listing {
	struct rdma_device **devices;
	size_t *nr;
};

static int on_reply(struct nl_msg *msg, void *arg)
{
	struct exchange *x = arg;

	if (!x->err && x->request->reply)
		x->err = x->request->reply(nlmsg_hdr(msg), x->request->arg);
	return NL_OK;
}

static int on_refusal(struct sockaddr_nl *from __maybe_unused, struct nlmsgerr *refusal, void *arg)
{
	struct exchange *x = arg;

	x->refusal = refusal->error;
	return NL_STOP;
}

static int call_on(struct nl_sock *sock, struct nl_msg *msg, const struct rdma_request *request)
{
	const struct rdma_device *device = request->device;
	struct exchange x = { .request = request };

	if ((device && nla_put_u32(msg, RDMA_NLDEV_ATTR_DEV_INDEX, device->index)) ||
	    (request->fill && request->fill(msg, request->arg)))
		return -ENOMEM;
	if (nl_connect(sock, NETLINK_RDMA))
		return -EPROTONOSUPPORT;
	if (request->reply)
		nl_socket_disable_auto_ack(sock);
	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &x);
	nl_socket_modify_err_cb(sock, NL_CB_CUSTOM, on_refusal, &x);
	if (nl_send_auto(sock, msg) >= 0 && nl_recvmsgs_default(sock) >= 0)
		return x.err;
	/* The kernel answers EINVAL for a device that has gone, which we treat as an empty dump. */
	if (request->reply && device && x.refusal == -EINVAL)
		return x.err;
	return x.refusal ?: -EIO;
}

int rdma_netlink_call(const struct rdma_request *request)
{
	struct nl_msg *msg = nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, request->cmd),
						request->reply ? NLM_F_DUMP : 0);
	struct nl_sock *sock = nl_socket_alloc();
	int err = msg && sock ? call_on(sock, msg, request) : -ENOMEM;

	nl_socket_free(sock);
	nlmsg_free(msg);
	return err;
}

static int add_device(struct nlmsghdr *reply, void *arg)
{
	const struct listing *listing = arg;
	struct rdma_device *device = array_append(listing->devices, listing->nr, sizeof(*device));
	struct nlattr *protocol = nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_DEV_PROTOCOL);

	if (!device)
		return -ENOMEM;
	device->index = netlink_u32(nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_DEV_INDEX));
	netlink_text(device->name, sizeof(device->name),
		     nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_DEV_NAME));
	device->iwarp = protocol && !nla_strcmp(protocol, "iw");
	return 0;
}

int rdma_netlink_list(struct rdma_device **devices, size_t *nr)
{
	struct listing listing = { devices, nr };
	struct rdma_request request = {
		.cmd = RDMA_NLDEV_CMD_GET, .reply = add_device, .arg = &listing,
	};

	*devices = NULL;
	*nr = 0;
	return rdma_netlink_call(&request);
}
