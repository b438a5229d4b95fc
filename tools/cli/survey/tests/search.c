// SPDX-License-Identifier: GPL-2.0
/* Searches model devices whose figures are planted, on a clock that only their jobs advance. */
#include <errno.h>
#include <math.h>

#include "base/tests/unit.h"
#include "base/util.h"
#include "cli/survey/search.h"

#define KIB	1024.0
#define MIB	(1024 * KIB)
#define US	1e3
#define MS	1e6

/**
 * struct model - a device that serves transfers in turn, and completes each a latency later
 * @latency_ns: that latency
 * @ops: the most transfers a second
 * @rate: the most bytes a second
 * @queue_ops: the most transfers a second of one queue, or 0
 * @round: the two limits add up, so that the bend between them is round
 * @reach: service takes twice as long in a larger window; or 0
 * @cache: the part of a window beyond this takes four times as long; or 0
 * @size_cliff: a larger transfer takes 1.6 times as long; or 0
 * @alignment: a transfer that is less aligned takes 1.5 times as long; or 0
 * @block: sizes that are no multiple of this are refused; or 0
 * @largest: larger sizes are refused; or 0
 * @no_load: an offered load is refused
 * @job_ns: the time to set up a job
 * @late_runs: the share of runs that something slows, by a factor of up to 3
 * @late_jobs: the share of jobs in which every run takes twice as long
 * @scatter: every job's time is multiplied by e to a random power between 0 and this
 * @fails_at: this job fails; or 0
 * @seed: of the noise
 * @now_ns: the clock
 * @nr_jobs: the jobs so far
 */
struct model {
	double latency_ns;
	double ops;
	double rate;
	double queue_ops;
	bool round;
	double reach;
	double cache;
	double size_cliff;
	uint64_t alignment;
	uint64_t block;
	uint64_t largest;
	bool no_load;
	double job_ns;
	double late_runs;
	double late_jobs;
	double scatter;
	unsigned int fails_at;
	unsigned short seed[3];
	double now_ns;
	unsigned int nr_jobs;
};

static double service_ns(const struct model *m, const struct search_job *job)
{
	double by_ops = 1e9 / m->ops, by_bytes = 1e9 * job->size_bytes / m->rate;
	double ns = m->round ? by_ops + by_bytes : fmax(by_ops, by_bytes);
	double span = fmax(job->window_bytes, job->size_bytes);

	if (m->reach && span > m->reach)
		ns *= 2;
	if (m->cache && job->window_bytes > m->cache)
		ns *= 4 - 3 * m->cache / job->window_bytes;
	if (m->size_cliff && job->size_bytes > m->size_cliff)
		ns *= 1.6;
	if (m->alignment && job->offset_bytes % m->alignment)
		ns *= 1.5;
	return m->queue_ops ? fmax(ns, 1e9 / m->queue_ops / job->queues) : ns;
}

static int measure(void *context, const struct search_job *job, struct search_outcome *outcome)
{
	struct model *m = context;
	double service = service_ns(m, job), alone = service + m->latency_ns;
	double gap = fmax(service, alone / job->depth / job->queues), load = 0;
	double factor = exp(m->scatter * erand48(m->seed));

	if (erand48(m->seed) < m->late_jobs)
		factor *= 2;
	assert_true(job->count && job->runs && job->depth && job->queues);
	assert_in_range(job->size_bytes, 1, SEARCH_MAX_SIZE);
	if ((m->block && (job->size_bytes % m->block || job->offset_bytes % 4)) ||
	    (m->largest && job->size_bytes > m->largest) || (m->no_load && job->load_per_s))
		return -EDOM;
	if (++m->nr_jobs == m->fails_at)
		return -EINTR;
	if (job->load_per_s) {
		load = fmin(job->load_per_s * service / 1e9, 0.99);
		gap = fmax(gap, 1e9 / job->load_per_s);
	}
	for (uint32_t run = 0; run < job->warmup + job->runs; run++) {
		double ns = (alone + (job->count - 1) * gap) * factor;

		ns *= 1 + (erand48(m->seed) < m->late_runs ? 2 : 0.02) * erand48(m->seed);
		outcome->run_ns += ns;
		if (run >= job->warmup)
			outcome->per_s = fmax(outcome->per_s, 1e9 * job->count / ns);
	}
	m->now_ns += m->job_ns + outcome->run_ns;
	outcome->depth = job->depth;
	outcome->queues = job->queues;
	outcome->least_ns = alone;
	outcome->p50_ns = (alone + service * load / (2 * (1 - load))) * factor;
	outcome->held = true;
	return 0;
}

