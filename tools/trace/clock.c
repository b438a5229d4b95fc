// SPDX-License-Identifier: GPL-2.0
/* Measures a trace's clock, and converts its readings. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "trace/clock.h"

#define MAX_PACES	255
#define MAX_DEVICES	16
/* The time of an event is too uncertain to measure a shorter interval. */
#define MIN_INTERVAL_NS	(50 * NSEC_PER_USEC)
/* The clocks "counter" and "uptime" are far slower than this, and all the others far faster. */
#define MIN_PACE	0.005
#define MIN_HZ		1000000
#define MAX_HZ		(UINT64_MAX / NSEC_PER_SEC)

/* A pace is the ticks from a sample to the next, for each nanosecond or cycle between them. */
struct paces {
	double values[MAX_PACES];
	size_t nr;
};

struct scan {
	struct trace_record previous[MAX_DEVICES];
	/* pmu_logger's lines have no interval, and can be compared only with their cycles. */
	struct paces per_ns;
	struct paces per_cycle;
	bool in_ns;
	uint64_t cycles_hz;
};

static struct trace_record *previous_of(struct scan *scan, const char *device)
{
	struct trace_record *previous = scan->previous;

	while (previous < scan->previous + MAX_DEVICES - 1 && previous->device[0] &&
	       strcmp(previous->device, device))
		previous++;
	return previous;
}

/* Returns 1, which ends the reading, once there are enough paces. */
static int add_pace(struct paces *paces, int64_t ticks, uint64_t length)
{
	paces->values[paces->nr++] = (double)ticks / length;
	return paces->nr == MAX_PACES;
}

static int scan_record(const struct trace_record *record, void *arg)
{
	const struct trace_sample *sample = &record->sample;
	struct scan *scan = arg;
	struct trace_record *slot, previous;

	if (record->kind != TRACE_SAMPLE || sample->of_track)
		return 0;
	slot = previous_of(scan, record->device);
	previous = *slot;
	*slot = *record;
	scan->in_ns = record->in_ns;
	if (sample->cycles_hz >= MIN_HZ && sample->cycles_hz <= MAX_HZ)
		scan->cycles_hz = sample->cycles_hz;
	if (strcmp(previous.device, record->device))
		return 0;
	if (sample->bare && sample->cycles)
		return add_pace(&scan->per_cycle, record->stamp - previous.stamp, sample->cycles);
	if (sample->seq != previous.sample.seq + 1 || sample->interval_ns < MIN_INTERVAL_NS)
		return 0;
	return add_pace(&scan->per_ns, record->stamp - previous.stamp, sample->interval_ns);
}

static int compare_paces(const void *a, const void *b)
{
	const double *one = a, *other = b;

	return (*one > *other) - (*one < *other);
}

static double median(struct paces *paces)
{
	qsort(paces->values, paces->nr, sizeof(*paces->values), compare_paces);
	return paces->values[paces->nr / 2];
}

/* Returns the share by which @pace differs from that of a clock of @hz. */
static double distance(double pace, uint64_t hz)
{
	return hz ? fabs(pace * NSEC_PER_SEC / hz - 1) : INFINITY;
}

static uint64_t hz_by_intervals(struct scan *scan)
{
	uint64_t scaled_hz = NSEC_PER_SEC * NSEC_PER_SEC / (scan->cycles_hz ?: 1);
	double pace = median(&scan->per_ns);
	double from_ns = distance(pace, NSEC_PER_SEC);
	double from_cycles = distance(pace, scan->cycles_hz);

	if (pace < MIN_PACE)
		return 0;
	if (scan->in_ns && (scan->per_ns.nr < 3 || from_ns < 0.05))
		return NSEC_PER_SEC;
	/* trace-cmd shows an instance's cycles as seconds if the top buffer counts those. */
	if (from_cycles < 0.02 && from_cycles < from_ns)
		return scan->cycles_hz;
	/* Without -C x86-tsc, its --tsc2nsec takes nanoseconds for cycles. */
	if (scaled_hz <= MAX_HZ && distance(pace, scaled_hz) < fmin(0.02, from_ns))
		return scaled_hz;
	if (scan->in_ns)
		return NSEC_PER_SEC;
	if (fmin(from_ns, from_cycles) > 0.25)
		return 0;
	return from_cycles < from_ns ? scan->cycles_hz : NSEC_PER_SEC;
}

/* Ticks that keep pace with the cycles are cycles, and pmu_logger does not give their frequency. */
static uint64_t hz_by_cycles(struct scan *scan, const struct trace *trace)
{
	double pace = median(&scan->per_cycle);

	if (pace < MIN_PACE || trace->tick_clock || (!scan->in_ns && fabs(pace - 1) < 0.05))
		return 0;
	return NSEC_PER_SEC;
}

int trace_clock_measure(struct trace_clock *clock, struct trace *trace)
{
	struct scan scan = {};
	int err = trace_read(trace, scan_record, &scan);

	if (scan.per_ns.nr)
		clock->hz = hz_by_intervals(&scan);
	else if (trace->tick_clock && !strcmp(trace->tick_clock, "x86-tsc"))
		clock->hz = scan.cycles_hz;
	else if (scan.per_cycle.nr)
		clock->hz = hz_by_cycles(&scan, trace);
	else
		clock->hz = scan.in_ns ? NSEC_PER_SEC : 0;
	return err < 0 ? err : 0;
}

uint64_t trace_clock_time(const struct trace_clock *clock, uint64_t stamp)
{
	uint64_t hz = clock->hz;

	if (hz != NSEC_PER_SEC)
		stamp = hz ? stamp / hz * NSEC_PER_SEC + stamp % hz * NSEC_PER_SEC / hz : 0;
	return (stamp + NSEC_PER_USEC / 2) / NSEC_PER_USEC * NSEC_PER_USEC;
}
