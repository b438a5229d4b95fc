// SPDX-License-Identifier: GPL-2.0
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>

#include "lib/array.h"
#include "lib/netlink.h"
#include "lib/rdma_netlink.h"
#include "lib/sysfs.h"

/* Of the kernel's enum ib_qp_type, the ones that carry users' data. */
#define QP_TYPE_RC	2
#define QP_TYPE_UD	4

struct rdma_device {
	uint32_t index;
	char name[64];
};

struct walk {
	int (*parse)(struct nlmsghdr *reply, const char *device,
		     const struct rdma_visitor *visitor);
	const struct rdma_visitor *visitor;
	struct rdma_device *devices;
	size_t nr_devices;
	const struct rdma_device *current;
	int err;
};

static struct nlattr *member(const struct nlattr *nest, int type)
{
	return nla_find(nla_data(nest), nla_len(nest), type);
}

static int parse_queue_pairs(struct nlmsghdr *reply, const char *device,
			     const struct rdma_visitor *visitor)
{
	struct nlattr *table = nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_RES_QP), *qp;
	int left, err = 0;

	if (!table)
		return 0;
	nla_for_each_nested(qp, table, left) {
		struct nlattr *type = member(qp, RDMA_NLDEV_ATTR_RES_TYPE);
		struct rdma_entry entry = {
			.device = device, .tid = netlink_u32(member(qp, RDMA_NLDEV_ATTR_RES_PID)),
		};

		netlink_text(entry.name, sizeof(entry.name),
			     member(qp, RDMA_NLDEV_ATTR_RES_KERN_NAME));
		if (entry.tid || (*entry.name && type && nla_get_u8(type) >= QP_TYPE_RC &&
				  nla_get_u8(type) <= QP_TYPE_UD))
			err = err ?: visitor->visit(&entry, visitor->arg);
	}
	return err;
}

static int parse_counter_set(const struct nlattr *set, const char *device,
			     const struct rdma_visitor *visitor)
{
	struct nlattr *table = member(set, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS), *counter;
	struct rdma_entry entry = {
		.device = device,
		.tid = netlink_u32(member(set, RDMA_NLDEV_ATTR_RES_PID)),
		.set = netlink_u32(member(set, RDMA_NLDEV_ATTR_STAT_COUNTER_ID)),
	};
	int left, err = 0;

	/* A set that was not made for one process may count for several. */
	if (!table || !entry.tid)
		return 0;
	nla_for_each_nested(counter, table, left) {
		netlink_text(entry.name, sizeof(entry.name),
			     member(counter, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME));
		entry.value = netlink_u64(member(counter,
						 RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE));
		err = err ?: visitor->visit(&entry, visitor->arg);
	}
	return err;
}

int rdma_parse_counters(struct nlmsghdr *reply, const char *device,
			const struct rdma_visitor *visitor)
{
	struct nlattr *table = nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_STAT_COUNTER), *set;
	int left, err = 0;

	if (!table)
		return 0;
	nla_for_each_nested(set, table, left)
		err = err ?: parse_counter_set(set, device, visitor);
	return err;
}

static int parse_device(struct nlmsghdr *reply, struct walk *walk)
{
	struct rdma_device *device = array_append(&walk->devices, &walk->nr_devices,
						  sizeof(*device));

	if (!device)
		return -ENOMEM;
	device->index = netlink_u32(nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_DEV_INDEX));
	netlink_text(device->name, sizeof(device->name),
		     nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_DEV_NAME));
	return 0;
}

static int on_reply(struct nl_msg *msg, void *arg)
{
	struct walk *walk = arg;

	if (!walk->err && walk->current)
		walk->err = walk->parse(nlmsg_hdr(msg), walk->current->name, walk->visitor);
	else if (!walk->err)
		walk->err = parse_device(nlmsg_hdr(msg), walk);
	return NL_OK;
}

/* Of the current device, or else the list of devices. */
static int dump(struct nl_sock *sock, struct walk *walk, int cmd)
{
	struct nl_msg *msg = nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, cmd), NLM_F_DUMP);
	int result = msg ? 0 : -NLE_NOMEM;

	if (!result && walk->current)
		result = nla_put_u32(msg, RDMA_NLDEV_ATTR_DEV_INDEX, walk->current->index);
	if (!result && cmd == RDMA_NLDEV_CMD_STAT_GET)
		result = nla_put_u32(msg, RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP);
	if (!result)
		result = nl_send_auto(sock, msg);
	nlmsg_free(msg);
	if (result >= 0)
		result = nl_recvmsgs_default(sock);
	/* That is the answer for a device that has just gone. */
	if (result < 0 && !(walk->current && result == -NLE_INVAL))
		return error_set(EIO, "RDMA netlink: %s", nl_geterror(result));
	return walk->err;
}

static int walk_devices(struct walk *walk, int cmd)
{
	struct nl_sock *sock;
	int err;

	/* Opening the socket could make the kernel load the RDMA core. */
	if (!sysfs_exists("class/infiniband_verbs"))
		return 0;
	sock = nl_socket_alloc();
	err = sock ? nl_connect(sock, NETLINK_RDMA) : -NLE_NOMEM;
	if (err) {
		nl_socket_free(sock);
		return error_set(EIO, "cannot open RDMA netlink: %s", nl_geterror(err));
	}
	nl_socket_disable_auto_ack(sock);
	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_reply, walk);
	err = dump(sock, walk, RDMA_NLDEV_CMD_GET);
	for (size_t i = 0; !err && i < walk->nr_devices; i++) {
		walk->current = &walk->devices[i];
		err = dump(sock, walk, cmd);
	}
	nl_socket_free(sock);
	free(walk->devices);
	return err;
}

int rdma_list_queue_pairs(const struct rdma_visitor *visitor)
{
	struct walk walk = { .parse = parse_queue_pairs, .visitor = visitor };

	return walk_devices(&walk, RDMA_NLDEV_CMD_RES_QP_GET);
}

int rdma_list_counters(const struct rdma_visitor *visitor)
{
	struct walk walk = { .parse = rdma_parse_counters, .visitor = visitor };

	return walk_devices(&walk, RDMA_NLDEV_CMD_STAT_GET);
}
