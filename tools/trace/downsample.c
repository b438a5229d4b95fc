// SPDX-License-Identifier: GPL-2.0
/* Merges a timeline's samples into steps, and its runs and gaps into bands. */
#include <math.h>
#include <stdlib.h>

#include "trace/downsample.h"

static void add_band(const struct downsampled *reduced, struct downsample_bands *bands,
		     struct downsample_band band)
{
	struct downsample_band *last = &bands->items[bands->nr ? bands->nr - 1 : 0];
	bool apart = band.start_ns > last->end_ns + reduced->step_ns ||
		     band.end_ns < last->start_ns ||
		     (band.size_bytes != last->size_bytes &&
		      band.start_ns > last->start_ns + reduced->step_ns);

	if (!bands->nr || (apart && bands->nr < DOWNSAMPLE_MAX_ITEMS)) {
		bands->items[bands->nr++] = band;
		return;
	}
	if (band.size_bytes != last->size_bytes)
		last->size_bytes = 0;
	if (band.start_ns < last->start_ns)
		last->start_ns = band.start_ns;
	if (band.end_ns > last->end_ns)
		last->end_ns = band.end_ns;
}

static int add_run(void *arg, struct timeline_device *device, const struct trace_run *run,
		   uint64_t end_ns)
{
	struct downsampled *reduced = (struct downsampled *)arg + device->index;
	struct downsample_band band = { end_ns - run->time_ns, end_ns, run->size_bytes };

	if (device->span.samples && run->time_ns <= end_ns)
		add_band(reduced, run->failed ? &reduced->failed_runs : &reduced->runs, band);
	return 0;
}

static int add_step(struct downsampled *reduced, const struct timeline_sample *sample)
{
	const struct timeline_device *device = reduced->device;
	struct downsample_step *step = &reduced->steps[reduced->nr_steps];

	if (reduced->nr_steps == DOWNSAMPLE_MAX_ITEMS)
		return error_set(E2BIG, "the times of %s run backwards; choose a --session",
				 device->name);
	step->values = calloc(device->nr_counters + 1, sizeof(*step->values));
	if (!step->values)
		return error_errno(ENOMEM, "cannot draw the timeline");
	step->follows = sample->follows && reduced->nr_steps;
	step->start_ns = step->follows ? step[-1].end_ns : timeline_sample_start(sample);
	for (unsigned int i = 0; i < device->nr_counters; i++)
		step->values[i] = (struct downsample_value){ 0, 0, NAN, NAN };
	reduced->nr_steps++;
	return 0;
}

/* A counter moves in steps, so a very short interval can show any rate. */
static uint64_t rated_alone(const struct timeline_sample *sample)
{
	return sample->interval_ns < timeline_half_period(sample) ? 0 : sample->rated;
}

static bool joins(const struct downsampled *reduced, const struct downsample_step *step,
		  const struct timeline_sample *sample)
{
	if (!reduced->nr_steps || sample->time_ns < step->start_ns)
		return false;
	if (sample->follows && !rated_alone(sample))
		return true;
	return timeline_sample_start(sample) < step->start_ns + reduced->step_ns;
}

static int add_sample(void *arg, struct timeline_device *device,
		      const struct timeline_sample *sample)
{
	struct downsampled *reduced = (struct downsampled *)arg + device->index;
	struct downsample_step *step = &reduced->steps[reduced->nr_steps - !!reduced->nr_steps];
	uint64_t start_ns = timeline_sample_start(sample);
	int err;

	if (sample->missing && reduced->nr_steps && step->end_ns <= sample->time_ns)
		add_band(reduced, &reduced->losses,
			 (struct downsample_band){ step->end_ns, start_ns, 0 });
	if (!sample->interval_ns)
		return 0;
	if (joins(reduced, step, sample)) {
		reduced->merged |= !!rated_alone(sample);
	} else {
		err = add_step(reduced, sample);
		if (err)
			return err;
		step = &reduced->steps[reduced->nr_steps - 1];
	}
	step->end_ns = sample->time_ns;
	for (unsigned int i = 0; timeline_next(sample->present, &i); i++) {
		struct downsample_value *value = &step->values[i];
		double per_s = rated_alone(sample) >> i & 1 ? timeline_sample_rate(sample, i) : NAN;

		value->total += sample->deltas[i];
		value->time_ns += sample->interval_ns;
		value->lowest_per_s = fmin(value->lowest_per_s, per_s);
		value->peak_per_s = fmax(value->peak_per_s, per_s);
	}
	return 0;
}

int downsample_build(struct timeline *timeline, struct downsampled **result)
{
	struct downsampled *all = calloc(timeline->nr_devices, sizeof(*all));
	const struct timeline_visitor visitor = { add_sample, add_run, all };

	*result = all;
	if (!all)
		return error_errno(ENOMEM, "cannot draw the timeline");
	for (unsigned int i = 0; i < timeline->nr_devices; i++) {
		const struct timeline_span *span = &all[i].axis;

		all[i].device = timeline->devices[i];
		all[i].axis = timeline_has_tracks(timeline) ? timeline_extent(timeline) :
							      timeline->devices[i]->span;
		all[i].step_ns = (span->end_ns - span->start_ns) / DOWNSAMPLE_RESOLUTION + 1;
	}
	return timeline_replay(timeline, &visitor);
}

void downsample_free(const struct timeline *timeline, struct downsampled *all)
{
	for (unsigned int i = 0; all && i < timeline->nr_devices; i++)
		while (all[i].nr_steps)
			free(all[i].steps[--all[i].nr_steps].values);
	free(all);
}
