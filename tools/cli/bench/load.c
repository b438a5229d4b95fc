// SPDX-License-Identifier: GPL-2.0
/* Reads the text of --load, and reports what the load moved. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/bench/bench.h"
#include "common/load.h"

#define EXAMPLE		"'to-dpu size=1M depth=16'"
#define SPACES		" \t\r\n"
/* A load's rate may keep it going for this long, even beside a shorter run. */
#define LONGEST_NS	(2 * NSEC_PER_SEC)

/* The load takes the rest from the measured job. */
static bool is_key(const struct dpuscope_field *field)
{
	return !(field->flags & DPUSCOPE_FIELD_HOST_ONLY);
}

/* Returns the first row from @field on that is a key, or NULL. */
static const struct dpuscope_field *key_from(const struct dpuscope_field *field)
{
	while (field->name && !is_key(field))
		field++;
	return field->name ? field : NULL;
}

#define for_each_key(field) \
	for (const struct dpuscope_field *(field) = key_from(dpuscope_param_table); field; \
	     field = key_from((field) + 1))

static int unknown_key(const char *key)
{
	const char *keys[ARGS_MAX_OPTIONS];
	size_t nr = 0;

	for_each_key(field)
		keys[nr++] = field->key;
	return error_usage("--load: '%s' is not one of %s", key, args_list(keys, nr).text);
}

/* A key may also be spelt as its option is, or as its name in the JSON. */
static const struct dpuscope_field *find_key(char *key)
{
	for (char *at = key; (at = strchr(at, '-'));)
		*at = '_';
	for_each_key(field)
		if (!strcmp(key, field->key) || !strcmp(key, field->name))
			return field;
	return NULL;
}

/* @given has a bit for each row of the table. A word with no key is the direction. */
static int take_word(struct dpuscope_params *params, char *word, uint64_t *given)
{
	char direction[] = "direction", *equals = strchr(word, '=');
	struct args args = { .value = equals ? equals + 1 : word };
	const struct dpuscope_field *field;
	int row;

	if (equals)
		*equals = '\0';
	field = find_key(equals ? word : direction);
	if (!field)
		return unknown_key(word);
	row = field - dpuscope_param_table;
	if (!equals && strncmp(word, "to-", 3) && strcmp(word, "both"))
		return error_usage("--load: '%s' is neither a direction nor KEY=VALUE, as in %s",
				   word, EXAMPLE);
	if (*given & 1ULL << row)
		return error_usage("--load: it gives the %s twice", field->key);
	if (!strcmp(field->name, "rate") && strchr(args.value, '%'))
		return error_usage("--load: its rate is transfers a second, not a percentage");
	*given |= 1ULL << row;
	snprintf(args.name, sizeof(args.name), "--load: %s", field->key);
	return params_take(dpuscope_param_table, params, ARG_FIRST_PARAM + row, &args);
}

static bool was_given(uint64_t given, const char *name)
{
	const struct dpuscope_field *field = dpuscope_field_find(dpuscope_param_table, name);

	return given & 1ULL << (field - dpuscope_param_table);
}

static int check_words(const struct dpuscope_params *params, uint64_t given)
{
	uint64_t least = dpuscope_dpu_window_least(params->size_bytes, params->queues);

	if (!was_given(given, "direction") || !was_given(given, "size_bytes"))
		return error_usage("--load needs a direction and a size, as in " EXAMPLE);
	if (dpuscope_load_refusal(params))
		return error_usage("--load: %s", dpuscope_load_refusal(params));
	if (was_given(given, "rate") && !params->rate)
		return error_usage("--load: a rate of 0 would move nothing");
	if (was_given(given, "arrival") && !params->rate)
		return error_usage("--load: arrival needs a rate");
	if (params->window_bytes && params->window_bytes < params->size_bytes)
		return error_usage("--load: the window is smaller than the size");
	if (params->dpu_window_bytes && params->dpu_window_bytes < least)
		return error_usage("--load: dpu_window needs %s, for a slot for each queue",
				   units_exact(least).text);
	return 0;
}

/* Writes the direction, the size and the depth, and whatever else does not have its default. */
static void write_text(struct bench_load_spec *spec)
{
	size_t len = snprintf(spec->text, sizeof(spec->text), "%s",
			      dpuscope_direction_names[spec->params.direction]);

	for_each_key(field) {
		uint64_t value = dpuscope_field_get(field, &spec->params);

		if (!strcmp(field->name, "direction") || len >= sizeof(spec->text) ||
		    (value == field->fallback && strcmp(field->name, "depth")))
			continue;
		len += snprintf(spec->text + len, sizeof(spec->text) - len, " %s=%s", field->key,
				params_text(field, value).text);
	}
}

int bench_load_parse(struct bench_load_spec *spec, const char *text)
{
	char *copy, *rest;
	uint64_t given = 0;
	int err = 0;

	if (*spec->text)
		return error_usage("--load may be given once; for more streams, give it queues=N");
	copy = strdup(text);
	if (!copy)
		return error_errno(ENOMEM, "--load");
	spec->params = dpuscope_default_params();
	for (char *word = strtok_r(copy, SPACES, &rest); word && !err;
	     word = strtok_r(NULL, SPACES, &rest))
		err = take_word(&spec->params, word, &given);
	free(copy);
	err = err ?: check_words(&spec->params, given);
	if (!err)
		write_text(spec);
	return err;
}

