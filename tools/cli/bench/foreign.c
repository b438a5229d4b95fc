// SPDX-License-Identifier: GPL-2.0
/* Reads the device's counters around a job's timed runs, and reports the foreign traffic. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "cli/bench/bench.h"

/* The machine's devices are listed only once, since it may have many. */
struct bench_reading bench_foreign_read(struct bench *bench)
{
	struct bench_reading reading = { .total.unknown = "no memory to read the counters" };
	struct traffic traffic = {};

	if ((bench->map.members || !traffic_map_read(&bench->map)) &&
	    !traffic_read(&traffic, &bench->map, bench->info.bdf.text, TRAFFIC_NR_FIGURES))
		reading.total = traffic_total_of(&traffic);
	free(traffic.meters);
	reading.time_ns = monotonic_ns();
	return reading;
}

static double in_flight_bytes(uint64_t size_bytes, uint32_t depth)
{
	return (double)size_bytes * depth;
}

static struct foreign_own own_traffic(const struct bench_job *job)
{
	const struct dpuscope_params *params = &job->setup.params;
	const struct bench_load_spec *load = job->request.load;
	struct foreign_own own = { .mtu_bytes = job->setup.path_mtu_bytes, .runs = job->nr_runs };
	/* One retransmission sends again at most what its queue has in flight. */
	double resent = in_flight_bytes(params->size_bytes, params->depth);

	/* The control messages of any engine may pass the port, but only one engine's data does. */
	if (!job->request.engine->uses_network)
		return own;
	bench_for_each_flow(direction, job) {
		own.bytes[direction] = job->flow[direction].sum.bytes;
		own.ops[direction] = job->flow[direction].sum.ops;
	}
	if (load) {
		own.bytes[load->params.direction] += job->load.sum.moved_bytes;
		own.ops[load->params.direction] += job->load.sum.moved_ops;
		resent = fmax(resent, in_flight_bytes(load->params.size_bytes, job->load.depth));
	}
	own.resent_bytes = job->retransmissions * resent;
	return own;
}

void bench_foreign_keep(struct bench_job *job, const struct bench_reading *before,
			const struct bench_reading *after)
{
	struct foreign_own own = own_traffic(job);

	job->foreign = foreign_between(&before->total, &after->total,
				       after->time_ns - before->time_ns, &own);
}

/* Returns the rate of the job in all its directions. */
static double own_bytes_per_s(const struct bench_job *job)
{
	double sum = 0;

	bench_for_each_flow(direction, job)
		sum += 1e9 * job->flow[direction].sum.bytes / job->flow[direction].sum.time_ns;
	return sum;
}

void bench_foreign_emit(struct emit *e, const struct bench_job *job)
{
	const struct foreign *foreign = &job->foreign;
	double rate = foreign_bytes_per_s(foreign);

	emit_rate(e, "foreign_bytes_per_s",
		  foreign_is_large(rate, own_bytes_per_s(job)) ? "FOREIGN" : NULL, rate);
	if (isnan(rate)) {
		emit_null(e, "foreign", NULL);
		emit_string(e, "no_foreign", NULL,
			    *foreign->unknown ? foreign->unknown : "the job did not finish");
		return;
	}
	emit_object(e, "foreign");
	emit_u64(e, "bytes_to_host", NULL, foreign->bytes[DPUSCOPE_TO_HOST]);
	emit_u64(e, "bytes_to_dpu", NULL, foreign->bytes[DPUSCOPE_TO_DPU]);
	emit_u64(e, "time_ns", NULL, foreign->time_ns);
	emit_string(e, "sees", NULL, traffic_kinds_name(foreign->sees));
	emit_close(e);
	emit_null(e, "no_foreign", NULL);
}

void bench_foreign_add_facts(struct findings_facts *facts, const struct bench_job *job)
{
	double rate = foreign_bytes_per_s(&job->foreign), own = own_bytes_per_s(job);

	facts->loaded |= !!job->request.load;
	if (!foreign_is_large(rate, own))
		return;
	if (facts->nr_disturbed++ && rate <= foreign_bytes_per_s(&facts->foreign))
		return;
	facts->foreign = job->foreign;
	facts->disturbed_bytes_per_s = own;
	facts->disturbed_size_bytes = job->setup.params.size_bytes;
}
