/* SPDX-License-Identifier: GPL-2.0 */
/* Matching -p DEV against the RDMA device that a route takes. */
#ifndef AGENT_CHOICE_H
#define AGENT_CHOICE_H

#include "base/device.h"

/**
 * struct choice - what -p named
 * @name: as it was typed; the caller's string
 * @function: its PCI address, or empty for a device that is on no one function
 */
struct choice {
	const char *name;
	struct bdf function;
};

/* @name is a PCI address, with or without its domain, a netdev or an RDMA device. */
int choice_resolve(struct choice *choice, const char *name);

/*
 * Fails, naming both, unless @rdma is on the chosen function or a subfunction
 * of it. rxe and siw are on no function, so there @netdev's counts: the one
 * that has the connection's source address, or "" if that is unknown.
 */
int choice_check(const struct choice *choice, const char *rdma, const char *netdev);

#endif
