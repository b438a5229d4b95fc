/* SPDX-License-Identifier: GPL-2.0 */
/* "dpuscope-agent describe" tells doctor how this DPU would reach the host. It changes nothing. */
#ifndef AGENT_DESCRIBE_DESCRIBE_H
#define AGENT_DESCRIBE_DESCRIBE_H

#include "agent/options.h"
#include "base/side.h"

/* Prints the facts of base/side.h. Returns 0 or an error. */
int describe_print(const struct options *options);

/*
 * Asks the kernel for its route to @host, which sends nothing. Fills in side->route and
 * side->route_netdev, and gives the address that packets would come from.
 */
int describe_route(const struct sockaddr_storage *host, struct side *side,
		   char source[INET6_ADDRSTRLEN]);

/*
 * Fills in what lies between a subfunction and the host's function. @host_port is that
 * function as the card's switch names it, such as "pf0", or NULL.
 */
void describe_switch(const struct topology_device *device, const char *host_port,
		     struct side *side);

#endif
