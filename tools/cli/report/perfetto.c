// SPDX-License-Identifier: GPL-2.0
/* Writes the JSON that Perfetto reads. A device becomes a process, and times are microseconds. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/report/report.h"
#include "common/params.h"

enum { TRACK_TO_HOST = 1, TRACK_TO_DPU, TRACK_NO_DATA, NR_TRACKS };

static const char *const rate_names[] = { "per s", "B/s", "ns/s" };

/* @shown has a bit for each counter whose track holds a value, which is valid until @end_ns. */
struct process {
	uint64_t shown;
	uint64_t end_ns;
	/* This CPU time, from the @cpu_interval_ns before @end_ns, is not shown yet. */
	uint64_t cpu_ns;
	uint64_t cpu_interval_ns;
};

struct perfetto {
	FILE *out;
	struct process processes[TIMELINE_MAX_DEVICES];
};

static unsigned int pid_of(const struct timeline_device *device)
{
	return (device->index + 1) * NR_TRACKS;
}

static void print_text(FILE *out, const char *text)
{
	char *printable = text_to_printable(text);

	for (const char *c = printable ?: "?"; *c; c++) {
		if (*c == '"' || *c == '\\')
			putc('\\', out);
		putc(*c, out);
	}
	free(printable);
}

static void begin_event(FILE *out, char phase, const struct timeline_device *device, int track,
			uint64_t ns)
{
	fprintf(out,
		",\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u,\"name\":\"",
		phase, pid_of(device), pid_of(device) + track, ns / 1000,
		(unsigned int)(ns % 1000));
}

static void print_rate(FILE *out, const struct timeline_device *device, unsigned int i,
		       uint64_t ns, double per_s)
{
	begin_event(out, 'C', device, 0, ns);
	print_text(out, device->counters[i].label);
	fprintf(out, "\",\"args\":{\"%s\":%.12g}}", rate_names[device->counters[i].unit], per_s);
}

/* A track keeps its value until the next one, which would hide a gap, so this sets it to 0. */
static void end_tracks(FILE *out, const struct timeline_device *device, struct process *process,
		       uint64_t counters)
{
	for (unsigned int i = 0; timeline_next(process->shown & counters, &i); i++)
		print_rate(out, device, i, process->end_ns, 0);
	process->shown &= ~counters;
}

static void print_no_data(FILE *out, const struct timeline_device *device, uint64_t start_ns,
			  uint64_t end_ns, uint64_t missing)
{
	begin_event(out, 'X', device, TRACK_NO_DATA, start_ns);
	fprintf(out, "%s\",\"dur\":%.3f,\"args\":{\"missing_samples\":%" PRIu64 "}}",
		missing ? "lost samples" : "not sampled", (end_ns - start_ns) / 1e3, missing);
}

/* What remains at the end is too short for a rate, and the last one stays in its place. */
static void print_cpu_rate(FILE *out, const struct timeline_device *device, struct process *process,
			   const struct timeline_sample *sample, unsigned int i)
{
	if (!(sample->continued >> i & 1) || process->cpu_interval_ns >= TIMELINE_CPU_INTERVAL_NS) {
		process->cpu_ns = 0;
		process->cpu_interval_ns = 0;
	}
	process->cpu_ns += sample->deltas[i];
	process->cpu_interval_ns += sample->interval_ns;
	if (process->cpu_interval_ns >= TIMELINE_CPU_INTERVAL_NS)
		print_rate(out, device, i, sample->time_ns - process->cpu_interval_ns,
			   1e9 * process->cpu_ns / process->cpu_interval_ns);
}

static int print_sample(void *arg, struct timeline_device *device,
			const struct timeline_sample *sample)
{
	struct perfetto *perfetto = arg;
	struct process *process = &perfetto->processes[device->index];
	uint64_t start_ns = sample->follows ? process->end_ns : timeline_sample_start(sample);
	FILE *out = perfetto->out;

	end_tracks(out, device, process, sample->follows ? ~sample->present : ~0ULL);
	if (process->end_ns && start_ns > process->end_ns)
		print_no_data(out, device, process->end_ns, start_ns, sample->missing);
	process->shown = sample->interval_ns ? sample->present : 0;
	process->end_ns = sample->time_ns;
	for (unsigned int i = 0; timeline_next(process->shown, &i); i++) {
		if (timeline_is_cpu_time(device, &device->counters[i]))
			print_cpu_rate(out, device, process, sample, i);
		else
			print_rate(out, device, i, start_ns, timeline_sample_rate(sample, i));
	}
	return ferror(out) ? -EIO : 0;
}

static int print_run(void *arg, struct timeline_device *device, const struct trace_run *run,
		     uint64_t end_ns)
{
	FILE *out = ((struct perfetto *)arg)->out;

	if (!device->span.samples || run->time_ns > end_ns)
		return 0;
	begin_event(out, 'X', device, run->to_dpu ? TRACK_TO_DPU : TRACK_TO_HOST,
		    end_ns - run->time_ns);
	fprintf(out, "%s%s\",\"dur\":%.3f,\"args\":{\"bytes\":%" PRIu64 "}}",
		units_size(run->size_bytes).text, run->failed ? " failed" : "", run->time_ns / 1e3,
		run->bytes);
	return 0;
}

static void print_names(FILE *out, const struct timeline_device *device, bool on_axis)
{
	begin_event(out, 'M', device, 0, 0);
	fputs("process_name\",\"args\":{\"name\":\"", out);
	print_text(out, report_name(device).text);
	if (on_axis && device->track.sync.error_ns)
		fprintf(out, " to within %s", units_time(device->track.sync.error_ns).text);
	fprintf(out, "%s\"}}", device->origin.emulated ? " (emulated)" : "");
	for (int track = device->is_track ? TRACK_NO_DATA : TRACK_TO_HOST; track < NR_TRACKS;
	     track++) {
		bool runs = track != TRACK_NO_DATA;

		begin_event(out, 'M', device, track, 0);
		fprintf(out, "thread_name\",\"args\":{\"name\":\"%s %s\"}}", runs ? "runs" : "no",
			runs ? dpuscope_direction_names[track - TRACK_TO_HOST] : "data");
	}
}

int report_perfetto(FILE *out, void *arg)
{
	struct perfetto perfetto = { .out = out };
	const struct timeline_visitor visitor = { print_sample, print_run, &perfetto };
	struct timeline *timeline = arg;
	uint64_t end_ns = timeline_extent(timeline).end_ns;
	int err;

	fputs("{\"traceEvents\":[\n", out);
	fputs("{\"ph\":\"M\",\"pid\":0,\"name\":\"process_name\",\"args\":{\"name\":\"dpuscope\"}}",
	      out);
	for (unsigned int i = 0; i < timeline->nr_devices; i++)
		print_names(out, timeline->devices[i], timeline->clock.hz);
	err = timeline_replay(timeline, &visitor);
	for (unsigned int i = 0; i < timeline->nr_devices; i++) {
		const struct timeline_device *device = timeline->devices[i];

		end_tracks(out, device, &perfetto.processes[i], ~0ULL);
		if (device->is_track && device->lacks_end && device->span.end_ns < end_ns)
			print_no_data(out, device, device->span.end_ns, end_ns, 0);
	}
	fputs("\n]}\n", out);
	return err;
}
