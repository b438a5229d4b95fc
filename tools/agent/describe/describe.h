/* SPDX-License-Identifier: GPL-2.0 */
/* "dpuscope-agent describe" tells doctor how this DPU would reach the host. It changes nothing. */
#ifndef AGENT_DESCRIBE_DESCRIBE_H
#define AGENT_DESCRIBE_DESCRIBE_H

#include "agent/options.h"
#include "base/survey.h"

/* Prints the facts of base/survey.h. Returns 0 or an error. */
int describe_print(const struct options *options);

/*
 * Asks the kernel for its route to @host, which sends nothing. Fills in survey->route and
 * survey->route_netdev, and gives the address that packets would come from.
 */
int describe_route(const struct sockaddr_storage *host, struct survey *survey,
		   char source[INET6_ADDRSTRLEN]);

/*
 * Fills in what lies between a subfunction and the host's function. @host_port is that
 * function as the card's switch names it, such as "pf0", or NULL.
 */
void describe_switch(const struct topology_device *device, const char *host_port,
		     struct survey *survey);

#endif
