/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that drive a job's lanes. One thread at a time makes these calls. */
#ifndef AGENT_JOB_WORKERS_H
#define AGENT_JOB_WORKERS_H

#include "job.h"

/*
 * Sets job->workers, even on failure. Each lane that posts gets a thread while there are
 * CPUs. The targets share one more, which never polls. All sleep until workers_arm().
 */
int workers_create(struct job *job);

/* Ends any run, and the threads. It takes NULL. */
void workers_destroy(struct workers *all);

/* Hands over the armed lanes. Those that the host initiates start now, and the rest at go. */
void workers_arm(struct workers *all);

/* Starts all the armed lanes of a load, and returns once each has had a step. */
void workers_start_load(struct workers *all);

/*
 * Starts the lanes that the agent initiates, or tells a load to stop. Returns a file descriptor
 * that becomes readable when every lane is done, or one has failed.
 */
int workers_go(struct workers *all);

/* Takes the lanes back, stopping them if need be. Returns the threads' CPU time in the run. */
uint64_t workers_collect(struct workers *all);

#endif
