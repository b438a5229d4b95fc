// SPDX-License-Identifier: GPL-2.0
/* Adds up a trace's samples. */
#include <stdlib.h>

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
	timeline->samples++;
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

static void put_sampled_first(struct timeline *timeline)
{
	for (unsigned int i = 0; i < timeline->nr_known; i++) {
		struct timeline_device *device = timeline->devices[i];

		if (!device->span.samples)
			continue;
		timeline->devices[i] = timeline->devices[timeline->nr_devices];
		device->index = timeline->nr_devices;
		timeline->devices[timeline->nr_devices++] = device;
	}
}

int timeline_scan(struct timeline *timeline)
{
	const struct timeline_visitor visitor = { add_sample, add_run, timeline };
	int err = trace_clock_measure(&timeline->clock, &timeline->trace) ?:
		  timeline_replay(timeline, &visitor);

	if (err)
		return err;
	put_sampled_first(timeline);
	return timeline_warn(timeline);
}

void timeline_free(struct timeline *timeline)
{
	while (timeline->nr_known)
		free(timeline->devices[--timeline->nr_known]);
	free(timeline->warnings);
	trace_close(&timeline->trace);
}
