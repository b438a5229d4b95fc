// SPDX-License-Identifier: GPL-2.0
/* Sees how finely each counter moves, and then takes its rates over intervals that suit it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/util.h"
#include "trace/peaks.h"
#include "uapi/dpuscope_wire.h"

/* An interval holds this many steps, so that one more or less changes its rate little. */
#define STEPS		10
/* Some drivers refresh their statistics every two seconds. A longer pause is idle time. */
#define MAX_STEP_NS	(2500 * NSEC_PER_MSEC)
/* The moment at which a counter is read is too uncertain for an interval under a millisecond. */
#define MIN_INTERVAL_NS	(900 * NSEC_PER_USEC)
/* At a shorter period, a rate that keeps jumping is taken to come from batches of work. */
#define UNEVEN_NS	(5 * NSEC_PER_MSEC)
/* There is a bucket for each power of two below MAX_STEP_NS. */
#define NR_BUCKETS	32

/* What has been seen of one counter. A move is a sample in which it changed. */
struct watch {
	uint64_t moves;
	/* These moves came straight after another, and so many of them at a very different rate. */
	uint64_t joined;
	uint64_t jumps;
	/* These came after a pause. They are sorted by the time since the move before them. */
	uint64_t steps;
	struct {
		uint64_t nr;
		uint64_t sum_ns;
	} buckets[NR_BUCKETS];
	bool paused;
	/* This sums each move's delta times the time since the move before it. */
	double weighted_ns;
	/* @moved_per_s is the rate of the latest move, and @quiet_ns is the time since. */
	double moved_per_s;
	uint64_t quiet_ns;
	/* This is the interval that is being collected. */
	uint64_t total;
	uint64_t time_ns;
};

static struct watch *watch_of(struct watch **all, const struct timeline_device *device,
			      const struct timeline_sample *sample, unsigned int i)
{
	struct watch *watch = &all[device->index][i];

	/* No interval reaches across a gap. */
	if (!(sample->continued >> i & 1)) {
		watch->moved_per_s = 0;
		watch->quiet_ns = 0;
		watch->total = 0;
		watch->time_ns = 0;
	}
	return watch;
}

static void note_move(struct watch *watch, uint64_t delta, uint64_t interval_ns)
{
	uint64_t step_ns = watch->quiet_ns + interval_ns;
	double per_s = 1e9 * delta / interval_ns;

	watch->moves++;
	watch->weighted_ns += (double)delta * (step_ns < MAX_STEP_NS ? step_ns : interval_ns);
	if (watch->moved_per_s && !watch->quiet_ns) {
		watch->joined++;
		watch->jumps += fabs(per_s - watch->moved_per_s) >
				fmax(per_s, watch->moved_per_s) / 5;
	} else if (watch->moved_per_s && step_ns && step_ns < MAX_STEP_NS) {
		unsigned int bucket = 63 - __builtin_clzll(step_ns);

		watch->steps++;
		watch->buckets[bucket].nr++;
		watch->buckets[bucket].sum_ns += step_ns;
	}
	watch->moved_per_s = per_s;
	watch->quiet_ns = 0;
}

static int note_sample(void *all, struct timeline_device *device,
		       const struct timeline_sample *sample)
{
	for (unsigned int i = 0; timeline_next(sample->rated, &i); i++) {
		struct watch *watch = watch_of(all, device, sample, i);

		if (sample->deltas[i]) {
			note_move(watch, sample->deltas[i], sample->interval_ns);
		} else {
			watch->quiet_ns += sample->interval_ns;
			watch->paused = true;
		}
	}
	return 0;
}

static uint64_t median_step_ns(const struct watch *watch)
{
	unsigned int i = 0;

	for (uint64_t below = 0; (below += watch->buckets[i].nr) <= watch->steps / 2;)
		i++;
	return watch->buckets[i].sum_ns / watch->buckets[i].nr;
}

static bool counts_jobs(const char *name)
{
	return !strncmp(name, "bytes_to_", strlen("bytes_to_")) ||
	       !strncmp(name, "ops_to_", strlen("ops_to_"));
}

/* Returns the least interval that resolves the counter's rate, or 0 if one sample does. */
static uint64_t least_interval_ns(const struct watch *watch, const struct timeline_device *device,
				  const struct timeline_counter *counter, uint64_t period_ns)
{
	uint64_t least_ns = period_ns < MIN_INTERVAL_NS ? MIN_INTERVAL_NS : 0;

	if (!watch->moves)
		return 0;
	if (period_ns < UNEVEN_NS && watch->jumps >= STEPS && watch->jumps > watch->joined / 4)
		least_ns = STEPS * fmax(watch->weighted_ns / counter->total, NSEC_PER_MSEC);
	if (watch->steps && (!watch->joined || (watch->steps > 2 &&
						watch->steps > watch->moves / STEPS)))
		least_ns = MAX(least_ns, STEPS * median_step_ns(watch));
	else if (watch->paused && !watch->joined)
		least_ns = STEPS * MAX_STEP_NS;
	/* When the DPU initiates, the engine's counters move only when the agent reports. */
	if (device->dpu_runs && counts_jobs(counter->name))
		least_ns = MAX(least_ns, STEPS * DPUSCOPE_WIRE_PULSE_RUN_MS * NSEC_PER_MSEC);
	if (timeline_is_cpu_time(device, counter))
		least_ns = TIMELINE_CPU_INTERVAL_NS;
	return least_ns > period_ns ? least_ns : 0;
}

