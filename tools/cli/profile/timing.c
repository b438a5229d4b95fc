// SPDX-License-Identifier: GPL-2.0
/* Adds up the records of timed processes, and works out their figures. */
#include <math.h>
#include <sys/param.h>

#include "base/array.h"
#include "cli/profile/profile.h"
#include "results/support.h"

/* What the queue pairs of one device say about that device. */
struct device_extent {
	bool posted;
	uint64_t last_ns;
	struct ledger_registrations at_first;
	struct ledger_registrations at_last;
};

/* One ledger, while it is read. */
struct reading {
	struct ledger_timing head;
	struct ledger_qp qp;
	struct profile_sums alone;
	bool wanted[LEDGER_MAX_TIMED_DEVICES];
	struct device_extent extents[LEDGER_MAX_TIMED_DEVICES];
	uint64_t cq_numbers[LEDGER_MAX_CQS + 1];
};

/* A running process's record can change while it is copied. */
static uint64_t excess(uint64_t more, uint64_t less)
{
	return more > less ? more - less : 0;
}

static void add_requests(struct profile_sums *sums, const struct ledger_qp *qp)
{
	uint64_t in_flight = excess(qp->posted.count, qp->ended.count);

	if (!sums->first_ns || qp->span.first_ns < sums->first_ns)
		sums->first_ns = qp->span.first_ns;
	sums->last_completion_ns = MAX(sums->last_completion_ns, qp->last_completion_ns);
	sums->occupied_ns += (double)qp->span.ns[LEDGER_UNSIGNALLED] + qp->span.ns[LEDGER_BUSY];
	sums->request_ns += qp->request_ns;
	sums->max_in_flight = MAX(sums->max_in_flight, MAX(qp->max_in_flight, in_flight));
	sums->posted.count += qp->posted.count;
	sums->posted.bytes += qp->posted.bytes;
	sums->completed.count += excess(qp->ended.count, qp->dropped.count);
	sums->completed.bytes += excess(qp->ended.bytes, qp->dropped.bytes);
	sums->doorbells += qp->doorbells;
	sums->signalled += qp->signalled;
	sums->inlined += qp->inlined;
	sums->unmatched += qp->unmatched;
	sums->lost |= qp->lost != 0;
	sums->lacks_polls |= qp->cq == LEDGER_MAX_CQS;
	for (int i = 0; i < LEDGER_NR_LATENCIES; i++)
		sums->latencies[i] += qp->latencies[i];
}

static void add_polls(struct profile_sums *sums, const struct ledger_cq *cq)
{
	sums->polls.empty_polls += cq->empty_polls;
	sums->polls.other_polls += cq->other_polls;
	sums->polls.armings += cq->armings;
}

static void add_span(struct profile_sums *sums, const struct ledger_span *span)
{
	for (int state = 0; state < LEDGER_NR_STATES; state++)
		sums->state_ns[state] += span->ns[state];
}

static void add_registrations(struct profile_sums *sums, const struct ledger_device *device,
			      const struct ledger_registrations *at_first,
			      const struct ledger_registrations *at_last)
{
	sums->registered.count += excess(at_last->count, at_first->count);
	sums->registered.ns += excess(at_last->ns, at_first->ns);
	sums->all_registration_ns += device->registered.ns;
}

static void extend(struct device_extent *extent, const struct ledger_qp *qp)
{
	if (!extent->posted || qp->registered_at_first.ns < extent->at_first.ns)
		extent->at_first = qp->registered_at_first;
	if (qp->registered_at_last.ns >= extent->at_last.ns)
		extent->at_last = qp->registered_at_last;
	extent->last_ns = MAX(extent->last_ns, qp->span.last_ns);
	extent->posted = true;
}

static bool list_qp(struct profile_timing *timing, struct reading *r, pid_t pid)
{
	const struct ledger_qp *qp = &r->qp;
	const struct ledger_device *device = &r->head.devices[qp->device];
	struct profile_qp *row = array_append(&timing->qps, &timing->nr_qps, sizeof(*row));

	if (!row)
		return false;
	memset(&r->alone, 0, sizeof(r->alone));
	add_requests(&r->alone, qp);
	add_span(&r->alone, &qp->span);
	add_registrations(&r->alone, device, &qp->registered_at_first, &qp->registered_at_last);
	if (qp->cq < LEDGER_MAX_CQS)
		add_polls(&r->alone, &r->head.cqs[qp->cq]);
	*row = (struct profile_qp){
		.pid = pid, .qp_num = qp->qp_num, .send_queue_size = qp->send_queue_size,
		.nr_sharing = qp->nr_sharing, .cq = r->cq_numbers[qp->cq],
		.figures = profile_figures_of(&r->alone),
	};
	memcpy(row->rdma, device->name, sizeof(row->rdma));
	return true;
}

static bool add_qp(struct profile_timing *timing, struct reading *r, pid_t pid)
{
	struct ledger_qp *qp = &r->qp;

	if (!qp->posted.count || !r->wanted[qp->device])
		return true;
	qp->span.first_ns += r->head.clock.offset_ns;
	if (qp->last_completion_ns)
		qp->last_completion_ns += r->head.clock.offset_ns;
	timing->nr_posting++;
	add_requests(&timing->sums, qp);
	timing->sums.trailing_ns += (double)qp->trailing_ns +
				    ledger_trailing_ns(qp, &r->head.devices[qp->device]);
	extend(&r->extents[qp->device], qp);
	/* The polls of a shared queue count once. */
	if (qp->cq < LEDGER_MAX_CQS && !r->cq_numbers[qp->cq]) {
		r->cq_numbers[qp->cq] = ++timing->nr_cqs;
		add_polls(&timing->sums, &r->head.cqs[qp->cq]);
	}
	return timing->nr_qps == PROFILE_MAX_QPS || list_qp(timing, r, pid);
}

