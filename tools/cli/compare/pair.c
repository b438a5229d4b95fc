// SPDX-License-Identifier: GPL-2.0
/* Pairs each old job with the new one that has its parameters, and names jobs in messages. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "cli/compare/compare.h"

enum match {
	/* The size, the direction, and each parameter that varies within a side. */
	MATCH_PARAMETERS,
	MATCH_SIZE_AND_DIRECTION,
	/* A CSV file has only the bytes of a run, which may be a transfer's. */
	MATCH_RUN_BYTES,
	MATCH_SIZE,
};

struct entry {
	uint64_t key;
	struct compare_job *job;
};

static uint32_t size_and_direction(void)
{
	return 1U << parameters_find("size_bytes") | 1U << parameters_find("direction");
}

void compare_job_parameters(const struct compare_job *job, struct parameters *parameters)
{
	const struct compare_source *first = job->sources;

	parameters_of_job(parameters, first->file->json, first->group ? first->group->json : NULL);
}

static uint32_t find_varied(const struct compare_side *side)
{
	struct parameters first, other;
	uint32_t varied = 0;

	compare_job_parameters(side->jobs, &first);
	compare_for_each_job(job, side) {
		compare_job_parameters(job, &other);
		for (size_t i = 0; i < parameters_count(); i++)
			if (parameter_compare(&first.values[i], &other.values[i]))
				varied |= 1U << i;
	}
	return varied & ~size_and_direction();
}

static int by_key(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key) ?: (a->job > b->job) - (a->job < b->job);
}

/* Returns the jobs of @side in the order of their keys, or NULL. */
static struct entry *sort_jobs(const struct comparison *c, const struct compare_side *side,
			       enum match match)
{
	uint32_t mask = size_and_direction() | (match == MATCH_PARAMETERS ? c->varied : 0);
	struct entry *entries = calloc(side->nr_jobs, sizeof(*entries));

	for (size_t i = 0; entries && i < side->nr_jobs; i++) {
		const struct results_group *group = side->jobs[i].sources->group;
		struct parameters parameters;

		entries[i].job = &side->jobs[i];
		if (match == MATCH_RUN_BYTES || match == MATCH_SIZE) {
			entries[i].key = match == MATCH_SIZE ? group->size_bytes : group->run_bytes;
			continue;
		}
		compare_job_parameters(entries[i].job, &parameters);
		entries[i].key = results_key(&parameters, mask);
	}
	if (entries)
		qsort(entries, side->nr_jobs, sizeof(*entries), by_key);
	return entries;
}

static bool shares_key(const struct entry *entries, size_t nr, size_t at)
{
	return (at && entries[at - 1].key == entries[at].key) ||
	       (at + 1 < nr && entries[at + 1].key == entries[at].key);
}

static void join(struct comparison *c, struct compare_job *old, struct compare_job *new)
{
	old->other = new;
	new->other = old;
	c->nr_pairs++;
}

/* Only the bytes of a run may pair a job whose key others of its side have too. */
static int pair_by(struct comparison *c, enum match match)
{
	size_t nr_old = c->old.nr_jobs, nr_new = c->new.nr_jobs;
	struct entry *old, *new;
	int err = 0;

	if (c->nr_pairs == nr_old || c->nr_pairs == nr_new)
		return 0;
	old = sort_jobs(c, &c->old, match);
	new = sort_jobs(c, &c->new, match);
	if (!old || !new)
		err = error_errno(ENOMEM, "cannot pair the jobs");
	for (size_t i = 0, j = 0; !err && i < nr_old && j < nr_new;) {
		if (old[i].job->other || old[i].key < new[j].key)
			i++;
		else if (new[j].job->other || new[j].key < old[i].key)
			j++;
		else if (match != MATCH_RUN_BYTES &&
			 (shares_key(old, nr_old, i) || shares_key(new, nr_new, j)))
			i++;
		else
			join(c, old[i].job, new[j].job);
	}
	free(old);
	free(new);
	return err;
}

static int check_one_direction(const struct compare_side *side)
{
	compare_for_each_job(job, side)
		if (strcmp(job->sources->group->direction, side->sources->group->direction))
			return error_set(EINVAL,
					 "%s has both directions, and a CSV file does not say which is its own",
					 side->name);
	return 0;
}

static int pair_results(struct comparison *c)
{
	c->varied = find_varied(&c->old) | find_varied(&c->new);
	if (compare_is_csv(&c->old) || compare_is_csv(&c->new))
		return check_one_direction(&c->old) ?: check_one_direction(&c->new) ?:
		       pair_by(c, MATCH_RUN_BYTES) ?: pair_by(c, MATCH_SIZE);
	return pair_by(c, MATCH_PARAMETERS) ?: pair_by(c, MATCH_SIZE_AND_DIRECTION);
}

int compare_pair_up(struct comparison *c)
{
	bool is_profile = compare_is_profile(&c->old);
	int err;

	if (is_profile != compare_is_profile(&c->new))
		return error_set(EINVAL,
				 "%s is a profile and has no \"results\", but %s is from bench; give two of one kind, or try 'dpuscope bench --like'",
				 is_profile ? c->old.name : c->new.name,
				 is_profile ? c->new.name : c->old.name);
	if (is_profile) {
		join(c, c->old.jobs, c->new.jobs);
		return 0;
	}
	err = pair_results(c);
	if (!err && !c->nr_pairs)
		return error_set(ENODATA, "%s and %s have no %s in common", c->old.name,
				 c->new.name, c->varied ? "job" : "size and direction");
	return err;
}

struct compare_text compare_job_name(const struct comparison *c, const struct compare_job *job)
{
	const struct results_group *group = job->sources->group;
	struct compare_text name = { "the program" };
	struct parameters parameters;

	if (!group)
		return name;
	snprintf(name.text, sizeof(name.text), "%s%s%s", units_exact(group->size_bytes).text,
		 *group->direction ? " " : "", group->direction);
	compare_job_parameters(job, &parameters);
	for (size_t i = 0; group->json && i < parameters_count(); i++) {
		size_t len = strlen(name.text);
		struct units_text number;

		if (c->varied & 1U << i)
			snprintf(name.text + len, sizeof(name.text) - len, " %s=%s",
				 parameters_field(i)->key,
				 parameter_text(i, &parameters.values[i], &number));
	}
	return name;
}

struct compare_text compare_subject(const struct comparison *c, size_t nr, const char *plural,
				    const char *singular)
{
	struct compare_text subject;

	if (compare_is_profile(&c->old))
		snprintf(subject.text, sizeof(subject.text), "the program %s", singular);
	else
		snprintf(subject.text, sizeof(subject.text), "%zu of %zu %s %s", nr, c->nr_pairs,
			 c->varied ? "jobs" : "sizes", plural);
	return subject;
}
