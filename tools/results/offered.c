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

/*
 * A backlog that grows steadily is half built at the median transfer, which tells it from
 * jitter. Transfers that complete together hide that growth, so a large one always counts.
 */
static bool is_behind(double last_ns, double schedule_ns, double gap_ns,
		      const struct dpuscope_percentiles *latency)
{
	double backlog_ns = last_ns - latency->min_ns;
	double allowed_ns = gap_ns + BEHIND_SHARE * schedule_ns;

	return backlog_ns > allowed_ns &&
	       (2 * (last_ns - latency->p50_ns) > allowed_ns || backlog_ns > schedule_ns / 4);
}

/* Most runs decide, so that one stall shows in the latency and not here. */
enum offered_verdict offered_judge(uint64_t rate, uint64_t count, const struct tag_row *runs,
				   size_t nr, const struct dpuscope_percentiles *latency)
{
	double gap_ns = rate ? (double)NSEC_PER_SEC / rate : 0, schedule_ns = count * gap_ns;
	/* A last transfer that takes longer than this leaves the run too short to tell. */
	double telling_ns = count >= LEAST_COUNT ? schedule_ns / 2 : gap_ns;
	size_t nr_telling = 0, nr_behind = 0;

	if (!rate)
		return OFFERED_UNKNOWN;
	for (const struct tag_row *run = runs; run < runs + nr; run++) {
		double last_ns = run->time_ns - schedule_ns;

		nr_telling += last_ns <= telling_ns;
		nr_behind += is_behind(last_ns, schedule_ns, gap_ns, latency);
	}
	/* A lone transfer has no others to fall behind. */
	if (2 * nr_behind > nr && count > 1)
		return OFFERED_MISSED;
	return 2 * nr_telling > nr ? OFFERED_HELD : OFFERED_UNKNOWN;
}
