/* SPDX-License-Identifier: GPL-2.0 */
/* Both ends of a lane's flow control, as dpuscope_wire.h defines it. Pure arithmetic. */
#ifndef AGENT_CREDIT_H
#define AGENT_CREDIT_H

#include <stdbool.h>
#include <stdint.h>

#include "uapi/dpuscope_wire.h"

/* The operations that a sender may have posted in this run, once it has had @tokens. */
static inline uint64_t credit_granted(uint32_t ring, uint64_t tokens)
{
	return ring + tokens * (ring / DPUSCOPE_WIRE_CREDIT_PARTS);
}

/* The tokens that a receiver owes in this run. @all says that @posted includes its last. */
static inline uint64_t credit_tokens(uint32_t ring, uint64_t posted, bool all)
{
	uint32_t part = ring / DPUSCOPE_WIRE_CREDIT_PARTS;

	return posted > ring ? (posted - ring + (all ? part - 1 : 0)) / part : 0;
}

#endif