static uint64_t now_ns(void *context)
{
	return ((struct model *)context)->now_ns;
}

static int try_search(struct model *m, double seconds, struct search_result *result)
{
	struct search_device device = { measure, now_ns, m, 256 << 20 };

	return search_run(&device, seconds * 1e9, result);
}

static struct search_result search(struct model *m, double seconds)
{
	struct search_result result;

	assert_int_equal(try_search(m, seconds, &result), 0);
	return result;
}

static bool near(double got, double planted, double share)
{
	return fabs(got / planted - 1) <= share;
}

static bool is_complete(const struct search_result *result)
{
	return !memchr(result->done, false, sizeof(result->done));
}

static double between(struct model *m, double low, double high)
{
	return low * pow(high / low, erand48(m->seed));
}

/* These are the values that the lab can resolve. Every other model has a reach. */
static struct model lab_model(unsigned int seed)
{
	struct model m = { .job_ns = 100 * MS, .seed = { seed, seed * 7, seed * 13 } };

	erand48(m.seed);
	m.latency_ns = between(&m, 1 * MS, 20 * MS);
	m.ops = between(&m, 500, 10000);
	m.rate = between(&m, 2 * MIB, 100 * MIB);
	m.reach = seed % 2 ? between(&m, 1 * MIB, 128 * MIB) : 0;
	return m;
}

static bool recovers(const struct model *m, const struct search_result *r)
{
	const struct search_cliff *cliff = r->cliffs;

	if (!near(search_delay_ns(r), m->latency_ns, 0.1) || !near(r->ops.per_s, m->ops, 0.1) ||
	    !near(search_peak_bytes(r), m->rate, 0.1))
		return false;
	if (!m->reach)
		return !r->nr_cliffs;
	return r->nr_cliffs == 1 && cliff->axis == SEARCH_WINDOW &&
	       near(cliff->at_bytes, m->reach, 0.25) && near(cliff->ratio, 2, 0.2);
}

static void describe(const struct model *m, const struct search_result *r)
{
	print_message("planted %.0f ns, %.0f/s, %.0f B/s, reach %.0f\n", m->latency_ns, m->ops,
		      m->rate, m->reach);
	print_message("found %ju, %.0f, %.0f, %zu cliffs, at %ju, ratio %.2f, in %.0f s\n",
		      search_delay_ns(r), r->ops.per_s,
		      search_peak_bytes(r), r->nr_cliffs, r->cliffs[0].at_bytes,
		      r->cliffs[0].ratio, m->now_ns / 1e9);
}

TEST(recovers_planted_values)
{
	for (unsigned int seed = 0; seed < 2000; seed++) {
		struct model m = lab_model(seed);
		struct search_result r = search(&m, 75);
		double knee = 1 + m.latency_ns * m.ops / 1e9;

		if (!recovers(&m, &r))
			describe(&m, &r);
		assert_true(recovers(&m, &r));
		assert_true(is_complete(&r));
		assert_in_range(r.knee_depth, 0.8 * knee, 1.3 * knee + 1);
		assert_int_equal(r.ops.queues, 1);
	}
}

TEST(recovers_them_on_a_busy_machine)
{
	unsigned int missed = 0;

	for (unsigned int seed = 0; seed < 2000; seed++) {
		struct model m = lab_model(seed);
		struct search_result r;

		m.late_runs = 0.2;
		m.late_jobs = 0.03;
		r = search(&m, 150);
		missed += !recovers(&m, &r);
	}
	assert_in_range(missed, 0, 20);
}

