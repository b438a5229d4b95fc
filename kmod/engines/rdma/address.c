// SPDX-License-Identifier: GPL-2.0
#include <linux/inet.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "adapter.h"
#include "address.h"

static int lower_is_port(struct net_device *lower, struct netdev_nested_priv *priv)
{
	return dpuscope_rdma_adapter_owns(priv->data, lower);
}

/* The address may be that of a VLAN or a bond, with the port below it. */
static bool leads_to(struct ib_device *ibdev, struct net_device *ndev)
{
	struct netdev_nested_priv priv = { .data = ibdev };

	return netif_running(ndev) && (dpuscope_rdma_adapter_owns(ibdev, ndev) ||
				       netdev_walk_all_lower_dev_rcu(ndev, lower_is_port, &priv));
}

static bool first_ipv4(struct net_device *ndev, union dpuscope_rdma_address *address)
{
	struct in_device *in_dev = __in_dev_get_rcu(ndev);
	const struct in_ifaddr *ifa = in_dev ? rcu_dereference(in_dev->ifa_list) : NULL;

	if (!ifa)
		return false;
	address->v4.sin_family = AF_INET;
	address->v4.sin_addr.s_addr = ifa->ifa_local;
	return true;
}

static bool first_ipv6(struct net_device *ndev, union dpuscope_rdma_address *address)
{
	struct inet6_dev *idev = __in6_dev_get(ndev);
	struct inet6_ifaddr *ifp;
	bool found = false;

	if (!idev)
		return false;
	read_lock_bh(&idev->lock);
	list_for_each_entry(ifp, &idev->addr_list, if_list) {
		if (ifp->scope || (ifp->flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED)))
			continue;
		address->v6.sin6_family = AF_INET6;
		address->v6.sin6_addr = ifp->addr;
		found = true;
		break;
	}
	read_unlock_bh(&idev->lock);
	return found;
}

static bool find(struct ib_device *ibdev, struct net *net, union dpuscope_rdma_address *address,
		 bool (*first)(struct net_device *ndev, union dpuscope_rdma_address *address))
{
	struct net_device *ndev;
	bool found = false;

	rcu_read_lock();
	for_each_netdev_rcu(net, ndev) {
		found = leads_to(ibdev, ndev) && first(ndev, address);
		if (found)
			break;
	}
	rcu_read_unlock();
	return found;
}

static int parse(struct dpuscope_device *dev, const char *text,
		 union dpuscope_rdma_address *address, struct dpuscope_error *err)
{
	int len = strnlen(text, DPUSCOPE_ADDR_LEN);
	const char *end;

	if (in4_pton(text, len, (u8 *)&address->v4.sin_addr, -1, &end) && end == text + len) {
		address->v4.sin_family = AF_INET;
		return 0;
	}
	memset(address, 0, sizeof(*address));
	if (!in6_pton(text, len, address->v6.sin6_addr.s6_addr, -1, &end) || end != text + len)
		return dpuscope_error_set(err, -EINVAL, "%s: '%.*s' is no IPv4 or IPv6 address",
					  dpuscope_device_name(dev), len, text);
	/* A link-local address needs a scope, which means nothing on the agent's machine. */
	if (ipv6_addr_type(&address->v6.sin6_addr) & IPV6_ADDR_LINKLOCAL)
		return dpuscope_error_set(err, -EINVAL,
					  "%s: %.*s is link-local; give a global address",
					  dpuscope_device_name(dev), len, text);
	address->v6.sin6_family = AF_INET6;
	return 0;
}

int dpuscope_rdma_address_choose(struct dpuscope_device *dev, struct ib_device *ibdev,
				 struct net *net, const struct dpuscope_buffer_params *params,
				 union dpuscope_rdma_address *address, struct dpuscope_error *err)
{
	memset(address, 0, sizeof(*address));
	if (params->addr[0]) {
		int ret = parse(dev, params->addr, address, err);

		if (ret)
			return ret;
	} else if (!find(ibdev, net, address, first_ipv4) &&
		   !find(ibdev, net, address, first_ipv6)) {
		return dpuscope_error_set(err, -EADDRNOTAVAIL,
					  "%s: %s has no IP address; bring its interface up, and give it one in the DPU's subnet",
					  dpuscope_device_name(dev), dev->attachment.via);
	}
	if (address->any.sa_family == AF_INET)
		address->v4.sin_port = htons(params->port);
	else
		address->v6.sin6_port = htons(params->port);
	return 0;
}
