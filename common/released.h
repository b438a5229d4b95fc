/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Conversions between the structures of calls.h and those of JOB_START, JOB_RUN and
 * JOB_LATENCY, which cannot grow. The module uses them to serve older programs, and
 * the command to drive an older module. Nothing new is ever added here.
 */
#ifndef DPUSCOPE_COMMON_RELEASED_H
#define DPUSCOPE_COMMON_RELEASED_H

#include "calls.h"

/* A member that the released structure lacks gets its default, or 0 if it is a result. */
void dpuscope_setup_from_released(struct dpuscope_setup *to, const struct dpuscope_job_start *from);
void dpuscope_run_from_released(struct dpuscope_run_figures *to, const struct dpuscope_run *from);
void dpuscope_latency_from_released(struct dpuscope_latency_figures *to,
				    const struct dpuscope_job_latency *from);

void dpuscope_setup_to_released(struct dpuscope_job_start *to, const struct dpuscope_setup *from);
void dpuscope_run_to_released(struct dpuscope_run *to, const struct dpuscope_run_figures *from);
void dpuscope_latency_to_released(struct dpuscope_job_latency *to,
				  const struct dpuscope_latency_figures *from);

/* Returns the run's DPUSCOPE_RUN_* flags, which its trace event shows too. */
static inline __u32 dpuscope_run_flags(const struct dpuscope_run_figures *run)
{
	return (run->warmup ? DPUSCOPE_RUN_WARMUP : 0) | (run->latency ? DPUSCOPE_RUN_LATENCY : 0);
}

#endif
