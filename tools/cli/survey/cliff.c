// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/util.h"
#include "cli/survey/cliff.h"

/* Bisection ends when the two sides differ by this part of the lower. */
#define NARROW			8
/* A fall that takes more than this factor is a slope. */
#define WIDEST			2
/* Falls within this factor of a cliff are a part of it. */
#define APART			3
/* A run that cannot cover its window uses at least this many places, from all over it. */
#define MIN_PLACES		32
/* A side is steady if this many of its jobs came within this share of its best. */
#define STEADY_JOBS		3
#define STEADY_SHARE		0.95
#define MIN_PAIRS		2
#define MAX_PAIRS		7
#define SIZE_GRAIN		16

/* The points from @fast to @slow, and by what factor the rate falls between them. */
struct fall {
	struct cliff_point *fast;
	struct cliff_point *slow;
	double ratio;
};

static struct search_job job_at(const struct cliff_axis *axis, uint64_t x, double per_s)
{
	struct search_job job;

	if (axis->stage == SEARCH_SIZE)
		return trial_job(axis->search, x, per_s);
	/* Jobs on the other axes differ in nothing else, so that their rates can be compared. */
	job = trial_job(axis->search, axis->size_bytes,
			trial_expected(axis->search, axis->size_bytes));
	if (axis->stage == SEARCH_ALIGN) {
		job.offset_bytes = SEARCH_ALIGNMENT / x % SEARCH_ALIGNMENT;
		return job;
	}
	job.window_bytes = x;
	job.warmup = 1;
	job.count = MAX(job.count, MIN_PLACES);
	if (x / job.size_bytes <= axis->cover_count)
		job.count = MAX(job.count, x / job.size_bytes);
	return job;
}

static uint64_t bytes_at(const struct cliff_axis *axis, uint64_t x)
{
	return axis->stage == SEARCH_ALIGN ? SEARCH_ALIGNMENT / x : x;
}

static void note_range(const struct cliff_axis *axis, const struct search_job *job, uint64_t x)
{
	struct search_result *result = axis->search->result;
	struct search_range *range = &result->ranges[axis->stage];
	uint64_t bytes = bytes_at(axis, x);

	range->from_bytes = MIN(range->from_bytes ?: bytes, bytes);
	range->to_bytes = MAX(range->to_bytes, bytes);
	if (job->count * job->size_bytes >= job->window_bytes)
		result->covered_bytes = MAX(result->covered_bytes, job->window_bytes);
}

static struct cliff_point *point_at(struct cliff_axis *axis, uint64_t x)
{
	struct cliff_point *point = axis->points, *end = point + axis->nr_points;

	while (point < end && point->x < x)
		point++;
	if (point < end && point->x == x)
		return point;
	memmove(point + 1, point, (end - point) * sizeof(*point));
	*point = (struct cliff_point){ .x = x };
	axis->nr_points++;
	return point;
}

static int sample(struct cliff_axis *axis, uint64_t x, double *per_s)
{
	struct search_job job = job_at(axis, x, *per_s);
	struct search_outcome outcome;
	struct cliff_point *point;
	int err;

	if (axis->nr_points == CLIFF_MAX_POINTS)
		return -ETIME;
	err = trial_run(axis->search, &job, *per_s, &outcome);
	if (err)
		return err;
	note_range(axis, &job, x);
	point = point_at(axis, x);
	*per_s = outcome.per_s;
	if (point->best &&
	    fmax(*per_s, point->best) > SEARCH_CLIFF_RATIO * fmin(*per_s, point->best))
		axis->search->upsets++;
	if (point->nr_samples < CLIFF_MAX_SAMPLES)
		point->samples[point->nr_samples++] = *per_s;
	point->best = fmax(point->best, *per_s);
	return 0;
}

int cliff_measure(struct cliff_axis *axis, uint64_t x, double per_s)
{
	return sample(axis, x, &per_s);
}

/*
 * Larger transfers are fewer a second on any device. So a size is judged against what the peaks
 * lead one to expect, in which the bend from the one limit to the other is no fall.
 */
static double handicap(const struct cliff_axis *axis, const struct cliff_point *fast,
		       const struct cliff_point *slow)
{
	if (axis->stage != SEARCH_SIZE)
		return 1;
	return trial_expected(axis->search, fast->x) / trial_expected(axis->search, slow->x);
}

