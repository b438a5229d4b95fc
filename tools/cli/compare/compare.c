// SPDX-License-Identifier: GPL-2.0
/* "dpuscope compare": prints each pair's change, and decides the exit status. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/compare/compare.h"
#include "results/profiled.h"

#define DEFAULT_THRESHOLD	0.05
/* With two runs, an interval can have hundreds of digits. */
#define MAX_SHOWN_CHANGE	1000

enum {
	ARG_THRESHOLD = ARG_OWN,
	ARG_STRICT,
	ARG_METRIC,
};

static const struct {
	const char *old;
	const char *new;
	const char *change;
	const char *verdict;
	const char *heading;
} metric_keys[NR_METRICS] = {
	[METRIC_RATE] = { "old_median_bytes_per_s", "new_median_bytes_per_s", "rate_change",
			  "rate_verdict", "RATE" },
	[METRIC_P50] = { "old_p50_ns", "new_p50_ns", "p50_change", "p50_verdict", "LAT P50" },
	[METRIC_P99] = { "old_p99_ns", "new_p99_ns", "p99_change", "p99_verdict", "LAT P99" },
};

static const char *verdict_of(const struct compare_judgement *j)
{
	static const char *const verdicts[] = {
		[VERDICT_UNKNOWN] = "too-few-runs", [VERDICT_NONE] = "within-noise",
		[VERDICT_GAIN] = "gain", [VERDICT_SMALL_LOSS] = "small-loss",
		[VERDICT_LOSS] = "loss",
	};

	return j->old_rounds && j->new_rounds ? verdicts[j->verdict] : "not-measured";
}

/* The JSON has every parameter. The table has those that vary. */
static void emit_parameters(struct comparison *c, const struct compare_job *job)
{
	struct parameters parameters;

	compare_job_parameters(job, &parameters);
	for (size_t i = 0; i < parameters_count(); i++) {
		const struct dpuscope_field *field = parameters_field(i);
		const struct parameter *value = &parameters.values[i];
		char heading[DPUSCOPE_NAME_LEN + 1] = "";
		struct units_text number;

		if (!strcmp(field->name, "size_bytes") || !strcmp(field->name, "direction"))
			continue;
		if (field->type == DPUSCOPE_FIELD_SWITCH)
			emit_bool(&c->e, field->name, NULL, !strcmp(value->word, "true"));
		else if (value->word)
			emit_string(&c->e, field->name, NULL, value->word);
		else
			emit_u64_if(&c->e, field->name, NULL, !isnan(value->number), value->number);
		for (size_t at = 0; field->key[at] && at < DPUSCOPE_NAME_LEN; at++)
			heading[at] = field->key[at] == '_' ? ' ' : toupper(field->key[at]);
		/* The heading RATE is that of the measured rate. */
		if (c->varied & 1U << i)
			emit_shown(&c->e, strcmp(heading, "RATE") ? heading : "OFFERED", "%s",
				   parameter_text(i, value, &number));
	}
}

static size_t count_runs(const struct compare_job *job)
{
	size_t nr = 0;

	for (size_t i = 0; i < job->nr_sources; i++)
		nr += job->sources[i].group->nr;
	return nr;
}

static void emit_job(struct comparison *c, const struct compare_job *old, bool show_runs)
{
	const struct compare_job *named = compare_is_csv(&c->old) ? old->other : old;
	const struct results_group *group = named->sources->group;
	struct emit *e = &c->e;

	emit_size(e, "size_bytes", group->json ? "SIZE" : "RUN BYTES", group->size_bytes);
	emit_string(e, "direction", group->json ? "DIRECTION" : NULL, group->direction);
	if (group->json)
		emit_parameters(c, named);
	emit_u64(e, "old_runs", NULL, count_runs(old));
	emit_u64(e, "new_runs", NULL, count_runs(old->other));
	if (show_runs)
		emit_shown(e, "RUNS", "%zu, %zu", count_runs(old), count_runs(old->other));
}

static void emit_figure(struct emit *e, const char *key, const char *label, enum metric metric,
			double value)
{
	if (metric == METRIC_RATE)
		emit_rate(e, key, label, value);
	else
		emit_time_if(e, key, label, value < 0x1p63, llround(value));
}

static void emit_change(struct emit *e, const struct rate_change *change)
{
	emit_real(e, "change", isnan(change->estimate) ? "CHANGE" : NULL, change->estimate, 0);
	if (!isnan(change->estimate))
		emit_shown(e, "CHANGE", "%+.1f%%", 100 * change->estimate);
	emit_string(e, "method", NULL, change->method);
	if (!change->method) {
		emit_null(e, "ci95_change", "95% CI");
		return;
	}
	emit_array(e, "ci95_change");
	emit_real(e, NULL, NULL, change->low, 0);
	emit_real(e, NULL, NULL, change->high, 0);
	emit_close(e);
	if (change->high < MAX_SHOWN_CHANGE)
		emit_shown(e, "95% CI", "%+.1f%% to %+.1f%%", 100 * change->low,
			   100 * change->high);
	else
		emit_shown(e, "95% CI", "%+.1f%% to over %+d%%", 100 * change->low,
			   100 * MAX_SHOWN_CHANGE);
}

