// SPDX-License-Identifier: GPL-2.0
/* One run: poison, move, time, check. */
#include <linux/ktime.h>
#include <linux/math64.h>

#include "internal.h"

/* Calibration ends with a run that lasts a quarter of the duration, or this long at most. */
#define CALIBRATION_ENOUGH_NS	(100 * NSEC_PER_MSEC)
#define CALIBRATION_GROWTH	4

static u64 run_bytes(const struct dpuscope_job *job)
{
	return job->run.count * job->params.size_bytes;
}

static bool host_initiates(const struct dpuscope_job *job, u32 direction)
{
	return job->flow[direction].info.initiator == DPUSCOPE_INITIATOR_HOST;
}

bool dpuscope_job_progress(struct dpuscope_job *job, u32 direction, u64 bytes, u64 ops, u64 errors)
{
	struct dpuscope_flow_figures *seen = &job->reported[direction];
	unsigned long flags;
	bool sane;

	spin_lock_irqsave(&job->report_lock, flags);
	sane = bytes >= seen->bytes && ops >= seen->ops && errors >= seen->errors &&
	       bytes <= run_bytes(job) && ops <= bytes && errors <= run_bytes(job);
	if (sane) {
		dpuscope_job_account(job, direction, bytes - seen->bytes, ops - seen->ops,
				     errors - seen->errors);
		seen->bytes = bytes;
		seen->ops = ops;
		seen->errors = errors;
	}
	spin_unlock_irqrestore(&job->report_lock, flags);
	return sane;
}
EXPORT_SYMBOL_GPL(dpuscope_job_progress);

/* Returns whether the run signals every transfer anyway, so that timing them costs nothing. */
static bool timing_is_free(const struct dpuscope_job *job)
{
	return job->always_signals || job->params.depth == 1 || job->params.rate ||
	       job->params.size_bytes >= DPUSCOPE_SIGNAL_BYTES ||
	       job->run.count <= job->params.queues;
}

static void sync_buffer(struct dpuscope_job *job, void (*sync)(struct dpuscope_buffer *, u64))
{
	u64 start_ns = ktime_get_ns();

	sync(job->buffer, job->layout.bytes + DPUSCOPE_GUARD_BYTES);
	job->run.sync_ns += ktime_get_ns() - start_ns;
}

static int prepare(struct dpuscope_job *job)
{
	const struct dpuscope_engine *engine = job->dev->engine;
	struct dpuscope_lane *lane;
	int ret;

	ret = dpuscope_check_poison(job);
	if (ret)
		return ret;
	sync_buffer(job, dpuscope_buffer_sync_for_device);

	dpuscope_for_each_lane(lane, job) {
		ret = dpuscope_loop_begin(lane);
		if (ret)
			return ret;
	}
	return engine->run_prepare ? engine->run_prepare(job) : 0;
}

static void collect(struct dpuscope_job *job, u32 direction)
{
	struct dpuscope_flow_figures *result = &job->run.flow[direction];
	struct dpuscope_lane *lane;
	u64 errors = 0;

	if (host_initiates(job, direction)) {
		dpuscope_loop_collect(job, direction);
	} else {
		spin_lock_irq(&job->report_lock);
		result->bytes = job->reported[direction].bytes;
		result->ops = job->reported[direction].ops;
		result->errors = job->reported[direction].errors;
		spin_unlock_irq(&job->report_lock);
	}

	dpuscope_for_each_lane(lane, job)
		if (lane->direction == direction)
			errors += lane->errors;
	result->errors += errors;
	dpuscope_job_account(job, direction, 0, 0, errors);
}

int dpuscope_run_move(struct dpuscope_job *job)
{
	const struct dpuscope_engine *engine = job->dev->engine;
	u32 direction;
	int ret;

	dpuscope_device_set_busy(job->dev, true);
	ret = dpuscope_job_error(job);
	if (!ret && engine->run_start)
		ret = engine->run_start(job);
	/* A load's workers have been running since before the measured run. */
	if (!ret && !job->measured)
		dpuscope_workers_start(job);
	if (!ret || job->measured)
		ret = dpuscope_workers_wait(job);
	if (!ret && engine->run_finish)
		ret = engine->run_finish(job);
	dpuscope_device_set_busy(job->dev, false);

	dpuscope_for_each_flow(direction, job)
		collect(job, direction);
	return ret;
}

/* A mistake of an engine or a peer must fail the run, and never be reported as a rate. */
static int check_figures(struct dpuscope_job *job)
{
	const struct dpuscope_flow_figures *result;
	u32 direction;

	dpuscope_for_each_flow(direction, job) {
		result = &job->run.flow[direction];
		if (result->bytes != run_bytes(job) || result->errors)
			return dpuscope_job_fail(job, -EIO,
						 "%s: %llu of %llu bytes were moved, with %llu errors",
						 dpuscope_direction_names[direction], result->bytes,
						 run_bytes(job), result->errors);
		if (!result->time_ns)
			return dpuscope_job_fail(job, -ERANGE,
						 "%s: the run was too short for the clock: raise the count",
						 dpuscope_direction_names[direction]);
	}
	return 0;
}

/* Returns the latency of the direction with the higher p99. An untimed run has no samples. */
static struct dpuscope_percentiles run_latency(const struct dpuscope_job *job)
{
	struct dpuscope_percentiles latency, slower = {};
	u32 direction;

