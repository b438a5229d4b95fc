// SPDX-License-Identifier: GPL-2.0
/* The summary of a trace that "dpuscope report" prints, as text or as JSON. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/report/report.h"
#include "trace/overview.h"

#define STRIP_COLUMNS		48
/* Two quartz clocks differ by less than this, so a larger error says nothing of their drift. */
#define USEFUL_DRIFT_PPB	200000

static const char *const unit_names[] = { "count", "bytes", "ns" };

struct units_text report_rate(const struct timeline_counter *counter, double per_s)
{
	struct units_text text = { "-" };

	if (!isfinite(per_s))
		return text;
	if (counter->unit == TIMELINE_BYTES)
		return units_rate(per_s);
	if (counter->unit == TIMELINE_NS)
		snprintf(text.text, sizeof(text.text), "%.1f%%", per_s / 1e7);
	else
		snprintf(text.text, sizeof(text.text), per_s && per_s < 100 ? "%.3g/s" : "%.0f/s",
			 per_s);
	return text;
}

const char *report_caveat(const struct timeline_device *device)
{
	const char *caveat = NULL;

	for (unsigned int i = 0; i < device->nr_counters; i++) {
		const struct timeline_peaks *peaks = &device->counters[i].peaks;

		if (!peaks->least_ns)
			continue;
		if (isnan(peaks->highest_per_s))
			return "Counters move in steps, and the trace is too short for some peaks.";
		caveat = "Counters move in steps, so some peaks are taken over several samples.";
	}
	return caveat;
}

struct report_text report_name(const struct timeline_device *device)
{
	struct report_text name;

	snprintf(name.text, sizeof(name.text), *device->track.title ? "%s (%s)" : "%s",
		 device->name, device->track.title);
	return name;
}

struct report_text report_clock(const struct timeline_device *device)
{
	const struct trace_sync *sync = &device->track.sync;
	char drift[64] = "unknown in so short a time";
	struct report_text clock = {};

	if (sync->drift_error_ppb < MAX(fabs((double)sync->drift_ppb), USEFUL_DRIFT_PPB))
		snprintf(drift, sizeof(drift), "%+.1f +/- %.1f ppm", sync->drift_ppb / 1e3,
			 sync->drift_error_ppb / 1e3);
	if (sync->error_ns)
		snprintf(clock.text, sizeof(clock.text),
			 "on the host's axis to within %s; date %+.3f s, drift %s",
			 units_time(sync->error_ns).text, sync->date_offset_ns / 1e9, drift);
	else if (!strcmp(device->name, TRACE_DPU))
		snprintf(clock.text, sizeof(clock.text),
			 "on the host's axis, with an error that is not known");
	return clock;
}

/* A double cannot hold the microseconds of a date. */
static struct units_text seconds(uint64_t ns)
{
	struct units_text text;
	uint64_t us = (ns + NSEC_PER_USEC / 2) / NSEC_PER_USEC;

	snprintf(text.text, sizeof(text.text), "%" PRIu64 ".%06" PRIu64, us / 1000000,
		 us % 1000000);
	return text;
}

static void emit_counter_rate(struct emit *e, const char *key, const char *label,
			      const struct timeline_counter *counter, double per_s)
{
	emit_real(e, key, NULL, per_s, 0);
	emit_shown(e, label, "%s", report_rate(counter, per_s).text);
}

static void emit_counter(struct emit *e, const struct timeline_counter *counter)
{
	const struct timeline_peaks *peaks = &counter->peaks;
	bool known = !isnan(peaks->highest_per_s);

	emit_object(e, NULL);
	emit_string(e, "name", "COUNTER", counter->label);
	emit_string(e, "unit", NULL, unit_names[counter->unit]);
	emit_u64(e, "total", "SUM", counter->total);
	emit_u64(e, "samples", NULL, counter->samples);
	emit_counter_rate(e, "mean_per_s", "MEAN", counter, report_mean(counter));
	emit_counter_rate(e, "peak_per_s", "PEAK", counter, peaks->highest_per_s);
	emit_counter_rate(e, "lowest_per_s", "LOWEST", counter, peaks->lowest_per_s);
	emit_u64_if(e, "peak_at_ns", NULL, known, peaks->end_ns);
	emit_time_if(e, "peak_interval_ns", "PEAK-OVER", known, peaks->length_ns);
	emit_close(e);
}

static void emit_totals(struct emit *e, const struct timeline_device *device)
{
	emit_object(e, "totals");
	for (unsigned int i = 0; i < device->nr_counters; i++)
		emit_u64(e, device->counters[i].label, NULL, device->counters[i].total);
	emit_close(e);
}

