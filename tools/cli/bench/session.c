// SPDX-License-Identifier: GPL-2.0
/* Binds a device, and gives each job the buffer and the connection that it needs. */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "cli/bench/bench.h"
#include "cli/progress.h"
#include "uapi/dpuscope_plan.h"

#define LARGE_PAGE_BYTES	(2 << 20)

struct bench *bench_new(void)
{
	struct bench *bench = calloc(1, sizeof(*bench));

	if (!bench) {
		error_errno(ENOMEM, "bench");
		return NULL;
	}
	bench_options_init(&bench->options);
	bench->dev.fd = -1;
	return bench;
}

void bench_job_free(struct bench_job *job)
{
	for (unsigned int direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++) {
		free(job->flow[direction].runs);
		histogram_free(&job->flow[direction].histogram);
	}
	free(job->rounds);
}

void bench_drop_last_job(struct bench *bench)
{
	bench_job_free(bench_last_job(bench));
	bench->nr_jobs--;
}

void bench_free(struct bench *bench)
{
	if (bench->source.name)
		close(bench->source.fd);
	if (bench->reference.name)
		close(bench->reference.fd);
	while (bench->nr_jobs)
		bench_drop_last_job(bench);
	free(bench->jobs);
	free(bench->map.members);
	for (size_t i = 0; i < bench->nr_skips; i++)
		free(bench->skips[i].reason);
	free(bench->skips);
	for (size_t i = 0; i < bench->resumed.nr_errors; i++)
		free(bench->resumed.errors[i]);
	free(bench->resumed.errors);
	bench_save_end(bench);
	grid_free(&bench->options.grid);
	free(bench);
}

/* A request without an engine makes offer_open() say which one is the default. */
static struct binding_request request_for(const struct bench *bench, const struct engine *engine)
{
	struct binding_request request = bench->options.target.request;

	if (engine)
		request.engine = engine->name;
	return request;
}

int bench_choose(struct bench *bench, const struct engine *engine)
{
	struct bench_options *options = &bench->options;
	struct binding_request request;
	int err = target_resolve_path(&options->target) ?: bench_explain_place(options);

	if (err)
		return err;
	request = request_for(bench, engine);
	bench->info.bdf = request.bdf;
	return binding_choose_engine(&request, &bench->engine);
}

static int bind_engine(struct bench *bench, const struct engine *named)
{
	struct bench_options *options = &bench->options;
	struct binding_request request = request_for(bench, named);
	const struct engine *engine = named ?: bench->engine;
	int err;

	err = bench_check_engine(engine) ?:
	      target_choose_address(&options->target, engine, &options->buffer) ?:
	      offer_open(&bench->offer, &request, engine) ?:
	      binding_own(&bench->binding, &request, engine);
	if (err)
		return err;
	bench->bound = true;
	bench->engine = engine;
	bench->info = bench->binding.info;
	offer_mark_device(&bench->offer, &bench->info);
	bench->infos[engine - engine_table] = bench->info;
	return 0;
}

static void unbind_engine(struct bench *bench)
{
	offer_close(&bench->offer);
	bench->offer = (struct offer){};
	if (bench->bound)
		binding_release(&bench->binding);
	bench->bound = false;
}

int bench_open(struct bench *bench, const struct engine *engine, char **argv)
{
	int err = bench->engine ? 0 : bench_choose(bench, engine);

	err = err ?: bind_engine(bench, engine);
	if (!err)
		environment_read(&bench->environment, bench->info.bdf.text, argv);
	return err;
}

struct bench_request bench_request_default(const struct bench *bench)
{
	struct bench_request request = bench_options_request(&bench->options);

	request.engine = bench->engine;
	return request;
}

void bench_reserve(struct bench *bench, const struct dpuscope_params *params)
{
	struct bench_request request = bench_request_default(bench);

	request.params = *params;
	bench->buffer_bytes = MAX(bench->buffer_bytes, bench_load_buffer_bytes(&request));
}

