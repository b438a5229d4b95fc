/* SPDX-License-Identifier: GPL-2.0 */
/* A trial is one job of a search. This makes it long enough to count, and keeps it in budget. */
#ifndef DPUSCOPE_CLI_SURVEY_TRIAL_H
#define DPUSCOPE_CLI_SURVEY_TRIAL_H

#include "cli/survey/search.h"

/**
 * struct search - a search that is under way
 * @device: what it measures
 * @result: what it has found
 * @stage: what it is doing
 * @deadline_ns: when it must have ended
 * @overhead_ns: the time that a job takes besides its runs, on average
 * @run_ns: how long a run should take
 * @runs: the number of runs in a job
 * @step: the factor between the values that a stage tries first
 * @queues: the number of queues that gives the best rate
 * @upsets: how often a job's rate was far from what another job had shown to be possible
 */
struct search {
	const struct search_device *device;
	struct search_result *result;
	enum search_stage stage;
	uint64_t deadline_ns;
	double overhead_ns;
	double run_ns;
	uint32_t runs;
	uint32_t step;
	uint32_t queues;
	unsigned int upsets;
};

double trial_time_left_ns(const struct search *search);

/* Sets the length and number of runs, and the step, so that @nr_jobs fit in the time left. */
void trial_pace(struct search *search, unsigned int nr_jobs);

/* Returns the transfers a second that the peaks so far lead one to expect at a size. */
double trial_expected(const struct search *search, uint64_t size_bytes);

/* Returns a job that keeps the device busy for search->run_ns, if it runs at @per_s. */
struct search_job trial_job(const struct search *search, uint64_t size_bytes, double per_s);

/* Says whether there is time for @nr such jobs. */
bool trial_fits(const struct search *search, const struct search_job *job, double per_s,
		unsigned int nr);

/* Measures, and raises the peaks. Returns -ETIME if @job would end too late at @per_s. */
int trial_run(struct search *search, const struct search_job *job, double per_s,
	      struct search_outcome *outcome);

#endif
