/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sorts a trace's samples into devices and captures. A capture lasts from a start of the sampler
 * to its stop; the command's options and output call it a session.
 *
 * timeline_scan() reads the file for the sums, and timeline_replay() reads it again for whoever
 * needs each sample. So memory does not grow with the file.
 */
#ifndef DPUSCOPE_TRACE_TIMELINE_H
#define DPUSCOPE_TRACE_TIMELINE_H

#include "base/error.h"
#include "trace/clock.h"

#define TIMELINE_MAX_COUNTERS	64
#define TIMELINE_MAX_DEVICES	256
/* Later captures count in all sums, but are not listed. */
#define TIMELINE_MAX_CAPTURES	64

enum timeline_unit {
	TIMELINE_COUNT,
	TIMELINE_BYTES,
	TIMELINE_NS,
};

/*
 * A counter's extreme rates, which peaks_find() fills in. They are NaN if no interval of the
 * trace resolves them. @least_ns is how long such an interval must be, or 0 if one sample is
 * enough. The highest rate is that of the @length_ns before @end_ns.
 */
struct timeline_peaks {
	double highest_per_s;
	double lowest_per_s;
	uint64_t least_ns;
	uint64_t length_ns;
	uint64_t end_ns;
};

/* The figures of one counter on one device. @label is @name, unless the user gave another. */
struct timeline_counter {
	char name[DPUSCOPE_COUNTER_NAME_LEN];
	const char *label;
	enum timeline_unit unit;
	uint64_t total;
	uint64_t samples;
	/* These two cover only the samples whose interval is known. */
	uint64_t timed_total;
	uint64_t timed_ns;
	struct timeline_peaks peaks;
};

/* The extent of a device's or a capture's samples. @time_ns leaves out the gaps. */
struct timeline_span {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t samples;
	uint64_t missing;
	uint64_t gaps;
	uint64_t time_ns;
};

/* @counters has a bit for each of the device's counters that the capture sampled. */
struct timeline_capture {
	uint64_t number;
	struct timeline_span span;
	uint64_t first_seq;
	bool stopped;
	uint64_t counters;
	uint64_t totals[TIMELINE_MAX_COUNTERS];
};

/* What a reading remembers about a device from one sample to the next. */
struct timeline_cursor {
	uint64_t capture;
	struct {
		bool last;
		uint64_t seq;
		uint64_t interval_ns;
		uint64_t cycles;
	} previous;
	uint64_t time_ns;
	uint64_t summed_ns;
	uint64_t drops;
	uint64_t capture_samples;
	uint64_t capture_ns;
	double cycles_per_ns;
	/* So many of pmu_logger's lines had too few cycles for the time since the line before. */
	uint64_t pauses;
	uint64_t present;
	char names[TRACE_NAMES_LEN];
	uint64_t names_number;
	unsigned int nr_names;
	int columns[SAMPLING_MAX_COUNTERS];
	/* This has a bit for each of @columns. */
	uint64_t named;
};

/* The same intervals, by the trace's clock and by the sampler's. */
struct timeline_pace {
	uint64_t stamped_ns;
	uint64_t sampled_ns;
	/* This counts them, and then those in which the trace's clock was ahead or behind. */
	uint64_t nr;
	uint64_t fast;
	uint64_t slow;
};

/* @shift_ns is how far the trace's times are ahead of the host's clock, as after --ts-offset. */
struct timeline_track {
	char title[TRACE_TITLE_LEN];
	uint64_t shift_ns;
	bool has_sync;
	struct trace_sync sync;
};

/* @lacks_start and @lacks_end are set if the sampler ran before or after the samples. */
struct timeline_device {
	char name[TRACE_DEVICE_LEN];
	unsigned int index;
	bool has_origin;
	struct trace_origin origin;
	bool is_track;
	struct timeline_track track;
	/* From here on, the members come from the samples and the runs. */
	struct timeline_span span;
	uint64_t cycles;
	uint64_t cycles_hz;
	uint64_t timed_samples;
	uint64_t worst_interval_ns;
	uint64_t worst_time_ns;
	uint64_t runs;
	uint64_t failed_runs;
	uint64_t dpu_runs;
	struct timeline_pace pace;
	bool lacks_start;
	bool lacks_end;
	unsigned int nr_counters;
	struct timeline_counter counters[TIMELINE_MAX_COUNTERS];
	uint64_t nr_captures;
	uint64_t last_capture;
	struct timeline_capture captures[TIMELINE_MAX_CAPTURES];
	struct timeline_cursor cursor;
};