static bool is_narrow(const struct fall *fall)
{
	return fall->slow->x - fall->fast->x <= fall->fast->x / NARROW;
}

/* A real bend is round. Over a wide step, only a fall in bytes a second is surely not the bend. */
static double strict_handicap(const struct cliff_axis *axis, const struct fall *fall)
{
	if (axis->stage == SEARCH_SIZE && !is_narrow(fall))
		return (double)fall->slow->x / fall->fast->x;
	return handicap(axis, fall->fast, fall->slow);
}

/* A larger window or a worse alignment does not bring the rate back. If it did, that was noise. */
static struct fall fall_of(const struct cliff_axis *axis, struct cliff_point *fast,
			   struct cliff_point *slow)
{
	const struct cliff_point *end = axis->points + axis->nr_points;
	double beyond = slow->best;

	for (const struct cliff_point *p = slow; axis->stage != SEARCH_SIZE && p < end; p++)
		beyond = fmax(beyond, p->best);
	return (struct fall){ fast, slow, fast->best / beyond / handicap(axis, fast, slow) };
}

/* Returns a round value between the two sides, or 0 if they are close enough. */
static uint64_t middle_of(const struct cliff_axis *axis, const struct fall *fall)
{
	uint64_t low = fall->fast->x, high = fall->slow->x, middle = low;
	uint64_t grain = axis->stage == SEARCH_SIZE ? SIZE_GRAIN : axis->size_bytes;

	if (fall->fast->is_whole || is_narrow(fall))
		return 0;
	while (4.0 * middle * middle <= (double)low * high)
		middle *= 2;
	if (middle == low && axis->stage != SEARCH_ALIGN)
		middle = (low + high) / 2 / grain * grain;
	return middle > low ? middle : 0;
}

/* Finds the greatest fall between neighbours that bisection can narrow. */
static struct fall find_wide(struct cliff_axis *axis, const struct cliff_point *end)
{
	struct fall found = {};

	for (struct cliff_point *fast = axis->points; fast + 1 < end; fast++) {
		struct fall fall = fall_of(axis, fast, fast + 1);

		if (!fast->is_judged && fall.ratio >= SEARCH_CLIFF_RATIO &&
		    fall.ratio > found.ratio && middle_of(axis, &fall))
			found = fall;
	}
	return found;
}

static double width_of(const struct fall *fall)
{
	return (double)fall->slow->x / fall->fast->x;
}

/* Finds the narrowest fall that could be a cliff. It may span several points. */
static struct fall find_steep(struct cliff_axis *axis, const struct cliff_point *end)
{
	struct fall found = {};

	for (struct cliff_point *fast = axis->points; fast < end; fast++) {
		for (struct cliff_point *slow = fast + 1;
		     slow < end && !slow[-1].is_judged && slow->x <= WIDEST * fast->x; slow++) {
			struct fall fall = fall_of(axis, fast, slow);

			fall.ratio *= handicap(axis, fast, slow) / strict_handicap(axis, &fall);
			if (fall.ratio >= SEARCH_CLIFF_RATIO &&
			    (!found.fast || width_of(&fall) < width_of(&found)))
				found = fall;
		}
	}
	return found;
}

static int bisect(struct cliff_axis *axis, const struct fall *fall)
{
	uint64_t x = middle_of(axis, fall);
	double per_s = fall->fast->best;
	int err;

	if (axis->stage == SEARCH_SIZE)
		per_s *= trial_expected(axis->search, x) /
			 trial_expected(axis->search, fall->fast->x);
	err = cliff_measure(axis, x, per_s);
	if (err != -EDOM)
		return err;
	fall->fast->is_whole = true;
	return 0;
}

/* On a machine that has proved unsteady, jobs may agree by chance, so more of them must. */
static bool is_steady(const struct search *search, const struct cliff_point *point)
{
	unsigned int close = 0;

	for (unsigned int i = 0; i < point->nr_samples; i++)
		close += point->samples[i] >= STEADY_SHARE * point->best;
	return close >= STEADY_JOBS + search->upsets;
}