/* A device's span moves only when a queue pair changes its state, so it can lag behind theirs. */
static void add_device(struct profile_sums *sums, const struct ledger_device *device,
		       const struct device_extent *extent)
{
	add_registrations(sums, device, &extent->at_first, &extent->at_last);
	if (!extent->posted)
		return;
	add_span(sums, &device->span);
	if (device->state < LEDGER_NR_STATES)
		sums->state_ns[device->state] += excess(extent->last_ns, device->span.last_ns);
}

static bool add_records(struct profile_timing *timing, struct reading *r, int fd, pid_t pid,
			const char *bdf)
{
	bool whole = true;

	for (int i = 0; i < LEDGER_MAX_TIMED_DEVICES; i++)
		r->wanted[i] = *r->head.devices[i].name &&
			       profile_is_on(bdf, r->head.devices[i].name);
	for (unsigned int i = 0; whole && i < r->head.nr_qps; i++)
		whole = hooked_read_qp(fd, i, &r->qp) && add_qp(timing, r, pid);
	for (int i = 0; i < LEDGER_MAX_TIMED_DEVICES; i++)
		if (r->wanted[i])
			add_device(&timing->sums, &r->head.devices[i], &r->extents[i]);
	timing->nr_processes++;
	return whole;
}

bool profile_add_timing(struct profile_timing *timing, int fd, const struct ledger_header *header,
			pid_t pid, const char *bdf)
{
	struct reading r = {};

	return hooked_read_timing(fd, header, &r.head) && add_records(timing, &r, fd, pid, bdf);
}

static double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : NAN;
}

/* Nothing is known of the time in flight unless the hook has seen the requests complete. */
static void find_times(double *of, const struct profile_sums *sums)
{
	const double *ns = sums->state_ns;
	double occupied_ns = ns[LEDGER_UNSIGNALLED] + ns[LEDGER_BUSY];

	if (sums->lost || !of[PROFILE_SAMPLES])
		return;
	of[PROFILE_MIN_NS] = hooked_percentile(sums->latencies, 0);
	of[PROFILE_P50_NS] = hooked_percentile(sums->latencies, 0.5);
	if (of[PROFILE_SAMPLES] >= SUPPORT_P99_SAMPLES)
		of[PROFILE_P99_NS] = hooked_percentile(sums->latencies, 0.99);
	of[PROFILE_MAX_NS] = hooked_percentile(sums->latencies, 1);
	of[PROFILE_DEPTH] = ratio(sums->request_ns, sums->occupied_ns);
	of[PROFILE_MAX_IN_FLIGHT] = sums->max_in_flight;
	if (sums->partial)
		return;
	of[PROFILE_ACTIVE_NS] = excess(sums->last_completion_ns, sums->first_ns);
	of[PROFILE_OPS_PER_S] = ratio(1e9 * sums->completed.count, of[PROFILE_ACTIVE_NS]);
	of[PROFILE_BYTES_PER_S] = ratio(1e9 * sums->completed.bytes, of[PROFILE_ACTIVE_NS]);
	of[PROFILE_IN_FLIGHT] = ratio(sums->request_ns + sums->trailing_ns, occupied_ns);
	of[PROFILE_BUSY_NS] = ns[LEDGER_BUSY];
	of[PROFILE_UNSIGNALLED_NS] = ns[LEDGER_UNSIGNALLED];
	of[PROFILE_IDLE_NS] = ns[LEDGER_IDLE];
	of[PROFILE_IDLE_SHARE] = ratio(ns[LEDGER_IDLE], ns[LEDGER_IDLE] + occupied_ns);
}

struct profile_figures profile_figures_of(const struct profile_sums *sums)
{
	struct profile_figures figures;
	double *of = figures.of;

	for (int i = 0; i < PROFILE_NR_FIGURES; i++)
		of[i] = NAN;
	if (!sums->posted.count)
		return figures;
	of[PROFILE_REQUESTS] = sums->posted.count;
	of[PROFILE_BYTES] = sums->posted.bytes;
	of[PROFILE_UNFINISHED] = excess(sums->posted.count, sums->completed.count);
	of[PROFILE_SAMPLES] = hooked_nr_samples(sums->latencies);
	of[PROFILE_DOORBELLS] = sums->doorbells;
	of[PROFILE_PER_DOORBELL] = ratio(sums->posted.count, sums->doorbells);
	of[PROFILE_SIGNALLED_SHARE] = ratio(sums->signalled, sums->posted.count);
	of[PROFILE_INLINE_SHARE] = ratio(sums->inlined, sums->posted.count);
	of[PROFILE_REGISTRATIONS] = sums->registered.count;
	of[PROFILE_REGISTRATION_NS] = sums->registered.ns;
	of[PROFILE_ALL_REGISTRATION_NS] = sums->all_registration_ns;
	if (!sums->lacks_polls) {
		of[PROFILE_POLLS] = (double)sums->polls.empty_polls + sums->polls.other_polls;
		of[PROFILE_EMPTY_POLLS] = sums->polls.empty_polls;
		of[PROFILE_EMPTY_SHARE] = ratio(of[PROFILE_EMPTY_POLLS], of[PROFILE_POLLS]);
		of[PROFILE_ARMINGS] = sums->polls.armings;
	}
	find_times(of, sums);
	return figures;
}
