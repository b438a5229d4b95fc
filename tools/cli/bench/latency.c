// SPDX-License-Identifier: GPL-2.0
/* The part of a result that tells of its latency, and of the load at which that was measured. */
#include <math.h>

#include "cli/bench/bench.h"

void bench_latency_emit_offer(struct emit *e, const struct bench_job *job, unsigned int direction)
{
	const struct dpuscope_params *params = &job->setup.params;
	const struct bench_flow *flow = &job->flow[direction];
	const char *held = params->rate ? "HELD" : NULL;
	double transfers = (double)flow->sum.bytes / params->size_bytes;

	emit_real(e, "transfers_per_s", NULL, 1e9 * transfers / flow->sum.time_ns, 2);
	emit_real(e, "peak_transfers_per_s", NULL, job->peak_transfers_per_s ?: NAN, 2);
	if (params->rate)
		emit_u64(e, NULL, "OFFERED/S", params->rate);
	if (flow->held == OFFERED_UNKNOWN)
		emit_null(e, "rate_held", held);
	else
		emit_bool(e, "rate_held", held, flow->held == OFFERED_HELD);
}

void bench_latency_emit(struct emit *e, const struct bench_job *job, unsigned int direction)
{
	const struct bench_flow *flow = &job->flow[direction];
	const struct dpuscope_percentiles *latency = &flow->latency;
	bool known = latency->samples, has_p99 = latency->samples >= SUPPORT_P99_SAMPLES;

	emit_time_if(e, "unloaded_latency_ns", job->request.unloaded ? "UNLOADED" : NULL,
		     flow->unloaded_latency_ns, flow->unloaded_latency_ns);
	emit_object(e, "latency_ns");
	emit_time_if(e, "min", NULL, known, latency->min_ns);
	emit_time_if(e, "p50", "LAT P50", known, latency->p50_ns);
	emit_time_if(e, "p99", NULL, known, latency->p99_ns);
	emit_time_if(e, NULL, "LAT P99", has_p99, latency->p99_ns);
	emit_time_if(e, "p999", NULL, known, latency->p999_ns);
	emit_time_if(e, "max", NULL, known, latency->max_ns);
	emit_close(e);
	emit_u64(e, "latency_samples", NULL, latency->samples);
	emit_array(e, "latency_unsupported");
	if (known && !has_p99)
		emit_string(e, NULL, NULL, "p99");
	if (known && latency->samples < SUPPORT_P999_SAMPLES)
		emit_string(e, NULL, NULL, "p999");
	emit_close(e);
	if (known && !flow->histogram.nr)
		emit_null(e, "latency_histogram", NULL);
	else
		histogram_emit(e, "latency_histogram", &flow->histogram);
}

void bench_latency_show_notes(struct emit *e, const struct bench *bench)
{
	bool lacks_p99 = false, unloaded = false, paced = false, missed = false, unknown = false;

	for (const struct bench_job *job = bench->jobs; job < bench->jobs + bench->nr_jobs; job++) {
		bench_for_each_flow(direction, job) {
			const struct bench_flow *flow = &job->flow[direction];
			bool offered = job->setup.params.rate && job->nr_runs;

			lacks_p99 |= flow->latency.samples &&
				     flow->latency.samples < SUPPORT_P99_SAMPLES;
			unloaded |= job->request.unloaded && flow->unloaded_latency_ns;
			paced |= offered;
			missed |= flow->held == OFFERED_MISSED;
			unknown |= offered && flow->held == OFFERED_UNKNOWN;
		}
	}
	if (unloaded)
		emit_line(e, "UNLOADED is the median latency at depth 1. LAT includes queueing.");
	if (paced)
		emit_line(e, "LAT counts from when each transfer was due.");
	if (missed)
		emit_line(e,
			  "Where HELD is no, the rate could not be held, and LAT grows with a run's length.");
	if (unknown)
		emit_line(e, "HELD is a dash where the runs were too short to tell.");
	if (lacks_p99)
		emit_line(e, "LAT P99 is a dash where fewer than %d transfers were timed.",
			  SUPPORT_P99_SAMPLES);
}
