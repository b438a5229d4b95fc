// SPDX-License-Identifier: GPL-2.0
/* Warns of what differs between the sides, of what they lack, and of what the verdicts omit. */
#include <stdarg.h>
#include <string.h>

#include "cli/compare/compare.h"
#include "cli/report/report.h"
#include "results/profiled.h"

#define MAX_UNPAIRED_NAMED	32

/* The date and the command line are left out: they always differ. */
static const char *const document_fields[] = {
	"device", "path", "emulated", "worker_cpus",
	"environment/tool_version", "environment/module_version", "environment/kernel",
	"environment/hostname", "environment/machine", "environment/cpu", "environment/cpus",
	"environment/page_bytes", "environment/numa_nodes", "environment/device_numa_node",
	"environment/pci_id", "environment/iommu", "environment/agent/version",
	"environment/agent/machine", "environment/agent/page_bytes",
	"buffer/numa_node", "buffer/bounced",
	"link/gen", "link/lanes", "link/mps_bytes", "link/mrrs_bytes", "link/port_bits_per_s",
	"command", "side", "rdma_devices",
};

/* A file from before these were recorded says nothing about them. */
static const char *const connection_fields[] = {
	"path_mtu_bytes", "host_relaxed_ordering", "dpu_relaxed_ordering", "retransmissions",
};

static __printf(2, 3) void warn(struct comparison *c, const char *fmt, ...)
{
	char text[2 * COMPARE_TEXT_LEN];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	emit_string(&c->e, NULL, NULL, text);
	report_warn(text);
}

/* A value that is NULL counts as @fallback. */
static bool warn_if_differs(struct comparison *c, const char *name, const struct member *old,
			    const struct member *new, const char *fallback)
{
	struct member_buffer old_text, new_text;
	const char *was = member_text(old, &old_text) ?: fallback;
	const char *is = member_text(new, &new_text) ?: fallback;

	if (!strcmp(was, is))
		return false;
	warn(c, "%s differs: it was %s, and is %s", name, was, is);
	return true;
}

/* Holds each file of @side against the first old one. */
static bool warn_if_files_differ(struct comparison *c, const struct compare_side *side,
				 const char *path)
{
	for (size_t i = 0; i < side->nr_files; i++)
		if (warn_if_differs(c, path, member_at(c->old.files->json, path),
				    member_at(side->files[i].json, path), "unknown"))
			return true;
	return false;
}

/* Warns once. Without a @fallback, it passes over a pair in which a result lacks the member. */
static void warn_if_results_differ(struct comparison *c, const char *name, const char *fallback)
{
	compare_for_each_job(job, &c->old) {
		const struct member *old, *new;

		if (!job->other)
			continue;
		old = member_find(job->sources->group->json, name);
		new = member_find(job->other->sources->group->json, name);
		if ((fallback || (old && new)) &&
		    warn_if_differs(c, name, old, new, fallback ?: "unknown"))
			return;
	}
}

/* Warns once of each parameter. Returns whether bench chose the depth on both sides. */
static bool warn_of_parameters(struct comparison *c)
{
	size_t depth = parameters_find("depth");
	bool auto_depth = false;
	uint32_t warned = 0;

	compare_for_each_job(job, &c->old) {
		struct parameters old, new;

		if (!job->other)
			continue;
		compare_job_parameters(job, &old);
		compare_job_parameters(job->other, &new);
		auto_depth |= old.values[depth].word && new.values[depth].word;
		for (size_t i = 0; i < parameters_count(); i++) {
			struct units_text was, is;

			if (warned & 1U << i || !parameter_compare(&old.values[i], &new.values[i]))
				continue;
			warned |= 1U << i;
			warn(c, "%s differs: it was %s, and is %s", parameters_field(i)->name,
			     parameter_text(i, &old.values[i], &was),
			     parameter_text(i, &new.values[i], &is));
		}
	}
	return auto_depth;
}

static void warn_of_settings(struct comparison *c)
{
	if (compare_is_csv(&c->old) || compare_is_csv(&c->new)) {
		warn(c, "a CSV file has no environment, direction or count to compare");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(document_fields); i++)
		if (!warn_if_files_differ(c, &c->new, document_fields[i]))
			warn_if_files_differ(c, &c->old, document_fields[i]);
	if (compare_is_profile(&c->old))
		return;
	if (warn_of_parameters(c))
		warn_if_results_differ(c, "depth", NULL);
	warn_if_results_differ(c, "path_flags", "[ ]");
	for (size_t i = 0; i < ARRAY_SIZE(connection_fields); i++)
		warn_if_results_differ(c, connection_fields[i], NULL);
}

static void warn_of_unpaired(struct comparison *c, const struct compare_side *side)
{
	size_t nr = 0;

	compare_for_each_job(job, side)
		if (!job->other && nr++ < MAX_UNPAIRED_NAMED)
			warn(c, "only %s has %s", side->name, compare_job_name(c, job).text);
	if (nr > MAX_UNPAIRED_NAMED)
		warn(c, "only %s has %zu more jobs", side->name, nr - MAX_UNPAIRED_NAMED);
}

