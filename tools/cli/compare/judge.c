// SPDX-License-Identifier: GPL-2.0
/* Judges the change in a pair's rate and latency, by rounds if a side has several. */
#include <stdlib.h>
#include <string.h>

#include "cli/compare/compare.h"
#include "results/profiled.h"
#include "results/stats.h"

/* One figure on each side has no interval. It is a loss if it is this many times as bad. */
#define PLAIN_LOSS_FACTOR	2
#define ENOUGH_ROUNDS		6

const char *const compare_metric_names[NR_METRICS] = {
	[METRIC_RATE] = "rate", [METRIC_P50] = "p50", [METRIC_P99] = "p99",
};

static double figure_of_profile(const struct comparison *c, const struct results *file,
				enum metric metric)
{
	struct profiled program;

	profiled_read(&program, file->json);
	if (metric != METRIC_RATE)
		return metric == METRIC_P50 ? program.p50_ns : program.p99_ns;
	return c->by_active_time ? program.active_bytes_per_s : program.elapsed_bytes_per_s;
}

static int gather(const struct comparison *c, const struct compare_job *job, enum metric metric,
		  struct rounds *rounds)
{
	int err = 0;

	for (size_t i = 0; i < job->nr_sources && !err; i++) {
		const struct compare_source *source = &job->sources[i];

		if (source->group)
			err = rounds_add_group(rounds, source->file, source->group, metric);
		else
			err = rounds_add(rounds, figure_of_profile(c, source->file, metric));
	}
	return err;
}

/* Returns the change with the sign that it would have for a rate. */
static struct rate_change as_gain(struct rate_change change, enum metric metric)
{
	if (metric == METRIC_RATE)
		return change;
	return (struct rate_change){ -change.estimate, -change.high, -change.low, change.method };
}

static bool is_plain_loss(const struct compare_judgement *j, enum metric metric)
{
	return (metric == METRIC_RATE ? j->old / j->new : j->new / j->old) >= PLAIN_LOSS_FACTOR;
}

/* Commands drift apart by more than their rounds show, and the threshold allows for that. */
static bool is_surely_large(const struct comparison *c, struct log_rates old,
			    struct log_rates new, enum metric metric)
{
	struct rate_change alone = significance_measure(old, new, 1, SIGNIFICANCE_ROUNDS);

	return as_gain(alone, metric).high < -c->threshold;
}

/* This replaces the values of both sides with their logarithms. */
static void judge_values(const struct comparison *c, struct compare_judgement *j,
			 enum metric metric, struct rounds old, struct rounds new,
			 enum significance_unit unit)
{
	struct log_rates was = significance_prepare(old.values, old.nr);
	struct log_rates is = significance_prepare(new.values, new.nr);
	struct rate_change gain;
	bool is_large, has_few;

	j->change = significance_measure(was, is, c->nr_pairs, unit);
	gain = as_gain(j->change, metric);
	is_large = gain.estimate < -c->threshold;
	j->verdict = significance_judge(&gain, c->threshold);
	if (j->verdict == VERDICT_LOSS && unit == SIGNIFICANCE_ROUNDS &&
	    !is_surely_large(c, was, is, metric))
		j->verdict = VERDICT_SMALL_LOSS;
	if (!gain.method && unit == SIGNIFICANCE_ROUNDS && is_large && is_plain_loss(j, metric))
		j->verdict = VERDICT_LOSS;
	/* Student's t serves when the values are too few for ranks, and can be very wide. */
	if (unit == SIGNIFICANCE_RUNS)
		has_few = !gain.method || !strcmp(gain.method, "t");
	else
		has_few = old.nr < ENOUGH_ROUNDS || new.nr < ENOUGH_ROUNDS;
	j->hides_loss = is_large && has_few && j->verdict != VERDICT_LOSS;
}

static struct rounds runs_of(const struct compare_job *job)
{
	return (struct rounds){ job->sources->group->rates, job->sources->group->nr };
}

static int judge_metric(const struct comparison *c, const struct compare_job *job,
			enum metric metric, struct compare_judgement *j)
{
	struct rounds old = {}, new = {};
	int err = gather(c, job, metric, &old) ?: gather(c, job->other, metric, &new);

	*j = (struct compare_judgement){
		.old = stats_median(old.values, old.nr).median,
		.new = stats_median(new.values, new.nr).median,
		.old_rounds = old.nr,
		.new_rounds = new.nr,
		.change = { NAN, NAN, NAN },
	};
	if (!err && old.nr == 1 && new.nr == 1 && metric == METRIC_RATE && job->sources->group)
		judge_values(c, j, metric, runs_of(job), runs_of(job->other), SIGNIFICANCE_RUNS);
	else if (!err && old.nr && new.nr)
		judge_values(c, j, metric, old, new, SIGNIFICANCE_ROUNDS);
	free(old.values);
	free(new.values);
	return err;
}

static void count_worst(struct compare_worst *worst, const struct compare_job *job, double change)
{
	if (!worst->nr++ || fabs(change) > fabs(worst->change)) {
		worst->job = job;
		worst->change = change;
	}
}

int compare_judge(struct comparison *c, const struct compare_job *job,
		  struct compare_judgement judgements[NR_METRICS])
{
	const struct compare_judgement *gate = &judgements[c->metric];
	bool lacks;

	for (enum metric metric = 0; metric < NR_METRICS; metric++) {
		int err = judge_metric(c, job, metric, &judgements[metric]);

		if (err)
			return err;
		if (judgements[metric].verdict == VERDICT_LOSS)
			count_worst(&c->losses[metric], job, judgements[metric].change.estimate);
	}
	lacks = !gate->old_rounds || !gate->new_rounds;
	c->nr_verdicts[gate->verdict]++;
	c->nr_unconfirmed += gate->verdict == VERDICT_LOSS && !gate->change.method;
	c->nr_lacking += lacks;
	c->nr_unjudged += gate->verdict == VERDICT_UNKNOWN || gate->hides_loss;
	if (compare_is_profile(&c->old))
		c->nr_unused_profiles = job->nr_sources + job->other->nr_sources -
					gate->old_rounds - gate->new_rounds;
	c->nr_one_round += !lacks && (gate->old_rounds == 1 || gate->new_rounds == 1);
	c->nr_by_runs += gate->old_rounds == 1 && gate->new_rounds == 1;
	if (gate->hides_loss)
		count_worst(&c->hidden, job, gate->change.estimate);
	return 0;
}