TEST(finds_no_cliff_in_noise)
{
	static const double scatters[] = { 0.02, 0.5, 1.4 };
	unsigned int found = 0;

	for (unsigned int seed = 0; seed < 3000; seed++) {
		struct model m = lab_model(seed);

		m.reach = 0;
		m.latency_ns = 300 * US;
		m.scatter = scatters[seed % 3];
		m.late_jobs = seed % 3 ? 0 : 0.5;
		found += search(&m, 75).nr_cliffs;
	}
	assert_in_range(found, 0, 15);
}

TEST(a_round_bend_is_no_cliff)
{
	for (double bend = 16; bend < 4 * MIB; bend *= 1.1) {
		struct model m = { 2 * US, 10e9 / bend, 10e9, .round = true, .job_ns = 5 * MS };

		assert_int_equal(search(&m, 30).nr_cliffs, 0);
		m.now_ns = 0;
		assert_int_equal(search(&m, 150).nr_cliffs, 0);
	}
}

static const struct search_cliff *only_cliff(const struct search_result *r, enum search_stage axis)
{
	const struct search_cliff *found = NULL;

	for (const struct search_cliff *c = r->cliffs; c < r->cliffs + r->nr_cliffs; c++) {
		if (c->axis != axis)
			continue;
		assert_null(found);
		found = c;
	}
	assert_non_null(found);
	return found;
}

TEST(finds_a_cliff_on_each_axis_of_a_fast_card)
{
	for (unsigned int seed = 0; seed < 300; seed++) {
		struct model m = { 2 * US, 20e6, 12e9, 3e6, .job_ns = 5 * MS, .seed = { seed, 1 } };
		struct search_result r;

		m.size_cliff = between(&m, 128 * KIB, 2 * MIB);
		m.reach = between(&m, 8 * MIB, 128 * MIB);
		m.alignment = 2 << seed % 8;
		r = search(&m, 75);
		assert_int_equal(r.ops.queues, 8);
		assert_true(near(r.ops.per_s, m.ops, 0.05));
		assert_int_equal(r.covered_bytes, 256 << 20);
		assert_true(near(only_cliff(&r, SEARCH_SIZE)->at_bytes, m.size_cliff, 0.125));
		assert_true(near(only_cliff(&r, SEARCH_SIZE)->ratio, 1.6, 0.05));
		assert_true(near(only_cliff(&r, SEARCH_WINDOW)->at_bytes, m.reach, 0.125));
		assert_int_equal(only_cliff(&r, SEARCH_ALIGN)->at_bytes, m.alignment);
	}
}

TEST(finds_a_cliff_that_only_operations_show)
{
	struct model m = { 2 * US, 5e6, 12e9, .size_cliff = 220, .job_ns = 5 * MS };
	struct search_result r = search(&m, 75);

	assert_int_equal(only_cliff(&r, SEARCH_SIZE)->at_bytes, 208);
}

TEST(a_cache_that_fades_is_one_cliff)
{
	for (double cache = MIB; cache < 100 * MIB; cache *= 1.07) {
		struct model m = { 2 * US, 5e6, 12e9, .cache = cache, .job_ns = 5 * MS };
		struct search_result r = search(&m, 75);

		assert_true(near(only_cliff(&r, SEARCH_WINDOW)->at_bytes, cache, 0.4));
	}
}

TEST(keeps_to_any_budget)
{
	for (unsigned int seed = 0; seed < 2000; seed++) {
		struct model m = lab_model(seed);
		double seconds = between(&m, 0.5, 100);
		struct search_result r = search(&m, seconds);

		assert_true(m.now_ns <= 1.05e9 * seconds + m.job_ns);
		/* What it had no time for is unknown, and not too low. */
		assert_true(isnan(search_peak_ops(&r)) || near(search_peak_ops(&r), m.ops, 0.2));
		assert_true(isnan(search_peak_bytes(&r)) ||
			    near(search_peak_bytes(&r), m.rate, 0.2));
		assert_true(!r.done[SEARCH_WINDOW] || r.nr_cliffs >= !!m.reach);
	}
}

