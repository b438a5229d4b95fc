// SPDX-License-Identifier: GPL-2.0
/* Says what a profile cannot show, and how to get it. */
#include <inttypes.h>

#include "cli/profile/profile.h"
#include "results/support.h"

#define add(e, ...)	profile_emit_remark(e, "lacks", __VA_ARGS__)
/* The text has these as notes, or has no use for them. */
#define add_to_json(e, ...)	profile_emit_remark(e, NULL, __VA_ARGS__)

static void add_timing_gaps(struct emit *e, const struct profile_timing *timing)
{
	const struct profile_sums *sums = &timing->sums;
	uint64_t samples = hooked_nr_samples(sums->latencies);

	if (sums->lost || !samples)
		add(e, "completions",
		    "Latency and depth are unknown, because the hook saw too few requests complete. They were unsignalled, failed, or were polled in a way that it cannot see.");
	else if (samples < SUPPORT_P99_SAMPLES)
		add(e, "p99", "P99 needs %d completions, and there were %" PRIu64 ".",
		    SUPPORT_P99_SAMPLES, samples);
	if (sums->unmatched)
		add(e, "posts",
		    "%" PRIu64 " completion(s) were of requests that the hook did not see.",
		    sums->unmatched);
	if (sums->lacks_polls)
		add(e, "polls",
		    "Only a process's first %d completion queues have their polls counted.",
		    LEDGER_MAX_CQS);
	if (timing->nr_posting > timing->nr_qps)
		add(e, "queue-pairs",
		    "Only %zu of %" PRIu64 " queue pairs are listed. All are in the totals.",
		    timing->nr_qps, timing->nr_posting);
}

static void add_hook_gaps(struct emit *e, const struct profile_tally *tally, bool timed)
{
	struct profile_traffic traffic = profile_traffic_of(&tally->counts);

	if (!tally->elapsed_ns)
		add(e, "elapsed",
		    "There are no rates, because the process was killed or its hook is older than this command.");
	if (traffic.nr_unsized)
		add(e, "sizes",
		    "The rate in bytes is unknown, because the program did not ask for the lengths of %"
		    PRIu64 " receive(s).", traffic.nr_unsized);
	if (tally->untimed)
		add(e, "untimed",
		    "%" PRIu64
		    " request(s) are not timed. Their queue pairs were inherited, made in a way that the hook cannot see, or past its room for %d.%s",
		    tally->untimed, LEDGER_MAX_QPS, tally->timing.sums.partial ?
		    " So the whole program's active rate and idle time are unknown." : "");
	if (tally->timing.nr_posting)
		add_timing_gaps(e, &tally->timing);
	else if (!timed && !tally->timing.nr_processes && !tally->untimed)
		add(e, "timing",
		    "Latency, depth, batching and idle time need 'profile --timing', as do most findings.");
	else if (!tally->untimed)
		add(e, "timing",
		    "No request was posted to a send queue, so nothing is timed. Profile the side that posts.");
	if (traffic.posted.count && traffic.posted.count < PROFILE_MIN_REQUESTS)
		add(e, "findings",
		    "Findings on speed need %d requests, and there were %" PRIu64 ".",
		    PROFILE_MIN_REQUESTS, traffic.posted.count);
}

void profile_emit_lacks(struct emit *e, const struct profile_tally *tally,
			const struct profile_outcome *outcome)
{
	emit_array(e, "lacks");
	if (!outcome->complete)
		add_to_json(e, "complete", "Some calls could not be counted.");
	if (tally->nr_running)
		add_to_json(e, "end", "%u process(es) still ran, and are counted up to then.",
			    tally->nr_running);
	else if (outcome->signal && tally->nr_devices)
		add(e, "end", "Signal %d cut the program short. The figures go up to then.",
		    outcome->signal);
	if (!outcome->hooked)
		add_to_json(e, "timing",
			    "The kernel's counts have no times. Rates, latency and findings need 'profile --timing -- CMD'.");
	else if (!tally->nr_devices)
		add_to_json(e, "calls", "The hook saw no verbs calls.");
	else
		add_hook_gaps(e, tally, outcome->timed);
	emit_close(e);
}
