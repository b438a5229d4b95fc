// SPDX-License-Identifier: GPL-2.0
/* Looks up the route to the host through rtnetlink, as "ip route get" does. */
#include <arpa/inet.h>
#include <linux/rtnetlink.h>

#include "base/error.h"
#include "base/netdev.h"
#include "describe.h"

union reply {
	struct nlmsghdr header;
	char bytes[4096];
};

static int ask_kernel(const struct sockaddr_storage *host, union reply *reply)
{
	bool four = host->ss_family == AF_INET;
	size_t len = four ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	struct {
		struct nlmsghdr header;
		struct rtmsg route;
		struct rtattr attribute;
		char address[sizeof(struct in6_addr)];
	} request = {
		.header = {
			.nlmsg_len = NLMSG_LENGTH(sizeof(struct rtmsg)) + RTA_LENGTH(len),
			.nlmsg_type = RTM_GETROUTE,
			.nlmsg_flags = NLM_F_REQUEST,
		},
		.route = { .rtm_family = host->ss_family, .rtm_dst_len = 8 * len },
		.attribute = { .rta_len = RTA_LENGTH(len), .rta_type = RTA_DST },
	};
	int ret = 0, fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	memcpy(request.address, four ? (const void *)&((const struct sockaddr_in *)host)->sin_addr :
				       &((const struct sockaddr_in6 *)host)->sin6_addr, len);
	/* The kernel has queued its whole reply by the time that send() returns. */
	if (fd < 0 || send(fd, &request, request.header.nlmsg_len, 0) < 0 ||
	    recv(fd, reply, sizeof(*reply), MSG_DONTWAIT) < 0)
		ret = error_errno(errno, "cannot ask for the route to the host");
	if (fd >= 0)
		close(fd);
	return ret;
}

static const char *classify(const char *netdev)
{
	struct topology_device device;
	unsigned int port;

	if (netdev_is_representor(netdev))
		return "representor";
	if (!topology_device_of_netdev(netdev, &device, &port))
		return "other";
	return device.link == TOPOLOGY_RAW ? "representor" : "rdma";
}

/* A saved sysfs tree has the netdevs of another machine, to which our routes do not apply. */
static bool sysfs_is_ours(void)
{
	sysfs_for_each(entry, "class/net")
		if (strcmp(entry.name, "lo") && if_nametoindex(entry.name))
			return true;
	return false;
}

int describe_route(const struct sockaddr_storage *host, struct side *side,
		   char source[INET6_ADDRSTRLEN])
{
	const char *kind = "none";
	char netdev[IF_NAMESIZE] = "";
	union reply reply = {};
	struct rtmsg *route = NLMSG_DATA(&reply.header);
	int left, ret;

	if (!sysfs_is_ours())
		return 0;
	ret = ask_kernel(host, &reply);
	if (ret)
		return ret;
	left = reply.header.nlmsg_type == RTM_NEWROUTE ? RTM_PAYLOAD(&reply.header) : 0;
	for (struct rtattr *at = RTM_RTA(route); RTA_OK(at, left); at = RTA_NEXT(at, left))
		if (at->rta_type == RTA_OIF)
			if_indextoname(*(unsigned int *)RTA_DATA(at), netdev);
		else if (at->rta_type == RTA_PREFSRC)
			inet_ntop(host->ss_family, RTA_DATA(at), source, INET6_ADDRSTRLEN);
	if (*netdev)
		kind = route->rtm_type == RTN_LOCAL ? "local" : classify(netdev);
	snprintf(side->route, sizeof(side->route), "%s", kind);
	side_read_netdev(netdev, &side->route_netdev);
	return 0;
}