static void add_rate(struct timeline_counter *counter, uint64_t total, uint64_t length_ns,
		     uint64_t end_ns)
{
	struct timeline_peaks *peaks = &counter->peaks;
	double per_s = 1e9 * total / length_ns;

	/* A device is at most always busy. It seems more so if the sampler read it late. */
	if (per_s > 1e9 && !strcmp(counter->name, "busy_ns"))
		per_s = 1e9;
	if (isnan(peaks->highest_per_s) || per_s > peaks->highest_per_s) {
		peaks->highest_per_s = per_s;
		peaks->end_ns = end_ns;
		peaks->length_ns = length_ns;
	}
	peaks->lowest_per_s = fmin(peaks->lowest_per_s, per_s);
}

static uint64_t period_of(const struct timeline_device *device)
{
	return device->span.time_ns / MAX(device->timed_samples, 1);
}

static int rate_sample(void *all, struct timeline_device *device,
		       const struct timeline_sample *sample)
{
	uint64_t half_period_ns = timeline_half_period(sample);

	for (unsigned int i = 0; timeline_next(sample->rated, &i); i++) {
		struct watch *watch = watch_of(all, device, sample, i);
		struct timeline_counter *counter = &device->counters[i];
		uint64_t least_ns = MAX(counter->peaks.least_ns, half_period_ns);

		watch->total += sample->deltas[i];
		watch->time_ns += sample->interval_ns;
		watch->quiet_ns = sample->deltas[i] ? 0 : watch->quiet_ns + sample->interval_ns;
		if (watch->quiet_ns && watch->quiet_ns >= least_ns)
			counter->peaks.lowest_per_s = 0;
		if (watch->time_ns < least_ns || (watch->quiet_ns && counter->total &&
						  watch->quiet_ns < MAX_STEP_NS))
			continue;
		/* What moves after idle time may have been collected for as long as a step. */
		if (watch->quiet_ns && counter->total && !watch->total) {
			watch->time_ns = MAX_STEP_NS;
			continue;
		}
		add_rate(counter, watch->total, watch->time_ns, sample->time_ns);
		watch->total = 0;
		watch->time_ns = 0;
	}
	return 0;
}

/* The last interval may stay open, and hold most of the sum. The whole time bounds the rates. */
static void add_mean(struct timeline_counter *counter, const struct timeline_device *device)
{
	struct timeline_peaks *peaks = &counter->peaks;

	if (isnan(peaks->highest_per_s))
		peaks->lowest_per_s = NAN;
	else
		add_rate(counter, counter->timed_total, counter->timed_ns, device->span.end_ns);
}

static int find_with(struct timeline *timeline, struct watch **all)
{
	const struct timeline_visitor note = { .sample = note_sample, .arg = all };
	const struct timeline_visitor rate = { .sample = rate_sample, .arg = all };
	struct timeline_device **first = timeline->devices, **end = first + timeline->nr_devices;
	int err = timeline_replay(timeline, &note);

	for (struct timeline_device **at = first; at < end; at++) {
		struct timeline_device *device = *at;

		for (unsigned int i = 0; i < device->nr_counters; i++)
			device->counters[i].peaks.least_ns =
				least_interval_ns(&all[device->index][i], device,
						  &device->counters[i], period_of(device));
	}
	err = err ?: timeline_replay(timeline, &rate);
	for (struct timeline_device **at = first; at < end; at++)
		for (unsigned int i = 0; i < (*at)->nr_counters; i++)
			add_mean(&(*at)->counters[i], *at);
	return err;
}

int peaks_find(struct timeline *timeline)
{
	struct watch *all[TIMELINE_MAX_DEVICES] = {};
	int err = 0;

	for (unsigned int i = 0; i < timeline->nr_devices && !err; i++) {
		all[i] = calloc(TIMELINE_MAX_COUNTERS, sizeof(**all));
		if (!all[i])
			err = error_errno(ENOMEM, "cannot read %s", timeline->trace.name);
	}
	err = err ?: find_with(timeline, all);
	for (unsigned int i = 0; i < timeline->nr_devices; i++)
		free(all[i]);
	return err;
}
