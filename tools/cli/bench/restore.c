// SPDX-License-Identifier: GPL-2.0
/* Makes jobs from saved results. It reads back what report.c writes. */
#include "base/array.h"
#include "cli/bench/bench.h"

/* A number that is null or absent is 0, as it was before it was saved. */
static uint64_t number(const struct member *object, const char *key)
{
	double value = member_number(object, key);

	return isnan(value) ? 0 : value;
}

static uint64_t choice(const struct dpuscope_field *field, const char *word)
{
	for (uint64_t i = 0; field->words[i]; i++)
		if (!strcmp(field->words[i], word))
			return i;
	return field->fallback;
}

static void read_params(struct dpuscope_params *params, const struct member *result)
{
	const struct dpuscope_field *field;

	dpuscope_for_each_field(field, dpuscope_param_table) {
		if ((field->flags & DPUSCOPE_FIELD_NO_JSON) || field->type == DPUSCOPE_FIELD_SWITCH)
			continue;
		dpuscope_field_set(field, params, field->type == DPUSCOPE_FIELD_CHOICE ?
				   choice(field, member_string(result, field->name)) :
				   number(result, field->name));
	}
}

static void read_setup(struct bench_job *job, const struct member *result,
		       const struct dpuscope_params *saved)
{
	const struct member *disk = member_of(result, "disk");
	struct dpuscope_setup *setup = &job->setup;
	struct dpuscope_flow_setup *flow = &setup->flow[saved->direction];
	struct member_buffer buffer;

	setup->params = *saved;
	setup->params.direction = job->request.params.direction;
	setup->params.initiator = job->request.params.initiator;
	setup->params.namespace = number(disk, "namespace");
	setup->max_op_bytes = number(result, "max_op_bytes");
	setup->register_ns = number(result, "register_ns");
	setup->workers = number(result, "workers");
	setup->path_mtu_bytes = number(result, "path_mtu_bytes");
	setup->disk.block_bytes = number(disk, "block_bytes");
	snprintf(setup->disk.serial, sizeof(setup->disk.serial), "%s",
		 member_string(disk, "serial"));
	member_for_each(flag, member_of(result, "path_flags"))
		for (const struct bench_path_flag *row = bench_path_flags; row->name; row++)
			if (!strcmp(member_text(flag, &buffer) ?: "", row->name))
				setup->path_flags |= row->flag;
	flow->initiator = saved->initiator;
	flow->inline_bytes = number(result, "inline_bytes");
	flow->disk_offset = number(disk, "first_byte");
	snprintf(flow->check, sizeof(flow->check), "%s", member_string(result, "check"));
}

static void read_costs(struct bench_job *job, const struct member *result)
{
	job->count = number(result, "count");
	job->host_cpu_ns = number(result, "host_cpu_ns");
	job->dpu_cpu_ns = number(result, "dpu_cpu_ns");
	job->sync_ns = number(result, "sync_ns");
	job->retransmissions = number(result, "retransmissions");
	job->retransmissions_known = member_of(result, "retransmissions");
	job->peak_transfers_per_s = fmax(member_number(result, "peak_transfers_per_s"), 0);
	job->memcpy_bytes_per_s = member_number(result, "memcpy_bytes_per_s");
}

static void read_load(struct bench_job *job, const struct member *saved)
{
	struct dpuscope_params params = {};

	if (!saved)
		return;
	read_params(&params, saved);
	job->load = (struct bench_load){
		.initiator = params.initiator,
		.depth = params.depth,
		.queues = params.queues,
		.disk_offset = params.first_block * job->setup.disk.block_bytes,
		.sum.bytes = number(saved, "bytes"),
		.sum.ops = number(saved, "ops"),
		.sum.time_ns = number(saved, "time_ns"),
		.sum.moved_bytes = number(saved, "moved_bytes"),
		.sum.verified_bytes = number(saved, "verified_bytes"),
	};
}

static void read_foreign(struct foreign *foreign, const struct member *result)
{
	const struct member *saved = member_of(result, "foreign");

	foreign->bytes[DPUSCOPE_TO_HOST] = number(saved, "bytes_to_host");
	foreign->bytes[DPUSCOPE_TO_DPU] = number(saved, "bytes_to_dpu");
	foreign->time_ns = number(saved, "time_ns");
	for (unsigned int kinds = 1; kinds <= (TRAFFIC_RDMA | TRAFFIC_ETHERNET); kinds++)
		if (!strcmp(member_string(saved, "sees"), traffic_kinds_name(kinds)))
			foreign->sees = kinds;
	snprintf(foreign->unknown, sizeof(foreign->unknown), "%s",
		 member_string(result, "no_foreign"));
}

static int read_flow(struct bench_flow *flow, const struct member *result, uint32_t nr_runs)
{
	const struct member *latency = member_of(result, "latency_ns");
	struct tag_row *row = calloc(nr_runs, sizeof(*row));

	if (!row)
		return error_errno(ENOMEM, "cannot keep %u runs", nr_runs);
	flow->runs = row;
	member_for_each(run, member_of(result, "runs")) {
		*row = (struct tag_row){ number(run, "bytes"), number(run, "time_ns") };
		if (!row->bytes || !row->time_ns)
			return error_set(EINVAL, "a run lacks its bytes or its time");
		flow->sum.bytes += row->bytes;
		flow->sum.time_ns += row++->time_ns;
	}
	flow->sum.ops = number(result, "ops");
	flow->sum.errors = number(result, "errors");
	flow->sum.verified_bytes = number(result, "verified_bytes");
	flow->warmup_bytes = number(result, "warmup_bytes");
	flow->latency_bytes = number(result, "latency_pass_bytes");
	flow->unfinished_bytes = number(result, "unfinished_bytes");
	flow->latency = (struct dpuscope_percentiles){
		.samples = number(result, "latency_samples"),
		.min_ns = number(latency, "min"),
		.p50_ns = number(latency, "p50"),
		.p99_ns = number(latency, "p99"),
		.p999_ns = number(latency, "p999"),
		.max_ns = number(latency, "max"),
	};
	flow->unloaded_latency_ns = number(result, "unloaded_latency_ns");
	if (member_of(result, "rate_held"))
		flow->held = member_is_true(result, "rate_held") ? OFFERED_HELD : OFFERED_MISSED;
	return histogram_read(&flow->histogram, member_of(result, "latency_histogram"));
}

