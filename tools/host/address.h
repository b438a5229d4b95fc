/* SPDX-License-Identifier: GPL-2.0 */
/* IP addresses that an agent could connect to. */
#ifndef DPUSCOPE_HOST_ADDRESS_H
#define DPUSCOPE_HOST_ADDRESS_H

#include <arpa/inet.h>
#include <stdbool.h>

/*
 * Spells @address, unless it is NULL, not IP, unspecified, or link-local IPv6,
 * which every netdev has. IPv4 that is mapped into IPv6 is spelled as IPv4.
 */
bool address_routable(const struct sockaddr *address, char text[INET6_ADDRSTRLEN]);

#endif
