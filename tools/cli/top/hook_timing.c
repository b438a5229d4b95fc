// SPDX-License-Identifier: GPL-2.0
/* Fills in BUSY, EFFTIME and P99 for the hooked processes that are timed. */
#include <sys/param.h>

#include "base/array.h"
#include "cli/top/top.h"
#include "hook/hooked.h"

/* The latencies of a process on one device, at the last sample and at this one. */
struct top_latencies {
	unsigned int device;
	uint64_t before[LEDGER_NR_LATENCIES];
	uint64_t now[LEDGER_NR_LATENCIES];
};

static struct top_latencies *find_latencies(struct top_timing *kept, unsigned int device)
{
	struct top_latencies *latencies;

	for (size_t i = 0; i < kept->nr; i++)
		if (kept->latencies[i].device == device)
			return &kept->latencies[i];
	latencies = array_append(&kept->latencies, &kept->nr, sizeof(*latencies));
	if (latencies)
		latencies->device = device;
	return latencies;
}

static bool add_up_latencies(struct top_timing *kept, int fd, const struct ledger_timing *timing)
{
	struct ledger_qp qp;

	for (size_t i = 0; i < kept->nr; i++)
		memset(kept->latencies[i].now, 0, sizeof(kept->latencies[i].now));
	for (unsigned int i = 0; i < timing->nr_qps; i++) {
		struct top_latencies *latencies;

		if (!hooked_read_qp(fd, i, &qp) || qp.lost)
			return false;
		if (!qp.posted.count || !*timing->devices[qp.device].name)
			continue;
		latencies = find_latencies(kept, qp.device);
		if (!latencies)
			return false;
		for (int j = 0; j < LEDGER_NR_LATENCIES; j++)
			latencies->now[j] += qp.latencies[j];
	}
	return true;
}

static void find_p99(struct top_row *row, struct top_latencies *latencies)
{
	uint64_t added[LEDGER_NR_LATENCIES];

	for (int i = 0; i < LEDGER_NR_LATENCIES; i++)
		added[i] = latencies->now[i] - MIN(latencies->now[i], latencies->before[i]);
	memcpy(latencies->before, latencies->now, sizeof(latencies->before));
	row->p99_samples = hooked_nr_samples(added);
	row->p99_ns = hooked_percentile(added, 0.99);
}

/* A process that is still waiting has not added that wait to its record yet. */
static void find_busy(struct top_row *row, const struct ledger_device *device, uint64_t now_ns)
{
	row->busy_ns = device->span.ns[LEDGER_BUSY];
	if (device->state == LEDGER_BUSY && now_ns > device->span.last_ns)
		top_add(&row->busy_ns, now_ns - device->span.last_ns);
	row->change.of[TOP_BUSY_NS] = row->busy_ns;
	row->has |= TOP_HAS_BUSY;
}

size_t top_timing_read(struct top *top, struct top_timing *kept, const struct top_ledger *ledger,
		       struct top_row *rows)
{
	struct ledger_timing timing;
	uint64_t now_ns;
	size_t cost;

	if (ledger->header->timed && ledger->budget < sizeof(timing))
		return sizeof(timing);
	if (!hooked_read_timing(ledger->fd, ledger->header, &timing))
		return 0;
	now_ns = ledger->live ? ledger_now(&timing.clock) : 0;
	cost = sizeof(timing) + timing.nr_qps * sizeof(struct ledger_qp);
	for (int i = 0; i < LEDGER_MAX_TIMED_DEVICES; i++)
		cost += *timing.devices[i].name ? sizeof(struct top_latencies) : 0;
	if (cost > ledger->budget || !add_up_latencies(kept, ledger->fd, &timing))
		return cost;
	for (struct top_latencies *latencies = kept->latencies;
	     latencies < kept->latencies + kept->nr; latencies++) {
		const struct ledger_device *record = &timing.devices[latencies->device];
		const struct top_device *device = top_find_rdma(top, record->name);
		struct top_row *row = device ? &rows[device - top->devices] : NULL;

		/* Without a completion so far, the hook may be unable to see them at all. */
		if (!row || !row->has || !hooked_nr_samples(latencies->now))
			continue;
		find_busy(row, record, now_ns);
		find_p99(row, latencies);
	}
	return cost;
}
