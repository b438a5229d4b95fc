// SPDX-License-Identifier: GPL-2.0
/* Sorts the runs and the latencies of a job into its rounds. */
#include "base/array.h"
#include "results/rounds.h"
#include "results/stats.h"
#include "results/support.h"

struct reading {
	double round;
	double value;
};

struct readings {
	struct reading *all;
	size_t nr;
};

static const struct {
	const char *key;
	const char *round_key;
	double min_samples;
} percentiles[NR_METRICS] = {
	[METRIC_P50] = { "p50", "p50_ns", 1 },
	[METRIC_P99] = { "p99", "p99_ns", SUPPORT_P99_SAMPLES },
};

int rounds_add(struct rounds *rounds, double value)
{
	double *last;

	if (!(value > 0) || !isfinite(value))
		return 0;
	last = array_append(&rounds->values, &rounds->nr, sizeof(*last));
	if (!last)
		return -ENOMEM;
	*last = value;
	return 0;
}

/* @item is what names the round. If it names none, the round is the first. */
static int add_reading(struct readings *readings, const struct member *item, double value)
{
	struct reading *last;

	if (!(value > 0))
		return 0;
	last = array_append(&readings->all, &readings->nr, sizeof(*last));
	if (!last)
		return -ENOMEM;
	*last = (struct reading){ fmax(member_number(item, "round"), 1), value };
	return 0;
}

static int read_rates(struct readings *readings, const struct member *result)
{
	int err = 0;

	member_for_each(run, member_of(result, "runs"))
		err = err ?: add_reading(readings, run, 1e9 * member_number(run, "bytes") /
					 member_number(run, "time_ns"));
	return err;
}

static int read_latencies(struct readings *readings, const struct member *result,
			  enum metric metric)
{
	const struct member *figures = member_of(result, "round_figures");
	size_t nr_rounds = member_length(figures);
	int err = 0;

	if (member_number(result, "latency_samples") <
	    percentiles[metric].min_samples * (nr_rounds ?: 1))
		return 0;
	if (nr_rounds < 2)
		return add_reading(readings, NULL, member_number(member_of(result, "latency_ns"),
								 percentiles[metric].key));
	member_for_each(round, figures)
		err = err ?: add_reading(readings, round,
					 member_number(round, percentiles[metric].round_key));
	return err;
}

static int by_round_and_value(const void *left, const void *right)
{
	const struct reading *a = left, *b = right;

	return (a->round > b->round) - (a->round < b->round) ?:
	       (a->value > b->value) - (a->value < b->value);
}

static int add_medians(struct rounds *rounds, struct reading *all, size_t nr)
{
	int err = 0;

	if (nr)
		qsort(all, nr, sizeof(*all), by_round_and_value);
	for (size_t first = 0, end = 0; first < nr && !err; first = end) {
		while (end < nr && all[end].round == all[first].round)
			end++;
		err = rounds_add(rounds, (all[(first + end - 1) / 2].value +
					  all[(first + end) / 2].value) / 2);
	}
	return err;
}

int rounds_add_group(struct rounds *rounds, const struct results *results,
		     const struct results_group *group, enum metric metric)
{
	struct readings readings = {};
	int err = 0;

	if (metric == METRIC_RATE && !results->has_rounds)
		return rounds_add(rounds, stats_median(group->rates, group->nr).median);
	for (size_t i = 0; i <= group->nr_repeats && !err; i++) {
		const struct member *result = i ? group->repeats[i - 1] : group->json;

		err = metric == METRIC_RATE ? read_rates(&readings, result) :
					      read_latencies(&readings, result, metric);
	}
	err = err ?: add_medians(rounds, readings.all, readings.nr);
	free(readings.all);
	return err;
}
