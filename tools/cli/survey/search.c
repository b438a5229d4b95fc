// SPDX-License-Identifier: GPL-2.0
/* The stages of a search. */
#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "base/util.h"
#include "cli/survey/cliff.h"

/* A rate within this share of a peak has reached it. */
#define FULL_SHARE		0.9
/* More depth or more queues have helped if they raise the rate by this factor. */
#define GAIN			1.15
/* Transfers overlap if this many are in flight at the peak. */
#define MIN_OVERLAP		1.05
#define KNEE_STEP		1.25
/* The runs that measure a peak last this many latencies, of which one is lost. */
#define PEAK_LATENCIES		40
/* A size is left out if one transfer would take this many times longer than a run should. */
#define LONGEST_TRANSFER	4
#define ROUGH_COUNT		3
#define MIN_LATENCY_COUNT	8
/* A load gets this many transfers if there is time, which is enough for a p99. */
#define LOAD_SAMPLES		120
#define MIN_WINDOW_SIZE		(4 << 10)
#define MAX_WINDOW_SIZE		(64 << 10)
/* A CPU can keep up with transfers that take this long. */
#define ENOUGH_TRANSFER_S	0.001
#define MAX_WINDOW_RUNS		3
/* To cover its window, a run may take this part of the time that is left. */
#define COVER_DIVISOR		250
/* Alignment matters most to a transfer of a few cache lines. */
#define ALIGN_SIZE		256

const char *const search_stage_names[] = {
	[SEARCH_LATENCY] = "latency",
	[SEARCH_DEPTH] = "depth",
	[SEARCH_PEAKS] = "peaks",
	[SEARCH_WINDOW] = "window",
	[SEARCH_KNEE] = "knee",
	[SEARCH_SIZE] = "size",
	[SEARCH_LOAD] = "load",
	[SEARCH_ALIGN] = "alignment",
};

const uint32_t search_load_percents[] = { 10, 30, 50, 70, 90 };

/* @sizes is filled while the peaks are sought, and is searched for cliffs later. */
struct stages {
	struct search search;
	struct cliff_axis sizes;
};

static struct search_job alone(uint64_t size_bytes, uint64_t count, uint32_t runs)
{
	return (struct search_job){
		.size_bytes = size_bytes, .depth = 1, .queues = 1, .count = count, .runs = runs,
		.wants_latency = true,
	};
}

/* A disk moves nothing smaller than its block. */
static int find_latency(struct stages *stages)
{
	struct search *search = &stages->search;
	struct search_outcome outcome;
	struct search_job job;
	int err = -EDOM;

	for (uint64_t size = 64; size <= 4096 && err == -EDOM; size *= 8) {
		job = alone(size, ROUGH_COUNT, 1);
		job.is_rough = true;
		err = trial_run(search, &job, INFINITY, &outcome);
	}
	if (err)
		return err;
	job = alone(job.size_bytes, fmax(outcome.per_s * search->run_ns / NSEC_PER_SEC,
					 MIN_LATENCY_COUNT), search->runs);
	err = trial_run(search, &job, outcome.per_s, &outcome);
	if (err)
		return err;
	search->result->unloaded_ns = outcome.p50_ns;
	search->result->least_ns = outcome.least_ns;
	return 0;
}

/* Runs the size and the queues of @like at another depth, where its rate is expected. */
static int try_depth(struct search *search, struct search_peak like, uint32_t depth,
		     struct search_outcome *outcome)
{
	struct search_job job = trial_job(search, like.size_bytes, like.per_s);

	job.depth = depth;
	job.queues = like.queues;
	job.ample_depth = false;
	job.count = MAX(job.count, (uint64_t)depth * like.queues);
	return trial_run(search, &job, like.per_s, outcome);
}

/* By Little's law, a device that is not yet full does this many transfers a second. */
static double unsaturated(const struct search_result *result, uint32_t in_flight)
{
	return result->unloaded_ns ? 1e9 * in_flight / result->unloaded_ns : INFINITY;
}

