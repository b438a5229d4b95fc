// SPDX-License-Identifier: GPL-2.0
/* Tests each known limit against a sweep, and words the findings. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "base/units.h"
#include "results/findings.h"

/* The model leaves out descriptors, doorbells and completions, so no device reaches all of it. */
#define LINK_BOUND_SHARE	0.85
#define DEPTH_BOUND_SHARE	0.8
/* Above this, a round trip is little beside the time that the bytes take. */
#define DEPTH_MAX_BYTES		(1 << 20)
/* Neugebauer et al. found that an IOTLB covers 64 entries of 4 KiB. */
#define IOTLB_REACH_BYTES	(256 << 10)
#define MAX_STEPS		4

struct analysis {
	struct findings *findings;
	const struct findings_facts *facts;
	const struct sweep *sweep;
	const struct sweep_point *best;
	const char *direction;
};

static __printf(3, 4) void add(const struct analysis *analysis, const char *code,
			       const char *fmt, ...)
{
	struct findings *findings = analysis->findings;
	struct finding *finding = &findings->items[findings->nr];
	va_list args;
	int len = 0;

	if (findings->nr == FINDINGS_MAX)
		return;
	findings->nr++;
	*finding = (struct finding){ .code = code, .direction = analysis->direction };
	if (analysis->direction)
		len = snprintf(finding->text, sizeof(finding->text), "%s: ", analysis->direction);
	va_start(args, fmt);
	vsnprintf(finding->text + len, sizeof(finding->text) - len, fmt, args);
	va_end(args);
}

void findings_add_facts(struct findings *findings, const struct findings_facts *facts)
{
	const struct pcie_link_hop *slow = pcie_link_trained_down(&facts->link);
	const struct analysis analysis = { .findings = findings };

	if (facts->bounced)
		add(&analysis, "bounce-buffers",
		    "The CPU copies the data through bounce buffers (swiotlb). That took %s, which is in no rate, beside %s of DMA. Boot without swiotlb=force, or with an IOMMU.",
		    units_time(facts->sync_ns).text, units_time(facts->time_ns).text);
	if (slow && !facts->emulated)
		add(&analysis, "link-trained-down",
		    "The link of %s trained down to %s, though it could do %s, which lowers the ceiling. Reseat the card, and check the slot's settings in the firmware.",
		    slow->lower.text, pcie_link_name(&slow->now).text,
		    pcie_link_name(&slow->best).text);
	if (facts->errors.corrected || facts->errors.uncorrected)
		add(&analysis, "aer-errors",
		    "AER counted %" PRIu64 " corrected and %" PRIu64
		    " uncorrected errors on the path during the run, and replays cost time. See dmesg for the port, and reseat the card.",
		    facts->errors.corrected, facts->errors.uncorrected);
}

static double share(const struct sweep_point *point)
{
	return point->rate.median / point->ceiling_bytes_per_s;
}

static double transfers_per_s(const struct sweep_point *point)
{
	return point->rate.median / point->size_bytes;
}

static bool limited_by_link(const struct analysis *analysis)
{
	const struct sweep_point *best = analysis->best;

	if (!(share(best) >= LINK_BOUND_SHARE))
		return false;
	add(analysis, "link", "the link is the limit. %s at %s is %.0f%% of the ceiling of %s.",
	    units_rate(best->rate.median).text, units_size(best->size_bytes).text,
	    100 * share(best), pcie_link_name(&analysis->facts->link.limit).text);
	return true;
}

/* This applies Little's law. An emulator completes whole batches, which would look the same. */
static bool lacks_depth(const struct analysis *analysis, const struct sweep_point *point)
{
	double busy = transfers_per_s(point) * point->min_latency_ns / 1e9;

	if (share(point) >= LINK_BOUND_SHARE || point->size_bytes > DEPTH_MAX_BYTES)
		return false;
	return point->in_flight == 1 ||
	       (!analysis->facts->emulated && busy >= DEPTH_BOUND_SHARE * point->in_flight);
}

/* Explains the rate of the small sizes. Returns whether that explains the best rate too. */
static bool limited_by_size(const struct analysis *analysis)
{
	const struct sweep_point *first = analysis->sweep->points;
	struct sweep_fit fit = sweep_fit(analysis->sweep);
	bool levelled = !isnan(fit.peak_bytes_per_s);

	if (lacks_depth(analysis, first)) {
		if (first->in_flight == 1)
			add(analysis, "depth",
			    "too little depth. With one operation in flight, each %s waits %s for the one before. Raise --depth, and --count if that is 1.",
			    units_size(first->size_bytes).text,
			    units_time(1e9 / transfers_per_s(first)).text);
		else
			add(analysis, "depth",
			    "too little depth. Even the fastest %s took %s, so %" PRIu64
			    " in flight allow about the %.0f a second that were done. Raise --depth.",
			    units_size(first->size_bytes).text,
			    units_time(first->min_latency_ns).text, first->in_flight,
			    transfers_per_s(first));
		return !levelled && lacks_depth(analysis, analysis->best);
	}
	if (isnan(fit.fixed_ns) || fit.half_size_bytes < 2.0 * first->size_bytes ||
	    share(first) >= LINK_BOUND_SHARE)
		return false;
	add(analysis, "operation-rate",
	    "the operation rate limits sizes up to %s. Each costs %s whatever its size, which allows %.0f a second. Use larger transfers, or more --queues.",
	    levelled ? units_bytes(fit.half_size_bytes).text :
	    units_size(analysis->best->size_bytes).text,
	    units_time(fit.fixed_ns).text, 1e9 / fit.fixed_ns);
	return !levelled;
}