static int compare_rates(const void *a, const void *b)
{
	const double *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

/*
 * Measures the two sides afresh, in turn. The fall is a cliff if both sides are steady, or if
 * all the fast jobs but one beat every slow job by the ratio. *@ratio is 0 if it is no cliff.
 */
static int confirm(struct cliff_axis *axis, const struct fall *fall, double *ratio)
{
	double fast[MAX_PAIRS], slow[MAX_PAIRS], allowed = strict_handicap(axis, fall);
	double needed = SEARCH_CLIFF_RATIO * allowed;

	*ratio = 0;
	for (unsigned int nr = 1; nr <= MAX_PAIRS; nr++) {
		unsigned int last = nr - 1;
		int err;

		fast[last] = fall->fast->best;
		slow[last] = fall->slow->best;
		err = sample(axis, fall->slow->x, &slow[last]);
		if (err || fall->fast->best < needed * fall->slow->best)
			return err;
		err = sample(axis, fall->fast->x, &fast[last]);
		if (err)
			return err;
		qsort(fast, nr, sizeof(*fast), compare_rates);
		qsort(slow, nr, sizeof(*slow), compare_rates);
		if (nr > MIN_PAIRS && fast[last] < needed * slow[last])
			return 0;
		if (nr < MIN_PAIRS || fast[last] < needed * slow[last])
			continue;
		if ((is_steady(axis->search, fall->fast) && is_steady(axis->search, fall->slow)) ||
		    (nr == MAX_PAIRS && fast[1] >= needed * slow[last])) {
			*ratio = fast[last] / slow[last] / allowed;
			break;
		}
	}
	return 0;
}

static void add_cliff(struct cliff_axis *axis, const struct fall *fall, double ratio)
{
	struct search_result *result = axis->search->result;
	struct cliff_point *end = axis->points + axis->nr_points;

	if (result->nr_cliffs < SEARCH_MAX_CLIFFS)
		result->cliffs[result->nr_cliffs++] = (struct search_cliff){
			.axis = axis->stage,
			.at_bytes = bytes_at(axis, fall->fast->x),
			.slow_bytes = bytes_at(axis, fall->slow->x),
			.size_bytes = axis->stage == SEARCH_SIZE ? fall->fast->x : axis->size_bytes,
			.ratio = ratio,
		};
	for (struct cliff_point *point = axis->points; point + 1 < end; point++)
		if (APART * point[1].x > fall->fast->x && point->x < APART * fall->slow->x)
			point->is_judged = true;
}

static int judge(struct cliff_axis *axis, const struct fall *fall)
{
	double ratio;
	int err = confirm(axis, fall, &ratio);

	if (err && err != -EDOM)
		return err;
	if (ratio)
		add_cliff(axis, fall, ratio);
	/* If the slow side has turned out to be fast, the fall may lie further on. */
	else if (fall->fast->best < SEARCH_CLIFF_RATIO * strict_handicap(axis, fall) *
				    fall->slow->best)
		return 0;
	for (struct cliff_point *point = fall->fast; point < fall->slow; point++)
		point->is_judged = true;
	return 0;
}

/* When time is short, a rough place that is confirmed is worth more than an exact guess. */
static bool has_time_to_bisect(const struct cliff_axis *axis, const struct fall *fall)
{
	struct search_job job = job_at(axis, fall->slow->x, fall->slow->best);

	return trial_fits(axis->search, &job, fall->slow->best, 2 * MIN_PAIRS);
}

static int advance(struct cliff_axis *axis, uint64_t last_x, bool *finished)
{
	const struct cliff_point *end = axis->points;
	struct fall wide, steep;

	while (end < axis->points + axis->nr_points && end->x <= last_x)
		end++;
	wide = find_wide(axis, end);
	steep = find_steep(axis, end);
	*finished = !wide.fast && !steep.fast;
	if (steep.fast && (!wide.fast || !has_time_to_bisect(axis, &steep)))
		return judge(axis, &steep);
	return wide.fast ? bisect(axis, &wide) : 0;
}

/* Counts the points that were much slower than one which can only be harder. */
static unsigned int count_dips(const struct cliff_axis *axis)
{
	unsigned int dips = 0;
	double beyond = 0;

	for (size_t i = axis->nr_points; i-- && axis->stage != SEARCH_SIZE;) {
		dips += SEARCH_CLIFF_RATIO * axis->points[i].best < beyond;
		beyond = fmax(beyond, axis->points[i].best);
	}
	return dips;
}

int cliff_find(struct cliff_axis *axis, uint64_t last_x)
{
	bool finished = false;
	int err = 0;

	axis->search->upsets += count_dips(axis);
	while (!err && !finished)
		err = advance(axis, last_x, &finished);
	return err;
}