static void emit_capture(struct emit *e, const struct timeline_device *device,
			 const struct timeline_capture *capture)
{
	bool shown = device->nr_captures > 1;

	emit_object(e, NULL);
	emit_u64(e, "session", shown ? "SESSION" : NULL, capture->number);
	emit_u64(e, "start_ns", NULL, capture->span.start_ns);
	emit_u64(e, "end_ns", NULL, capture->span.end_ns);
	emit_shown(e, shown ? "START" : NULL, "%s", seconds(capture->span.start_ns).text);
	emit_time(e, "time_ns", shown ? "TIME" : NULL, capture->span.time_ns);
	emit_u64(e, "samples", shown ? "SAMPLES" : NULL, capture->span.samples);
	emit_u64(e, "missing_samples", shown ? "LOST" : NULL, capture->span.missing);
	emit_u64(e, "first_seq", NULL, capture->first_seq);
	emit_bool(e, "stopped", NULL, capture->stopped);
	emit_object(e, "totals");
	for (unsigned int i = 0; timeline_next(capture->counters, &i); i++)
		emit_u64(e, device->counters[i].label,
			 shown && i < 2 * DPUSCOPE_NR_SLOTS ? device->counters[i].label : NULL,
			 capture->totals[i]);
	emit_close(e);
	emit_close(e);
}

static void emit_captures(struct emit *e, const struct timeline_device *device)
{
	emit_u64(e, "nr_sessions", NULL, device->nr_captures);
	if (device->nr_captures > 1) {
		emit_gap(e);
		emit_table(e, "sessions");
	} else {
		emit_array(e, "sessions");
	}
	for (unsigned int i = 0; i < device->nr_captures && i < TIMELINE_MAX_CAPTURES; i++)
		emit_capture(e, device, &device->captures[i]);
	emit_close(e);
	if (device->nr_captures > TIMELINE_MAX_CAPTURES)
		emit_line(e, "These are the first of %" PRIu64 " sessions; --session N shows any.",
			  device->nr_captures);
}

static void emit_intervals(struct emit *e, const struct timeline_device *device)
{
	uint64_t mean_ns;

	if (!device->timed_samples) {
		emit_null(e, "interval_ns", "interval");
		return;
	}
	mean_ns = device->span.time_ns / device->timed_samples;
	emit_object(e, "interval_ns");
	emit_u64(e, "mean", NULL, mean_ns);
	emit_u64(e, "worst", NULL, device->worst_interval_ns);
	emit_u64(e, "worst_at", NULL, device->worst_time_ns);
	emit_close(e);
	emit_shown(e, "interval", "mean %s, worst %s at %s", units_time(mean_ns).text,
		   units_time(device->worst_interval_ns).text, seconds(device->worst_time_ns).text);
}

static void emit_origin(struct emit *e, const struct timeline_device *device)
{
	bool is_dpu = !strcmp(device->name, TRACE_DPU);

	emit_string(e, "device", NULL, device->name);
	emit_string(e, NULL, "device", report_name(device).text);
	emit_string(e, "kind", NULL, !device->is_track ? "function" : is_dpu ? "dpu" : "process");
	emit_string(e, "title", NULL, device->track.title);
	emit_string(e, "path", device->origin.path[0] ? "path" : NULL, device->origin.path);
	if (device->has_origin)
		emit_bool(e, "emulated", NULL, device->origin.emulated);
	else
		emit_null(e, "emulated", NULL);
	if (device->origin.emulated)
		emit_shown(e, "emulated", "yes: these figures measure software, not hardware");
}

static void emit_clock(struct emit *e, const struct timeline_device *device, bool on_axis)
{
	const struct trace_sync *sync = &device->track.sync;
	struct report_text clock = report_clock(device);

	if (on_axis && *clock.text)
		emit_shown(e, "clock", "%s", clock.text);
	if (!on_axis || !sync->error_ns) {
		emit_null(e, "clock", NULL);
		return;
	}
	emit_object(e, "clock");
	emit_u64(e, "error_ns", NULL, sync->error_ns);
	emit_s64(e, "offset_ns", NULL, sync->far_ns - sync->near_ns);
	emit_s64(e, "date_offset_ns", NULL, sync->date_offset_ns);
	emit_real(e, "drift_ppm", NULL, sync->drift_ppb / 1e3, 3);
	emit_real(e, "drift_error_ppm", NULL, sync->drift_error_ppb / 1e3, 3);
	emit_u64(e, "round_trips", NULL, sync->round_trips);
	emit_close(e);
}

