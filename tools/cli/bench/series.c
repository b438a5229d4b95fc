// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>

#include "base/error.h"
#include "cli/bench/series.h"

#define ORDER(a, b)	(((a) > (b)) - ((a) < (b)))

static struct list_value asked(const struct dpuscope_field *field,
			       const struct bench_request *request)
{
	return list_value_of(field, &request->params, request->auto_depth);
}

uint64_t series_bit(const char *name)
{
	return SERIES_ROW(dpuscope_field_find(dpuscope_param_table, name));
}

static bool differs(const struct dpuscope_field *field, const struct bench_request *a,
		    const struct bench_request *b)
{
	struct list_value left = asked(field, a), right = asked(field, b);

	return left.kind != right.kind || left.number != right.number;
}

uint64_t series_varied(const struct bench *bench)
{
	uint64_t set = 0;

	for (size_t i = 1; i < bench->nr_jobs; i++) {
		const struct bench_request *first = &bench->jobs[0].request;
		const struct bench_request *other = &bench->jobs[i].request;

		if (other->engine != first->engine)
			set |= SERIES_ENGINE;
		grid_for_each_axis(field)
			if (!(set & SERIES_ROW(field)) && differs(field, first, other))
				set |= SERIES_ROW(field);
	}
	return set;
}

uint64_t series_varied_in_grid(const struct grid *grid)
{
	uint64_t set = grid->nr_engines > 1 ? SERIES_ENGINE : 0;

	for (size_t row = 0; row < GRID_MAX_AXES; row++)
		if (grid->axes[row].nr > 1)
			set |= 1ULL << row;
	return set;
}

static void append(struct series_text *out, const char *name, const char *value)
{
	size_t len = strlen(out->text);

	snprintf(out->text + len, sizeof(out->text) - len, "%s%s %s", len ? ", " : "", name, value);
}

struct series_text series_describe(const struct bench_request *request, uint64_t set)
{
	struct series_text out = {};

	if (set & SERIES_ENGINE)
		append(&out, "engine", request->engine->name);
	grid_for_each_axis(field)
		if (set & SERIES_ROW(field))
			append(&out, field->key, list_text(field, asked(field, request)).text);
	return out;
}

void series_emit(struct emit *e, const struct bench_request *request, uint64_t set)
{
	if (set & SERIES_ENGINE)
		emit_string(e, "engine", NULL, request->engine ? request->engine->name : NULL);
	grid_for_each_axis(field) {
		struct list_value value = asked(field, request);

		if (!(set & SERIES_ROW(field)))
			continue;
		if (value.kind == LIST_PERCENT)
			emit_u64(e, list_percent_field(field)->name, NULL, value.number);
		else if (value.kind == LIST_AUTO || field->type == DPUSCOPE_FIELD_CHOICE)
			emit_string(e, field->name, NULL, list_text(field, value).text);
		else
			emit_u64_if(e, field->name, NULL,
				    value.number || !list_percent_field(field), value.number);
	}
}

static struct units_text heading_of(const struct dpuscope_field *field)
{
	const char *key = field->key;
	struct units_text heading = {};

	for (size_t i = 0; key[i] && i + 1 < sizeof(heading.text); i++)
		heading.text[i] = key[i] == '_' ? ' ' : toupper(key[i]);
	return heading;
}

void series_show_columns(struct emit *e, const struct bench_job *job, uint64_t set)
{
	if (set & SERIES_ENGINE)
		emit_string(e, NULL, "ENGINE", job->request.engine->name);
	grid_for_each_axis(field) {
		struct units_text heading, value;

		if (!(set & SERIES_ROW(field)))
			continue;
		heading = heading_of(field);
		value = list_text(field, list_value_of(field, &job->setup.params, false));
		/* The rate that follows from a percentage has a column in any case. */
		if (asked(field, &job->request).kind == LIST_PERCENT)
			emit_shown(e, "OF PEAK", "%s", value.text);
		else if (field->type == DPUSCOPE_FIELD_CHOICE)
			emit_string(e, NULL, heading.text, value.text);
		else if (!list_percent_field(field))
			emit_shown(e, heading.text, "%s%s",
				   asked(field, &job->request).kind == LIST_AUTO ? "auto: " : "",
				   value.text);
	}
}

/* A job that was resumed has only the parameters that the JSON holds. */
static int compare_series(const struct bench_request *a, const struct bench_request *b)
{
	int order = ORDER(a->engine, b->engine);

	for (const struct dpuscope_field *field = &dpuscope_param_table[GRID_SIZE_AXIS + 1];
	     field->name && !order; field++)
		if (!(field->flags & DPUSCOPE_FIELD_NO_JSON))
			order = ORDER(dpuscope_field_get(field, &a->params),
				      dpuscope_field_get(field, &b->params));
	return order ?: ORDER(a->auto_depth, b->auto_depth);
}

static int by_size(const void *left, const void *right)
{
	const struct bench_job *a = *(struct bench_job *const *)left;
	const struct bench_job *b = *(struct bench_job *const *)right;

	return ORDER(a->request.params.size_bytes, b->request.params.size_bytes) ?: ORDER(a, b);
}

static int by_series(const void *left, const void *right)
{
	const struct bench_job *a = *(struct bench_job *const *)left;
	const struct bench_job *b = *(struct bench_job *const *)right;

	return compare_series(&a->request, &b->request) ?: by_size(left, right);
}

static struct bench_job **sorted(const struct bench *bench,
				 int (*compare)(const void *left, const void *right))
{
	struct bench_job **jobs = calloc(bench->nr_jobs + 1, sizeof(*jobs));

	if (!jobs)
		return NULL;
	for (size_t i = 0; i < bench->nr_jobs; i++)
		jobs[i] = &bench->jobs[i];
	qsort(jobs, bench->nr_jobs, sizeof(*jobs), compare);
	return jobs;
}

struct bench_job **series_sort_by_size(const struct bench *bench)
{
	return sorted(bench, by_size);
}

struct bench_job **series_sort(const struct bench *bench)
{
	return sorted(bench, by_series);
}

size_t series_length(struct bench_job *const *first)
{
	size_t nr = 1;

	while (first[nr] && !compare_series(&first[0]->request, &first[nr]->request))
		nr++;
	return nr;
}
