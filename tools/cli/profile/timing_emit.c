// SPDX-License-Identifier: GPL-2.0
/* Prints the figures of a timed profile. */
#include <math.h>
#include <stdlib.h>

#include "cli/profile/timing.h"

#define MAX_TEXT_ROWS	16

const struct profile_column profile_columns[PROFILE_NR_FIGURES] = {
	[PROFILE_REQUESTS]	  = { "requests", PROFILE_COUNT, "Requests" },
	[PROFILE_BYTES]		  = { "bytes", PROFILE_COUNT },
	[PROFILE_ACTIVE_NS]	  = { "active_ns", PROFILE_TIME, "Active" },
	[PROFILE_OPS_PER_S]	  = { "ops_per_s", PROFILE_MEAN, "Ops/s" },
	[PROFILE_BYTES_PER_S]	  = { "bytes_per_s", PROFILE_RATE, "Rate" },
	[PROFILE_SAMPLES]	  = { "latency_samples", PROFILE_COUNT },
	[PROFILE_MIN_NS]	  = { "min_ns", PROFILE_TIME, "Min" },
	[PROFILE_P50_NS]	  = { "p50_ns", PROFILE_TIME, "P50" },
	[PROFILE_P99_NS]	  = { "p99_ns", PROFILE_TIME, "P99" },
	[PROFILE_MAX_NS]	  = { "max_ns", PROFILE_TIME },
	[PROFILE_IN_FLIGHT]	  = { "in_flight", PROFILE_MEAN, "In flight", 1 },
	[PROFILE_DEPTH]		  = { "depth", PROFILE_MEAN },
	[PROFILE_MAX_IN_FLIGHT]	  = { "max_in_flight", PROFILE_COUNT },
	[PROFILE_DOORBELLS]	  = { "doorbells", PROFILE_COUNT },
	[PROFILE_PER_DOORBELL]	  = { "requests_per_doorbell", PROFILE_MEAN, "Batch", 1 },
	[PROFILE_SIGNALLED_SHARE] = { "signalled_share", PROFILE_SHARE, "Signalled", 1 },
	[PROFILE_INLINE_SHARE]	  = { "inline_share", PROFILE_SHARE, "Inline", 1 },
	[PROFILE_POLLS]		  = { "polls", PROFILE_COUNT },
	[PROFILE_EMPTY_POLLS]	  = { "empty_polls", PROFILE_COUNT },
	[PROFILE_EMPTY_SHARE]	  = { "empty_share", PROFILE_SHARE, "Empty polls", 1 },
	[PROFILE_ARMINGS]	  = { "armings", PROFILE_COUNT },
	[PROFILE_BUSY_NS]	  = { "busy_ns", PROFILE_TIME },
	[PROFILE_UNSIGNALLED_NS]  = { "unsignalled_ns", PROFILE_TIME },
	[PROFILE_IDLE_NS]	  = { "idle_ns", PROFILE_TIME },
	[PROFILE_IDLE_SHARE]	  = { "idle_share", PROFILE_SHARE, "Idle", 1 },
	[PROFILE_REGISTRATIONS]	  = { "registrations", PROFILE_COUNT },
	[PROFILE_REGISTRATION_NS] = { "registration_ns", PROFILE_TIME, "Registering", 1 },
	[PROFILE_ALL_REGISTRATION_NS] = { "all_registration_ns", PROFILE_TIME },
	[PROFILE_UNFINISHED]	  = { "unfinished", PROFILE_COUNT },
};

struct units_text profile_format(enum profile_unit unit, double value)
{
	struct units_text out = { "-" };

	if (!(value >= 0 && value < 0x1p64))
		return out;
	if (unit == PROFILE_TIME)
		return units_time(value);
	if (unit == PROFILE_RATE)
		return units_rate(value);
	if (unit == PROFILE_SHARE)
		snprintf(out.text, sizeof(out.text), "%.1f%%", 100 * value);
	else
		snprintf(out.text, sizeof(out.text), "%.*f", unit == PROFILE_MEAN && value < 1000,
			 value);
	return out;
}

static void emit_members(struct emit *e, const struct profile_figures *figures)
{
	for (int i = 0; i < PROFILE_NR_FIGURES; i++) {
		const struct profile_column *column = &profile_columns[i];
		double value = figures->of[i];

		if (column->unit == PROFILE_MEAN || column->unit == PROFILE_SHARE)
			emit_real(e, column->key, NULL, value, 0);
		else
			emit_u64_if(e, column->key, NULL, value < 0x1p64, round(value));
	}
}