TEST(recovers_a_card_with_few_operations)
{
	for (unsigned int seed = 0; seed < 300; seed++) {
		struct model m = lab_model(seed);
		struct search_result r;

		m.ops = between(&m, 100, 500);
		m.rate = between(&m, 1 * MIB, 20 * MIB);
		r = search(&m, 75);
		assert_true(recovers(&m, &r));
	}
}

TEST(recovers_most_in_half_a_minute)
{
	unsigned int missed = 0;

	for (unsigned int seed = 0; seed < 2000; seed++) {
		struct model m = lab_model(seed);
		struct search_result r = search(&m, 28);

		missed += !recovers(&m, &r);
	}
	assert_in_range(missed, 0, 40);
}

TEST(latency_rises_with_load)
{
	struct model m = { 2 * MS, 1000, 20 * MIB };
	struct search_result r = search(&m, 75);

	assert_int_equal(r.nr_loads, SEARCH_MAX_LOADS);
	assert_true(near(r.loads[2].per_s, 500, 0.05));
	assert_true(r.loads[4].p50_ns > 2 * r.loads[0].p50_ns);
}

TEST(goes_on_past_what_a_device_refuses)
{
	struct model m = { 80 * US, 500e3, 3e9, .block = 4096, .no_load = true,
			   .size_cliff = 20 * KIB };
	struct search_result r = search(&m, 75);

	assert_int_equal(r.ops.size_bytes, 4096);
	assert_int_equal(only_cliff(&r, SEARCH_SIZE)->at_bytes, 20 * KIB);
	assert_false(r.done[SEARCH_LOAD]);
	assert_true(r.done[SEARCH_ALIGN]);
	assert_int_equal(r.ranges[SEARCH_ALIGN].from_bytes, 4);
}

TEST(claims_only_what_it_searched)
{
	struct model small = { 2 * MS, 1000, 20 * MIB, .largest = 128 };
	struct model near_reach = { 2 * MS, 1000, 20 * MIB, .reach = MIB };
	struct search_result r = search(&small, 75);

	assert_true(r.refused[SEARCH_WINDOW] && !r.done[SEARCH_WINDOW]);
	assert_true(r.refused[SEARCH_ALIGN] && !r.done[SEARCH_ALIGN]);
	assert_true(r.done[SEARCH_LOAD]);
	assert_int_equal(search(&near_reach, 75).ranges[SEARCH_SIZE].to_bytes, MIB);
}

TEST(an_error_keeps_what_was_found)
{
	struct model whole = lab_model(1);
	struct search_result r = search(&whole, 75);

	for (unsigned int job = 1; job <= whole.nr_jobs; job++) {
		struct model m = lab_model(1);

		m.fails_at = job;
		assert_int_equal(try_search(&m, 75, &r), -EINTR);
		assert_int_equal(m.nr_jobs, job);
		assert_false(is_complete(&r));
		assert_int_equal(!!r.unloaded_ns, job > 2);
	}
	assert_true(recovers(&whole, &r));
}

UNIT_MAIN(cmocka_unit_test(recovers_planted_values),
	  cmocka_unit_test(recovers_them_on_a_busy_machine),
	  cmocka_unit_test(finds_no_cliff_in_noise),
	  cmocka_unit_test(a_round_bend_is_no_cliff),
	  cmocka_unit_test(finds_a_cliff_on_each_axis_of_a_fast_card),
	  cmocka_unit_test(finds_a_cliff_that_only_operations_show),
	  cmocka_unit_test(a_cache_that_fades_is_one_cliff),
	  cmocka_unit_test(keeps_to_any_budget),
	  cmocka_unit_test(recovers_a_card_with_few_operations),
	  cmocka_unit_test(recovers_most_in_half_a_minute),
	  cmocka_unit_test(latency_rises_with_load),
	  cmocka_unit_test(goes_on_past_what_a_device_refuses),
	  cmocka_unit_test(claims_only_what_it_searched),
	  cmocka_unit_test(an_error_keeps_what_was_found))
