// SPDX-License-Identifier: GPL-2.0
/* Tests each known limit against a sweep, and words the findings. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/units.h"
#include "results/findings.h"

/* The ceiling allows only for headers, so no device reaches all of it. */
#define LINK_BOUND_SHARE	0.85
#define DEPTH_BOUND_SHARE	0.8
/* Above this, a round trip is little beside the time that the bytes take. */
#define DEPTH_MAX_BYTES		(1 << 20)
/* The round trip of an idle path is shorter than this, even with a read from flash. */
#define IDLE_ROUND_TRIP_NS	500e3
/* On an idle path, the median latency is within this factor of the least. */
#define IDLE_LATENCY_SPREAD	2
/* Neugebauer et al. found 64 entries in an IOTLB. One can map a buffer's run of 2 MiB. */
#define IOTLB_REACH_BYTES	(64 << 21)
#define MAX_STEPS		4

struct analysis {
	struct findings *findings;
	const struct findings_facts *facts;
	const struct sweep *sweep;
	const struct sweep_point *best;
	const char *direction;
};

/* Adds a finding. Without a @code, it continues the text of the last one. */
static __printf(3, 4) void add(const struct analysis *analysis, const char *code,
			       const char *fmt, ...)
{
	struct findings *findings = analysis->findings;
	struct finding *finding;
	va_list args;
	size_t len;

	if (findings->nr == FINDINGS_MAX)
		return;
	findings->nr += !!code;
	finding = &findings->items[findings->nr - 1];
	if (code)
		*finding = (struct finding){ .code = code, .direction = analysis->direction };
	if (code && analysis->direction)
		snprintf(finding->text, sizeof(finding->text), "%s: ", analysis->direction);
	len = strlen(finding->text);
	va_start(args, fmt);
	vsnprintf(finding->text + len, sizeof(finding->text) - len, fmt, args);
	va_end(args);
}

static void add_foreign(const struct analysis *analysis, const struct findings_facts *facts)
{
	const struct foreign *foreign = &facts->foreign;

	add(analysis, "foreign-traffic",
	    "Other traffic shared the device during %zu job%s, whose figures may be lower for it. At %s, the counters show at least %s to-host and %s to-dpu beyond the job's own %s. 'dpuscope top' shows who moves what.",
	    facts->nr_disturbed, facts->nr_disturbed > 1 ? "s" : "",
	    units_exact(facts->disturbed_size_bytes).text,
	    units_rate(1e9 * foreign->bytes[DPUSCOPE_TO_HOST] / foreign->time_ns).text,
	    units_rate(1e9 * foreign->bytes[DPUSCOPE_TO_DPU] / foreign->time_ns).text,
	    units_rate(facts->disturbed_bytes_per_s).text);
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
	if (facts->nr_disturbed)
		add_foreign(&analysis, facts);
	if (facts->retransmissions)
		add(&analysis, "retransmissions",
		    "The two RDMA ports counted %" PRIu64
		    " retransmission%s during the runs of %zu job%s, so packets were lost or late, and the figures include the recovery.",
		    facts->retransmissions, facts->retransmissions > 1 ? "s" : "",
		    facts->nr_retransmitting, facts->nr_retransmitting > 1 ? "s" : "");
	if (facts->retransmissions && facts->emulated)
		add(&analysis, NULL,
		    " Software RDMA can send faster than its netdev: see the drops in 'tc -s qdisc' on both sides.");
	else if (facts->retransmissions)
		add(&analysis, NULL,
		    " See the discards in 'ethtool -S' on both sides, and check flow control. Other programs on the ports count too.");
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
	    units_rate(best->rate.median).text, units_exact(best->size_bytes).text,
	    100 * share(best), pcie_link_name(&analysis->facts->link.limit).text);
	return true;
}

/* By Little's law, the rate is about what the operations in flight and their latency allow. */
static bool waits_for_round_trips(const struct analysis *analysis, const struct sweep_point *point)
{
	double busy = transfers_per_s(point) * point->min_latency_ns / 1e9;

	if (share(point) >= LINK_BOUND_SHARE || point->size_bytes > DEPTH_MAX_BYTES)
		return false;
	/* An emulator completes whole batches, which would look the same. */
	return point->in_flight == 1 ||
	       (!analysis->facts->emulated && busy >= DEPTH_BOUND_SHARE * point->in_flight);
}

/* Other traffic also makes transfers wait, so depth is the cause only if the path looks idle. */
static bool lacks_depth(const struct analysis *analysis, const struct sweep_point *point)
{
	double wire_ns = fmax(1e9 * point->size_bytes / point->ceiling_bytes_per_s, 0);

	return waits_for_round_trips(analysis, point) && !analysis->facts->emulated &&
	       point->min_latency_ns - wire_ns < IDLE_ROUND_TRIP_NS &&
	       point->median_latency_ns <= IDLE_LATENCY_SPREAD * point->min_latency_ns;
}

static void add_depth(const struct analysis *analysis, const struct sweep_point *point)
{
	add(analysis, "depth",
	    "%s. Even the fastest transfer of %s took %s, so with %" PRIu64
	    " in flight, the %.0f transfers a second are about all that is possible.%s",
	    point->may_deepen ? "too little depth" : "the round trip sets the rate",
	    units_exact(point->size_bytes).text, units_time(point->min_latency_ns).text,
	    point->in_flight, transfers_per_s(point),
	    point->may_deepen ? " Raise --depth, or give --depth auto." : "");
}

static const char *operation_rate_advice(const struct findings_facts *facts)
{
	if (facts->chose_sizes)
		return facts->chose_queues ? "" : " Try more --queues.";
	return facts->chose_queues ? " Use larger transfers." :
	       " Use larger transfers, or more --queues.";
}

