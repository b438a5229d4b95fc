// SPDX-License-Identifier: GPL-2.0
/* "dpuscope compare": pairs the sizes of two files of results, and judges each change of rate. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/report/report.h"
#include "common/params.h"
#include "results/results.h"
#include "results/significance.h"
#include "results/stats.h"

#define DEFAULT_THRESHOLD	0.05
#define FAILURE_LEN		1024

enum {
	ARG_THRESHOLD = ARG_OWN,
	ARG_STRICT,
};

struct pair {
	struct results_group *old;
	struct results_group *new;
	struct rate_change change;
};

struct comparison {
	struct results old;
	struct results new;
	double threshold;
	bool strict;
	struct pair *pairs;
	size_t nr_pairs;
	size_t nr_verdicts[VERDICT_LOSS + 1];
	/* These count the sizes that only one file has, and those with too few runs. */
	size_t nr_unpaired;
	size_t nr_unjudged;
	/* This is the first reason for an exit status of 1, or empty. */
	char failure[FAILURE_LEN];
	struct emit e;
};

/* The date and the command line are left out: they always differ. */
static const char *const document_fields[] = {
	"device", "engine", "path", "emulated", "worker_cpus",
	"environment/tool_version", "environment/module_version", "environment/kernel",
	"environment/hostname", "environment/machine", "environment/cpu", "environment/cpus",
	"environment/page_bytes", "environment/numa_nodes", "environment/device_numa_node",
	"environment/pci_id", "environment/iommu", "environment/agent/version",
	"environment/agent/machine", "environment/agent/page_bytes",
	"buffer/numa_node", "buffer/bounced",
	"link/gen", "link/lanes", "link/mps_bytes", "link/mrrs_bytes", "link/port_bits_per_s",
};

static const char *const connection_fields[] = {
	"path_mtu_bytes", "host_relaxed_ordering", "dpu_relaxed_ordering", "retransmissions",
};

