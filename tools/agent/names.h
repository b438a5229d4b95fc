/* SPDX-License-Identifier: GPL-2.0 */
/* The protocol's values in words. */
#ifndef AGENT_NAMES_H
#define AGENT_NAMES_H

#include "uapi/dpuscope.h"

static inline const char *names_direction(unsigned int direction)
{
	return direction == DPUSCOPE_TO_HOST ? "to-host" : "to-dpu";
}

#endif
