/* SPDX-License-Identifier: GPL-2.0 */
/* What a job does only if it is the load of another. */
#ifndef AGENT_JOB_LOAD_H
#define AGENT_JOB_LOAD_H

#include "job.h"

/* Sets the load's quota, and fails unless ARM has given the count that goes with it. */
int load_check_arm(struct job *load);

/* Makes a lane finish soon. Only the thread that steps it may call this. */
void load_shorten(struct lane *lane);

/* Notes what the load has completed by now. Any thread may call it, and it takes NULL. */
void load_mark(struct job *load, enum dpuscope_load_mark mark);

/* Fills in the body of the reply to OVERLAP. */
void load_give_overlap(const struct job *load, struct dpuscope_wire_overlap *reply);

#endif