/* Explains the rate of the small sizes. Returns whether that explains the best rate too. */
static bool limited_by_size(const struct analysis *analysis)
{
	const struct sweep_point *first = analysis->sweep->points;
	struct sweep_fit fit = sweep_fit(analysis->sweep);
	bool levelled = !isnan(fit.peak_bytes_per_s);

	if (lacks_depth(analysis, first)) {
		add_depth(analysis, first);
		return !levelled && lacks_depth(analysis, analysis->best);
	}
	if (waits_for_round_trips(analysis, first) || isnan(fit.fixed_ns) ||
	    fit.half_size_bytes < 2.0 * first->size_bytes || share(first) >= LINK_BOUND_SHARE)
		return false;
	add(analysis, "operation-rate",
	    "the operation rate limits sizes up to %s. Each transfer costs %s whatever its size, which allows %.0f transfers a second.%s",
	    levelled ? units_bytes(fit.half_size_bytes).text :
	    units_exact(analysis->best->size_bytes).text,
	    units_time(fit.fixed_ns).text, 1e9 / fit.fixed_ns,
	    operation_rate_advice(analysis->facts));
	return !levelled;
}

/* The placement is the same for both directions. Nothing here shows what it costs. */
static void add_far_node(struct findings *findings, const struct findings_facts *facts)
{
	const struct analysis analysis = { .findings = findings };
	int near = facts->device_node;

	for (size_t i = 0; i < findings->nr; i++)
		if (!strcmp(findings->items[i].code, "far-numa-node"))
			return;
	if (near >= 0 && facts->buffer_node >= 0 && facts->buffer_node != near)
		add(&analysis, "far-numa-node",
		    "The buffer is on NUMA node %d and the device on node %d, so each byte crosses between them.",
		    facts->buffer_node, near);
	else if (facts->cpus_far)
		add(&analysis, "far-numa-node",
		    "The device is on NUMA node %d, and none of the workers' CPUs is.", near);
	else
		return;
	if (!facts->chose_placement)
		add(&analysis, NULL, " To see what that costs, compare with --numa %d.", near);
}

static bool limited_by_iommu(const struct analysis *analysis)
{
	const struct findings_facts *facts = analysis->facts;
	const struct sweep *sweep = analysis->sweep;

	/* With a window, every size uses the same memory, so no size can outgrow the cache. */
	if (!facts->translated || facts->emulated || facts->window_bytes)
		return false;
	for (size_t i = 0; i + 1 < sweep->nr; i++) {
		const struct sweep_point *at = &sweep->points[i];

		if (at[1].size_bytes <= IOTLB_REACH_BYTES || sweep_step(sweep, i) >= 1 ||
		    sweep->points[sweep->nr - 1].rate.high >= at->rate.low)
			continue;
		add(analysis, "iommu",
		    "the IOMMU is a likely limit above %s. The rate falls there and stays down, as it does when the translations outgrow their cache. Compare with iommu=pt.",
		    units_exact(at->size_bytes).text);
		return true;
	}
	return false;
}

static void add_unclear(const struct analysis *analysis)
{
	const struct findings_facts *facts = analysis->facts;
	const struct sweep_point *best = analysis->best;

	add(analysis, "unclear", "what limits the best rate, %s at %s, is unclear. ",
	    units_rate(best->rate.median).text, units_exact(best->size_bytes).text);
	if (isnan(share(best)))
		add(analysis, NULL, "There is no link ceiling to hold it against.");
	else
		add(analysis, NULL, "It is %.0f%% of the ceiling, and nothing shows why.",
		    100 * share(best));
	if (facts->emulated)
		return;
	if (waits_for_round_trips(analysis, best) && !lacks_depth(analysis, best) &&
	    !isnan(best->min_latency_ns))
		add(analysis, NULL,
		    " The median latency is %s and the least %s, so look for other traffic.",
		    units_time(best->median_latency_ns).text,
		    units_time(best->min_latency_ns).text);
	if (facts->translated && facts->window_bytes > IOTLB_REACH_BYTES)
		add(analysis, NULL,
		    " A boot with iommu=pt would show whether translating the window of %s matters.",
		    units_exact(facts->window_bytes).text);
}

static void add_steps(const struct analysis *analysis)
{
	const struct sweep *sweep = analysis->sweep;
	size_t nr = 0;

	for (size_t i = 0; i + 1 < sweep->nr; i++) {
		const struct sweep_point *at = &sweep->points[i];
		double step = sweep_step(sweep, i);

		if (step == 1 || ++nr > MAX_STEPS)
			continue;
		if (nr == 1)
			add(analysis, "step", "a step that exceeds the noise.");
		add(analysis, NULL,
		    " From %s at %s, the rate goes to %s at %s, which is %.0f%% %s the trend.",
		    units_rate(at->rate.median).text, units_exact(at->size_bytes).text,
		    units_rate(at[1].rate.median).text, units_exact(at[1].size_bytes).text,
		    100 * fabs(step - 1), step < 1 ? "below" : "above");
	}
	if (nr > MAX_STEPS)
		add(analysis, NULL, " There are %zu such steps in all.", nr);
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
	explained = limited_by_link(&analysis);
	/* The wait behind a load would be taken for a fixed cost, or for a slow path. */
	if (facts->loaded)
		return;
	if (!explained)
		add_far_node(findings, facts);
	explained |= limited_by_iommu(&analysis);
	explained |= limited_by_size(&analysis);
	if (!explained && !facts->bounced)
		add_unclear(&analysis);
	add_steps(&analysis);
}
