/* SPDX-License-Identifier: GPL-2.0 */
/* Measures the CPU's own copying, as a baseline for a DMA rate. */
#ifndef DPUSCOPE_RESULTS_BASELINE_H
#define DPUSCOPE_RESULTS_BASELINE_H

#include <stdint.h>

/*
 * Returns this thread's rate with blocks of this size. A @node of -1 means any. If memory
 * cannot hold two blocks, it records an error and returns NaN.
 */
double baseline_memcpy_bytes_per_s(uint64_t size_bytes, int node);

#endif
