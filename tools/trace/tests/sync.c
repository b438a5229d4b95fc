// SPDX-License-Identifier: GPL-2.0
/* Compares clocks whose true relation is known, over paths that are slow in one direction. */
#include <math.h>

#include "base/tests/unit.h"
#include "trace/sync.h"

#define HOUR_NS		(3600 * NSEC_PER_SEC)
#define STEP_NS		(250 * NSEC_PER_MSEC)

/* The far clock gains @ppm, and from @change_ns on, @later_ppm. */
struct world {
	double ppm;
	uint64_t change_ns;
	double later_ppm;
	uint64_t out_ns;
	uint64_t back_ns;
	uint64_t jitter_ns;
	struct sync sync;
};

static uint64_t far_at(const struct world *world, uint64_t ns)
{
	uint64_t early_ns = MIN(ns, world->change_ns ?: ns);

	return HOUR_NS + ns +
	       llround((early_ns * world->ppm + (ns - early_ns) * world->later_ppm) / 1e6);
}

static void make_trips(struct world *world, uint64_t end_ns)
{
	for (uint64_t ns = 0; ns <= end_ns; ns += STEP_NS) {
		uint64_t read_ns = ns + world->out_ns + drand48() * world->jitter_ns;
		struct sync_trip trip = {
			ns, far_at(world, read_ns),
			read_ns + world->back_ns + drand48() * world->jitter_ns,
		};

		sync_add(&world->sync, &trip);
	}
}

/* Returns the line for the time up to @end_ns, after checking that it keeps its stated error. */
static struct trace_sync fit(const struct world *world, uint64_t end_ns)
{
	struct trace_sync line;

	sync_fit(&world->sync, far_at(world, 0), far_at(world, end_ns), &line);
	for (uint64_t ns = 0; ns <= end_ns; ns += end_ns / 1000)
		assert_in_range(llabs((int64_t)(sync_convert(&line, far_at(world, ns)) - ns)), 0,
				line.error_ns);
	return line;
}

TEST(the_error_holds_whichever_way_is_slow)
{
	for (int i = 0; i < 100; i++) {
		struct world world = {
			.ppm = 400 * drand48() - 200, .out_ns = i % 2 ? 200000 : 10,
			.back_ns = i % 2 ? 10 : 200000, .jitter_ns = i % 3 * 3 * NSEC_PER_MSEC,
		};
		uint64_t end_ns = (1 + i * i) * NSEC_PER_SEC;
		struct trace_sync line;

		make_trips(&world, end_ns);
		line = fit(&world, end_ns);
		assert_true(fabs(line.drift_ppb - 1000 * world.ppm) <= line.drift_error_ppb + 1);
		assert_in_range(line.error_ns, 100000, 120000 + 2 * world.jitter_ns);
	}
}

TEST(the_two_ways_need_not_be_quick_in_the_same_trip)
{
	struct world world = { .ppm = 20 };

	for (uint64_t ns = 0; ns < 200 * STEP_NS; ns += STEP_NS) {
		uint64_t out_ns = ns / STEP_NS % 2 ? 10000 : 5000000;

		sync_add(&world.sync,
			 &(struct sync_trip){ ns, far_at(&world, ns + out_ns), ns + 5010000 });
	}
	assert_in_range(fit(&world, 199 * STEP_NS).error_ns, 10000, 60000);
}

TEST(a_day_gives_the_drift_and_takes_no_more_memory)
{
	struct world world = {
		.ppm = -37.5, .out_ns = 50000, .back_ns = 50000, .jitter_ns = 900000,
	};
	struct trace_sync line;

	make_trips(&world, 24 * HOUR_NS);
	line = fit(&world, 24 * HOUR_NS);
	assert_in_range(-line.drift_ppb, 37498, 37502);
	assert_in_range(line.error_ns, 50000, 200000);
	assert_int_equal(line.round_trips, 24 * HOUR_NS / STEP_NS + 1);
}

TEST(a_drift_that_changes_widens_the_error)
{
	struct world world = {
		.change_ns = 30 * NSEC_PER_SEC, .later_ppm = 500, .out_ns = 50000, .back_ns = 50000,
	};

	make_trips(&world, 60 * NSEC_PER_SEC);
	assert_in_range(fit(&world, 60 * NSEC_PER_SEC).error_ns, 3000000, 16000000);
}

TEST(the_error_grows_after_the_last_trip)
{
	struct world world = { .ppm = 90, .out_ns = 100000, .back_ns = 1000, .jitter_ns = 50000 };

	make_trips(&world, NSEC_PER_SEC);
	assert_true(fit(&world, 10 * NSEC_PER_SEC).error_ns >
		    9 * fit(&world, NSEC_PER_SEC).error_ns);
}

TEST(one_trip_bounds_nothing)
{
	struct sync sync = {};
	struct trace_sync line;

	sync_add(&sync, &(struct sync_trip){ 1000, 7, 3000 });
	sync_fit(&sync, 7, 1000, &line);
	assert_int_equal(line.error_ns, 0);
	assert_int_equal(sync_convert(&line, 107), 2100);
}

UNIT_MAIN(cmocka_unit_test(the_error_holds_whichever_way_is_slow),
	  cmocka_unit_test(the_two_ways_need_not_be_quick_in_the_same_trip),
	  cmocka_unit_test(a_day_gives_the_drift_and_takes_no_more_memory),
	  cmocka_unit_test(a_drift_that_changes_widens_the_error),
	  cmocka_unit_test(the_error_grows_after_the_last_trip),
	  cmocka_unit_test(one_trip_bounds_nothing))
