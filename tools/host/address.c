// SPDX-License-Identifier: GPL-2.0
/* Picks out the IP addresses that an agent could connect to. */
#include "host/address.h"

bool address_routable(const struct sockaddr *address, char text[INET6_ADDRSTRLEN])
{
	const struct sockaddr_in6 *six = (const void *)address;
	const struct sockaddr_in *four = (const void *)address;

	if (address && address->sa_family == AF_INET)
		return inet_ntop(AF_INET, &four->sin_addr, text, INET6_ADDRSTRLEN);
	if (!address || address->sa_family != AF_INET6 ||
	    IN6_IS_ADDR_UNSPECIFIED(&six->sin6_addr) || IN6_IS_ADDR_LINKLOCAL(&six->sin6_addr))
		return false;
	if (IN6_IS_ADDR_V4MAPPED(&six->sin6_addr))
		return inet_ntop(AF_INET, &six->sin6_addr.s6_addr[12], text, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, &six->sin6_addr, text, INET6_ADDRSTRLEN);
}
