/* SPDX-License-Identifier: GPL-2.0 */
/* Finds which jobs of a grid are to run, and runs them in rounds. */
#ifndef DPUSCOPE_CLI_BENCH_SCHEDULE_H
#define DPUSCOPE_CLI_BENCH_SCHEDULE_H

#include "cli/bench/bench.h"

/**
 * struct schedule - what is left of a grid
 * @bench: the session, which holds the grid, the jobs that have run and those that are skipped
 * @places: for each index, its job's place in bench->jobs plus one; 0 if none; or SCHEDULE_SKIPPED
 * @nr_jobs: the jobs that are not skipped
 * @nr_results: their results, of which a job in both directions has two
 * @nr_steps: the rounds of jobs that this command has to run
 * @nr_done: how many of those it has run
 * @estimated_ns: how long all of them may take, or NaN
 * @start_ns: when the first began
 */
struct schedule {
	struct bench *bench;
	uint32_t *places;
	size_t nr_jobs;
	size_t nr_results;
	size_t nr_steps;
	size_t nr_done;
	double estimated_ns;
	uint64_t start_ns;
};

#define SCHEDULE_SKIPPED	UINT32_MAX

/*
 * Skips the jobs that their engine is known not to do, and reserves the buffer for the rest. It
 * returns -EUSAGE if none is left, and for any such job if nothing but the size varies.
 */
int schedule_plan(struct schedule *schedule, struct bench *bench);

/* Prints the number of jobs and their time. */
int schedule_print(const struct schedule *schedule);

/* Runs what is missing. Whatever it returns, bench->jobs is then in the grid's order. */
int schedule_run(struct schedule *schedule);

void schedule_free(struct schedule *schedule);

#endif