/* A whole file. The caller opens @trace, and may set the two filters, before timeline_scan(). */
struct timeline {
	struct trace trace;
	const char *only_device;
	uint64_t only_capture;
	struct trace_clock clock;
	/* The first @nr_devices have samples. The rest, up to @nr_known, have none. */
	struct timeline_device *devices[TIMELINE_MAX_DEVICES];
	unsigned int nr_devices;
	unsigned int nr_known;
	/*
	 * The first @nr_main are the module's devices, and tracks follow. If only tracks have
	 * samples, those are the main ones. @samples counts the samples of the main devices.
	 */
	unsigned int nr_main;
	/* This is set once the lines that place the tracks in time have all been read. */
	bool tracks_are_placed;
	uint64_t samples;
	uint64_t missing;
	/* The ring buffer dropped @dropped events on @drops occasions. An unknown number is 1. */
	uint64_t drops;
	uint64_t dropped;
	/* These samples stood twice in the file, and count once. */
	uint64_t repeated;
	/* There is a sentence for each thing that makes the figures incomplete. */
	char (*warnings)[ERROR_TEXT_LEN];
	unsigned int nr_warnings;
};

/*
 * A sample, with what its place in the trace tells. @interval_ns is 0 if it is unknown, and so
 * is @time_ns if the clock gives no times either.
 */
struct timeline_sample {
	const struct trace_sample *raw;
	uint64_t time_ns;
	uint64_t interval_ns;
	/* It begins where the device's previous one ended, or else @missing may lie between. */
	bool follows;
	uint64_t missing;
	/* These are the number and the sum of the capture's earlier intervals. */
	uint64_t earlier_samples;
	uint64_t earlier_ns;
	/*
	 * These have a bit for each counter that it has, for each whose delta covers just its
	 * interval, and for each that continues from the previous sample.
	 */
	uint64_t present;
	uint64_t rated;
	uint64_t continued;
	uint64_t deltas[TIMELINE_MAX_COUNTERS];
};

/* Each returns 0 or an error. @run is optional, and its @end_ns is 0 if it is unknown. */
struct timeline_visitor {
	int (*sample)(void *arg, struct timeline_device *device,
		      const struct timeline_sample *sample);
	int (*run)(void *arg, struct timeline_device *device, const struct trace_run *run,
		   uint64_t end_ns);
	void *arg;
};

/* This fails if there is no sample to show, and with -ENOMSG if the file is no trace at all. */
int timeline_scan(struct timeline *timeline);
int timeline_replay(struct timeline *timeline, const struct timeline_visitor *visitor);
/* This is the last step of timeline_scan(). It fills in the warnings, or fails as that does. */
int timeline_warn(struct timeline *timeline);

/* This closes the trace too. */
void timeline_free(struct timeline *timeline);

/* Says whether there are tracks to show beside the main devices, on the same axis. */
static inline bool timeline_has_tracks(const struct timeline *timeline)
{
	return timeline->nr_devices > timeline->nr_main && timeline->clock.hz;
}

/* Returns the time from the first sample of any device to the last, and nothing else. */
struct timeline_span timeline_extent(const struct timeline *timeline);

/* The DPU's CPU time moves in steps of 10 ms, so its rate needs an interval of this length. */
#define TIMELINE_CPU_INTERVAL_NS	(100 * NSEC_PER_MSEC)

static inline bool timeline_is_cpu_time(const struct timeline_device *device,
					const struct timeline_counter *counter)
{
	return device->is_track && counter->unit == TIMELINE_NS;
}

static inline uint64_t timeline_sample_start(const struct timeline_sample *sample)
{
	return sample->time_ns > sample->interval_ns ? sample->time_ns - sample->interval_ns : 0;
}

/* A shorter interval has no rate of its own. The last of a capture is often that short. */
static inline uint64_t timeline_half_period(const struct timeline_sample *sample)
{
	return sample->earlier_samples ? sample->earlier_ns / sample->earlier_samples / 2 : 0;
}

static inline double timeline_sample_rate(const struct timeline_sample *sample, unsigned int i)
{
	return 1e9 * sample->deltas[i] / sample->interval_ns;
}

/* Moves *@i to the next bit of @mask at or above it. Returns false if there is none. */
static inline bool timeline_next(uint64_t mask, unsigned int *i)
{
	if (*i >= TIMELINE_MAX_COUNTERS || !(mask >> *i))
		return false;
	*i += __builtin_ctzll(mask >> *i);
	return true;
}

#endif
