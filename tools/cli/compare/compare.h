/* SPDX-License-Identifier: GPL-2.0 */
/* "dpuscope compare" loads two sides, pairs their jobs, judges each pair and warns of doubts. */
#ifndef DPUSCOPE_CLI_COMPARE_COMPARE_H
#define DPUSCOPE_CLI_COMPARE_COMPARE_H

#include "output/emit.h"
#include "results/rounds.h"
#include "results/significance.h"

#define COMPARE_TEXT_LEN	1024

/* One job in one file. A profile has no @group, since the whole program is its only job. */
struct compare_source {
	const struct results *file;
	struct results_group *group;
};

/* One job in each file of a side that has it. @other is the same job on the other side. */
struct compare_job {
	const struct compare_source *sources;
	size_t nr_sources;
	struct compare_job *other;
};

/**
 * struct compare_side - OLD or NEW
 * @name: a file or a directory
 * @paths: the names of the files that were found
 * @nr_paths: the number of @paths
 * @files: those that could be read. All are of one kind
 * @nr_files: the number of @files, which is at least 1
 * @unread: says which file of a directory was left out first, and why; or is empty
 * @sources: what @jobs point into
 * @jobs: in the order in which the files have them
 * @nr_jobs: the number of @jobs
 */
struct compare_side {
	const char *name;
	char **paths;
	size_t nr_paths;
	struct results *files;
	size_t nr_files;
	char unread[COMPARE_TEXT_LEN];
	struct compare_source *sources;
	struct compare_job *jobs;
	size_t nr_jobs;
};

/**
 * struct compare_judgement - one metric of one pair
 * @old: the median, or NaN if that side lacks the metric
 * @new: likewise
 * @old_rounds: the rounds that have the metric
 * @new_rounds: likewise
 * @change: of the metric itself, so that a latency that rose has a positive change
 * @verdict: a latency that rose is a loss
 * @hides_loss: the change is a loss beyond the threshold, but the data cannot confirm it
 */
struct compare_judgement {
	double old;
	double new;
	size_t old_rounds;
	size_t new_rounds;
	struct rate_change change;
	enum verdict verdict;
	bool hides_loss;
};

/* How many pairs have something to be warned of, and the one whose change is greatest. */
struct compare_worst {
	size_t nr;
	const struct compare_job *job;
	double change;
};

/**
 * struct comparison - the whole command
 * @old: the side that is the reference
 * @new: the side that is judged
 * @metric: what decides the exit status
 * @threshold: a significant loss beyond this share fails
 * @strict: so does what is missing or cannot be judged
 * @varied: a bit for each parameter, but for size and direction, that varies within a side
 * @nr_pairs: the jobs that both sides have
 * @by_active_time: each profile with a rate has one from its first post to its last completion
 * @nr_verdicts: the pairs with each verdict on @metric
 * @nr_unconfirmed: the losses among them that have no interval
 * @nr_lacking: the pairs in which a side lacks @metric
 * @nr_unjudged: those, and the pairs with too few runs or rounds
 * @nr_unused_profiles: the profiles that lack @metric
 * @nr_one_round: the pairs in which a side has one round
 * @nr_by_runs: those of them in which both have
 * @hidden: the pairs that may hide a loss
 * @losses: for each metric, the pairs with a loss
 * @e: the output
 */
struct comparison {
	struct compare_side old;
	struct compare_side new;
	enum metric metric;
	double threshold;
	bool strict;
	uint32_t varied;
	size_t nr_pairs;
	bool by_active_time;
	size_t nr_verdicts[VERDICT_LOSS + 1];
	size_t nr_unconfirmed;
	size_t nr_lacking;
	size_t nr_unjudged;
	size_t nr_unused_profiles;
	size_t nr_one_round;
	size_t nr_by_runs;
	struct compare_worst hidden;
	struct compare_worst losses[NR_METRICS];
	struct emit e;
};

struct compare_text {
	char text[256];
};

extern const char *const compare_metric_names[NR_METRICS];

/* Declares @job, and sets it to each job of @side. */
#define compare_for_each_job(job, side) \
	for (struct compare_job *(job) = (side)->jobs; (job) < (side)->jobs + (side)->nr_jobs; \
	     (job)++)

static inline bool compare_is_profile(const struct compare_side *side)
{
	return side->files->is_profile;
}

static inline bool compare_is_csv(const struct compare_side *side)
{
	return !side->files->json;
}

/* @name is a file or a directory. Call compare_side_free() even after a failure. */
int compare_side_load(struct compare_side *side, const char *name);
void compare_side_free(struct compare_side *side);

/* Returns whether a file was left out, or is from a command that failed, and says why. */
bool compare_side_find_failure(const struct compare_side *side, char *why, size_t size);

/* Returns -ERANGE with the text @why, which may quote a file. */
int compare_fail(const char *why);

int compare_pair_up(struct comparison *c);
void compare_job_parameters(const struct compare_job *job, struct parameters *parameters);

/* Names a job by its size, its direction and the parameters that vary. */
struct compare_text compare_job_name(const struct comparison *c, const struct compare_job *job);

/* Returns "2 of 18 sizes", "2 of 96 jobs" or "the program", and then the verb that fits it. */
struct compare_text compare_subject(const struct comparison *c, size_t nr, const char *plural,
				    const char *singular);

/* Judges each metric of the pair whose old job is @job, and counts it. It uses up the runs. */
int compare_judge(struct comparison *c, const struct compare_job *job,
		  struct compare_judgement judgements[NR_METRICS]);

/* Returns what the intervals are over: "runs" or "rounds". */
const char *compare_unit(const struct comparison *c);

/* Returns a sentence if the comparison had only one round to go by, or else an empty text. */
struct compare_text compare_caveat(const struct comparison *c);

/* Emits the array "warnings", and prints each on stderr. Call it once all pairs are judged. */
void compare_warn(struct comparison *c);

#endif
