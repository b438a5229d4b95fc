// SPDX-License-Identifier: GPL-2.0
/* Says what is wrong with a trace that has been scanned. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/util.h"
#include "trace/timeline.h"

#define MAX_FILE_WARNINGS	5
#define MAX_DEVICE_WARNINGS	4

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
	if (trace->has_header)
		return error_set(ENODATA,
				 "%s is a trace with no dpuscope samples; the sampler must run while it is recorded. These options hide samples: trace-cmd's -F, --cpu, --profile and --stat, its -R and -r for pmu_logger, and tracefs's raw, hex and bin",
				 trace->name);
	if (trace->is_dat || timeline->nr_known)
		return error_set(ENODATA,
				 "%s is a trace with no dpuscope samples; the sampler must run while 'trace-cmd record -e dpuscope' does",
				 trace->name);
	return error_set(ENOMSG,
			 "%s is not a dpuscope trace: it is no trace.dat, and has no whole line of dpuscope_sample or pmu_logger. tracefs's options raw, hex and bin hide those",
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

static bool keeps_pace(const struct timeline_pace *pace)
{
	double ratio = (double)pace->stamped_ns / pace->sampled_ns;

	if (pace->sampled_ns > 100 * NSEC_PER_MSEC && (ratio < 0.75 || ratio > 1.25))
		return false;
	return MAX(pace->fast, pace->slow) <= 3 * pace->nr / 4 + 3;
}

static void warn_of_clock(struct timeline *timeline)
{
	bool timed = false;
	char cause[160];

	for (unsigned int i = 0; i < timeline->nr_devices; i++)
		timed |= timeline->devices[i]->timed_samples;
	if (timeline->trace.tick_clock)
		snprintf(cause, sizeof(cause), "trace-cmd's -C %s", timeline->trace.tick_clock);
	else
		snprintf(cause, sizeof(cause),
			 "trace-cmd's -C counter, uptime or x86-tsc, or tracefs's nocontext-info");
	if (timed)
		warn(timeline,
		     "the events have no usable times, because of %s. Each device's times are its intervals added up from 0, and runs are not drawn; the sums and rates are right. Record with -C mono",
		     cause);
	else
		warn(timeline,
		     "the events have no usable times, because of %s. The rates are unknown; the sums are right. Record with -C mono, or with -C x86-tsc and --tsc2nsec",
		     cause);
}

static void warn_of_track(struct timeline *timeline, const struct timeline_device *device)
{
	bool is_dpu = !strcmp(device->name, TRACE_DPU);

	if (device->lacks_start)
		warn(timeline, "the first samples of %s are missing, and its totals lack them",
		     device->name);
	if (device->lacks_end)
		warn(timeline, "the samples of %s end early, and its totals lack the rest%s",
		     device->name,
		     is_dpu && device->track.sync.error_ns ?
		     ": the DPU was lost during the recording" : "");
	if (is_dpu && !device->track.sync.error_ns)
		warn(timeline,
		     "the last comparison of the clocks is missing, so the error in the times of %s is unknown",
		     device->name);
	else if (is_dpu && device->nr_captures > 1)
		warn(timeline,
		     "the times of %s are right only in the last of its recordings; choose one with --session",
		     device->name);
}

static void warn_of_device(struct timeline *timeline, const struct timeline_device *device)
{
	const struct timeline_span *span = &device->span;
	const char *filter = timeline->trace.is_dat ? "-f" : "--cpu or -F";
	char hint[80] = "";

	if (!timeline->drops)
		snprintf(hint, sizeof(hint), ". A filter such as trace-cmd's %s can cause this",
			 filter);
	if (span->missing)
		warn(timeline,
		     "%s lost %" PRIu64 " sample%s in %" PRIu64 " gap%s; the totals lack them%s",
		     device->name, span->missing, span->missing > 1 ? "s" : "", span->gaps,
		     span->gaps > 1 ? "s" : "", hint);
	if (device->is_track) {
		warn_of_track(timeline, device);
		return;
	}
	if (device->lacks_start || device->lacks_end)
		warn(timeline,
		     "the %s missing: the sampler of %s ran for longer, and the totals lack that time. The recording was shorter, or a filter such as trace-cmd's %s left samples out",
		     !device->lacks_start ? "end is" :
		     device->lacks_end ? "start and the end are" : "start is",
		     device->name, filter);
	if (device->cursor.pauses)
		warn(timeline,
		     "the time before %" PRIu64
		     " of the lines of %s has no rate: the logger was stopped, or a filter such as trace-cmd's %s left lines out",
		     device->cursor.pauses, device->name, filter);
	if (!keeps_pace(&device->pace))
		warn(timeline,
		     "the trace's clock does not count seconds, so the times of %s are wrong; its rates are right. Check trace-cmd's --ts2secs, --tsc2nsec and -C",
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

int timeline_warn(struct timeline *timeline)
{
	if (!timeline->nr_devices)
		return explain_nothing(timeline);
	timeline->warnings = calloc(MAX_FILE_WARNINGS + MAX_DEVICE_WARNINGS * timeline->nr_devices,
				    ERROR_TEXT_LEN);
	if (!timeline->warnings)
		return error_errno(ENOMEM, "cannot read %s", timeline->trace.name);
	warn_of_file(timeline);
	if (!timeline->clock.hz)
		warn_of_clock(timeline);
	for (unsigned int i = 0; i < timeline->nr_devices; i++)
		warn_of_device(timeline, timeline->devices[i]);
	return 0;
}