static bool overlaps(const struct search_result *result)
{
	return result->ops.per_s * result->least_ns >= MIN_OVERLAP * NSEC_PER_SEC;
}

static int climb_depth(struct stages *stages)
{
	struct search *search = &stages->search;
	const struct search_result *result = search->result;
	uint32_t step = MIN(search->step, 4);

	for (uint32_t depth = step; depth <= SEARCH_MAX_DEPTH; depth *= step) {
		struct search_outcome outcome;
		struct search_peak like = result->ops;
		double before = like.per_s;
		int err;

		like.per_s *= step / 2;
		err = try_depth(search, like, depth, &outcome);
		if (err)
			return err == -EDOM ? 0 : err;
		/* A gain may be hidden by noise, so the queue must also be several times full. */
		if (outcome.depth < depth ||
		    (result->ops.per_s < GAIN * before &&
		     result->ops.per_s * 3 < unsaturated(result, depth)))
			break;
	}
	return 0;
}

/* Doubles the queues for as long as that helps the job that reached @peak. */
static int climb_queues(struct search *search, const struct search_peak *peak)
{
	while (peak->queues * 2 <= SEARCH_MAX_QUEUES) {
		struct search_result kept = *search->result;
		struct search_peak before = *peak;
		struct search_outcome outcome;
		struct search_job job;
		int err;

		search->queues = 1;
		job = trial_job(search, peak->size_bytes, peak->per_s);
		job.queues = 2 * before.queues;
		job.count = MAX(job.count, job.queues);
		err = trial_run(search, &job, peak->per_s, &outcome);
		if (err)
			return err == -EDOM ? 0 : err;
		if (outcome.queues > before.queues && outcome.per_s >= GAIN * before.per_s)
			continue;
		/* The peaks go to the fewest queues that reach them. */
		*search->result = kept;
		break;
	}
	return 0;
}

/* Repeats the job that reached @peak, with runs so long that their ends hardly count. */
static int hold_peak(struct search *search, const struct search_peak *peak)
{
	struct search longer = *search;
	struct search_outcome outcome;
	struct search_job job;

	longer.queues = peak->queues;
	longer.run_ns = fmax(search->run_ns, PEAK_LATENCIES * search->result->least_ns);
	job = trial_job(&longer, peak->size_bytes, peak->per_s);
	return trial_run(search, &job, peak->per_s, &outcome);
}

static int reach_peak(struct search *search, const struct search_peak *peak)
{
	int err = hold_peak(search, peak) ?: climb_queues(search, peak);

	search->queues = search->result->ops.queues;
	return err;
}

static int climb_sizes(struct stages *stages)
{
	struct search *search = &stages->search;
	struct cliff_axis *axis = &stages->sizes;
	uint64_t size = search->result->ops.size_bytes;
	double per_s = search->result->ops.per_s;
	/* When time is short, the search of the windows needs it more than the largest sizes do. */
	double longest_ns = (search->step > 4 ? 1 : LONGEST_TRANSFER) * search->run_ns;

	axis->size_bytes = size;
	while (NSEC_PER_SEC / per_s < longest_ns) {
		int err = cliff_measure(axis, size, per_s);
		const struct cliff_point *last = &axis->points[MAX(axis->nr_points, 1) - 1];
		uint64_t next = MIN(size * MIN(search->step, 4), SEARCH_MAX_SIZE);

		if (err || size == SEARCH_MAX_SIZE)
			return err == -EDOM ? 0 : err;
		/* While the rate has hardly fallen, the limit is on operations, and it may stay. */
		per_s = last->best;
		if (last->best < FULL_SHARE * FULL_SHARE * search->result->ops.per_s)
			per_s = trial_expected(search, next);
		size = next;
	}
	return 0;
}

static int find_peaks(struct stages *stages)
{
	struct search *search = &stages->search;
	int err = reach_peak(search, &search->result->ops) ?: climb_sizes(stages);

	search->result->has_bytes = !err;
	return err ?: reach_peak(search, &search->result->bytes);
}

