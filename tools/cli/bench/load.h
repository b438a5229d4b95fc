/* SPDX-License-Identifier: GPL-2.0 */
/* What runs beside a job: the load that --load asks for, and the traffic of others. */
#ifndef DPUSCOPE_CLI_BENCH_LOAD_H
#define DPUSCOPE_CLI_BENCH_LOAD_H

#include "base/engine.h"
#include "common/calls.h"
#include "output/emit.h"
#include "results/findings.h"
#include "results/foreign.h"

struct bench;
struct bench_job;
struct bench_request;

/* Equal parameters give the same @text, which is empty if there is no load. */
struct bench_load_spec {
	struct dpuscope_params params;
	char text[256];
};

/**
 * struct bench_load - the load of one job
 * @initiator: the side that posts it, or 0 if it has not been set up
 * @depth: as granted
 * @queues: as granted
 * @disk_offset: on a disk, the byte at which each of its transfers starts
 * @sum: its figures in the job's timed runs
 */
struct bench_load {
	uint32_t initiator;
	uint32_t depth;
	uint32_t queues;
	uint64_t disk_offset;
	struct dpuscope_load_figures sum;
};

/* Reads a text such as "to-dpu size=1M depth=16". Returns 0 or -EUSAGE. */
int bench_load_parse(struct bench_load_spec *spec, const char *text);

/* Returns how long the load's rate makes it go on in each run, at least. Without one this is 0. */
double bench_load_least_ns(const struct bench_load_spec *spec);

/* Fails with -EUSAGE if that would add much to a run of @duration_ns. */
int bench_load_check_rate(const struct bench_load_spec *spec, uint64_t duration_ns);

/* Returns the parameters with which the load of @request is set up. */
struct dpuscope_params bench_load_params(const struct bench_request *request);

/* Fails with -EUSAGE if the request has a load that its engine cannot run. */
int bench_load_check(const struct bench_request *request);

/* Returns the size of the buffer that holds the job and its load, if it has one. */
uint64_t bench_load_buffer_bytes(const struct bench_request *request);

void bench_load_granted(struct bench_load *load, const struct dpuscope_setup *setup);
void bench_load_add(struct dpuscope_load_figures *sum, const struct dpuscope_load_figures *more);

/* The first is for the lines above the results, and the second is for one result. */
void bench_load_show(struct emit *e, const struct bench_job *job);
void bench_load_emit(struct emit *e, const struct bench_job *job);

/* The device's counters at one moment. */
struct bench_reading {
	struct traffic_total total;
	uint64_t time_ns;
};

struct bench_reading bench_foreign_read(struct bench *bench);

/* Takes the readings around the job's timed runs, once its retransmissions are known too. */
void bench_foreign_keep(struct bench_job *job, const struct bench_reading *before,
			const struct bench_reading *after);

void bench_foreign_emit(struct emit *e, const struct bench_job *job);

/* Adds what a finding needs to know of the job's load and its foreign traffic. */
void bench_foreign_add_facts(struct findings_facts *facts, const struct bench_job *job);

#endif
