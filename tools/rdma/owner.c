// SPDX-License-Identifier: GPL-2.0
/* Lists the queue pairs and counters of each process. */
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "client/netlink.h"
#include "rdma/netlink.h"
#include "rdma/owner.h"

/* The values of the kernel's enum ib_qp_type from RC to UD carry users' data. */
#define QP_TYPE_RC	2
#define QP_TYPE_UD	4

struct walk {
	int (*parse)(struct nlmsghdr *reply, const char *device,
		     const struct rdma_visitor *visitor);
	const struct rdma_visitor *visitor;
	struct rdma_request request;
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

static int on_reply(struct nlmsghdr *reply, void *arg)
{
	const struct walk *walk = arg;

	return walk->parse(reply, walk->request.device->name, walk->visitor);
}

static int walk_devices(struct walk *walk)
{
	struct rdma_device *devices;
	size_t nr;
	int err;

	if (!sysfs_exists("class/infiniband_verbs"))
		return 0;
	walk->request.reply = on_reply;
	walk->request.arg = walk;
	err = rdma_netlink_list(&devices, &nr);
	for (size_t i = 0; !err && i < nr; i++) {
		walk->request.device = &devices[i];
		err = rdma_netlink_call(&walk->request);
	}
	free(devices);
	return err ? error_errno(-err, "RDMA netlink") : 0;
}

int rdma_list_queue_pairs(const struct rdma_visitor *visitor)
{
	struct walk walk = { parse_queue_pairs, visitor, { .cmd = RDMA_NLDEV_CMD_RES_QP_GET } };

	return walk_devices(&walk);
}

static int of_queue_pairs(struct nl_msg *msg, void *arg __maybe_unused)
{
	return nla_put_u32(msg, RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP);
}

int rdma_list_counters(const struct rdma_visitor *visitor)
{
	struct walk walk = {
		rdma_parse_counters, visitor,
		{ .cmd = RDMA_NLDEV_CMD_STAT_GET, .fill = of_queue_pairs },
	};

	return walk_devices(&walk);
}