/* The transfers must be large enough that the device sets their pace, and not the CPU. */
static uint64_t size_for_windows(const struct search_result *result)
{
	double enough_s = fmin(2 / result->ops.per_s, ENOUGH_TRANSFER_S);
	uint64_t size = MIN_WINDOW_SIZE;

	while (size < MAX_WINDOW_SIZE && size < enough_s * search_peak_bytes(result))
		size *= 2;
	return size;
}

static int search_windows(struct stages *stages)
{
	struct search *search = &stages->search;
	struct cliff_axis axis = { search, SEARCH_WINDOW, size_for_windows(search->result) };
	uint64_t last = search->device->max_window_bytes / axis.size_bytes * axis.size_bytes;
	double per_s = trial_expected(search, axis.size_bytes);
	uint32_t step = search->step;
	int err = 0;

	search->runs = MIN(search->runs, MAX_WINDOW_RUNS);
	axis.cover_count = per_s * trial_time_left_ns(search) / COVER_DIVISOR / NSEC_PER_SEC;
	for (uint64_t x = axis.size_bytes; x <= last; x = MIN(x * step, last)) {
		err = cliff_measure(&axis, x, per_s);
		if (err || x == last)
			break;
		per_s = axis.points[axis.nr_points - 1].best;
	}
	return err && (err != -EDOM || !axis.nr_points) ? err : cliff_find(&axis, last);
}

/* Little's law gives the least depth that could reach @peak, and a real loop may need more. */
static int find_knee(struct search *search, struct search_peak peak, uint32_t *knee)
{
	const struct search_result *result = search->result;
	double in_flight = 1 + search_delay_ns(result) * peak.per_s / NSEC_PER_SEC;
	/* Short runs lose one latency each, which the runs that reached the peak hardly did. */
	double enough = FULL_SHARE * peak.per_s / (1 + result->least_ns / search->run_ns);
	uint32_t depth = ceil(FULL_SHARE * in_flight / peak.queues);

	if (!overlaps(result))
		depth = 1;
	for (double step = KNEE_STEP; depth < peak.depth; step *= KNEE_STEP) {
		struct search_outcome outcome;
		int err = try_depth(search, peak, depth, &outcome);

		if (err)
			return err;
		if (outcome.per_s >= enough)
			break;
		depth = ceil(depth * step);
	}
	*knee = MIN(depth, peak.depth);
	return 0;
}

static int find_knees(struct stages *stages)
{
	struct search *search = &stages->search;
	struct search_result *result = search->result;

	return find_knee(search, result->ops, &result->knee_depth) ?:
	       find_knee(search, result->bytes, &result->bytes_depth);
}

/* A transfer is a window of its own size, so a cliff in the window would be found once more. */
static int search_sizes(struct stages *stages)
{
	struct search_result *result = stages->search.result;
	struct search_range *range = &result->ranges[SEARCH_SIZE];
	uint64_t last = SEARCH_MAX_SIZE;

	for (size_t i = 0; i < result->nr_cliffs; i++)
		if (result->cliffs[i].axis == SEARCH_WINDOW)
			last = MIN(last, result->cliffs[i].at_bytes);
	range->to_bytes = MIN(range->to_bytes, last);
	return cliff_find(&stages->sizes, last);
}

