/* SPDX-License-Identifier: GPL-2.0 */
/* The few kernel idioms that the tools use. */
#ifndef DPUSCOPE_BASE_UTIL_H
#define DPUSCOPE_BASE_UTIL_H

#include <stdint.h>
#include <time.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

#define __printf(fmt, first)	__attribute__((__format__(__printf__, fmt, first)))
#define __constructor		__attribute__((__constructor__))
/* libtraceevent defines this too. */
#ifndef __maybe_unused
#define __maybe_unused		__attribute__((__unused__))
#endif

#define NSEC_PER_USEC		1000ULL
#define NSEC_PER_MSEC		1000000ULL
#define NSEC_PER_SEC		1000000000ULL

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

#endif
