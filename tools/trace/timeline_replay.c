// SPDX-License-Identifier: GPL-2.0
/* Gives each record of a trace its device, its capture and its columns. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "trace/order.h"
#include "trace/sync.h"
#include "trace/timeline.h"

struct replay {
	struct timeline *timeline;
	const struct timeline_visitor *visitor;
	struct timeline_device *recent;
	struct timeline_sample sample;
};

static int find_device(struct replay *replay, const char *name)
{
	struct timeline *timeline = replay->timeline;
	struct timeline_device *device;

	if (replay->recent && !memcmp(replay->recent->name, name, TRACE_DEVICE_LEN))
		return 0;
	for (unsigned int i = 0; i < timeline->nr_known; i++) {
		replay->recent = timeline->devices[i];
		if (!strcmp(replay->recent->name, name))
			return 0;
	}
	if (timeline->nr_known == TIMELINE_MAX_DEVICES)
		return error_set(E2BIG, "%s has more than %d devices; choose one with -p",
				 timeline->trace.name, TIMELINE_MAX_DEVICES);
	device = calloc(1, sizeof(*device));
	if (!device)
		return error_errno(ENOMEM, "cannot read %s", timeline->trace.name);
	snprintf(device->name, sizeof(device->name), "%s", name);
	timeline->devices[timeline->nr_known++] = device;
	replay->recent = device;
	return 0;
}

static enum timeline_unit unit_of(const char *name)
{
	size_t len = strlen(name);

	/* Only its PMU knows the unit of a perf event, whatever the event's name suggests. */
	if (strchr(name, '/'))
		return TIMELINE_COUNT;
	if (strstr(name, "bytes"))
		return TIMELINE_BYTES;
	if ((len > 3 && !strcmp(name + len - 3, "_ns")) || !strcmp(name, "cpu-clock") ||
	    !strcmp(name, "task-clock"))
		return TIMELINE_NS;
	return TIMELINE_COUNT;
}

/* Returns the counter's index in @device, adding it if it is new, or -1 if there is no room. */
static int find_counter(struct timeline_device *device, const char *name, size_t len)
{
	struct timeline_counter *counter = device->counters;

	for (unsigned int i = 0; i < device->nr_counters; i++, counter++)
		if (!strncmp(counter->name, name, len) && !counter->name[len])
			return i;
	if (device->nr_counters == TIMELINE_MAX_COUNTERS)
		return -1;
	memcpy(counter->name, name, len);
	counter->label = counter->name;
	counter->unit = unit_of(counter->name);
	counter->peaks.highest_per_s = NAN;
	counter->peaks.lowest_per_s = NAN;
	return device->nr_counters++;
}

/* The readers have checked that @names has one word of a fitting length for each delta. */
static int map_names(struct replay *replay, struct timeline_device *device, const char *names)
{
	struct timeline_cursor *cursor = &device->cursor;

	snprintf(cursor->names, sizeof(cursor->names), "%s", names);
	cursor->named = 0;
	for (cursor->nr_names = 0; *names && cursor->nr_names < SAMPLING_MAX_COUNTERS;) {
		size_t len = strcspn(names, " ");
		int column = find_counter(device, names, len);

		if (column < 0)
			return error_set(E2BIG,
					 "%s: %s has more than %d counters; choose a --session",
					 replay->timeline->trace.name, device->name,
					 TIMELINE_MAX_COUNTERS);
		cursor->columns[cursor->nr_names++] = column;
		cursor->named |= 1ULL << column;
		names += len + !!names[len];
	}
	return 0;
}

static void begin_capture(struct timeline_cursor *cursor)
{
	cursor->capture++;
	cursor->capture_samples = 0;
	cursor->capture_ns = 0;
}

