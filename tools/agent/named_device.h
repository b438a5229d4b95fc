/* SPDX-License-Identifier: GPL-2.0 */
/* Matches -p DEV against the RDMA device that a route takes. */
#ifndef AGENT_NAMED_DEVICE_H
#define AGENT_NAMED_DEVICE_H

#include "base/device.h"

/* What -p named: the word as it was typed, and its PCI address, which is empty if it has none. */
struct named_device {
	const char *name;
	struct bdf function;
};

/* @name is a PCI address, with or without its domain, a netdev or an RDMA device. */
int named_device_resolve(struct named_device *named, const char *name);

/*
 * Fails, naming both, unless @rdma is on the named function or a subfunction
 * of it. rxe and siw are on no function, so for them the function of @netdev counts.
 * That is the netdev with the connection's source address, or "" if it is unknown.
 */
int named_device_check(const struct named_device *named, const char *rdma, const char *netdev);

#endif
