// SPDX-License-Identifier: GPL-2.0
/* Lists, adds and deletes RDMA devices. */
#include <net/if.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/sysfs.h"
#include "client/netlink.h"
#include "rdma/link.h"

/* This is a value of the kernel's enum ib_port_state. */
#define PORT_ACTIVE	4

struct new_link {
	const char *name;
	const char *type;
	const char *netdev;
};

static int read_port(struct nlmsghdr *reply, void *arg)
{
	struct nlattr *state = nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_PORT_STATE);
	struct rdma_link *link = arg;

	if (netlink_u32(nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_PORT_INDEX)) != 1)
		return 0;
	netlink_text(link->netdev, sizeof(link->netdev),
		     nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_NDEV_NAME));
	link->active = state && nla_get_u8(state) == PORT_ACTIVE;
	return 0;
}

static int read_link(struct rdma_link *link, const struct rdma_device *device)
{
	struct rdma_request request = {
		.cmd = RDMA_NLDEV_CMD_PORT_GET, .device = device, .reply = read_port, .arg = link,
	};

	link->device = *device;
	if (device_rdma_is_software(device->name))
		link->type = device->iwarp ? "siw" : "rxe";
	return rdma_netlink_call(&request);
}

int rdma_link_list(struct rdma_link **links, size_t *nr)
{
	struct rdma_device *devices;
	size_t nr_devices;
	int err;

	*links = NULL;
	*nr = 0;
	if (!sysfs_exists("class/infiniband"))
		return 0;
	err = rdma_netlink_list(&devices, &nr_devices);
	for (size_t i = 0; !err && i < nr_devices; i++) {
		struct rdma_link *link = array_append(links, nr, sizeof(*link));

		err = link ? read_link(link, &devices[i]) : -ENOMEM;
	}
	free(devices);
	return err ? error_errno(-err, "cannot list the RDMA devices") : 0;
}

static int fill_new_link(struct nl_msg *msg, void *arg)
{
	const struct new_link *link = arg;

	return nla_put_string(msg, RDMA_NLDEV_ATTR_DEV_NAME, link->name) ||
	       nla_put_string(msg, RDMA_NLDEV_ATTR_LINK_TYPE, link->type) ||
	       nla_put_string(msg, RDMA_NLDEV_ATTR_NDEV_NAME, link->netdev);
}

int rdma_link_add(const char *name, const char *type, const char *netdev)
{
	struct new_link link = { name, type, netdev };
	struct rdma_request request = {
		.cmd = RDMA_NLDEV_CMD_NEWLINK, .fill = fill_new_link, .arg = &link,
	};
	int err = rdma_netlink_call(&request);

	if (err == -EPROTONOSUPPORT || (err == -EINVAL && !sysfs_exists("module/%s", type) &&
					!sysfs_exists("module/rdma_%s", type)))
		return error_set(-err, "this kernel has no %s driver", type);
	return err ? error_errno(-err, "cannot add %s to %s", type, netdev) : 0;
}

int rdma_link_delete(const struct rdma_link *link)
{
	struct rdma_request request = { .cmd = RDMA_NLDEV_CMD_DELLINK, .device = &link->device };
	int err = rdma_netlink_call(&request);

	return err ? error_errno(-err, "cannot delete %s", link->device.name) : 0;
}