static void place_numbered(struct timeline_cursor *cursor, struct timeline_sample *sample)
{
	const struct trace_sample *raw = sample->raw;

	sample->interval_ns = raw->interval_ns;
	if (cursor->capture && !cursor->previous.last && raw->seq > cursor->previous.seq) {
		sample->missing = raw->seq - cursor->previous.seq - 1;
		sample->follows = !sample->missing;
		return;
	}
	/* Samples before the very first are not lost: the recording began after the sampler. */
	if (cursor->capture)
		sample->missing = raw->seq + !cursor->previous.last;
	begin_capture(cursor);
}

/*
 * pmu_logger's lines have only their times. The time since the previous line is not an interval
 * after a drop, or after a pause or a missing line, which show as too few cycles for the time.
 */
static void place_bare(struct timeline_cursor *cursor, struct timeline_sample *sample,
		       uint64_t drops)
{
	double before = cursor->cycles_per_ns;
	uint64_t elapsed_ns = sample->time_ns - cursor->time_ns;

	if (!cursor->capture || sample->time_ns < cursor->time_ns) {
		begin_capture(cursor);
		return;
	}
	if (drops != cursor->drops || !elapsed_ns)
		return;
	cursor->cycles_per_ns = (double)sample->raw->cycles / elapsed_ns;
	sample->follows = cursor->cycles_per_ns >= 0.6 * before;
	cursor->pauses += !sample->follows;
	sample->interval_ns = sample->follows ? elapsed_ns : 0;
}

/* Without a clock, a device's time starts at 0, and a missing sample takes as long as this one. */
static void add_up_time(struct timeline_cursor *cursor, struct timeline_sample *sample)
{
	static const struct trace_clock sampler = { NSEC_PER_SEC };

	cursor->summed_ns += (sample->missing + 1) * sample->interval_ns;
	sample->time_ns = trace_clock_time(&sampler, cursor->summed_ns);
}

/* A sample stands twice if two trace buffers recorded the same events. */
static bool is_repeat(const struct timeline_cursor *cursor, const struct trace_sample *raw)
{
	return cursor->capture && !raw->bare && raw->seq == cursor->previous.seq &&
	       raw->interval_ns == cursor->previous.interval_ns &&
	       raw->cycles == cursor->previous.cycles;
}

static void fill_deltas(struct timeline_cursor *cursor, struct timeline_sample *sample)
{
	const uint64_t *deltas = sample->raw->deltas;

	/* If a sample names a counter twice, going backwards makes its first delta count. */
	for (unsigned int i = cursor->nr_names; i--;)
		sample->deltas[cursor->columns[i]] = deltas[i];
	sample->present = cursor->named;
	/* If a counter could not be read last time, its delta covers both intervals. */
	sample->continued = sample->follows ? sample->present & cursor->present : 0;
	sample->rated = sample->follows ? sample->continued : sample->present;
	if (!sample->interval_ns)
		sample->rated = 0;
	sample->earlier_samples = cursor->capture_samples;
	sample->earlier_ns = cursor->capture_ns;
	cursor->present = sample->present;
	cursor->capture_samples += !!sample->interval_ns;
	cursor->capture_ns += sample->interval_ns;
}

static bool is_chosen(const struct timeline *timeline, const struct timeline_cursor *cursor)
{
	return !timeline->only_capture || cursor->capture == timeline->only_capture;
}

/* Without a comparison of the clocks, all that is known of a DPU's sample is when it arrived. */
static uint64_t track_time(const struct timeline *timeline, struct timeline_device *device,
			   const struct trace_record *record)
{
	static const struct trace_clock host = { NSEC_PER_SEC };
	const struct timeline_track *track = &device->track;
	uint64_t time_ns = record->sample.clock_ns;

	device->is_track = true;
	if (track->has_sync)
		time_ns = sync_convert(&track->sync, time_ns);
	else if (!strcmp(device->name, TRACE_DPU))
		return trace_clock_time(&timeline->clock, record->stamp);
	return trace_clock_time(&host, time_ns + track->shift_ns);
}

