/* SPDX-License-Identifier: GPL-2.0 */
/* Searches for the least depth that gives the full rate. */
#ifndef DPUSCOPE_RESULTS_DEPTH_H
#define DPUSCOPE_RESULTS_DEPTH_H

#include <stdint.h>

#define DEPTH_SEARCH_MAX	4096

/*
 * Measures the rate at *@depth, and lowers *@depth if the device grants less.
 * Returns 0 or -errno.
 */
typedef int depth_measure_fn(void *context, uint32_t *depth, double *rate);

/* Sets *@least and returns 0, or returns the first failure of @measure. */
int depth_search(depth_measure_fn *measure, void *context, uint32_t *least);

#endif
