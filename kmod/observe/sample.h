/* SPDX-License-Identifier: GPL-2.0 */
/* Defines a sample, which holds the counters' deltas over one period. */
#ifndef DPUSCOPE_SAMPLE_H
#define DPUSCOPE_SAMPLE_H

#include "counter_spec.h"

/* @deltas, @names and @text list the @nr distinct counters whose deltas are known. */
struct dpuscope_sample {
	u64 seq;			/* counts from 0 at each start */
	u64 interval_ns;		/* the measured length of the interval */
	u64 cycles;			/* ticks of the CPU's timestamp counter */
	u64 cycles_hz;			/* that counter's frequency, or 0 if unknown */
	bool last;			/* the sampler stopped at the end of this sample */
	u64 by_index[DPUSCOPE_NR_COUNTERS];	/* by counter index; 0 if unset or unknown */
	u8 nr;
	u64 deltas[DPUSCOPE_NR_COUNTERS];
	/* The names are separated by spaces, and @text has NAME=DELTA pairs. */
	char names[DPUSCOPE_NR_COUNTERS * DPUSCOPE_COUNTER_NAME_LEN];
	char text[DPUSCOPE_NR_COUNTERS * (DPUSCOPE_COUNTER_NAME_LEN + 21)];
};

#endif