static void emit_histogram(struct emit *e, const uint64_t *latencies)
{
	emit_array(e, "latency_histogram");
	for (unsigned int i = 0; i < LEDGER_NR_LATENCIES; i++) {
		unsigned int group = i >> DPUSCOPE_HISTOGRAM_BITS;
		uint64_t width = group ? 1ULL << (group - 1) : 1;

		if (!latencies[i])
			continue;
		emit_array(e, NULL);
		emit_u64(e, NULL, NULL, dpuscope_histogram_middle(i) + (width - 1) / 2);
		emit_u64(e, NULL, NULL, latencies[i]);
		emit_close(e);
	}
	emit_close(e);
}

static void emit_qp(struct emit *e, const struct profile_qp *qp)
{
	bool alone = qp->nr_sharing == 1;

	emit_object(e, NULL);
	emit_u64_if(e, "pid", NULL, qp->pid, qp->pid);
	emit_string(e, "rdma", NULL, qp->rdma);
	emit_u64_if(e, "qp_num", NULL, alone, qp->qp_num);
	emit_u64(e, "queue_pairs", NULL, qp->nr_sharing);
	emit_u64_if(e, "send_queue_size", NULL, alone, qp->send_queue_size);
	emit_u64_if(e, "cq", NULL, qp->cq, qp->cq);
	emit_members(e, &qp->figures);
	emit_close(e);
}

/* @qp is NULL for the whole program. */
static void show_row(struct emit *e, int table, const struct profile_qp *qp,
		     const struct profile_figures *figures, bool with_pid)
{
	emit_object(e, NULL);
	if (with_pid)
		emit_u64_if(e, NULL, "PID", qp && qp->pid, qp->pid);
	if (!qp)
		emit_shown(e, "QP", "all");
	else if (qp->nr_sharing == 1)
		emit_shown(e, "QP", "%s/%u", qp->rdma, qp->qp_num);
	else
		emit_shown(e, "QP", "%s/several", qp->rdma);
	for (int i = 0; i < PROFILE_NR_FIGURES; i++) {
		const struct profile_column *column = &profile_columns[i];

		if (column->label && column->table == table)
			emit_shown(e, column->label, "%s",
				   profile_format(column->unit, figures->of[i]).text);
	}
	emit_close(e);
}

static void show_tables(struct emit *e, const struct profile_timing *timing,
			const struct profile_figures *all)
{
	bool with_pid = timing->nr_processes > 1;

	for (int table = 0; table < PROFILE_NR_TABLES; table++) {
		emit_gap(e);
		emit_table(e, NULL);
		if (timing->nr_posting > 1)
			show_row(e, table, NULL, all, with_pid);
		for (size_t i = 0; i < timing->nr_qps && i < MAX_TEXT_ROWS; i++)
			show_row(e, table, &timing->qps[i], &timing->qps[i].figures, with_pid);
		emit_close(e);
	}
	if (timing->nr_qps > MAX_TEXT_ROWS)
		emit_line(e, "These are the %d busiest queue pairs. --json lists %zu.",
			  MAX_TEXT_ROWS, timing->nr_qps);
}

static int compare_qps(const void *left, const void *right)
{
	const struct profile_qp *a = left, *b = right;
	double more = b->figures.of[PROFILE_REQUESTS] - a->figures.of[PROFILE_REQUESTS];

	return (more > 0) - (more < 0) ?: (a->pid > b->pid) - (a->pid < b->pid) ?:
	       (a->qp_num > b->qp_num) - (a->qp_num < b->qp_num);
}

void profile_emit_timing(struct emit *e, struct profile_timing *timing)
{
	struct profile_figures all = profile_figures_of(&timing->sums);

	if (timing->nr_qps)
		qsort(timing->qps, timing->nr_qps, sizeof(*timing->qps), compare_qps);
	if (e->format == EMIT_TEXT) {
		if (timing->nr_posting)
			show_tables(e, timing, &all);
		return;
	}
	if (timing->nr_posting) {
		emit_object(e, "timing");
		emit_u64(e, "queue_pairs", NULL, timing->nr_posting);
		emit_members(e, &all);
		emit_histogram(e, timing->sums.latencies);
		emit_close(e);
	} else {
		emit_null(e, "timing", NULL);
	}
	emit_array(e, "queue_pairs");
	for (size_t i = 0; i < timing->nr_qps; i++)
		emit_qp(e, &timing->qps[i]);
	emit_close(e);
}
