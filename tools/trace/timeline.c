// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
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

static void add_to_session(struct timeline_device *device, const struct timeline_sample *sample)
{
	struct timeline_session *session;

	if (!device->span.samples || device->cursor.session != device->last_session)
		device->nr_sessions++;
	device->last_session = device->cursor.session;
	if (device->nr_sessions > TIMELINE_MAX_SESSIONS)
		return;
	session = &device->sessions[device->nr_sessions - 1];
	if (!session->span.samples)
		session->first_seq = sample->raw->seq;
	session->number = device->cursor.session;
	session->stopped = sample->raw->last;
	session->counters |= sample->present;
	extend_span(&session->span, sample);
	for (unsigned int i = 0; timeline_next(sample->present, &i); i++)
		session->totals[i] += sample->deltas[i];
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
	const struct timeline *timeline = arg;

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
	device->timed_samples += !!sample->interval_ns;
	device->cycles += sample->raw->cycles;
	device->cycles_hz = sample->raw->cycles_hz;
	add_to_session(device, sample);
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
		if (timeline->only_session && timeline->devices[i]->cursor.session)
			return error_set(ENODATA, "%s has no session %" PRIu64, trace->name,
					 timeline->only_session);
	if (trace->damaged && trace->form == TRACE_FORM_DAT)
		return error_set(ENODATA, "%s has no sample that can be read: it is damaged",
				 trace->name);
	if (trace->damaged)
		return error_set(ENODATA,
				 "%s has no sample that can be read, but %" PRIu64
				 " that cannot; give the trace.dat, or plain 'trace-cmd report' text",
				 trace->name, trace->damaged);
	if (trace->truncated && trace->form == TRACE_FORM_DAT)
		return error_set(ENODATA, "%s is truncated before its first whole sample",
				 trace->name);
	if (timeline->only_device)
		return error_set(ENODATA, "%s has no sample of %s", trace->name,
				 timeline->only_device);
	if (trace->form == TRACE_FORM_DAT || timeline->nr_known)
		return error_set(ENODATA,
				 "%s is a trace with no dpuscope samples; the sampler must run while 'trace-cmd record -e dpuscope' does",
				 trace->name);
	return error_set(ENODATA,
			 "%s is not a dpuscope trace: it is no trace.dat, and has no whole line of dpuscope_sample or pmu_logger",
			 trace->name);
}

int timeline_scan(struct timeline *timeline)
{
	const struct timeline_visitor visitor = { add_sample, add_run, timeline };
	int err = timeline_replay(timeline, &visitor);

	if (err)
		return err;
	put_sampled_first(timeline);
	return timeline->nr_devices ? 0 : explain_nothing(timeline);
}

void timeline_free(struct timeline *timeline)
{
	while (timeline->nr_known)
		free(timeline->devices[--timeline->nr_known]);
	timeline->nr_devices = 0;
	trace_close(&timeline->trace);
}

uint64_t timeline_samples(const struct timeline *timeline)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < timeline->nr_devices; i++)
		sum += timeline->devices[i]->span.samples;
	return sum;
}

uint64_t timeline_missing(const struct timeline *timeline)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < timeline->nr_devices; i++)
		sum += timeline->devices[i]->span.missing;
	return sum;
}

uint64_t timeline_lost(const struct timeline *timeline)
{
	uint64_t missing = timeline_missing(timeline);

	return missing > timeline->dropped ? missing : timeline->dropped;
}

struct warner {
	const char *file;
	void (*warn)(const char *text, void *arg);
	void *arg;
};

static __printf(2, 3) void say(const struct warner *warner, const char *fmt, ...)
{
	char text[ERROR_TEXT_LEN];
	int len = snprintf(text, sizeof(text), "%.1024s: ", warner->file);
	va_list args;

	va_start(args, fmt);
	vsnprintf(text + len, sizeof(text) - len, fmt, args);
	va_end(args);
	warner->warn(text, warner->arg);
}

static void warn_of_device(const struct warner *warner, const struct timeline_device *device)
{
	double pace = (double)device->stamped_ns / device->stamped_interval_ns;

	if (device->span.missing)
		say(warner,
		    "%s lost %" PRIu64 " sample%s in %" PRIu64 " gap%s; the totals lack them",
		    device->name, device->span.missing, device->span.missing > 1 ? "s" : "",
		    device->span.gaps, device->span.gaps > 1 ? "s" : "");
	if (device->stamped_interval_ns > 100 * NSEC_PER_MSEC && (pace < 0.75 || pace > 1.25))
		say(warner,
		    "the trace's clock does not count seconds, so the times of %s are wrong; its rates are right",
		    device->name);
}

void timeline_warn(const struct timeline *timeline, void (*warn)(const char *text, void *arg),
		   void *arg)
{
	const struct trace *trace = &timeline->trace;
	const struct warner warner = { trace->name, warn, arg };
	bool text = trace->form == TRACE_FORM_TEXT;

	if (trace->truncated)
		say(&warner, "the file is truncated; %s",
		    text ? "its last line has no newline, and is left out" :
			   "only what is whole is shown");
	if (trace->damaged && text)
		say(&warner, "left out %" PRIu64 " damaged line%s, from line %" PRIu64 " on",
		    trace->damaged, trace->damaged > 1 ? "s" : "", trace->first_damaged_line);
	else if (trace->damaged)
		say(&warner, "left out %" PRIu64 " damaged records", trace->damaged);
	if (timeline->drops)
		say(&warner,
		    "the ring buffer lost at least %" PRIu64
		    " event%s; record with a longer period or a larger buffer",
		    timeline->dropped, timeline->dropped > 1 ? "s" : "");
	if (timeline->repeated)
		say(&warner, "%" PRIu64 " samples stand twice, and count once", timeline->repeated);
	for (unsigned int i = 0; i < timeline->nr_devices; i++)
		warn_of_device(&warner, timeline->devices[i]);
}

void timeline_note(const char *text, void *arg __maybe_unused)
{
	char *printable = text_to_printable(text);

	error_note("warning: %s", printable ?: text);
	free(printable);
}