/* Repeats tend to lack the same, so this passes over a file that is like the one before. */
static void warn_of_profiles(struct comparison *c, const struct compare_side *side)
{
	const char *last = NULL;

	for (size_t i = 0; i < side->nr_files; i++) {
		struct profiled program;
		const char *lack;

		profiled_read(&program, side->files[i].json);
		lack = profiled_lack(&program);
		if (lack && lack != last)
			warn(c, "%s %s", side->files[i].name, lack);
		last = lack;
	}
}

static void warn_of_side(struct comparison *c, const struct compare_side *side)
{
	char failure[COMPARE_TEXT_LEN];
	bool emulated = false;

	if (compare_side_find_failure(side, failure, sizeof(failure)))
		warn(c, "%s", failure);
	for (size_t i = 0; i < side->nr_files; i++)
		emulated |= member_is_true(side->files[i].json, "emulated");
	if (emulated)
		warn(c, "%s is emulated: its figures measure software", side->name);
	if (compare_is_profile(side))
		warn_of_profiles(c, side);
	warn_of_unpaired(c, side);
}

static bool is_by_runs(const struct comparison *c)
{
	return c->nr_by_runs && c->metric == METRIC_RATE && !compare_is_profile(&c->old);
}

const char *compare_unit(const struct comparison *c)
{
	return is_by_runs(c) ? "runs" : "rounds";
}

static const char *advice(const struct comparison *c)
{
	return compare_is_profile(&c->old) ? "give each side a directory of 6 profiles or more" :
	       is_by_runs(c) ? "use 10 runs or more" : "use 'bench --rounds 6' or more";
}

/* Returns the size of the greatest change, as in "up to 92.0% at 1 MiB". */
static struct compare_text extent(const struct comparison *c, const struct compare_worst *worst)
{
	struct compare_text text;

	if (compare_is_profile(&c->old))
		snprintf(text.text, sizeof(text.text), "by %.1f%%", 100 * fabs(worst->change));
	else if (c->varied)
		snprintf(text.text, sizeof(text.text), "up to %.1f%% at %.200s",
			 100 * fabs(worst->change), compare_job_name(c, worst->job).text);
	else
		snprintf(text.text, sizeof(text.text), "up to %.1f%% at %s",
			 100 * fabs(worst->change),
			 units_exact(worst->job->sources->group->size_bytes).text);
	return text;
}

struct compare_text compare_caveat(const struct comparison *c)
{
	const char *remedy = compare_is_profile(&c->old) ? "Give directories of profiles" :
			     "Use 'bench --rounds 6', or directories of results";
	const char *effect = "which is taken to vary as the other side's do";
	size_t nr = c->nr_by_runs ?: c->nr_one_round;
	struct compare_text caveat = {};
	char where[64] = "";

	if (is_by_runs(c))
		effect = "so the intervals are over runs, which vary less than commands do";
	else if (c->nr_by_runs)
		effect = "so there is no interval, and a loss must be twofold";
	if (nr && nr < c->nr_pairs)
		snprintf(where, sizeof(where), " for %zu of %zu jobs", nr, c->nr_pairs);
	if (nr)
		snprintf(caveat.text, sizeof(caveat.text),
			 "There is only one round to go by on %s side%s, %s. %s.",
			 c->nr_by_runs ? "each" : "one", where, effect, remedy);
	return caveat;
}

static void warn_of_verdicts(struct comparison *c)
{
	static const char *const losses[NR_METRICS] = {
		"fall in rate", "rise in p50 latency", "rise in p99 latency",
	};
	size_t nr_few = c->nr_verdicts[VERDICT_UNKNOWN] - c->nr_lacking;

	if (c->nr_lacking && c->nr_lacking < c->nr_pairs)
		warn(c, "%s no %s on one side or both",
		     compare_subject(c, c->nr_lacking, "have", "has").text,
		     compare_metric_names[c->metric]);
	if (nr_few)
		warn(c, "%s too few %s to judge; %s",
		     compare_subject(c, nr_few, "have", "has").text, compare_unit(c), advice(c));
	if (c->hidden.nr)
		warn(c, "%s a loss that too few %s can neither confirm nor rule out, %s; %s",
		     compare_subject(c, c->hidden.nr, "show", "shows").text, compare_unit(c),
		     extent(c, &c->hidden).text,
		     c->strict ? advice(c) : "only --strict fails on that");
	for (enum metric metric = 0; metric < NR_METRICS; metric++)
		if (metric != c->metric && c->losses[metric].nr)
			warn(c, "%s a %s, %s; only --metric %s fails on that",
			     compare_subject(c, c->losses[metric].nr, "show", "shows").text,
			     losses[metric], extent(c, &c->losses[metric]).text,
			     compare_metric_names[metric]);
	/* The table has this in any case, but a failed gate's log may hold only stderr. */
	if (c->nr_verdicts[VERDICT_LOSS] && c->nr_one_round)
		warn(c, "%s", compare_caveat(c).text);
}

void compare_warn(struct comparison *c)
{
	emit_array(&c->e, "warnings");
	warn_of_settings(c);
	warn_of_side(c, &c->old);
	warn_of_side(c, &c->new);
	warn_of_verdicts(c);
	emit_close(&c->e);
}