static void emit_judgements(struct comparison *c, const struct compare_judgement *judgements)
{
	const struct compare_judgement *gate = &judgements[c->metric];
	struct emit *e = &c->e;

	emit_u64(e, "old_rounds", NULL, gate->old_rounds);
	emit_u64(e, "new_rounds", NULL, gate->new_rounds);
	emit_figure(e, NULL, "OLD", c->metric, gate->old);
	emit_figure(e, NULL, "NEW", c->metric, gate->new);
	emit_change(e, &gate->change);
	emit_string(e, "verdict", "VERDICT", verdict_of(gate));
	for (enum metric metric = 0; metric < NR_METRICS; metric++) {
		const struct compare_judgement *j = &judgements[metric];

		emit_figure(e, metric_keys[metric].old, NULL, metric, j->old);
		emit_figure(e, metric_keys[metric].new, NULL, metric, j->new);
		emit_real(e, metric_keys[metric].change, NULL, j->change.estimate, 0);
		emit_string(e, metric_keys[metric].verdict, NULL, verdict_of(j));
		if (j != gate && !isnan(j->change.estimate))
			emit_shown(e, metric_keys[metric].heading, "%s%+.1f%%",
				   j->verdict == VERDICT_LOSS ? "worse " : "",
				   100 * j->change.estimate);
	}
}

static bool has_rounds(const struct compare_side *side)
{
	return side->nr_files > 1 || side->files->has_rounds;
}

static int emit_pairs(struct comparison *c)
{
	bool by_runs = !compare_is_profile(&c->old) && c->metric == METRIC_RATE &&
		       !has_rounds(&c->old) && !has_rounds(&c->new);
	struct emit *e = &c->e;

	emit_table(e, "results");
	emit_stream(e);
	compare_for_each_job(job, &c->old) {
		struct compare_judgement judgements[NR_METRICS];
		int err;

		if (!job->other)
			continue;
		err = compare_judge(c, job, judgements);
		if (err)
			return err;
		emit_object(e, NULL);
		if (job->sources->group)
			emit_job(c, job, by_runs);
		if (!by_runs)
			emit_shown(e, "ROUNDS", "%zu, %zu", judgements[c->metric].old_rounds,
				   judgements[c->metric].new_rounds);
		emit_judgements(c, judgements);
		emit_close(e);
	}
	emit_close(e);
	return 0;
}

/* Emits the means of what each profile counts. Returns whether any of them has a rate. */
static bool emit_profiles(struct comparison *c, const struct compare_side *side, const char *key,
			  const char *label)
{
	double count = 0, bytes = 0;
	struct emit *e = &c->e;
	bool has_rate = false;

	for (size_t i = 0; i < side->nr_files; i++) {
		struct profiled program;

		profiled_read(&program, side->files[i].json);
		count += program.count / side->nr_files;
		bytes += program.bytes / side->nr_files;
		if (program.elapsed_bytes_per_s > 0 && !(program.active_bytes_per_s > 0))
			c->by_active_time = false;
		has_rate |= program.elapsed_bytes_per_s > 0 || program.active_bytes_per_s > 0;
	}
	emit_object(e, key);
	emit_u64(e, "profiles", NULL, side->nr_files);
	emit_real(e, "operations", NULL, round(count), 0);
	emit_real(e, "bytes", NULL, round(bytes), 0);
	emit_close(e);
	emit_shown(e, label, "%.0f operations and %s%s", count, units_bytes(bytes).text,
		   side->nr_files > 1 ? " in the mean profile" : "");
	return has_rate;
}

static void emit_programs(struct comparison *c)
{
	bool has_rate;

	c->by_active_time = true;
	has_rate = emit_profiles(c, &c->old, "old_program", "old");
	has_rate |= emit_profiles(c, &c->new, "new_program", "new");
	emit_string(&c->e, "rate_over", NULL,
		    !has_rate ? NULL : c->by_active_time ? "active" : "elapsed");
	if (has_rate)
		emit_shown(&c->e, "rate", "from the %s", c->by_active_time ?
			   "first post to the last completion" : "program's start to its exit");
	emit_gap(&c->e);
}

