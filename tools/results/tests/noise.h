/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded noise for simulations. */
#ifndef DPUSCOPE_RESULTS_TESTS_NOISE_H
#define DPUSCOPE_RESULTS_TESTS_NOISE_H

#include <math.h>
#include <stdlib.h>

/* A factor whose logarithm is normal. Call srand48() first. */
static inline double noise_factor(double deviation)
{
	double radius = sqrt(-2 * log(1 - drand48()));

	return exp(deviation * radius * cos(2 * M_PI * drand48()));
}

#endif
