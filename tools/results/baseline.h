/* SPDX-License-Identifier: GPL-2.0 */
/* The CPU's own copy, to hold a DMA rate against. */
#ifndef DPUSCOPE_RESULTS_BASELINE_H
#define DPUSCOPE_RESULTS_BASELINE_H

#include <stdint.h>

/* What this thread's memcpy() does with blocks of this size on @node, or -1 for any; or NaN. */
double baseline_memcpy_bytes_per_s(uint64_t size_bytes, int node);

#endif