/* Gives the first reason for an exit status of 1, or leaves @why as it is. */
static void find_failure(const struct comparison *c, char *why, size_t size)
{
	static const char *const losses[NR_METRICS] = {
		"loss", "rise in p50 latency", "rise in p99 latency",
	};
	size_t nr_unpaired = c->old.nr_jobs + c->new.nr_jobs - 2 * c->nr_pairs;
	const char *metric = compare_metric_names[c->metric];
	size_t nr_losses = c->nr_verdicts[VERDICT_LOSS];

	if (compare_side_find_failure(&c->new, why, size))
		return;
	if (nr_losses)
		snprintf(why, size, "%s a %s%s of more than %g%%",
			 compare_subject(c, nr_losses, "show", "shows").text,
			 c->nr_unconfirmed ? "" : "significant ", losses[c->metric],
			 100 * c->threshold);
	else if (c->nr_lacking == c->nr_pairs)
		snprintf(why, size, "nothing could be judged: %s and %s do not both have a %s%s",
			 c->old.name, c->new.name, metric,
			 c->metric == METRIC_RATE ? "" : " latency");
	else if (!c->strict || compare_side_find_failure(&c->old, why, size))
		return;
	else if (nr_unpaired)
		snprintf(why, size, "--strict: %zu of %zu %s are missing from one file",
			 nr_unpaired, nr_unpaired + c->nr_pairs, c->varied ? "jobs" : "sizes");
	else if (c->nr_unused_profiles)
		snprintf(why, size, "--strict: there is no %s in %zu of the %zu profiles", metric,
			 c->nr_unused_profiles, c->old.nr_files + c->new.nr_files);
	else if (c->nr_lacking)
		snprintf(why, size, "--strict: %s no %s on one side or both",
			 compare_subject(c, c->nr_lacking, "have", "has").text, metric);
	else if (c->nr_unjudged)
		snprintf(why, size, "--strict: %s too few %s to judge",
			 compare_subject(c, c->nr_unjudged, "have", "has").text, compare_unit(c));
}

static int print_comparison(struct comparison *c, enum emit_format format)
{
	char failure[COMPARE_TEXT_LEN] = "";
	struct compare_text caveat;
	struct emit *e = &c->e;
	int err;

	emit_begin(e, stdout, format);
	emit_string(e, "old", NULL, c->old.name);
	emit_string(e, "new", NULL, c->new.name);
	emit_string(e, "metric", c->metric == METRIC_RATE ? NULL : "metric",
		    compare_metric_names[c->metric]);
	emit_real(e, "threshold", NULL, c->threshold, 0);
	emit_bool(e, "strict", NULL, c->strict);
	if (compare_is_profile(&c->old))
		emit_programs(c);
	err = emit_pairs(c);
	if (err) {
		emit_end(e);
		return err;
	}
	caveat = compare_caveat(c);
	emit_string(e, "caveat", NULL, caveat.text);
	if (caveat.text[0])
		emit_line(e, "%s", caveat.text);
	emit_bool(e, "regression", NULL, c->nr_verdicts[VERDICT_LOSS]);
	find_failure(c, failure, sizeof(failure));
	emit_string(e, "failure", NULL, failure);
	fflush(stdout);
	compare_warn(c);
	return emit_end(e) ?: failure[0] ? compare_fail(failure) : 0;
}

static int take_threshold(const char *text, double *threshold)
{
	char *end;

	*threshold = strtod(text, &end) / 100;
	if (end == text || end != text + strspn(text, "0123456789.") || *threshold >= 1 ||
	    (*end && strcmp(end, "%")))
		return error_usage("--threshold: '%s' is not a percentage below 100, such as 2.5%%",
				   text);
	return 0;
}

static int take_metric(const struct args *args, enum metric *metric)
{
	int index = args_choice(args, compare_metric_names, NR_METRICS);

	if (index < 0)
		return index;
	*metric = index;
	return 0;
}

static int compare_run(struct args *args)
{
	struct comparison c = { .threshold = DEFAULT_THRESHOLD };
	enum emit_format format = EMIT_TEXT;
	const char *names[2];
	int key, nr = 0, err = 0;

	while (!err && (key = args_next(args)) > 0) {
		if (key == ARG_THRESHOLD)
			err = take_threshold(args->value, &c.threshold);
		else if (key == ARG_METRIC)
			err = take_metric(args, &c.metric);
		else if (key == ARG_STRICT)
			c.strict = true;
		else if (key == ARG_JSON)
			format = EMIT_JSON;
		else if (nr < 2)
			names[nr++] = args->value;
		else
			err = args_unexpected(args);
	}
	if (err || key || nr < 2)
		return err ?: key ?:
		       error_usage("compare needs two files or directories, OLD and NEW");
	err = compare_side_load(&c.old, names[0]) ?: compare_side_load(&c.new, names[1]) ?:
	      compare_pair_up(&c) ?: print_comparison(&c, format);
	compare_side_free(&c.old);
	compare_side_free(&c.new);
	return err;
}

static const struct command_option options[] = {
	{ "metric", ARG_METRIC, "METRIC", "what can fail: rate, p50 or p99 (rate)" },
	{ "threshold", ARG_THRESHOLD, "PERCENT", "a significant loss past this fails (5%)" },
	{ "strict", ARG_STRICT, NULL, "so does a job that is missing or cannot be judged" },
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_compare = {
	.name = "compare",
	.summary = "show how rate and latency changed between two results",
	.usage = "OLD NEW [--metric METRIC] [--threshold PERCENT] [--strict] [--json]",
	.options = options,
	.details = "Each side is JSON from bench or profile, a times_TAG.csv, a bw_TAG.csv,\n"
		   "or a directory of repeats.\n",
	.run = compare_run,
};
