/* SPDX-License-Identifier: GPL-2.0 */
/* The host's RDMA devices, and the PCI function for which each is bound. */
#ifndef DPUSCOPE_RDMA_ADAPTER_H
#define DPUSCOPE_RDMA_ADAPTER_H

#include <rdma/ib_verbs.h>

#include "core/engine.h"
#include "limits.h"
#include "match.h"

/**
 * struct dpuscope_rdma_adapter - an RDMA device, and an attachment's priv
 * @ibdev: the device. It is valid for as long as this lives, which outlasts any attachment
 * @listener: the buffer's listener, between publish and unpublish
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
/* A port's counters are sources for the sampler, even while no engine is bound. */
int dpuscope_rdma_counters_init(void);
void dpuscope_rdma_counters_exit(void);
/* Gives the port's retransmissions so far, or returns false if they cannot be read. */
bool dpuscope_rdma_counters_retransmissions(struct ib_device *ibdev, u32 port, u64 *total);

/* The engine's claim and detach. */
int dpuscope_rdma_adapter_claim(struct pci_dev *pdev, const struct dpuscope_bind_params *params,
				struct dpuscope_error *err);
void dpuscope_rdma_adapter_detach(struct dpuscope_device *dev);

/* Returns how closely @ibdev belongs to @pdev. */
enum dpuscope_rdma_match dpuscope_rdma_adapter_match(struct ib_device *ibdev, struct pci_dev *pdev);

/* Returns whether @ndev is a port of @ibdev. It may be called in any context. */
bool dpuscope_rdma_adapter_owns(struct ib_device *ibdev, struct net_device *ndev);

/* This sleeps, and returns 0 or -errno. */
int dpuscope_rdma_adapter_query(struct ib_device *ibdev, u32 port,
				struct dpuscope_rdma_limits *limits);

static inline bool dpuscope_rdma_adapter_is_software(const struct ib_device *ibdev)
{
	return ibdev->ops.driver_id == RDMA_DRIVER_RXE || ibdev->ops.driver_id == RDMA_DRIVER_SIW;
}

#endif
