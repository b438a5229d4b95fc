// SPDX-License-Identifier: GPL-2.0
/*
 * A run's last transfer is due count / rate after its start, so the rest of the run's time is
 * that transfer's latency. At a rate that cannot be held, it grows with the run.
 */
#include "base/util.h"
#include "results/offered.h"

/* A run may end behind its schedule by this share of it, and one gap between transfers. */
#define BEHIND_SHARE	0.02
/* With fewer transfers, that one gap could hide a shortfall of more than a tenth. */
#define LEAST_COUNT	10

/* Most runs decide, so that one stall shows in the latency and not here. */
enum offered_verdict offered_judge(uint64_t rate, uint64_t count, const struct tag_row *runs,
				   size_t nr, uint64_t least_ns)
{
	double gap_ns = rate ? (double)NSEC_PER_SEC / rate : 0, schedule_ns = count * gap_ns;
	size_t nr_prompt = 0, nr_behind = 0;

	if (!rate || !nr)
		return OFFERED_UNKNOWN;
	for (const struct tag_row *run = runs; run < runs + nr; run++) {
		double last_ns = run->time_ns - schedule_ns;

		nr_prompt += last_ns <= gap_ns;
		nr_behind += last_ns > least_ns + gap_ns + BEHIND_SHARE * schedule_ns;
	}
	/* A lone transfer has no others to fall behind. */
	if (2 * nr_behind > nr && count > 1)
		return OFFERED_MISSED;
	return count >= LEAST_COUNT || 2 * nr_prompt > nr ? OFFERED_HELD : OFFERED_UNKNOWN;
}