static int read_rounds(struct bench_job *job, const struct member *result, unsigned int direction)
{
	size_t index = 0;

	/* The only round is made from the flows, and is made again for a second direction. */
	if (!member_of(result, "round_figures")) {
		free(job->rounds);
		job->rounds = NULL;
		job->nr_rounds = 0;
		return bench_round_finish(job);
	}
	member_for_each(figures, member_of(result, "round_figures")) {
		struct bench_round *round;

		if (index == job->nr_rounds &&
		    !array_append(&job->rounds, &job->nr_rounds, sizeof(*job->rounds)))
			return -ENOMEM;
		round = &job->rounds[index++];
		round->count = number(figures, "count");
		round->rate = number(figures, "rate");
		round->flow[direction] = (struct bench_round_flow){
			.ops = number(figures, "ops"),
			.p50_ns = number(figures, "p50_ns"),
			.p99_ns = number(figures, "p99_ns"),
			.unloaded_ns = number(figures, "unloaded_latency_ns"),
		};
	}
	return 0;
}

/* Returns the rounds that finished. A job that was stopped in a latency pass has none. */
static size_t count_rounds(const struct member *result, const struct bench_request *request)
{
	if (member_of(result, "round_figures"))
		return member_length(member_of(result, "round_figures"));
	return member_is_true(result, "complete") &&
	       (!request->unloaded || number(result, "unloaded_latency_ns")) &&
	       (request->no_latency || number(result, "latency_samples"));
}

static bool has_flow(const struct bench_request *request, uint32_t direction)
{
	return direction < DPUSCOPE_NR_DIRECTIONS &&
	       (request->params.direction == direction ||
		request->params.direction == DPUSCOPE_BOTH);
}

/* @places has each job's place in bench->jobs plus one, by its index. */
static int read_result(struct bench *bench, const struct member *result, uint32_t *places)
{
	uint64_t index = number(result, "job") - 1;
	size_t nr_runs = member_length(member_of(result, "runs")), nr_rounds;
	struct bench_request request;
	struct dpuscope_params saved;
	struct bench_job *job;

	if (index >= grid_count(&bench->options.grid))
		return error_set(EINVAL, "its \"job\" is not one of the grid");
	request = grid_request(&bench->options, index);
	saved = request.params;
	read_params(&saved, result);
	if (saved.size_bytes != request.params.size_bytes || !has_flow(&request, saved.direction) ||
	    !saved.initiator || !saved.depth || !saved.queues)
		return error_set(EINVAL, "its parameters are not those of its job");
	nr_rounds = count_rounds(result, &request);
	if (!nr_rounds)
		return 0;
	if (!places[index]) {
		job = array_append(&bench->jobs, &bench->nr_jobs, sizeof(*job));
		if (!job)
			return -ENOMEM;
		*job = (struct bench_job){ .request = request, .index = index, .nr_runs = nr_runs };
		places[index] = bench->nr_jobs;
	}
	job = &bench->jobs[places[index] - 1];
	if (bench_job_has(job, saved.direction))
		return error_set(EINVAL, "it is there twice");
	if (nr_rounds > bench_nr_rounds(&bench->options) || nr_runs != job->nr_runs ||
	    nr_runs != nr_rounds * request.runs || !number(result, "max_op_bytes"))
		return error_set(EINVAL, "its runs do not agree with the grid");
	read_setup(job, result, &saved);
	read_costs(job, result);
	read_load(job, member_of(result, "load"));
	read_foreign(&job->foreign, result);
	return read_flow(&job->flow[saved.direction], result, nr_runs) ?:
	       read_rounds(job, result, saved.direction);
}

/* A job in both directions is run again if one of its two results has been removed. */
static void drop_halves(struct bench *bench)
{
	for (size_t i = bench->nr_jobs; i--;) {
		struct bench_job *job = &bench->jobs[i];

		if (job->request.params.direction != DPUSCOPE_BOTH ||
		    (bench_job_has(job, DPUSCOPE_TO_HOST) && bench_job_has(job, DPUSCOPE_TO_DPU)))
			continue;
		bench_job_free(job);
		*job = bench->jobs[--bench->nr_jobs];
	}
}

int bench_restore(struct bench *bench, const struct member *results)
{
	uint32_t *places = calloc(grid_count(&bench->options.grid), sizeof(*places));
	size_t nr = 0;
	int err = 0;

	if (!places)
		return error_errno(ENOMEM, "--resume");
	for (const struct member *result = member_first(results); result && !err;
	     result = member_next(result), nr++)
		err = read_result(bench, result, places);
	free(places);
	drop_halves(bench);
	if (err)
		error_prefix(err, "%s cannot be resumed: result %zu", bench->options.save, nr);
	return err;
}
