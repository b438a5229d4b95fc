/* SPDX-License-Identifier: GPL-2.0 */
/* Says whether a job held the rate that it offered. */
#ifndef DPUSCOPE_RESULTS_OFFERED_H
#define DPUSCOPE_RESULTS_OFFERED_H

#include "common/calls.h"
#include "results/tag.h"

/* Of two rounds' verdicts, the greater stands. */
enum offered_verdict {
	OFFERED_UNKNOWN,
	OFFERED_HELD,
	OFFERED_MISSED,
};

/* Judges @nr runs of @count transfers at @rate a second, which is 0 if none was offered. */
enum offered_verdict offered_judge(uint64_t rate, uint64_t count, const struct tag_row *runs,
				   size_t nr, const struct dpuscope_percentiles *latency);

#endif
