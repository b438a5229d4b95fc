/* SPDX-License-Identifier: GPL-2.0 */
/* What sysfs says about a netdev. None of this needs root. */
#ifndef DPUSCOPE_BASE_NETDEV_H
#define DPUSCOPE_BASE_NETDEV_H

#include <net/if.h>
#include <stdbool.h>
#include <string.h>

#include "base/sysfs.h"

/* This is the kernel's own limit on netdevs that are stacked on each other. */
#define NETDEV_MAX_NESTING	8

/* Returns the netdev that an entry of a netdev's directory names as being below it, or NULL. */
static inline const char *netdev_lower(const char *entry)
{
	return strncmp(entry, "lower_", strlen("lower_")) ? NULL : entry + strlen("lower_");
}

/* Says whether @upper is @lower, or is stacked on it as a VLAN or a bond is. */
bool netdev_is_on(const char *upper, const char *lower);

/* Says whether it has been set up, with or without a carrier. */
bool netdev_is_up(const char *netdev);

/* Returns 0 if the MTU is unknown. */
unsigned int netdev_mtu(const char *netdev);

/*
 * Reads which port of the card's switch a netdev stands for: "p0" for an uplink, and "pf0",
 * "pf0vf3" or "pf0sf2" for a function. A function of the host has a prefix such as "c1" on
 * newer kernels. For any other netdev this returns false, and @port is empty.
 */
bool netdev_switch_port(const char *netdev, char *port, size_t size);

/* A representor is the switch's end of another function's link. An uplink is not one. */
bool netdev_is_representor(const char *netdev);

#endif
