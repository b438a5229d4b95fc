/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A job: its memory, keys and lanes. One thread at a time uses it. Calls that
 * answer a request fill in the reply's body and length, and the slow ones give
 * up at chore_cancelled(). After a failure, only job_free() is of use.
 */
#ifndef AGENT_JOB_H
#define AGENT_JOB_H

#include "connection.h"
#include "crew.h"
#include "descriptor.h"
#include "message.h"
#include "options.h"
#include "region.h"

/**
 * struct site - what all jobs of a session share
 * @options: the user's
 * @descriptor: the host's
 * @source: the control connection's address, which the lanes take too
 * @adapter: its device
 * @input_fd: the open input, or -1
 * @input_bytes: its length when it was opened
 */
struct site {
	const struct options *options;
	struct descriptor descriptor;
	struct sockaddr_storage source;
	struct adapter adapter;
	int input_fd;
	uint64_t input_bytes;
};

/**
 * struct flow - one direction of a job
 * @route: what its lanes see
 * @region: its data
 * @lanes: within the job's
 * @keys_wanted: how many of the host's keys it needs
 * @keys_known: and how many have come
 * @time_ns: of the last run, if the agent initiated it
 * @latency: likewise, if that run was timed
 */
struct flow {
	struct route route;
	struct region region;
	struct lane *lanes;
	uint64_t keys_wanted;
	uint64_t keys_known;
	uint64_t time_ns;
	struct dpuscope_histogram latency;
};

/**
 * struct job - all zero is none
 * @site: the session's
 * @params: from JOB
 * @caps: the device's, with the depth that was promised to the host
 * @flows: by direction; see job_next()
 * @lanes: by direction and then queue, from CONNECT on
 * @connections: one for each lane
 * @nr_lanes: how many
 * @crew: their threads
 * @count: transfers in the current or last run
 * @timing: that run times each of them
 * @poisoned: its destination was filled with @poison
 * @poison: see @poisoned
 * @nr_runs: that have finished
 */
struct job {
	struct site *site;
	struct job_params params;
	struct caps caps;
	struct flow flows[DPUSCOPE_NR_DIRECTIONS];
	struct lane *lanes;
	struct connection *connections;
	uint32_t nr_lanes;
	struct crew *crew;
	uint64_t count;
	bool timing;
	bool poisoned;
	uint8_t poison;
	uint64_t nr_runs;
};

/* The job's flow after @flow, or its first for NULL; NULL after the last. */
static inline struct flow *job_next(struct job *job, const struct flow *flow)
{
	for (int i = flow ? flow - job->flows + 1 : 0; i < DPUSCOPE_NR_DIRECTIONS; i++)
		if (job->params.has[i])
			return &job->flows[i];
	return NULL;
}

/* The job's flow for a direction that the host names, or NULL with an error recorded. */
struct flow *job_flow(struct job *job, __le32 direction);

/* @job->site is set. */
int job_start(struct job *job, const union message *request, union message *reply);
int job_connect(struct job *job, const union message *request, union message *reply);
int job_greet(struct job *job, const union message *request, union message *reply);
int job_digest(struct job *job, const union message *request, union message *reply);

/* Stops the threads and the device, and leaves the data. */
void job_disconnect(struct job *job);
void job_free(struct job *job);

#endif
