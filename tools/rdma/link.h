/* SPDX-License-Identifier: GPL-2.0 */
/* RDMA devices and their netdevs, through RDMA netlink. Changes need CAP_NET_ADMIN. */
#ifndef DPUSCOPE_RDMA_LINK_H
#define DPUSCOPE_RDMA_LINK_H

#include <net/if.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "rdma/netlink.h"

/**
 * struct rdma_link - an RDMA device's first port
 * @device: its index and name
 * @netdev: the name of its netdev, or empty
 * @type: "rxe" or "siw", or NULL for hardware
 * @active: the port is active
 */
struct rdma_link {
	struct rdma_device device;
	char netdev[IF_NAMESIZE];
	const char *type;
	bool active;
};

/* The caller frees @links, also after an error. Loads no module. */
int rdma_link_list(struct rdma_link **links, size_t *nr);

/* The kernel loads the type's module by itself. */
int rdma_link_add(const char *name, const char *type, const char *netdev);
int rdma_link_delete(const struct rdma_link *link);

#endif