static void take_track_line(const struct timeline *timeline, struct timeline_device *device,
			    const struct trace_record *record)
{
	struct timeline_track *track = &device->track;
	/* Only the comparison that has an error follows its capture. The other lines precede it. */
	bool follows = record->kind == TRACE_SYNC && record->sync.error_ns;
	uint64_t capture = device->cursor.capture + !follows, shift_ns;

	if (timeline->tracks_are_placed ||
	    (timeline->only_capture && capture != timeline->only_capture))
		return;
	if (record->kind == TRACE_SYNC) {
		track->has_sync = true;
		track->sync = record->sync;
		return;
	}
	memcpy(track->title, record->track.title, sizeof(track->title));
	shift_ns = trace_clock_time(&timeline->clock, record->stamp) - record->track.now_ns;
	track->shift_ns = shift_ns + NSEC_PER_USEC < TRACE_TRACK_DELAY_NS ? 0 : shift_ns;
}

static int handle_sample(struct replay *replay, const struct trace_record *record)
{
	struct timeline_device *device = replay->recent;
	struct timeline_cursor *cursor = &device->cursor;
	struct timeline_sample *sample = &replay->sample;
	struct timeline *timeline = replay->timeline;
	const struct trace_sample *raw = &record->sample;
	int err = 0;

	if (is_repeat(cursor, raw)) {
		timeline->repeated++;
		return 0;
	}
	sample->raw = raw;
	sample->time_ns = raw->of_track ? track_time(timeline, device, record) :
					  trace_clock_time(&timeline->clock, record->stamp);
	sample->interval_ns = 0;
	sample->missing = 0;
	sample->follows = false;
	if (raw->bare)
		place_bare(cursor, sample, timeline->drops);
	else
		place_numbered(cursor, sample);
	if (!timeline->clock.hz)
		add_up_time(cursor, sample);
	cursor->previous.last = raw->last;
	cursor->previous.seq = raw->seq;
	cursor->previous.interval_ns = raw->interval_ns;
	cursor->previous.cycles = raw->cycles;
	cursor->time_ns = sample->time_ns;
	cursor->drops = timeline->drops;
	if (!is_chosen(timeline, cursor))
		return 0;
	if ((!raw->names_number || raw->names_number != cursor->names_number) &&
	    strcmp(cursor->names, raw->names))
		err = map_names(replay, device, raw->names);
	if (err)
		return err;
	cursor->names_number = raw->names_number;
	fill_deltas(cursor, sample);
	return replay->visitor->sample(replay->visitor->arg, device, sample);
}

static int handle_record(const struct trace_record *record, void *arg)
{
	struct replay *replay = arg;
	struct timeline *timeline = replay->timeline;
	const struct timeline_visitor *visitor = replay->visitor;
	int err;

	if (record->kind == TRACE_DROP) {
		timeline->drops++;
		timeline->dropped += record->dropped ?: 1;
		return 0;
	}
	if (timeline->only_device && strcmp(record->device, timeline->only_device))
		return 0;
	err = find_device(replay, record->device);
	if (err || record->kind == TRACE_SAMPLE)
		return err ?: handle_sample(replay, record);
	if (record->kind == TRACE_ORIGIN) {
		replay->recent->has_origin = true;
		replay->recent->origin = record->origin;
		return 0;
	}
	if (record->kind != TRACE_RUN) {
		take_track_line(timeline, replay->recent, record);
		return 0;
	}
	if (!visitor->run || !is_chosen(timeline, &replay->recent->cursor))
		return 0;
	return visitor->run(visitor->arg, replay->recent, &record->run,
			    trace_clock_time(&timeline->clock, record->stamp));
}

int timeline_replay(struct timeline *timeline, const struct timeline_visitor *visitor)
{
	struct replay replay = { .timeline = timeline, .visitor = visitor };

	timeline->drops = 0;
	timeline->dropped = 0;
	timeline->repeated = 0;
	for (unsigned int i = 0; i < timeline->nr_known; i++)
		timeline->devices[i]->cursor = (struct timeline_cursor){};
	if (!timeline->clock.hz)
		return trace_read_in_order(&timeline->trace, handle_record, &replay);
	return trace_read(&timeline->trace, handle_record, &replay);
}