static __printf(2, 3) void warn(struct comparison *c, const char *fmt, ...)
{
	char text[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	emit_string(&c->e, NULL, NULL, text);
	report_warn(text);
}

static bool warn_if_differs(struct comparison *c, const char *name, const char *was, const char *is)
{
	if (!strcmp(was ?: "unknown", is ?: "unknown"))
		return false;
	warn(c, "%s differs: it was %s, and is %s", name, was ?: "unknown", is ?: "unknown");
	return true;
}

/* Warns once. A result that lacks the member, being older than it, counts as having @fallback. */
static void warn_if_jobs_differ(struct comparison *c, const char *name, const char *fallback)
{
	for (struct pair *pair = c->pairs; pair < c->pairs + c->nr_pairs; pair++) {
		struct member_buffer old, new;
		const char *was = member_text(member_of(pair->old->json, name), &old);
		const char *is = member_text(member_of(pair->new->json, name), &new);

		if (warn_if_differs(c, name, was ?: fallback, is ?: fallback))
			break;
	}
}

static void warn_of_settings(struct comparison *c)
{
	const struct dpuscope_field *row;

	if (!c->old.json || !c->new.json) {
		warn(c, "a CSV file has no environment, direction or count to compare");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(document_fields); i++) {
		const char *path = document_fields[i];
		struct member_buffer old, new;

		warn_if_differs(c, path, member_text(member_at(c->old.json, path), &old),
				member_text(member_at(c->new.json, path), &new));
	}
	/* The size and the direction never differ here, since they are what makes a pair. */
	dpuscope_for_each_field(row, dpuscope_param_table) {
		char number[24];
		const char *fallback = row->words ? row->words[row->fallback] : number;

		snprintf(number, sizeof(number), "%" PRIu64, (uint64_t)row->fallback);
		if (row->type == DPUSCOPE_FIELD_SWITCH)
			fallback = row->fallback ? "true" : "false";
		if (!(row->flags & DPUSCOPE_FIELD_NO_JSON))
			warn_if_jobs_differ(c, row->name, fallback);
	}
	warn_if_jobs_differ(c, "path_flags", "[ ]");
	/* A file from before these were recorded says nothing about them. */
	for (size_t i = 0; i < ARRAY_SIZE(connection_fields) && c->nr_pairs; i++)
		if (member_find(c->pairs->old->json, connection_fields[i]) &&
		    member_find(c->pairs->new->json, connection_fields[i]))
			warn_if_jobs_differ(c, connection_fields[i], NULL);
}

static bool is_paired(const struct comparison *c, const struct results_group *group)
{
	for (size_t i = 0; i < c->nr_pairs; i++)
		if (c->pairs[i].old == group || c->pairs[i].new == group)
			return true;
	return false;
}

static void warn_of_file(struct comparison *c, const struct results *results)
{
	char failure[FAILURE_LEN];

	if (results_find_failure(results, failure, sizeof(failure)))
		warn(c, "%s", failure);
	if (member_is_true(results->json, "emulated"))
		warn(c, "%s is emulated: its figures measure software", results->name);
	for (struct results_group *at = results->groups; at < results->groups + results->nr; at++)
		if (!is_paired(c, at))
			warn(c, "only %s has %s%s%s", results->name,
			     units_exact(at->size_bytes).text, *at->direction ? " " : "",
			     at->direction);
}

/* Student's t serves when the runs are too few for ranks, and its interval can be very wide. */
static bool hides_loss(const struct comparison *c, const struct rate_change *change)
{
	return change->estimate < -c->threshold &&
	       (!change->method || (!strcmp(change->method, "t") && change->high >= 0));
}

static void warn_of_runs(struct comparison *c)
{
	const struct pair *worst = NULL;
	size_t nr_losses = 0;

	if (c->nr_verdicts[VERDICT_UNKNOWN])
		warn(c, "%zu of %zu sizes have too few runs to judge; use 10 or more",
		     c->nr_verdicts[VERDICT_UNKNOWN], c->nr_pairs);
	for (const struct pair *pair = c->pairs; pair < c->pairs + c->nr_pairs; pair++) {
		if (!hides_loss(c, &pair->change))
			continue;
		nr_losses++;
		if (!worst || pair->change.estimate < worst->change.estimate)
			worst = pair;
	}
	if (worst)
		warn(c,
		     "%zu of %zu sizes show a loss that too few runs can neither confirm nor rule out, up to %.1f%% at %s; %s",
		     nr_losses, c->nr_pairs, -100 * worst->change.estimate,
		     units_exact(worst->old->size_bytes).text,
		     c->strict ? "use 10 runs or more" : "only --strict fails on that");
}

static void pair_by(struct comparison *c, bool run_bytes)
{
	for (struct results_group *old = c->old.groups; old < c->old.groups + c->old.nr; old++) {
		for (size_t i = 0; i < c->new.nr; i++) {
			struct results_group *new = &c->new.groups[i];

			if (run_bytes ? old->run_bytes != new->run_bytes :
					old->size_bytes != new->size_bytes)
				continue;
			if (old->json && new->json && strcmp(old->direction, new->direction))
				continue;
			if (!is_paired(c, old) && !is_paired(c, new))
				c->pairs[c->nr_pairs++] = (struct pair){ .old = old, .new = new };
		}
	}
}

static int check_one_direction(const struct results *results)
{
	for (size_t i = 1; i < results->nr; i++)
		if (strcmp(results->groups[i].direction, results->groups[0].direction))
			return error_set(EINVAL,
					 "%s has both directions, and a CSV file does not say which is its own",
					 results->name);
	return 0;
}

static int pair_up(struct comparison *c)
{
	c->pairs = calloc(c->old.nr, sizeof(*c->pairs));
	if (!c->pairs)
		return error_errno(ENOMEM, "compare");
	if (!c->old.json != !c->new.json) {
		int err = check_one_direction(&c->old) ?: check_one_direction(&c->new);

		if (err)
			return err;
		pair_by(c, true);
	}
	pair_by(c, false);
	c->nr_unpaired = c->old.nr + c->new.nr - 2 * c->nr_pairs;
	if (!c->nr_pairs)
		return error_set(ENODATA, "%s and %s have no size and direction in common",
				 c->old.name, c->new.name);
	return 0;
}

static void emit_change(struct emit *e, const struct rate_change *change)
{
	emit_real(e, "change", NULL, change->estimate, 0);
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
	emit_shown(e, "95% CI", "%+.1f%% to %+.1f%%", 100 * change->low, 100 * change->high);
}

/* This replaces the rates of both groups with their logarithms. */
static void emit_pair(struct comparison *c, struct pair *pair)
{
	static const char *const verdicts[] = {
		[VERDICT_UNKNOWN] = "too-few-runs", [VERDICT_NONE] = "within-noise",
		[VERDICT_GAIN] = "gain", [VERDICT_SMALL_LOSS] = "small-loss",
		[VERDICT_LOSS] = "loss",
	};
	struct results_group *old = pair->old, *new = pair->new, *named = old->json ? old : new;
	enum verdict verdict;
	struct emit *e = &c->e;

	emit_object(e, NULL);
	emit_size(e, "size_bytes", named->json ? "SIZE" : "RUN BYTES", named->size_bytes);
	emit_string(e, "direction", named->json ? "DIRECTION" : NULL, named->direction);
	emit_u64(e, "old_runs", NULL, old->nr);
	emit_u64(e, "new_runs", NULL, new->nr);
	emit_shown(e, "RUNS", "%zu, %zu", old->nr, new->nr);
	emit_rate(e, "old_median_bytes_per_s", "OLD", stats_median(old->rates, old->nr).median);
	emit_rate(e, "new_median_bytes_per_s", "NEW", stats_median(new->rates, new->nr).median);
	pair->change = significance_measure(significance_prepare(old->rates, old->nr),
					    significance_prepare(new->rates, new->nr), c->nr_pairs);
	emit_change(e, &pair->change);
	verdict = significance_judge(&pair->change, c->threshold);
	emit_string(e, "verdict", "VERDICT", verdicts[verdict]);
	emit_close(e);
	c->nr_verdicts[verdict]++;
	c->nr_unjudged += verdict == VERDICT_UNKNOWN || hides_loss(c, &pair->change);
}

static void find_failure(struct comparison *c)
{
	size_t size = sizeof(c->failure);

	if (results_find_failure(&c->new, c->failure, size))
		return;
	if (c->nr_verdicts[VERDICT_LOSS])
		snprintf(c->failure, size,
			 "%zu of %zu sizes show a significant loss of more than %g%%",
			 c->nr_verdicts[VERDICT_LOSS], c->nr_pairs, 100 * c->threshold);
	else if (!c->strict || results_find_failure(&c->old, c->failure, size))
		return;
	else if (c->nr_unpaired)
		snprintf(c->failure, size, "--strict: %zu of %zu sizes are missing from one file",
			 c->nr_unpaired, c->nr_unpaired + c->nr_pairs);
	else if (c->nr_unjudged)
		snprintf(c->failure, size, "--strict: %zu of %zu sizes have too few runs to judge",
			 c->nr_unjudged, c->nr_pairs);
}

/* @why may quote a file, so it is made safe for a terminal. */
static int fail(const char *why)
{
	char *printable = text_to_printable(why);
	int err = error_set(ERANGE, "%s", printable ?: "the comparison failed");

	free(printable);
	return err;
}

static int print_comparison(struct comparison *c, enum emit_format format)
{
	struct emit *e = &c->e;

	emit_begin(e, stdout, format);
	emit_string(e, "old", NULL, c->old.name);
	emit_string(e, "new", NULL, c->new.name);
	emit_real(e, "threshold", NULL, c->threshold, 0);
	emit_bool(e, "strict", NULL, c->strict);
	emit_table(e, "results");
	for (size_t i = 0; i < c->nr_pairs; i++)
		emit_pair(c, &c->pairs[i]);
	emit_close(e);
	emit_bool(e, "regression", NULL, c->nr_verdicts[VERDICT_LOSS]);
	find_failure(c);
	emit_string(e, "failure", NULL, c->failure);
	fflush(stdout);
	emit_array(e, "warnings");
	warn_of_settings(c);
	warn_of_file(c, &c->old);
	warn_of_file(c, &c->new);
	warn_of_runs(c);
	return emit_end(e) ?: c->failure[0] ? fail(c->failure) : 0;
}

static int load(struct results *results, const char *name)
{
	int fd = file_open(name, O_RDONLY, 0), err;
	char failure[FAILURE_LEN];

	if (fd < 0)
		return fd;
	err = results_load(results, fd, name);
	close(fd);
	if (!err && results->is_profile)
		return error_set(EINVAL, "%s has no \"results\"; give what 'bench --json' printed",
				 name);
	if (!err && results->without_runs)
		return error_set(EINVAL, "%s, result %zu: it needs an array of runs", name,
				 results->without_runs);
	if (err || results->nr)
		return err;
	if (results_find_failure(results, failure, sizeof(failure)))
		return error_prefix(fail(failure), "%s has no runs", name);
	return error_set(ENODATA, "%s has no runs", name);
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

static int compare_run(struct args *args)
{
	struct comparison c = { .threshold = DEFAULT_THRESHOLD };
	enum emit_format format = EMIT_TEXT;
	const char *names[2];
	int key, nr = 0, err = 0;

	while (!err && (key = args_next(args)) > 0) {
		if (key == ARG_THRESHOLD)
			err = take_threshold(args->value, &c.threshold);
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
		return err ?: key ?: error_usage("compare needs two files, OLD and NEW");
	err = load(&c.old, names[0]) ?: load(&c.new, names[1]) ?: pair_up(&c) ?:
	      print_comparison(&c, format);
	free(c.pairs);
	results_free(&c.old);
	results_free(&c.new);
	return err;
}

static const struct command_option options[] = {
	{ "threshold", ARG_THRESHOLD, "PERCENT", "a significant loss past this fails (5%)" },
	{ "strict", ARG_STRICT, NULL, "so does a size that is missing or cannot be judged" },
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_compare = {
	.name = "compare",
	.summary = "show how the rate changed between two results",
	.usage = "OLD NEW [--threshold PERCENT] [--strict] [--json]",
	.options = options,
	.details = "Each file is JSON from bench, a times_TAG.csv or a bw_TAG.csv.\n",
	.run = compare_run,
};
