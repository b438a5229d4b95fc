// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "trace/downsample.h"

static void add_band(const struct envelope *envelope, struct envelope_bands *bands,
		     struct envelope_band band)
{
	struct envelope_band *last = &bands->items[bands->nr ? bands->nr - 1 : 0];
	bool apart = band.start_ns > last->end_ns + envelope->step_ns ||
		     band.end_ns < last->start_ns ||
		     (band.size_bytes != last->size_bytes &&
		      band.start_ns > last->start_ns + envelope->step_ns);

	if (!bands->nr || (apart && bands->nr < ENVELOPE_MAX_ITEMS)) {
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

static int add_run(void *arg, struct timeline_device *device, const struct trace_record *record)
{
	struct envelope *envelope = (struct envelope *)arg + device->index;
	const struct trace_run *run = &record->run;
	struct envelope_band band = {
		record->time_ns - run->time_ns, record->time_ns, run->size_bytes,
	};

	if (device->span.samples && run->time_ns <= record->time_ns)
		add_band(envelope, run->failed ? &envelope->failed_runs : &envelope->runs, band);
	return 0;
}

static int add_step(struct envelope *envelope, const struct timeline_sample *sample)
{
	const struct timeline_device *device = envelope->device;
	struct envelope_step *step = &envelope->steps[envelope->nr_steps];

	if (envelope->nr_steps == ENVELOPE_MAX_ITEMS)
		return error_set(E2BIG, "the times of %s run backwards; choose a --session",
				 device->name);
	step->values = calloc(device->nr_counters + 1, sizeof(*step->values));
	if (!step->values)
		return error_errno(ENOMEM, "cannot draw the timeline");
	step->follows = sample->follows && envelope->nr_steps;
	step->start_ns = step->follows ? step[-1].end_ns : timeline_sample_start(sample);
	for (unsigned int i = 0; i < device->nr_counters; i++)
		step->values[i] = (struct envelope_value){ 0, 0, NAN, NAN };
	envelope->nr_steps++;
	return 0;
}

static bool joins(const struct envelope *envelope, const struct envelope_step *step,
		  const struct timeline_sample *sample)
{
	if (!envelope->nr_steps || sample->time_ns < step->start_ns)
		return false;
	if (sample->follows && !sample->rated)
		return true;
	return timeline_sample_start(sample) < step->start_ns + envelope->step_ns;
}

static int add_sample(void *arg, struct timeline_device *device,
		      const struct timeline_sample *sample)
{
	struct envelope *envelope = (struct envelope *)arg + device->index;
	struct envelope_step *step = &envelope->steps[envelope->nr_steps - !!envelope->nr_steps];
	int err;

	if (sample->missing && envelope->nr_steps && step->end_ns <= sample->time_ns)
		add_band(envelope, &envelope->losses,
			 (struct envelope_band){ step->end_ns, timeline_sample_start(sample), 0 });
	if (!sample->interval_ns)
		return 0;
	if (joins(envelope, step, sample)) {
		envelope->merged |= !!sample->rated;
	} else {
		err = add_step(envelope, sample);
		if (err)
			return err;
		step = &envelope->steps[envelope->nr_steps - 1];
	}
	step->end_ns = sample->time_ns;
	for (unsigned int i = 0; timeline_next(sample->present, &i); i++) {
		struct envelope_value *value = &step->values[i];
		double per_s = sample->rated >> i & 1 ? timeline_sample_rate(sample, i) : NAN;

		value->total += sample->deltas[i];
		value->time_ns += sample->interval_ns;
		value->lowest_per_s = fmin(value->lowest_per_s, per_s);
		value->peak_per_s = fmax(value->peak_per_s, per_s);
	}
	return 0;
}

int envelope_build(struct timeline *timeline, struct envelope **envelopes)
{
	struct envelope *all = calloc(timeline->nr_devices, sizeof(*all));
	const struct timeline_visitor visitor = { add_sample, add_run, all };

	*envelopes = all;
	if (!all)
		return error_errno(ENOMEM, "cannot draw the timeline");
	for (unsigned int i = 0; i < timeline->nr_devices; i++) {
		const struct timeline_span *span = &timeline->devices[i]->span;

		all[i].device = timeline->devices[i];
		all[i].step_ns = (span->end_ns - span->start_ns) / ENVELOPE_RESOLUTION + 1;
	}
	return timeline_replay(timeline, &visitor);
}

void envelope_free(const struct timeline *timeline, struct envelope *envelopes)
{
	for (unsigned int i = 0; envelopes && i < timeline->nr_devices; i++)
		while (envelopes[i].nr_steps)
			free(envelopes[i].steps[--envelopes[i].nr_steps].values);
	free(envelopes);
}
