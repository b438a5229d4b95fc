/* SPDX-License-Identifier: GPL-2.0 */
/* The exchange of keys, under the rules of job.h. */
#ifndef AGENT_KEYS_H
#define AGENT_KEYS_H

#include "job.h"

/* Makes room for the host's keys, if the flow's route needs them. */
int keys_expect(struct flow *flow);

int keys_put(struct job *job, const union message *request, union message *reply);
int keys_get(struct job *job, const union message *request, union message *reply);

#endif
