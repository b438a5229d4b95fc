// SPDX-License-Identifier: GPL-2.0
/* Adds up a trace's samples, and says what is wrong with the trace. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "trace/timeline.h"

static void extend_span(struct timeline_span *span, const struct timeline_sample *sample)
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

static void add_to_capture(struct timeline_device *device, const struct timeline_sample *sample)
{
	struct timeline_capture *capture;

	if (!device->span.samples || device->cursor.capture != device->last_capture)
		device->nr_captures++;
	device->last_capture = device->cursor.capture;
	if (device->nr_captures > TIMELINE_MAX_CAPTURES)
		return;
	capture = &device->captures[device->nr_captures - 1];
	if (!capture->span.samples)
		capture->first_seq = sample->raw->seq;
	capture->number = device->cursor.capture;
	capture->stopped = sample->raw->last;
	capture->counters |= sample->present;
	extend_span(&capture->span, sample);
	for (unsigned int i = 0; timeline_next(sample->present, &i); i++)
		capture->totals[i] += sample->deltas[i];
}

static void add_rate(struct timeline_counter *counter, double per_s, uint64_t time_ns)
{
	if (isnan(counter->peak_per_s) || per_s > counter->peak_per_s) {
		counter->peak_per_s = per_s;
		counter->peak_time_ns = time_ns;
	}
	if (isnan(counter->lowest_per_s) || per_s < counter->lowest_per_s)
		counter->lowest_per_s = per_s;
}

static int add_sample(void *arg, struct timeline_device *device,
		      const struct timeline_sample *sample)
{
	struct timeline *timeline = arg;

	for (unsigned int i = 0; timeline_next(sample->present, &i); i++) {
		struct timeline_counter *counter = &device->counters[i];

		if (__builtin_add_overflow(counter->total, sample->deltas[i], &counter->total))
			return error_set(EOVERFLOW, "%s: the sum of %s passes 64 bits",
					 timeline->trace.name, counter->name);
		counter->samples++;
		counter->timed_total += sample->interval_ns ? sample->deltas[i] : 0;
		counter->timed_ns += sample->interval_ns;
		if (sample->rated >> i & 1)
			add_rate(counter, timeline_sample_rate(sample, i), sample->time_ns);
	}
	if (sample->follows && sample->time_ns >= device->span.end_ns) {
		device->stamped_ns += sample->time_ns - device->span.end_ns;
		device->stamped_interval_ns += sample->interval_ns;
	}
	if (sample->interval_ns > device->worst_interval_ns) {
		device->worst_interval_ns = sample->interval_ns;
		device->worst_time_ns = sample->time_ns;
	}
	timeline->samples++;
	timeline->missing += sample->missing;
	device->timed_samples += !!sample->interval_ns;
	device->cycles += sample->raw->cycles;
	device->cycles_hz = sample->raw->cycles_hz;
	add_to_capture(device, sample);
	extend_span(&device->span, sample);
	return 0;
}

static int add_run(void *arg __maybe_unused, struct timeline_device *device,
		   const struct trace_record *record)
{
	device->runs++;
	device->dpu_runs += record->run.by_dpu;
	device->failed_runs += record->run.failed;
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

static int explain_nothing(const struct timeline *timeline)
{
	const struct trace *trace = &timeline->trace;

	for (unsigned int i = 0; i < timeline->nr_known; i++)
		if (timeline->only_capture && timeline->devices[i]->cursor.capture)
			return error_set(ENODATA, "%s has no session %" PRIu64, trace->name,
					 timeline->only_capture);
	if (trace->damaged && trace->is_dat)
		return error_set(ENODATA, "%s has no sample that can be read: it is damaged",
				 trace->name);
	if (trace->damaged)
		return error_set(ENODATA,
				 "%s has no sample that can be read, but %" PRIu64
				 " that cannot; give the trace.dat, or plain 'trace-cmd report' text",
				 trace->name, trace->damaged);
	if (trace->truncated && trace->is_dat)
		return error_set(ENODATA, "%s is truncated before its first whole sample",
				 trace->name);
	if (timeline->only_device)
		return error_set(ENODATA, "%s has no sample of %s", trace->name,
				 timeline->only_device);
	if (trace->is_dat || timeline->nr_known)
		return error_set(ENODATA,
				 "%s is a trace with no dpuscope samples; the sampler must run while 'trace-cmd record -e dpuscope' does",
				 trace->name);
	return error_set(ENOMSG,
			 "%s is not a dpuscope trace: it is no trace.dat, and has no whole line of dpuscope_sample or pmu_logger",
			 trace->name);
}

static __printf(2, 3) void warn(struct timeline *timeline, const char *fmt, ...)
{
	char *text = timeline->warnings[timeline->nr_warnings++];
	int len = snprintf(text, ERROR_TEXT_LEN, "%.1024s: ", timeline->trace.name);
	va_list args;

	va_start(args, fmt);
	vsnprintf(text + len, ERROR_TEXT_LEN - len, fmt, args);
	va_end(args);
}

static void warn_of_device(struct timeline *timeline, const struct timeline_device *device)
{
	double pace = (double)device->stamped_ns / device->stamped_interval_ns;

	if (device->span.missing)
		warn(timeline,
		     "%s lost %" PRIu64 " sample%s in %" PRIu64 " gap%s; the totals lack them",
		     device->name, device->span.missing, device->span.missing > 1 ? "s" : "",
		     device->span.gaps, device->span.gaps > 1 ? "s" : "");
	if (device->stamped_interval_ns > 100 * NSEC_PER_MSEC && (pace < 0.75 || pace > 1.25))
		warn(timeline,
		     "the trace's clock does not count seconds, so the times of %s are wrong; its rates are right",
		     device->name);
}

static void warn_of_file(struct timeline *timeline)
{
	const struct trace *trace = &timeline->trace;

	if (trace->truncated)
		warn(timeline, "the file is truncated; %s",
		     trace->is_dat ? "only what is whole is shown" :
				     "its last line has no newline, and is left out");
	if (trace->damaged && trace->is_dat)
		warn(timeline, "left out %" PRIu64 " damaged records", trace->damaged);
	else if (trace->damaged)
		warn(timeline, "left out %" PRIu64 " damaged line%s, from line %" PRIu64 " on",
		     trace->damaged, trace->damaged > 1 ? "s" : "", trace->first_damaged_line);
	if (timeline->drops)
		warn(timeline,
		     "the ring buffer lost at least %" PRIu64
		     " event%s; record with a longer period or a larger buffer",
		     timeline->dropped, timeline->dropped > 1 ? "s" : "");
	if (timeline->repeated)
		warn(timeline, "%" PRIu64 " samples stand twice, and count once",
		     timeline->repeated);
}

int timeline_scan(struct timeline *timeline)
{
	const struct timeline_visitor visitor = { add_sample, add_run, timeline };
	int err = timeline_replay(timeline, &visitor);

	if (err)
		return err;
	put_sampled_first(timeline);
	if (!timeline->nr_devices)
		return explain_nothing(timeline);
	/* The file has at most four warnings, and each device two. */
	timeline->warnings = calloc(4 + 2 * timeline->nr_devices, ERROR_TEXT_LEN);
	if (!timeline->warnings)
		return error_errno(ENOMEM, "cannot read %s", timeline->trace.name);
	warn_of_file(timeline);
	for (unsigned int i = 0; i < timeline->nr_devices; i++)
		warn_of_device(timeline, timeline->devices[i]);
	return 0;
}

void timeline_free(struct timeline *timeline)
{
	while (timeline->nr_known)
		free(timeline->devices[--timeline->nr_known]);
	free(timeline->warnings);
	trace_close(&timeline->trace);
}
