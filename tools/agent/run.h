/* SPDX-License-Identifier: GPL-2.0 */
/* One run of a connected job, under the rules of job.h. */
#ifndef AGENT_RUN_H
#define AGENT_RUN_H

#include "job.h"

/* Poisons, and starts the lanes that the host initiates. crew_go() starts the others. */
int run_arm(struct job *job, const union message *request, union message *reply);

/* What the lanes that the agent initiates have completed. @job is a struct job; safe in a run. */
void run_progress(void *job, struct dpuscope_wire_progress *progress);

/* Answers GO, once crew_fd() is readable. */
int run_finish(struct job *job, union message *reply);

int run_histogram(struct job *job, const union message *request, union message *reply);

#endif