static bool limited_by_node(const struct analysis *analysis)
{
	const struct findings_facts *facts = analysis->facts;
	int near = facts->device_node;

	if (near >= 0 && facts->buffer_node >= 0 && facts->buffer_node != near)
		add(analysis, "far-numa-node",
		    "a far NUMA node is a likely limit. The buffer is on node %d and the device on node %d, so each byte crosses between them. Compare with --numa %d.",
		    facts->buffer_node, near, near);
	else if (facts->cpus_far)
		add(analysis, "far-numa-node",
		    "a far NUMA node is a likely limit. The device is on node %d, and none of the workers' CPUs is. Compare with --numa %d, without --cpu or taskset.",
		    near, near);
	else
		return false;
	return true;
}

static bool limited_by_iommu(const struct analysis *analysis)
{
	const struct findings_facts *facts = analysis->facts;
	const struct sweep *sweep = analysis->sweep;

	if (!facts->translated || facts->emulated)
		return false;
	if (facts->window_bytes > IOTLB_REACH_BYTES && share(analysis->best) < LINK_BOUND_SHARE) {
		add(analysis, "iommu",
		    "the IOMMU is a likely limit. It translates a window of %s, more than its cache may cover, and the rate is %.0f%% of the ceiling. Compare with no --window, or with iommu=pt.",
		    units_size(facts->window_bytes).text, 100 * share(analysis->best));
		return true;
	}
	for (size_t i = 0; !facts->window_bytes && i + 1 < sweep->nr; i++) {
		const struct sweep_point *at = &sweep->points[i];

		if (at[1].size_bytes <= IOTLB_REACH_BYTES || sweep_step(sweep, i) >= 1 ||
		    sweep->points[sweep->nr - 1].rate.high >= at->rate.low)
			continue;
		add(analysis, "iommu",
		    "the IOMMU is a likely limit above %s. The rate falls there and stays down, as it does when the translations outgrow their cache. Compare with iommu=pt.",
		    units_size(at->size_bytes).text);
		return true;
	}
	return false;
}

static void add_unclear(const struct analysis *analysis)
{
	const struct sweep_point *best = analysis->best;
	char why[96] = "There is no link ceiling to hold it against";

	if (!isnan(share(best)))
		snprintf(why, sizeof(why), "It is %.0f%% of the ceiling, and nothing shows why",
			 100 * share(best));
	add(analysis, "unclear", "what limits the best rate, %s at %s, is unclear. %s.",
	    units_rate(best->rate.median).text, units_size(best->size_bytes).text, why);
}

static void add_steps(const struct analysis *analysis)
{
	const struct sweep *sweep = analysis->sweep;

	for (size_t i = 0, nr = 0; i + 1 < sweep->nr && nr < MAX_STEPS; i++) {
		const struct sweep_point *at = &sweep->points[i];
		double step = sweep_step(sweep, i);

		if (step == 1)
			continue;
		add(analysis, "step",
		    "a step that exceeds the noise. From %s at %s, the rate goes to %s at %s, which is %.0f%% %s the trend.",
		    units_rate(at->rate.median).text, units_size(at->size_bytes).text,
		    units_rate(at[1].rate.median).text, units_size(at[1].size_bytes).text,
		    100 * fabs(step - 1), step < 1 ? "below" : "above");
		nr++;
	}
}

void findings_add_sweep(struct findings *findings, const struct findings_facts *facts,
			const struct sweep *sweep, const char *direction)
{
	struct analysis analysis = { findings, facts, sweep, sweep->points, direction };
	bool explained;

	if (!sweep->nr)
		return;
	for (size_t i = 1; i < sweep->nr; i++)
		if (sweep->points[i].rate.median > analysis.best->rate.median)
			analysis.best = &sweep->points[i];
	explained = limited_by_link(&analysis) || limited_by_node(&analysis);
	explained |= limited_by_iommu(&analysis);
	explained |= limited_by_size(&analysis);
	if (!explained && !facts->bounced)
		add_unclear(&analysis);
	add_steps(&analysis);
}