	if (!job->timing || job->run.warmup || dpuscope_job_error(job))
		return slower;
	dpuscope_for_each_flow(direction, job) {
		if (job->flow[direction].early_completion)
			continue;
		dpuscope_latency_summarise(&job->flow[direction].run_latency, &latency);
		if (latency.p99_ns > slower.p99_ns)
			slower = latency;
	}
	return slower;
}

static void keep_latency(struct dpuscope_job *job)
{
	struct dpuscope_flow *flow;
	u32 direction;

	if (job->run.warmup)
		return;
	job->untimed_runs |= !job->timing;
	dpuscope_for_each_flow(direction, job) {
		flow = &job->flow[direction];
		if (job->timing && !flow->early_completion)
			dpuscope_histogram_move(&flow->latency, &flow->run_latency);
	}
}

static void reset(struct dpuscope_job *job, const struct dpuscope_run_figures *run)
{
	u32 direction;

	spin_lock_irq(&job->report_lock);
	job->run = *run;
	memset(job->reported, 0, sizeof(job->reported));
	spin_unlock_irq(&job->report_lock);

	job->origin_ns = 0;
	job->timing = run->latency || timing_is_free(job);
	dpuscope_for_each_flow(direction, job)
		if (job->flow[direction].run_latency.samples)
			memset(&job->flow[direction].run_latency, 0,
			       sizeof(struct dpuscope_histogram));
}

int dpuscope_run_prepare(struct dpuscope_job *job, const struct dpuscope_run_figures *run)
{
	reset(job, run);
	return prepare(job);
}

int dpuscope_run_conclude(struct dpuscope_job *job, int ret)
{
	ret = ret ?: check_figures(job);
	if (job->dev->watcher)
		job->dev->watcher->run_ended(job, run_latency(job));
	if (!ret) {
		sync_buffer(job, dpuscope_buffer_sync_for_cpu);
		ret = dpuscope_check_verify(job);
	}
	if (!ret) {
		keep_latency(job);
		job->nr_runs++;
	}
	return ret;
}

/* No data is checked until the load has stopped too. */
static int move_beside_load(struct dpuscope_job *job)
{
	int ret = dpuscope_load_begin(job->load) ?: dpuscope_run_move(job);

	/* Only a failure of the job makes the load's workers give up. */
	if (ret)
		dpuscope_job_fail(job, ret, "the run failed: %pe", ERR_PTR(ret));
	return dpuscope_load_end(job->load);
}

int dpuscope_run_check(const struct dpuscope_run_figures *run, const struct dpuscope_params *params,
		       struct dpuscope_error *err)
{
	u64 max_count = S64_MAX / min(params->size_bytes, DPUSCOPE_MAX_SIZE);

	if (!run->count || run->count > max_count)
		return dpuscope_error_set(err, -EINVAL,
					  "count %llu is out of range: at this size it may be 1 to %llu",
					  run->count, max_count);
	if (!dpuscope_pace_fits(params, run->count))
		return dpuscope_error_set(err, -EINVAL,
					  "count %llu at rate %llu would take more than %llu s",
					  run->count, params->rate, DPUSCOPE_PACE_MAX_S);
	return 0;
}

int dpuscope_job_run(struct dpuscope_job *job, struct dpuscope_run_figures *run,
		     struct dpuscope_error *err)
{
	int ret;

	lockdep_assert_held(&job->dev->work_lock);
	ret = dpuscope_run_check(run, &job->params, err);
	if (ret)
		return ret;
	if (dpuscope_job_error(job))
		return dpuscope_job_explain(job, dpuscope_job_error(job), err);

	ret = dpuscope_run_prepare(job, run);
	if (!ret)
		ret = job->load ? move_beside_load(job) : dpuscope_run_move(job);
	ret = dpuscope_run_conclude(job, ret);
	*run = job->run;
	return dpuscope_job_explain(job, ret, err);
}

int dpuscope_job_calibrate(struct dpuscope_job *job, struct dpuscope_run_figures *run,
			   struct dpuscope_error *err)
{
	u64 enough_ns = min_t(u64, run->duration_ns / 4, CALIBRATION_ENOUGH_NS);
	u64 max_count = S64_MAX / job->params.size_bytes, count = 1, time_ns;
	struct dpuscope_run_figures trial;
	int ret;

	for (;;) {
		trial = (struct dpuscope_run_figures){ count, true, run->latency };
		ret = dpuscope_job_run(job, &trial, err);
		if (ret) {
			*run = trial;
			return ret;
		}
		time_ns = max(trial.flow[DPUSCOPE_TO_HOST].time_ns,
			      trial.flow[DPUSCOPE_TO_DPU].time_ns);
		/* The first run meets cold caches, so it is repeated unless it is very long. */
		if (job->nr_runs == 1 && time_ns < NSEC_PER_SEC)
			continue;
		if (time_ns >= enough_ns || count > max_count / CALIBRATION_GROWTH)
			break;
		count *= CALIBRATION_GROWTH;
	}
	/* The division traps if its answer does not fit. */
	if (run->duration_ns / time_ns >= max_count / count)
		run->count = max_count;
	else
		run->count = mul_u64_u64_div_u64(count, run->duration_ns, time_ns) ?: 1;
	return 0;
}