static void emit_device(struct emit *e, const struct timeline_device *device, bool on_axis)
{
	const struct timeline_span *span = &device->span;

	emit_object(e, NULL);
	emit_origin(e, device);
	emit_u64(e, "samples", "samples", span->samples);
	emit_u64(e, "missing_samples", "lost", span->missing);
	emit_u64(e, "gaps", span->gaps ? "gaps" : NULL, span->gaps);
	emit_u64(e, "start_ns", NULL, span->start_ns);
	emit_u64(e, "end_ns", NULL, span->end_ns);
	emit_u64(e, "time_ns", NULL, span->time_ns);
	if (span->end_ns)
		emit_shown(e, "time", "%s, from %s to %s", units_time(span->time_ns).text,
			   seconds(span->start_ns).text, seconds(span->end_ns).text);
	else
		emit_null(e, NULL, "time");
	emit_intervals(e, device);
	emit_clock(e, device, on_axis);
	emit_u64_if(e, "cycles", device->is_track ? NULL : "cycles", !device->is_track,
		    device->cycles);
	emit_u64_if(e, "cycles_hz", NULL, device->cycles_hz, device->cycles_hz);
	emit_u64(e, "runs", device->runs ? "runs" : NULL, device->runs);
	emit_u64(e, "failed_runs", device->failed_runs ? "failed runs" : NULL, device->failed_runs);
	emit_totals(e, device);
	emit_gap(e);
	emit_table(e, "counters");
	for (unsigned int i = 0; i < device->nr_counters; i++)
		emit_counter(e, &device->counters[i]);
	emit_close(e);
	emit_string(e, "caveat", NULL, report_caveat(device));
	if (report_caveat(device))
		emit_line(e, "%s", report_caveat(device));
	emit_captures(e, device);
	emit_close(e);
}

static void emit_strip(struct emit *e, const struct overview_lane *lane, int name_len)
{
	static const char levels[] = "_.:-=+*#";
	char name[TRACE_DEVICE_LEN + DPUSCOPE_COUNTER_NAME_LEN], strip[STRIP_COLUMNS + 1] = "";
	const struct timeline_counter *counter = overview_counter(lane);

	for (int i = 0; i < STRIP_COLUMNS; i++) {
		double share = overview_rate(lane, i) / lane->top_per_s;

		strip[i] = isnan(share) ? ' ' : levels[lround(share * (strlen(levels) - 1))];
	}
	snprintf(name, sizeof(name), "%s %s", lane->device->name, counter->label);
	emit_line(e, "%-*s |%s| mean %s", name_len, name, strip,
		  report_rate(counter, report_mean(counter)).text);
}

static void emit_overview(struct emit *e, const struct overview *overview)
{
	size_t name_len = 0;

	if (!overview || !overview->nr_lanes)
		return;
	for (const struct overview_lane *lane = overview->lanes;
	     lane < overview->lanes + overview->nr_lanes; lane++)
		name_len = MAX(name_len, strlen(lane->device->name) + 1 +
					 strlen(overview_counter(lane)->label));
	emit_gap(e);
	emit_line(e, "From %s to %s, %s a column. _ is about 0, and # is a strip's highest.",
		  seconds(overview->start_ns).text, seconds(overview->end_ns).text,
		  units_time(overview->column_ns).text);
	for (size_t i = 0; i < overview->nr_lanes; i++)
		emit_strip(e, &overview->lanes[i], name_len);
	if (overview->nr_left_out)
		emit_line(e, "%zu more counters are not drawn.", overview->nr_left_out);
}

int report_summary(struct timeline *timeline, enum emit_format format)
{
	struct overview *overview = NULL;
	struct emit e;

	if (format == EMIT_TEXT && timeline_has_tracks(timeline)) {
		int err = overview_build(timeline, STRIP_COLUMNS, &overview);

		if (err)
			return err;
	}
	emit_begin(&e, stdout, format);
	emit_u64(&e, "samples", NULL, timeline->samples);
	/* A dropped sample is also a missing one, so the two counts are not added. */
	emit_u64(&e, "lost", NULL, MAX(timeline->missing, timeline->dropped));
	/* Devices are never added up, since the sum would describe none of them. */
	if (timeline->nr_main == 1)
		emit_totals(&e, timeline->devices[0]);
	else
		emit_null(&e, "totals", NULL);
	emit_u64(&e, "missing_samples", NULL, timeline->missing);
	emit_u64(&e, "dropped_events", NULL, timeline->dropped);
	emit_u64(&e, "damaged_records", NULL, timeline->trace.damaged);
	emit_bool(&e, "truncated", NULL, timeline->trace.truncated);
	emit_array(&e, "warnings");
	for (unsigned int i = 0; i < timeline->nr_warnings; i++)
		emit_string(&e, NULL, NULL, timeline->warnings[i]);
	emit_close(&e);
	emit_array(&e, "devices");
	for (unsigned int i = 0; i < timeline->nr_devices; i++) {
		if (i)
			emit_gap(&e);
		emit_device(&e, timeline->devices[i], timeline->clock.hz);
	}
	emit_overview(&e, overview);
	free(overview);
	if (timeline->dropped) {
		emit_gap(&e);
		emit_line(&e, "Events that the ring buffer lost: at least %" PRIu64,
			  timeline->dropped);
	}
	return emit_end(&e);
}
