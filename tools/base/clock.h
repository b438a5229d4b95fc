/* SPDX-License-Identifier: GPL-2.0 */
/* Deadlines and CPU time. */
#ifndef DPUSCOPE_BASE_CLOCK_H
#define DPUSCOPE_BASE_CLOCK_H

#include <limits.h>
#include <sys/param.h>

#include "base/util.h"

static inline uint64_t clock_thread_cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * NSEC_PER_SEC + used.tv_nsec;
}

static inline uint64_t clock_after_ms(unsigned int ms)
{
	return monotonic_ns() + ms * NSEC_PER_MSEC;
}

/* Returns a timeout for poll() that does not end before @deadline_ns. */
static inline int clock_ms_until(uint64_t deadline_ns)
{
	uint64_t now_ns = monotonic_ns();

	if (now_ns >= deadline_ns)
		return 0;
	return MIN((deadline_ns - now_ns - 1) / NSEC_PER_MSEC + 1, INT_MAX);
}

#endif
