/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace's samples, sorted into devices and into sessions from a start of the
 * sampler to its stop. timeline_scan() reads the file for the sums, and
 * timeline_replay() reads it again for whoever needs each sample. So memory does
 * not grow with the file.
 */
#ifndef DPUSCOPE_TRACE_TIMELINE_H
#define DPUSCOPE_TRACE_TIMELINE_H

#include <stddef.h>

#include "trace/trace.h"

#define TIMELINE_MAX_COUNTERS	64
#define TIMELINE_MAX_DEVICES	256
/* Later sessions count in all sums, but are not listed. */
#define TIMELINE_MAX_SESSIONS	64

enum timeline_unit {
	TIMELINE_COUNT,
	TIMELINE_BYTES,
	TIMELINE_NS,
};

/**
 * struct timeline_counter - one name on one device
 * @name: in the trace
 * @label: to show: @name, unless the user gave another
 * @unit: by @name
 * @total: of its deltas
 * @samples: that have it
 * @timed_total: of the deltas whose interval is known
 * @timed_ns: of those intervals
 * @peak_per_s: NaN, as the next is, if no interval counts for them
 * @lowest_per_s: the opposite
 * @peak_time_ns: the end of that interval
 */
struct timeline_counter {
	char name[DPUSCOPE_COUNTER_NAME_LEN];
	const char *label;
	enum timeline_unit unit;
	uint64_t total;
	uint64_t samples;
	uint64_t timed_total;
	uint64_t timed_ns;
	double peak_per_s;
	double lowest_per_s;
	uint64_t peak_time_ns;
};

/* Of a device or a session. @missing samples lie in @gaps. @time_ns leaves those out. */
struct timeline_span {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t samples;
	uint64_t missing;
	uint64_t gaps;
	uint64_t time_ns;
};

/* @counters has a bit for each of the device's that the session sampled. */
struct timeline_session {
	uint64_t number;
	struct timeline_span span;
	uint64_t first_seq;
	bool stopped;
	uint64_t counters;
	uint64_t totals[TIMELINE_MAX_COUNTERS];
};

/* How far a reading has got with a device. */
struct timeline_cursor {
	uint64_t session;
	struct trace_sample previous;
	uint64_t time_ns;
	uint64_t drops;
	uint64_t session_samples;
	uint64_t session_ns;
	double cycles_per_ns;
	uint64_t present;
	char names[TRACE_NAMES_LEN];
	unsigned int nr_names;
	int columns[DPUSCOPE_NR_SLOTS];
};

/*
 * @origin is valid if @has_origin. @stamped_ns and @stamped_interval_ns are the
 * same intervals, by the trace's clock and by the sampler's.
 */
struct timeline_device {
	char name[TRACE_DEVICE_LEN];
	unsigned int index;
	bool has_origin;
	struct trace_origin origin;
	struct timeline_span span;
	uint64_t cycles;
	uint64_t cycles_hz;
	uint64_t timed_samples;
	uint64_t worst_interval_ns;
	uint64_t worst_time_ns;
	uint64_t runs;
	uint64_t failed_runs;
	uint64_t dpu_runs;
	uint64_t stamped_ns;
	uint64_t stamped_interval_ns;
	unsigned int nr_counters;
	struct timeline_counter counters[TIMELINE_MAX_COUNTERS];
	uint64_t nr_sessions;
	uint64_t last_session;
	struct timeline_session sessions[TIMELINE_MAX_SESSIONS];
	struct timeline_cursor cursor;
};

/**
 * struct timeline - a whole file
 * @trace: open, before timeline_scan()
 * @only_device: optional, before it: leave out the others
 * @only_session: optional, likewise: each device's Nth, from 1
 * @devices: first those with samples, in the order of their appearance
 * @nr_devices: how many have samples
 * @nr_known: with those that have none
 * @drops: how often the ring buffer dropped events, of any kind
 * @dropped: how many, with 1 for a drop that was not counted
 * @repeated: samples that stood twice, and count once
 */
struct timeline {
	struct trace trace;
	const char *only_device;
	uint64_t only_session;
	struct timeline_device *devices[TIMELINE_MAX_DEVICES];
	unsigned int nr_devices;
	unsigned int nr_known;
	uint64_t drops;
	uint64_t dropped;
	uint64_t repeated;
};

/**
 * struct timeline_sample - a sample in its place
 * @raw: as in the file
 * @time_ns: its end
 * @interval_ns: or 0 if that is unknown
 * @follows: it begins where the device's previous one ended
 * @missing: samples that are known to be lacking before it
 * @present: a bit for each of the device's counters that it has
 * @rated: those whose rate in it means something
 * @deltas: by the device's counters
 */
struct timeline_sample {
	const struct trace_sample *raw;
	uint64_t time_ns;
	uint64_t interval_ns;
	bool follows;
	uint64_t missing;
	uint64_t present;
	uint64_t rated;
	uint64_t deltas[TIMELINE_MAX_COUNTERS];
};

/* Each returns 0 or an error. @run is optional. */
struct timeline_visitor {
	int (*sample)(void *arg, struct timeline_device *device,
		      const struct timeline_sample *sample);
	int (*run)(void *arg, struct timeline_device *device, const struct trace_record *record);
	void *arg;
};

/* Fails if there is no sample to show. */
int timeline_scan(struct timeline *timeline);
int timeline_replay(struct timeline *timeline, const struct timeline_visitor *visitor);

/* Closes the trace too. */
void timeline_free(struct timeline *timeline);

uint64_t timeline_samples(const struct timeline *timeline);
uint64_t timeline_missing(const struct timeline *timeline);

/* A dropped sample is a missing one too, so this is the greater of the two counts. */
uint64_t timeline_lost(const struct timeline *timeline);

/* Gives @warn a sentence for each thing that makes the figures less than the whole truth. */
void timeline_warn(const struct timeline *timeline, void (*warn)(const char *text, void *arg),
		   void *arg);

/* A @warn that prints to stderr. */
void timeline_note(const char *text, void *arg);

static inline uint64_t timeline_sample_start(const struct timeline_sample *sample)
{
	return sample->time_ns > sample->interval_ns ? sample->time_ns - sample->interval_ns : 0;
}

static inline double timeline_sample_rate(const struct timeline_sample *sample, unsigned int i)
{
	return 1e9 * sample->deltas[i] / sample->interval_ns;
}

/* Moves *@i on to a counter of @mask, if there is one from there on. */
static inline bool timeline_next(uint64_t mask, unsigned int *i)
{
	if (*i >= TIMELINE_MAX_COUNTERS || !(mask >> *i))
		return false;
	*i += __builtin_ctzll(mask >> *i);
	return true;
}

#endif
