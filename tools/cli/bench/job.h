/* SPDX-License-Identifier: GPL-2.0 */
/* What job.c and probe.c share. */
#ifndef DPUSCOPE_CLI_BENCH_JOB_H
#define DPUSCOPE_CLI_BENCH_JOB_H

#include "base/error.h"
#include "cli/bench/bench.h"

/* Makes one of the kernel's calls. Without a @kind of call, this ends the kernel's job. */
int job_call(struct bench *bench, const struct dpuscope_call *kind, void *arg);

void job_show(const struct bench *bench, const struct bench_job *job, const char *stage);
int job_run_once(struct bench *bench, struct bench_job *job, struct dpuscope_run_figures *run);

/* The runs of these three count as warm-up. The first gives the time of one transfer. */
int job_time_one(struct bench *bench, struct bench_job *job, uint64_t *time_ns);
int job_calibrate(struct bench *bench, struct bench_job *job);
int job_try_rate(struct bench *bench, struct bench_job *job, double *bytes_per_s);

/*
 * Works out the rate for the request's percentage. @job must be set up with no rate. If the
 * rate would be too low, this ends the kernel's job and sets bench->refusal.
 */
int probe_rate(struct bench *bench, struct bench_job *job, __u64 *rate);

/* Sets the unloaded latencies, where they are known or asked for. The kernel has no job. */
int probe_unloaded(struct bench *bench, struct bench_job *job);

#endif
