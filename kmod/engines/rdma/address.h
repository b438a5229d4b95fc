/* SPDX-License-Identifier: GPL-2.0 */
/* The IP address that the host listens on. */
#ifndef DPUSCOPE_RDMA_ADDRESS_H
#define DPUSCOPE_RDMA_ADDRESS_H

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/socket.h>

#include "core/device.h"

struct ib_device;
struct net;

union dpuscope_rdma_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_storage storage;
};

/*
 * Chooses the address and port in @params or, if it has none, the address of @ibdev in
 * @net that common/rdma_choice.h puts first. Returns 0, or -errno with @err.
 */
int dpuscope_rdma_address_choose(struct dpuscope_device *dev, struct ib_device *ibdev,
				 struct net *net, const struct dpuscope_buffer_params *params,
				 union dpuscope_rdma_address *address, struct dpuscope_error *err);

static inline u16 dpuscope_rdma_address_port(const union dpuscope_rdma_address *address)
{
	return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port :
							 address->v6.sin6_port);
}

#endif
