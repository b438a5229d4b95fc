/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA devices that there are, and the function that each is bound for. */
#ifndef DPUSCOPE_RDMA_ADAPTER_H
#define DPUSCOPE_RDMA_ADAPTER_H

#include <rdma/ib_verbs.h>

#include "core/engine.h"
#include "limits.h"
#include "match.h"

/**
 * struct dpuscope_rdma_adapter - an RDMA device, and an attachment's priv
 * @ibdev: valid for as long as this lives, which is past any attachment
 * @listener: between publish and unpublish
 */
struct dpuscope_rdma_adapter {
	struct ib_device *ibdev;
	struct dpuscope_rdma_listener *listener;

	/* private: */
	struct list_head entry;
	struct pci_dev *pdev;
	bool attached;
};

extern struct dpuscope_engine dpuscope_rdma_engine;

int dpuscope_rdma_adapters_init(void);
void dpuscope_rdma_adapters_exit(void);

/* The engine's claim and detach. */
int dpuscope_rdma_adapter_claim(struct pci_dev *pdev, const struct dpuscope_bind_params *params,
				struct dpuscope_error *err);
void dpuscope_rdma_adapter_detach(struct dpuscope_device *dev);

/* How well @ibdev stands for @pdev. */
enum dpuscope_rdma_match dpuscope_rdma_adapter_match(struct ib_device *ibdev, struct pci_dev *pdev);

/* Whether @ndev is a port of @ibdev. Any context. */
bool dpuscope_rdma_adapter_owns(struct ib_device *ibdev, struct net_device *ndev);

/* Sleeps. Returns 0 or -errno. */
int dpuscope_rdma_adapter_query(struct ib_device *ibdev, u32 port,
				struct dpuscope_rdma_limits *limits);

static inline bool dpuscope_rdma_adapter_is_software(const struct ib_device *ibdev)
{
	return ibdev->ops.driver_id == RDMA_DRIVER_RXE || ibdev->ops.driver_id == RDMA_DRIVER_SIW;
}

#endif