static int offer_loads(struct stages *stages)
{
	const uint32_t *percents = search_load_percents;
	struct search *search = &stages->search;
	struct search_result *result = search->result;
	struct search_peak peak = result->ops;

	for (size_t i = 0; i < SEARCH_MAX_LOADS; i += search->step > 4 ? 2 : 1) {
		struct search_job job = trial_job(search, peak.size_bytes, peak.per_s);
		struct search_outcome outcome;
		int err;

		job.load_percent = percents[i];
		job.load_per_s = fmax(round(peak.per_s * percents[i] / 100), 1);
		job.count = MAX(job.count * percents[i] / 100, LOAD_SAMPLES / job.runs);
		while (job.count / 2 >= MIN_LATENCY_COUNT &&
		       !trial_fits(search, &job, job.load_per_s, SEARCH_MAX_LOADS))
			job.count /= 2;
		job.wants_latency = true;
		err = trial_run(search, &job, job.load_per_s, &outcome);
		if (err)
			return err;
		result->loads[result->nr_loads++] = (struct search_load){
			percents[i], job.load_per_s, outcome.p50_ns, outcome.p99_ns, outcome.held,
		};
	}
	return 0;
}

static int search_alignments(struct stages *stages)
{
	static const uint64_t alignments[] = { SEARCH_ALIGNMENT, 64, 4, 1 };
	struct search *search = &stages->search;
	struct cliff_axis axis = {
		search, SEARCH_ALIGN, MAX(search->result->ops.size_bytes, ALIGN_SIZE),
	};

	for (size_t i = 0; i < ARRAY_SIZE(alignments); i++) {
		int err = cliff_measure(&axis, SEARCH_ALIGNMENT / alignments[i],
					trial_expected(search, axis.size_bytes));

		if (err && err != -EDOM)
			return err;
	}
	return axis.nr_points ? cliff_find(&axis, SEARCH_ALIGNMENT) : -EDOM;
}

/* @nr_jobs is about what the stage needs at a step of 4, with one cliff on each axis. */
static const struct {
	int (*run)(struct stages *stages);
	unsigned int nr_jobs;
} stage_table[] = {
	[SEARCH_LATENCY] = { find_latency, 2 },
	[SEARCH_DEPTH] = { climb_depth, 6 },
	[SEARCH_PEAKS] = { find_peaks, 20 },
	[SEARCH_WINDOW] = { search_windows, 36 },
	[SEARCH_KNEE] = { find_knees, 4 },
	[SEARCH_SIZE] = { search_sizes, 8 },
	[SEARCH_LOAD] = { offer_loads, 5 },
	[SEARCH_ALIGN] = { search_alignments, 12 },
};

static int run_stages(struct stages *stages)
{
	struct search *search = &stages->search;
	unsigned int nr_jobs = 0;

	for (size_t i = 0; i < SEARCH_NR_STAGES; i++)
		nr_jobs += stage_table[i].nr_jobs;
	for (search->stage = 0; search->stage < SEARCH_NR_STAGES; search->stage++) {
		int err;

		trial_pace(search, nr_jobs);
		nr_jobs -= stage_table[search->stage].nr_jobs;
		err = stage_table[search->stage].run(stages);
		search->result->done[search->stage] = !err;
		search->result->refused[search->stage] = err == -EDOM;
		/* The stages after the peaks need only those, and a shorter one may still fit. */
		if (err && ((err != -ETIME && err != -EDOM) || search->stage <= SEARCH_PEAKS))
			return err;
	}
	return 0;
}

int search_run(const struct search_device *device, uint64_t deadline_ns,
	       struct search_result *result)
{
	struct stages stages = {
		.search = { device, result, .deadline_ns = deadline_ns, .queues = 1 },
		.sizes = { &stages.search, SEARCH_SIZE },
	};
	int err;

	*result = (struct search_result){};
	err = run_stages(&stages);
	return err == -ETIME ? 0 : err;
}

double search_peak_ops(const struct search_result *result)
{
	return result->done[SEARCH_DEPTH] ? result->ops.per_s : NAN;
}

double search_peak_bytes(const struct search_result *result)
{
	return result->has_bytes ? result->bytes.per_s * result->bytes.size_bytes : NAN;
}

uint64_t search_delay_ns(const struct search_result *result)
{
	if (!result->done[SEARCH_DEPTH])
		return 0;
	if (!overlaps(result))
		return result->least_ns;
	return result->least_ns - NSEC_PER_SEC / result->ops.per_s;
}
