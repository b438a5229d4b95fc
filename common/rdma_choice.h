/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which RDMA device and which address a PCI function uses. The module applies these rules
 * to the kernel's objects, and tools/base/topology.c applies them to sysfs.
 */
#ifndef DPUSCOPE_COMMON_RDMA_CHOICE_H
#define DPUSCOPE_COMMON_RDMA_CHOICE_H

#include "common/common.h"

/* How closely a device belongs to a function, from the worst match to the best. */
enum dpuscope_rdma_match {
	DPUSCOPE_RDMA_MATCH_NONE,
	DPUSCOPE_RDMA_MATCH_UNUSABLE,
	DPUSCOPE_RDMA_MATCH_SOFTWARE,
	DPUSCOPE_RDMA_MATCH_SUBFUNCTION,
	DPUSCOPE_RDMA_MATCH_FUNCTION,
};

/* Ranks a device that belongs to the function. It is @usable if it can make connections. */
static inline enum dpuscope_rdma_match dpuscope_rdma_rank(bool usable, bool software,
							  bool subfunction)
{
	if (!usable)
		return DPUSCOPE_RDMA_MATCH_UNUSABLE;
	if (software)
		return DPUSCOPE_RDMA_MATCH_SOFTWARE;
	return subfunction ? DPUSCOPE_RDMA_MATCH_SUBFUNCTION : DPUSCOPE_RDMA_MATCH_FUNCTION;
}

/*
 * Says whether a device is a better choice than the best so far, whose name is not read
 * while @best is NONE. Among equals the shorter name wins, so mlx5_2 comes before mlx5_10.
 */
static inline bool dpuscope_rdma_is_better(enum dpuscope_rdma_match match, const char *name,
					   enum dpuscope_rdma_match best, const char *best_name)
{
	if (match != best || match == DPUSCOPE_RDMA_MATCH_NONE)
		return match > best;
	if (strlen(name) != strlen(best_name))
		return strlen(name) < strlen(best_name);
	return strcmp(name, best_name) < 0;
}

/*
 * The kinds of address, in the order in which they are chosen. Within a kind, the netdev
 * with the lowest index wins, and then its first address. The netdev must be up.
 */
enum dpuscope_address_kind {
	DPUSCOPE_ADDRESS_IPV4,
	DPUSCOPE_ADDRESS_IPV6,
	DPUSCOPE_ADDRESS_LINK_LOCAL,
	DPUSCOPE_NR_ADDRESS_KINDS,
};

#endif
