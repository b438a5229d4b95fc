// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"
#include "cli/bench/bench.h"

/* A parameter that results do not record cannot vary, since they could not be told apart. */
bool grid_has_axis(const struct dpuscope_field *field)
{
	return field == &dpuscope_param_table[GRID_SIZE_AXIS] ||
	       (field->type != DPUSCOPE_FIELD_SWITCH &&
		!(field->flags & (DPUSCOPE_FIELD_NO_OPTION | DPUSCOPE_FIELD_NO_JSON)));
}

const struct dpuscope_field *grid_next_axis(const struct dpuscope_field *field)
{
	while (field->name && !grid_has_axis(field))
		field++;
	return field;
}

const struct list *grid_axis(const struct grid *grid, const char *name)
{
	return &grid->axes[dpuscope_field_find(dpuscope_param_table, name) - dpuscope_param_table];
}

static int add_engine(struct grid *grid, const struct args *item)
{
	const char *names[ENGINE_MAX];
	int index = args_choice(item, names, engine_names(names, NULL));

	if (index < 0)
		return index;
	for (size_t i = 0; i < grid->nr_engines; i++)
		if (grid->engines[i] == &engine_table[index])
			return error_usage("%s: %s is in the list twice", item->name, item->value);
	grid->engines[grid->nr_engines++] = &engine_table[index];
	return 0;
}

int grid_parse_engines(struct grid *grid, const struct args *args)
{
	char *copy = strdup(args->value), *rest = copy;
	int err = copy ? 0 : error_errno(ENOMEM, "%s", args->name);
	struct args item = *args;

	grid->nr_engines = 0;
	while (!err && rest) {
		item.value = strsep(&rest, ",");
		err = add_engine(grid, &item);
	}
	free(copy);
	return err;
}

static double count_jobs(const struct grid *grid)
{
	double nr = MAX(grid->nr_engines, 1);

	for (size_t i = 0; i < GRID_MAX_AXES; i++)
		nr *= MAX(grid->axes[i].nr, 1);
	return nr;
}

int grid_check_count(const struct grid *grid)
{
	if (count_jobs(grid) <= GRID_MAX_JOBS)
		return 0;
	return error_usage("the lists multiply out to %.0f jobs, and a grid can have at most %d",
			   count_jobs(grid), GRID_MAX_JOBS);
}

size_t grid_count(const struct grid *grid)
{
	return count_jobs(grid);
}

bool grid_is_sweep(const struct grid *grid)
{
	return grid_count(grid) == MAX(grid_sizes(grid)->nr, 1);
}

/* Takes the axis's share out of *@index. */
static void apply(const struct grid *grid, size_t row, size_t *index, struct bench_request *request)
{
	const struct list *axis = &grid->axes[row];

	if (!axis->nr)
		return;
	list_apply(&dpuscope_param_table[row], axis->values[*index % axis->nr], &request->params,
		   &request->auto_depth);
	*index /= axis->nr;
}

struct bench_request grid_request(const struct bench_options *options, size_t index)
{
	struct bench_request request = bench_options_request(options);
	const struct grid *grid = &options->grid;

	apply(grid, GRID_SIZE_AXIS, &index, &request);
	for (size_t row = GRID_MAX_AXES - 1; row > GRID_SIZE_AXIS; row--)
		apply(grid, row, &index, &request);
	request.engine = grid->engines[index];
	request.unloaded = bench_wants_unloaded(options);
	return request;
}

static void emit_value(struct emit *e, const struct dpuscope_field *field, struct list_value value)
{
	if (value.kind == LIST_PLAIN && field->type != DPUSCOPE_FIELD_CHOICE)
		emit_u64(e, NULL, NULL, value.number);
	else
		emit_string(e, NULL, NULL, list_text(field, value).text);
}

static void emit_axes(struct emit *e, const struct bench_options *options)
{
	const struct grid *grid = &options->grid;

	emit_array(e, "engine");
	for (size_t i = 0; i < grid->nr_engines; i++)
		emit_string(e, NULL, NULL, grid->engines[i]->name);
	emit_close(e);
	grid_for_each_axis(field) {
		const struct list *axis = &grid->axes[field - dpuscope_param_table];

		emit_array(e, field->name);
		if (!axis->nr)
			emit_value(e, field, list_value_of(field, &options->params, false));
		for (size_t i = 0; i < axis->nr; i++)
			emit_value(e, field, axis->values[i]);
		emit_close(e);
	}
}

void grid_emit(struct emit *e, const struct bench_options *options)
{
	const struct dpuscope_params *params = &options->params;
	char cpus[1024];

	emit_object(e, "grid");
	emit_axes(e, options);
	emit_string(e, "load", NULL, options->load.text);
	emit_u64(e, "runs", NULL, options->runs);
	emit_u64(e, "rounds", NULL, bench_nr_rounds(options));
	emit_u64_if(e, "count", NULL, options->count, options->count);
	emit_u64_if(e, "duration_ns", NULL, !options->count, options->duration_ns);
	emit_u64(e, "warmup", NULL, options->warmup);
	emit_bool(e, "no_verify", NULL, !params->check);
	emit_bool(e, "no_latency", NULL, options->no_latency);
	placement_format(&options->cpus, cpus, sizeof(cpus));
	emit_string(e, "cpu", NULL, cpus);
	emit_u64_if(e, "numa", NULL, options->buffer.flags & DPUSCOPE_BUFFER_NODE,
		    options->buffer.numa_node);
	emit_u64_if(e, "namespace", NULL, params->namespace, params->namespace);
	emit_u64(e, "first_block", NULL, params->first_block);
	emit_array(e, "agent_args");
	for (size_t i = 0; i < options->nr_agent_args; i++)
		emit_string(e, NULL, NULL, options->agent_args[i]);
	emit_close(e);
	emit_u64(e, "jobs", NULL, grid_count(&options->grid));
	emit_close(e);
}

void grid_free(struct grid *grid)
{
	for (size_t i = 0; i < GRID_MAX_AXES; i++)
		list_free(&grid->axes[i]);
}
