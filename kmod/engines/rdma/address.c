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

/* If @address holds an address already, only that one will do. */
static bool first_ipv6(struct net_device *ndev, bool link_local,
		       union dpuscope_rdma_address *address)
{
	struct in6_addr *ip = &address->v6.sin6_addr;
	struct inet6_dev *idev = __in6_dev_get(ndev);
	struct inet6_ifaddr *ifp;
	bool found = false;

	if (!idev)
		return false;
	read_lock_bh(&idev->lock);
	list_for_each_entry(ifp, &idev->addr_list, if_list) {
		if (ifp->scope != (link_local ? IFA_LINK : 0) ||
		    (ifp->flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED)) ||
		    !(ipv6_addr_any(ip) || ipv6_addr_equal(ip, &ifp->addr)))
			continue;
		address->v6.sin6_family = AF_INET6;
		address->v6.sin6_scope_id = link_local ? ndev->ifindex : 0;
		*ip = ifp->addr;
		found = true;
		break;
	}
	read_unlock_bh(&idev->lock);
	return found;
}

/* Looks for an address of this kind on the netdev called @only, or on any if that is empty. */
static bool find(struct ib_device *ibdev, struct net *net, enum dpuscope_address_kind kind,
		 const char *only, union dpuscope_rdma_address *address)
{
	union dpuscope_rdma_address wanted = *address, found;
	struct net_device *ndev;
	int lowest = 0;

	rcu_read_lock();
	for_each_netdev_rcu(net, ndev) {
		if ((lowest && ndev->ifindex > lowest) || (*only && strcmp(only, ndev->name)) ||
		    !leads_to(ibdev, ndev))
			continue;
		found = wanted;
		if (kind == DPUSCOPE_ADDRESS_IPV4 ? first_ipv4(ndev, &found) :
		    first_ipv6(ndev, kind == DPUSCOPE_ADDRESS_LINK_LOCAL, &found)) {
			lowest = ndev->ifindex;
			*address = found;
		}
	}
	rcu_read_unlock();
	return lowest;
}

static int find_any(struct dpuscope_device *dev, struct ib_device *ibdev, struct net *net,
		    union dpuscope_rdma_address *address, struct dpuscope_error *err)
{
	enum dpuscope_address_kind kind;

	for (kind = 0; kind < DPUSCOPE_NR_ADDRESS_KINDS; kind++)
		if (find(ibdev, net, kind, "", address))
			return 0;
	return dpuscope_error_set(err, -EADDRNOTAVAIL,
				  "%s: %s has no IP address; bring its interface up, and give it one in the DPU's subnet",
				  dpuscope_device_name(dev), dev->attachment.via);
}

/* A link-local address may end in %NETDEV, and otherwise its netdev is looked up. */
static int parse(struct dpuscope_device *dev, struct ib_device *ibdev, struct net *net,
		 const char *given, union dpuscope_rdma_address *address,
		 struct dpuscope_error *err)
{
	char text[DPUSCOPE_ADDR_LEN + 1] = "";
	const char *end;

	memcpy(text, given, DPUSCOPE_ADDR_LEN);
	if (in4_pton(text, -1, (u8 *)&address->v4.sin_addr, -1, &end) && !*end) {
		address->v4.sin_family = AF_INET;
		return 0;
	}
	memset(address, 0, sizeof(*address));
	if (!in6_pton(text, -1, address->v6.sin6_addr.s6_addr, '%', &end) || (*end && *end != '%'))
		return dpuscope_error_set(err, -EINVAL, "%s: '%s' is no IPv4 or IPv6 address",
					  dpuscope_device_name(dev), text);
	address->v6.sin6_family = AF_INET6;
	if (!(ipv6_addr_type(&address->v6.sin6_addr) & IPV6_ADDR_LINKLOCAL))
		return !*end ? 0 :
		       dpuscope_error_set(err, -EINVAL,
					  "%s: %s has a scope, which only a link-local address takes",
					  dpuscope_device_name(dev), text);
	if (find(ibdev, net, DPUSCOPE_ADDRESS_LINK_LOCAL, *end ? end + 1 : "", address))
		return 0;
	return dpuscope_error_set(err, -EADDRNOTAVAIL,
				  "%s: %s is no link-local address of %s, or its interface is down",
				  dpuscope_device_name(dev), text, dev->attachment.via);
}

int dpuscope_rdma_address_choose(struct dpuscope_device *dev, struct ib_device *ibdev,
				 struct net *net, const struct dpuscope_buffer_params *params,
				 union dpuscope_rdma_address *address, struct dpuscope_error *err)
{
	int ret;

	memset(address, 0, sizeof(*address));
	ret = params->addr[0] ? parse(dev, ibdev, net, params->addr, address, err) :
				find_any(dev, ibdev, net, address, err);
	if (ret)
		return ret;
	if (address->any.sa_family == AF_INET)
		address->v4.sin_port = htons(params->port);
	else
		address->v6.sin6_port = htons(params->port);
	return 0;
}
