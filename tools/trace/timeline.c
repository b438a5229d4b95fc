// SPDX-License-Identifier: GPL-2.0
/* Adds up a trace's samples. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "trace/timeline.h"

static inline void extend_span(struct timeline_span *span, const struct timeline_sample *sample)
{
	uint64_t start_ns = timeline_sample_start(sample);

	if (!span->samples++ || start_ns < span->start_ns)
		span->start_ns = start_ns;
	if (sample->time_ns > span->end_ns)
		span->end_ns = sample->time_ns;
	span->missing += sample->missing;
	span->gaps += !!sample->missing;
	span->time_ns += sample->interval_ns;
}

/* Returns the capture, or NULL if it is not listed. Its totals are left to the caller. */
static struct timeline_capture *add_to_capture(struct timeline_device *device,
					       const struct timeline_sample *sample)
{
	struct timeline_capture *capture;

	if (!device->span.samples || device->cursor.capture != device->last_capture)
		device->nr_captures++;
	device->last_capture = device->cursor.capture;
	if (device->nr_captures > TIMELINE_MAX_CAPTURES)
		return NULL;
	capture = &device->captures[device->nr_captures - 1];
	if (!capture->span.samples)
		capture->first_seq = sample->raw->seq;
	capture->number = device->cursor.capture;
	capture->stopped = sample->raw->last;
	capture->counters |= sample->present;
	extend_span(&capture->span, sample);
	return capture;
}

/* A sample's event is logged a little after its counters are read, so the clocks never agree. */
static void add_pace(struct timeline_pace *pace, uint64_t stamped_ns, uint64_t sampled_ns)
{
	uint64_t margin_ns = sampled_ns / 128 + 2 * NSEC_PER_USEC;

	pace->stamped_ns += stamped_ns;
	pace->sampled_ns += sampled_ns;
	pace->nr++;
	pace->fast += stamped_ns > sampled_ns + margin_ns;
	pace->slow += stamped_ns + margin_ns < sampled_ns;
}

static int add_sample(void *arg, struct timeline_device *device,
		      const struct timeline_sample *sample)
{
	struct timeline_capture *capture = add_to_capture(device, sample);
	uint64_t interval_ns = sample->interval_ns;
	struct timeline *timeline = arg;

	for (uint64_t left = sample->present; left; left &= left - 1) {
		unsigned int i = __builtin_ctzll(left);
		struct timeline_counter *counter = &device->counters[i];
		uint64_t delta = sample->deltas[i];

		if (__builtin_add_overflow(counter->total, delta, &counter->total))
			return error_set(EOVERFLOW, "%s: the sum of %s passes 64 bits",
					 timeline->trace.name, counter->name);
		counter->samples++;
		counter->timed_total += interval_ns ? delta : 0;
		counter->timed_ns += interval_ns;
		if (capture)
			capture->totals[i] += delta;
	}
	if (sample->follows && sample->time_ns >= device->span.end_ns)
		add_pace(&device->pace, sample->time_ns - device->span.end_ns, sample->interval_ns);
	if (!device->span.samples)
		device->lacks_start = sample->raw->seq && !sample->missing;
	device->lacks_end = !sample->raw->bare && !sample->raw->last;
	if (sample->interval_ns > device->worst_interval_ns) {
		device->worst_interval_ns = sample->interval_ns;
		device->worst_time_ns = sample->time_ns;
	}
	timeline->missing += sample->missing;
	device->timed_samples += !!sample->interval_ns;
	device->cycles += sample->raw->cycles;
	device->cycles_hz = sample->raw->cycles_hz;
	extend_span(&device->span, sample);
	return 0;
}

static int add_run(void *arg __maybe_unused, struct timeline_device *device,
		   const struct trace_run *run, uint64_t end_ns __maybe_unused)
{
	device->runs++;
	device->dpu_runs += run->by_dpu;
	device->failed_runs += run->failed;
	return 0;
}

static void list_sampled(struct timeline *timeline, bool tracks)
{
	for (unsigned int i = timeline->nr_devices; i < timeline->nr_known; i++) {
		struct timeline_device **next = &timeline->devices[timeline->nr_devices];
		struct timeline_device *device = timeline->devices[i];

		if (!device->span.samples || device->is_track != tracks)
			continue;
		memmove(next + 1, next, (i - timeline->nr_devices) * sizeof(*next));
		device->index = timeline->nr_devices++;
		*next = device;
	}
}

static void list_devices(struct timeline *timeline)
{
	list_sampled(timeline, false);
	timeline->nr_main = timeline->nr_devices;
	list_sampled(timeline, true);
	timeline->nr_main = timeline->nr_main ?: timeline->nr_devices;
	for (unsigned int i = 0; i < timeline->nr_main; i++)
		timeline->samples += timeline->devices[i]->span.samples;
}

/* The best comparison of a DPU's clock follows its samples, so those must be read again. */
static bool forget_early_sums(struct timeline *timeline)
{
	bool has_sync = false;

	timeline->tracks_are_placed = true;
	for (unsigned int i = 0; i < timeline->nr_known; i++)
		has_sync |= timeline->devices[i]->track.has_sync;
	if (!has_sync)
		return false;
	for (unsigned int i = 0; i < timeline->nr_known; i++) {
		struct timeline_device *device = timeline->devices[i];
		size_t kept = offsetof(struct timeline_device, span);

		memset((char *)device + kept, 0, sizeof(*device) - kept);
	}
	timeline->missing = 0;
	return true;
}

int timeline_scan(struct timeline *timeline)
{
	const struct timeline_visitor visitor = { add_sample, add_run, timeline };
	int err = trace_clock_measure(&timeline->clock, &timeline->trace) ?:
		  timeline_replay(timeline, &visitor);

	if (!err && forget_early_sums(timeline))
		err = timeline_replay(timeline, &visitor);
	if (err)
		return err;
	list_devices(timeline);
	return timeline_warn(timeline);
}

struct timeline_span timeline_extent(const struct timeline *timeline)
{
	struct timeline_span extent = { .start_ns = UINT64_MAX };

	for (unsigned int i = 0; i < timeline->nr_devices; i++) {
		extent.start_ns = MIN(extent.start_ns, timeline->devices[i]->span.start_ns);
		extent.end_ns = MAX(extent.end_ns, timeline->devices[i]->span.end_ns);
	}
	return extent;
}

void timeline_free(struct timeline *timeline)
{
	while (timeline->nr_known)
		free(timeline->devices[--timeline->nr_known]);
	free(timeline->warnings);
	trace_close(&timeline->trace);
}
