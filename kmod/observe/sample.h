/* SPDX-License-Identifier: GPL-2.0 */
/* One period's counter deltas. */
#ifndef DPUSCOPE_SAMPLE_H
#define DPUSCOPE_SAMPLE_H

#include <linux/types.h>

#include "uapi/dpuscope_netlink.h"

/**
 * struct dpuscope_sample - what the counters gained in one interval
 * @seq: from 0 at each start
 * @interval_ns: as measured
 * @cycles: of the CPU's timestamp counter
 * @cycles_hz: its frequency, or 0 if unknown
 * @last: the sampler stopped here
 * @by_slot: each slot's delta, or 0 if it is empty or its delta is unknown
 * @nr: how many different counters have a known delta
 * @deltas: theirs, without gaps
 * @names: theirs, with a space between them
 * @text: the same as NAME=DELTA
 */
struct dpuscope_sample {
	u64 seq;
	u64 interval_ns;
	u64 cycles;
	u64 cycles_hz;
	bool last;
	u64 by_slot[DPUSCOPE_NR_SLOTS];
	u8 nr;
	u64 deltas[DPUSCOPE_NR_SLOTS];
	char names[DPUSCOPE_NR_SLOTS * DPUSCOPE_COUNTER_NAME_LEN];
	char text[DPUSCOPE_NR_SLOTS * (DPUSCOPE_COUNTER_NAME_LEN + 21)];
};

#endif