struct dpuscope_params bench_load_params(const struct bench_request *request)
{
	struct dpuscope_params params = request->load->params;

	for (const struct dpuscope_field *field = dpuscope_param_table; field->name; field++)
		if (!is_key(field))
			dpuscope_field_set(field, &params,
					   dpuscope_field_get(field, &request->params));
	params.rate_percent = 0;
	params.fill = params.direction == DPUSCOPE_TO_DPU;
	params.load = true;
	return params;
}

int bench_load_check(const struct bench_request *request)
{
	struct dpuscope_params params;
	int err;

	if (!request->load)
		return 0;
	params = bench_load_params(request);
	err = bench_check_job(request->engine, &params);
	return err ? error_prefix(err, "--load") : 0;
}

static struct dpuscope_layout layout_of(const struct dpuscope_params *params)
{
	struct dpuscope_layout layout;

	dpuscope_layout_init(&layout, params->size_bytes, params->window_bytes,
			     params->offset_bytes, params->direction, params->pattern);
	return layout;
}

/* Returns the transfers that a load makes in each run, however soon it is stopped. */
static uint64_t least_count(const struct dpuscope_params *params)
{
	struct dpuscope_dpu_window window = dpuscope_dpu_window_of(params, 0);
	struct dpuscope_layout layout = layout_of(params);

	return dpuscope_load_quota_of(&layout, &window, params).least * params->queues;
}

double bench_load_least_ns(const struct bench_load_spec *spec)
{
	return spec->params.rate ? 1e9 * least_count(&spec->params) / spec->params.rate : 0;
}

int bench_load_check_rate(const struct bench_load_spec *spec, uint64_t duration_ns)
{
	double least_ns = bench_load_least_ns(spec), allowed_ns = fmax(duration_ns, LONGEST_NS);
	uint64_t count;

	if (least_ns <= allowed_ns)
		return 0;
	count = least_count(&spec->params);
	return error_set(EUSAGE,
			 "--load: in every run it makes %" PRIu64
			 " transfers to use all its %s, which takes %.1f s at its rate; give it %s, or a rate of at least %.0f",
			 count, count > spec->params.queues ? "window" : "queues", least_ns / 1e9,
			 count > spec->params.queues ? "a smaller window" : "fewer queues",
			 ceil(1e9 * count / allowed_ns));
}

uint64_t bench_load_buffer_bytes(const struct bench_request *request)
{
	struct dpuscope_layout measured = layout_of(&request->params), load;

	if (!request->load)
		return measured.bytes;
	load = layout_of(&request->load->params);
	dpuscope_load_place(&load, &measured);
	return load.bytes;
}

void bench_load_granted(struct bench_load *load, const struct dpuscope_setup *setup)
{
	const struct dpuscope_flow_setup *flow = &setup->flow[setup->params.direction];

	load->initiator = flow->initiator;
	load->depth = setup->params.depth;
	load->queues = setup->params.queues;
	load->disk_offset = flow->disk_offset;
}

void bench_load_add(struct dpuscope_load_figures *sum, const struct dpuscope_load_figures *more)
{
	sum->bytes += more->bytes;
	sum->ops += more->ops;
	sum->time_ns += more->time_ns;
	sum->moved_bytes += more->moved_bytes;
	sum->moved_ops += more->moved_ops;
	sum->verified_bytes += more->verified_bytes;
}

void bench_load_show(struct emit *e, const struct bench_job *job)
{
	const struct bench_load_spec *spec = job->request.load;
	const struct bench_load *load = &job->load;
	char granted[64] = "";

	if (!spec || !load->initiator)
		return;
	if (load->depth != spec->params.depth || load->queues != spec->params.queues)
		snprintf(granted, sizeof(granted), "; granted: depth %u, queues %u", load->depth,
			 load->queues);
	emit_shown(e, "load", "%s, by the %s%s", spec->text,
		   params_word("initiator", load->initiator), granted);
}

/* If nothing completed, the runs were too short to show the load's rate. */
static double per_second(const struct dpuscope_load_figures *sum, uint64_t amount)
{
	return sum->ops && sum->time_ns ? 1e9 * amount / sum->time_ns : NAN;
}

void bench_load_emit(struct emit *e, const struct bench_job *job)
{
	const struct dpuscope_load_figures *sum = &job->load.sum;
	struct dpuscope_params params;

	if (!job->request.load) {
		emit_null(e, "load", NULL);
		return;
	}
	params = job->request.load->params;
	params.initiator = job->load.initiator;
	params.depth = job->load.depth;
	params.queues = job->load.queues;
	if (job->setup.disk.block_bytes)
		params.first_block = job->load.disk_offset / job->setup.disk.block_bytes;
	emit_object(e, "load");
	emit_string(e, "spec", NULL, job->request.load->text);
	params_emit(e, dpuscope_param_table, &params);
	emit_u64(e, "bytes", NULL, sum->bytes);
	emit_u64(e, "ops", NULL, sum->ops);
	emit_u64(e, "time_ns", NULL, sum->time_ns);
	emit_rate(e, "bytes_per_s", "LOAD RATE", per_second(sum, sum->bytes));
	emit_real(e, "ops_per_s", NULL, round(per_second(sum, sum->ops)), 0);
	emit_u64(e, "moved_bytes", NULL, sum->moved_bytes);
	emit_bool(e, "verified", NULL, sum->verified_bytes && !job->failed);
	emit_u64(e, "verified_bytes", NULL, sum->verified_bytes);
	emit_close(e);
}
