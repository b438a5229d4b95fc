/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the command and "dpuscope-agent sample" agree on. They exchange lines of text, which
 * Documentation/agent.rst describes.
 */
#ifndef DPUSCOPE_BASE_SAMPLING_H
#define DPUSCOPE_BASE_SAMPLING_H

#include <sys/param.h>

#include "base/util.h"

#define SAMPLING_GREETING	"dpuscope-agent: sampling "

/* With these limits, a sample fits into the 1024 bytes that trace_marker takes on any kernel. */
#define SAMPLING_MAX_COUNTERS	22
#define SAMPLING_NAME_LEN	20
#define SAMPLING_MAX_DELTA	(1ULL << 53)

/* A sampler in user space is never asked for more than this. */
#define SAMPLING_MIN_PERIOD_NS	NSEC_PER_MSEC
/* It reads for one part in this many of the time at most. */
#define SAMPLING_DUTY		10

/*
 * Returns the next deadline after a reading that was due at @due_ns, began at @began_ns and took
 * @cost_ns of CPU time. Deadlines are absolute, and those that would come too soon are skipped.
 */
static inline uint64_t sampling_next_ns(uint64_t due_ns, uint64_t period_ns, uint64_t began_ns,
					uint64_t cost_ns)
{
	uint64_t earliest_ns = began_ns + MAX(period_ns / 2, SAMPLING_DUTY * cost_ns);

	return due_ns + ((earliest_ns - due_ns) / period_ns + 1) * period_ns;
}

#endif
