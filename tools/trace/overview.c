// SPDX-License-Identifier: GPL-2.0
/* Spreads samples over the columns of an overview. */
#include <stdlib.h>
#include <string.h>

#include "trace/overview.h"

static void choose_lanes(struct overview *overview, const struct timeline_device *device)
{
	for (unsigned int i = 0; i < device->nr_counters; i++) {
		const struct timeline_counter *counter = &device->counters[i];
		bool is_cpu = timeline_is_cpu_time(device, counter);

		if (!counter->timed_total || (counter->unit != TIMELINE_BYTES && !is_cpu))
			continue;
		if (overview->nr_lanes == OVERVIEW_MAX_LANES) {
			overview->nr_left_out++;
			continue;
		}
		overview->lanes[overview->nr_lanes].device = device;
		overview->lanes[overview->nr_lanes++].counter = i;
	}
}

/* @from and @to are counted in columns. */
static void spread(const struct overview *overview, struct overview_lane *lane, double from,
		   double to, uint64_t delta)
{
	for (unsigned int i = from; i < overview->nr_columns && i < to; i++) {
		double part = fmin(to, i + 1) - fmax(from, i);

		lane->totals[i] += delta * part / (to - from);
		lane->times_ns[i] += part * overview->column_ns;
	}
}

static int add_sample(void *arg, struct timeline_device *device,
		      const struct timeline_sample *sample)
{
	struct overview *overview = arg;
	double from = (timeline_sample_start(sample) - overview->start_ns) / overview->column_ns;
	double to = (sample->time_ns - overview->start_ns) / overview->column_ns;

	if (from >= to || from >= overview->nr_columns)
		return 0;
	for (struct overview_lane *lane = overview->lanes;
	     lane < overview->lanes + overview->nr_lanes; lane++)
		if (lane->device == device && sample->present >> lane->counter & 1)
			spread(overview, lane, from, to, sample->deltas[lane->counter]);
	return 0;
}

/* Returns false if the lane has nothing to show. */
static bool find_top(const struct overview *overview, struct overview_lane *lane)
{
	for (unsigned int i = 0; i < overview->nr_columns; i++)
		lane->top_per_s = fmax(lane->top_per_s, overview_rate(lane, i));
	return lane->top_per_s > 0;
}

int overview_build(struct timeline *timeline, unsigned int nr_columns, struct overview **result)
{
	struct overview *overview = calloc(1, sizeof(*overview));
	const struct timeline_visitor visitor = { .sample = add_sample, .arg = overview };
	struct timeline_span extent = timeline_extent(timeline);
	size_t kept = 0;
	int err;

	*result = NULL;
	if (!overview)
		return error_errno(ENOMEM, "cannot draw the timeline");
	overview->start_ns = extent.start_ns;
	overview->end_ns = extent.end_ns;
	overview->nr_columns = nr_columns;
	overview->column_ns = fmax(extent.end_ns - extent.start_ns, 1) / nr_columns;
	for (unsigned int i = 0; i < timeline->nr_devices; i++)
		choose_lanes(overview, timeline->devices[i]);
	err = timeline_replay(timeline, &visitor);
	if (err) {
		free(overview);
		return err;
	}
	for (size_t i = 0; i < overview->nr_lanes; i++)
		if (find_top(overview, &overview->lanes[i]))
			memmove(&overview->lanes[kept++], &overview->lanes[i],
				sizeof(*overview->lanes));
	overview->nr_lanes = kept;
	*result = overview;
	return 0;
}
