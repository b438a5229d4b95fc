/* SPDX-License-Identifier: GPL-2.0 */
/* Matching -p DEV against the RDMA device that a route takes. It reads only under @sysfs. */
#ifndef AGENT_DEVICE_H
#define AGENT_DEVICE_H

#define DEVICE_BDF_LEN	20

/**
 * struct device_choice - what -p named
 * @name: as it was typed; the caller's string
 * @function: its PCI address, or empty for a device that is on no one function
 */
struct device_choice {
	const char *name;
	char function[DEVICE_BDF_LEN];
};

/* @name is a PCI address, with or without its domain, a netdev or an RDMA device. */
int device_choose(struct device_choice *choice, const char *sysfs, const char *name);

/*
 * Fails, naming both, unless @rdma is on the chosen function or a subfunction
 * of it. rxe and siw are on no function, so there @netdev's counts: the one
 * that has the connection's source address, or "" if that is unknown.
 */
int device_check(const struct device_choice *choice, const char *sysfs, const char *rdma,
		 const char *netdev);

#endif