static int make_buffer(struct bench *bench, const struct dpuscope_params *params)
{
	struct dpuscope_buffer_params buffer = bench->options.buffer;
	int err;

	buffer.size_bytes = bench->buffer_bytes;
	/* The driver gives an exported key only pages whose size divides the key's length. */
	if (bench->offer.card.verbs && buffer.size_bytes > LARGE_PAGE_BYTES)
		buffer.size_bytes = dpuscope_plan_align(buffer.size_bytes, LARGE_PAGE_BYTES);
	offer_mark_buffer(&bench->offer, &buffer);
	err = chardev_alloc(&bench->dev, &buffer);
	if (err || !bench->source.name)
		return err;
	return file_read_at(bench->source.fd, bench->source.name,
			    bench->dev.data + params->offset_bytes, params->size_bytes, 0);
}

static void free_buffer(struct bench *bench)
{
	if (bench->connected && !bench->quiet)
		progress_stop();
	bench->connected = false;
	offer_withdraw(&bench->offer);
	chardev_close(&bench->dev);
}

void bench_renew(struct bench *bench)
{
	/* An agent ends with the error of a job that has failed. */
	bool usable = bench->connected && !(bench->nr_jobs && bench_last_job(bench)->failed);

	bench->peak.transfers_per_s = 0;
	if (bench->dev.fd < 0)
		return;
	free_buffer(bench);
	if (usable)
		bench_agent_release(bench);
	else
		bench_agent_stop(bench, true);
}

int bench_change_engine(struct bench *bench, const struct engine *engine)
{
	bench_renew(bench);
	if (engine == bench->engine && bench->bound)
		return 0;
	unbind_engine(bench);
	return bind_engine(bench, engine);
}

int bench_connect(struct bench *bench, const struct bench_request *request)
{
	bool has_agent = request->engine->has_agent;
	int err;

	bench_reserve(bench, &request->params);
	if (bench->connected && request->engine == bench->engine &&
	    bench->buffer_bytes <= bench->dev.buffer.size_bytes)
		return 0;
	err = bench_change_engine(bench, request->engine) ?:
	      chardev_open(&bench->dev, &bench->info) ?:
	      (has_agent ? bench_agent_start(bench) : 0) ?: make_buffer(bench, &request->params) ?:
	      (bench->began ? 0 : bench_memory_check_jobs(&bench->options)) ?:
	      (has_agent ? bench_agent_connect(bench) : 0) ?:
	      (bench->began ? 0 : bench_explain_begin(bench));
	if (err)
		return err;
	bench->began = true;
	bench->connected = true;
	bench->facts.emulated |= bench->info.emulated;
	if (!bench->quiet)
		progress_start(&bench->info.bdf);
	return 0;
}

/* Says whether a job's set-up failed only because of its parameters. */
static bool is_refusal(const struct bench_request *request, int err)
{
	struct error_saved saved;
	bool foreseen;

	error_save(&saved);
	foreseen = err == -EINVAL && bench_check_possible(request->engine, &request->params);
	error_restore(&saved);
	return foreseen || err == -EDOM || err == -EOPNOTSUPP;
}

int bench_measure(struct bench *bench, const struct bench_request *request)
{
	struct bench_request own = *request;
	size_t before = bench->nr_jobs;
	int err;

	own.engine = own.engine ?: bench->engine;
	own.params.fill = own.params.direction != DPUSCOPE_TO_HOST && !bench->options.input;
	own.params.any_node = bench->options.params.any_node;
	bench->refusal = bench_check_job(own.engine, &own.params) ?: bench_load_check(&own);
	if (bench->refusal)
		return -EDOM;
	err = bench_connect(bench, &own);
	if (!err) {
		err = bench_job_run(bench, &own);
		bench->measured |= bench->nr_jobs > before;
		if (bench->nr_jobs == before && is_refusal(&own, err))
			bench->refusal = err;
	}
	return bench->refusal ? -EDOM : err == -EDOM ? -EIO : err;
}

void bench_hang_up(struct bench *bench, bool failed)
{
	free_buffer(bench);
	bench_agent_stop(bench, failed);
}

int bench_close(struct bench *bench, int err)
{
	struct error_saved saved;

	error_save(&saved);
	bench_hang_up(bench, err);
	if (bench->began)
		bench_explain_end(bench);
	bench->began = false;
	unbind_engine(bench);
	/* The report names the first job's engine as that of the whole command. */
	if (bench->nr_jobs && bench_job_info(bench, bench->jobs)->engine[0])
		bench->info = *bench_job_info(bench, bench->jobs);
	error_restore(&saved);
	return err;
}
