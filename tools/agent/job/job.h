/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A job and its runs. One thread at a time makes these calls, and the slow ones give up
 * at task_cancelled(). After a failure, only job_disconnect() and job_free() may follow.
 */
#ifndef AGENT_JOB_JOB_H
#define AGENT_JOB_JOB_H

#include "agent/agent.h"
#include "base/byteorder.h"
#include "base/error.h"
#include "common/load.h"
#include "region.h"
#include "uapi/dpuscope_histogram.h"
#include "uapi/dpuscope_plan.h"

/* The agent's part in one direction of a job. */
enum role {
	/* The job does not have this direction. */
	ROLE_NONE,
	/* The agent posts the operations, and times them. */
	ROLE_INITIATOR,
	/* The host initiates, and each of its operations uses a receive. */
	ROLE_RECEIVER,
	/* The host initiates, and the agent has nothing to post. */
	ROLE_TARGET,
};

/**
 * struct limits - what a device can do
 * @max_op_bytes: the longest operation
 * @span_bytes: the most of the DPU's data that one key covers. It is a power of two
 * @max_depth: the highest depth, and the largest ring
 * @path_flags: the DPUSCOPE_PATH_* flags that the mover adds
 * @software: a kernel thread does the device's work, so a worker that polls must yield
 */
struct limits {
	uint64_t max_op_bytes;
	uint64_t span_bytes;
	uint32_t max_depth;
	uint32_t path_flags;
	bool software;
};

/**
 * struct flow - one direction of a job
 * @direction: DPUSCOPE_TO_HOST or DPUSCOPE_TO_DPU
 * @role: the agent's part in it
 * @region: its data on the DPU
 * @lanes: one for each queue, within the job's lanes
 * @own: belongs to the mover
 * @inline_bytes: operations up to this size carry their data in the request
 * @early_completion: operations complete before they arrive, so the run's clock stops
 *	only when a lane is flushed, and transfers have no latency
 * @time_ns: the time of the last run, if the agent initiated it
 * @latency: the latencies of that run, if it was timed
 */
struct flow {
	uint32_t direction;
	enum role role;
	struct region region;
	struct lane *lanes;
	void *own;
	uint32_t inline_bytes;
	bool early_completion;
	uint64_t time_ns;
	struct dpuscope_histogram latency;
};

/**
 * struct job - a job, or none if all but @agent and @measured is zero
 * @agent: the program
 * @measured: if this job is a load, the job that it runs beside
 * @load: this job's load, once that has its lanes
 * @id: the host's random number for the job
 * @params: the parameters that JOB gave
 * @layout: where they put the transfers in the host's buffer
 * @limits: what the reply to JOB promised
 * @dpu_window: where the transfers lie in each flow's region
 * @split: from CONNECT: where a transfer is cut into operations
 * @depth: from CONNECT: how many operations an initiator's lane has in flight
 * @ring: from CONNECT: how many receives a receiver's lane keeps posted
 * @flows: indexed by direction
 * @lanes: ordered by direction and then by queue
 * @nr_lanes: how many lanes there are
 * @workers: the threads that drive the lanes
 * @count: the number of transfers in the current or last run
 * @timing: that run measures the latency of each transfer
 * @poisoned: that run's destination was filled with @poison
 * @poison: see @poisoned
 * @nr_runs: how many runs have finished
 * @quota: a load's transfers in each run
 * @marks: a load's progress when the measured run began and ended
 */
struct job {
	struct agent *agent;
	struct job *measured;
	struct job *load;
	uint64_t id;
	struct dpuscope_params params;
	struct dpuscope_layout layout;
	struct limits limits;
	struct dpuscope_dpu_window dpu_window;
	struct dpuscope_split split;
	uint32_t depth;
	uint32_t ring;
	struct flow flows[DPUSCOPE_NR_DIRECTIONS];
	struct lane *lanes;
	uint32_t nr_lanes;
	struct workers *workers;
	uint64_t count;
	bool timing;
	bool poisoned;
	uint8_t poison;
	uint64_t nr_runs;
	struct dpuscope_load_quota quota;
	struct dpuscope_load_progress marks[DPUSCOPE_LOAD_NR_MARKS];
};

/* Returns the first flow that the job has from direction @from on, or NULL. */
static inline struct flow *job_flow_at(struct job *job, uint32_t from)
{
	for (; from < DPUSCOPE_NR_DIRECTIONS; from++)
		if (job->flows[from].role)
			return &job->flows[from];
	return NULL;
}

#define job_for_each_flow(f, job) \
	for (struct flow *(f) = job_flow_at(job, 0); f; f = job_flow_at(job, (f)->direction + 1))

/* Sets up the memory of a job whose JOB has been parsed. */
int job_start(struct job *job);

/* Sets up the lanes and workers of a job whose CONNECT has been parsed. */
int job_connect(struct job *job);

/* Stops the workers and the device, and keeps the data. A job's load must be freed first. */
void job_disconnect(struct job *job);
void job_free(struct job *job);

/* Poisons, and starts the lanes that the host initiates. workers_go() starts the others. */
int run_arm(struct job *job);

/* Gives what has completed in each direction that the agent initiates. It is safe in a run. */
void run_progress(struct job *job, struct dpuscope_wire_progress *progress);

/* Ends the run, and fills in the body of @done. It is slow if the mover has a lane_end. */
int run_finish(struct job *job, struct dpuscope_wire_done *done);

#endif
