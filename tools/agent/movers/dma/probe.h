/* SPDX-License-Identifier: GPL-2.0 */
/* The probe command, whose output "dpuscope doctor --remote" reads. */
#ifndef AGENT_MOVERS_DMA_PROBE_H
#define AGENT_MOVERS_DMA_PROBE_H

#include <stdbool.h>

/* Prints KEY=VALUE lines about @device, or NULL for any. Returns whether the engine can work. */
bool probe_print(const char *device);

#endif
