/* SPDX-License-Identifier: GPL-2.0 */
/* Matches -p DEV against the RDMA device that a route takes. */
#ifndef AGENT_NAMED_DEVICE_H
#define AGENT_NAMED_DEVICE_H

#include "base/topology.h"

/**
 * struct named_device - what -p named
 * @name: the word as it was typed
 * @function: the function that carries its traffic, or empty
 * @device: the one RDMA device that it stands for. Its name is empty for a PCI address, and
 *	for a netdev or a device that makes no connections. Those stand for the whole function
 */
struct named_device {
	const char *name;
	struct bdf function;
	struct topology_device device;
};

/* @name is a PCI address, with or without its domain, a netdev or an RDMA device. */
int named_device_resolve(struct named_device *named, const char *name);

bool named_device_covers(const struct named_device *named, const struct topology_device *device);

/* Fails, naming both, unless the name covers the RDMA device @rdma. */
int named_device_check(const struct named_device *named, const char *rdma);

#endif
