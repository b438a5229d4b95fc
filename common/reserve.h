/* SPDX-License-Identifier: GPL-2.0 */
/* How much of a machine's memory dpuscope leaves to everything else. */
#ifndef DPUSCOPE_COMMON_RESERVE_H
#define DPUSCOPE_COMMON_RESERVE_H

#include "common.h"

#define DPUSCOPE_MIN_RESERVE_BYTES	(64ULL << 20)
#define DPUSCOPE_MAX_RESERVE_BYTES	(4ULL << 30)

/* Returns what may be taken of @available_bytes, on a machine or a node that has @total_bytes. */
static inline __u64 dpuscope_beyond_reserve(__u64 available_bytes, __u64 total_bytes)
{
	__u64 reserve = total_bytes / 32;

	if (reserve < DPUSCOPE_MIN_RESERVE_BYTES)
		reserve = DPUSCOPE_MIN_RESERVE_BYTES;
	if (reserve > DPUSCOPE_MAX_RESERVE_BYTES)
		reserve = DPUSCOPE_MAX_RESERVE_BYTES;
	return available_bytes > reserve ? available_bytes - reserve : 0;
}

#endif
