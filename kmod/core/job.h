/* SPDX-License-Identifier: GPL-2.0 */
/* A job, as the core and its engine share it. */
#ifndef DPUSCOPE_JOB_H
#define DPUSCOPE_JOB_H

#include <linux/cache.h>

#include "common/load.h"
#include "device.h"
#include "uapi/dpuscope_histogram.h"
#include "uapi/dpuscope_plan.h"

/* How long a job waits for an agent. */
#define DPUSCOPE_PEER_TIMEOUT_MS	10000
/* How long it waits for progress. A silent agent is found sooner, and users hear within 10 s. */
#define DPUSCOPE_STALL_TIMEOUT_MS	8000

enum dpuscope_role {
	/* The host posts the operations, and times them. */
	DPUSCOPE_ROLE_INITIATOR,
	/* The DPU initiates, and each of its operations needs one from the host. */
	DPUSCOPE_ROLE_RECEIVER,
	/* The DPU initiates, and the host has nothing to post. */
	DPUSCOPE_ROLE_TARGET,
};

/**
 * struct dpuscope_request - a series of operations, on its way to the engine
 * @series: what to move. If it signals, the core must hear of its last completion without
 *	posting more. That is so at the end of a run, and at least once in any depth
 * @tag: if the job always signals, a series is one operation. This is then its number, which
 *	is below the lane's depth, and unique until reap returns it
 * @final: the series ends with the lane's last operation in this run
 */
struct dpuscope_request {
	struct dpuscope_series series;
	u32 tag;
	bool final;
};

/* For an engine that has room for only the first @nr operations, which are at least 1. */
static inline void dpuscope_request_shorten(struct dpuscope_request *req, u32 nr)
{
	req->series.nr = nr;
	req->series.signal = false;
	req->final = false;
}

/**
 * struct dpuscope_lane - one queue of one direction. One thread at a time runs it
 * @job: the job that it belongs to
 * @priv: the engine's own data
 * @direction: DPUSCOPE_TO_HOST or DPUSCOPE_TO_DPU
 * @queue: from 0, within the direction
 * @role: what the host does on this lane
 * @depth: requests in flight: the job's depth, or its ring for a receiver
 * @cursor: its position, which the core keeps. In run_prepare, an initiator's is at the start
 * @errors: the operations that failed, which the engine counts
 */
struct dpuscope_lane {
	struct dpuscope_job *job;
	void *priv;
	u32 direction;
	u32 queue;
	enum dpuscope_role role;
	u32 depth;
	struct dpuscope_cursor cursor;
	u64 errors;

	/* private: */
	struct dpuscope_worker *worker;
	struct dpuscope_loop *loop;
} ____cacheline_aligned;

/**
 * struct dpuscope_flow - one direction of a job
 * @info: the core sets buffer_offset and initiator, and job_setup the rest
 * @early_completion: from job_setup: operations complete before they arrive.
 *	The clock then stops after flush, and there is no latency
 * @run_latency: the current run's latencies. The engine fills it where the DPU initiates
 */
struct dpuscope_flow {
	struct dpuscope_flow_setup info;
	bool early_completion;
	struct dpuscope_histogram run_latency;

	/* private: */
	struct dpuscope_histogram latency;
	u64 source_hash;
	u8 source_first_byte;
};

/**
 * struct dpuscope_job - the runs of one set of parameters
 * @dev: the device that it runs on
 * @buffer: the buffer of that device
 * @priv: the engine's own data
 * @conversation: the conversation with the agent that job_pick chose, if there is one
 * @params: checked against their ranges. job_setup may lower the depth and the queues
 * @layout: where it lies in @buffer
 * @dpu_window: where it lies on the DPU. With an agent, job_setup sets it
 * @for_sender: it was asked for with dpuscope_device_offer(). The size is the buffer's,
 *	and job_pick lowers it
 * @measured: if this job is a load, the job that it runs beside. That one is set up first and
 *	torn down last, and the two share the buffer and the agent. If either fails, both do
 * @split: where transfers are cut. job_setup or lanes_setup sets it, with max_op below 4 GiB
 * @grain: the alignment of stripes, which job_setup may raise above DPUSCOPE_PLAN_ALIGN
 * @ring: a receiver's depth, which job_setup sets
 * @engine_bytes: job_setup sets it to the most memory that lanes_setup will take, with what
 *	other drivers allocate for it
 * @always_signals: job_setup sets it if each operation has a completion of its own, and
 *	those may come in any order
 * @steers_interrupts: job_setup sets it if each lane's interrupt will follow its thread.
 *	Even a lone thread then keeps to one CPU
 * @register_ns: how long lanes_setup took to register memory
 * @path_flags: DPUSCOPE_PATH_*, which job_setup sets
 * @path_mtu_bytes: the lanes' path MTU, which lanes_setup sets if there is one
 * @disk: what job_setup has found, if the engine uses a disk
 * @flow: by direction; see dpuscope_job_has()
 * @lanes: by direction and then queue, from lanes_setup on
 * @nr_lanes: the length of @lanes
 * @run: the current run. The core fills in its results, except those that run_finish sets
 * @timing: every transfer of the current run is signalled and timed
 * @checking: the job poisons and checks
 * @poison: the byte that fills the destination before the current run
 * @overlap: what a load completed during the measured run. run_finish sets it if the DPU initiates
 * @error: the first failure, as -errno; see dpuscope_job_error()
 * @why: that failure in words. It does not change once @error is set
 */
struct dpuscope_job {
	struct dpuscope_device *dev;
	struct dpuscope_buffer *buffer;
	void *priv;
	struct dpuscope_conversation *conversation;
	struct dpuscope_params params;
	struct dpuscope_layout layout;
	struct dpuscope_dpu_window dpu_window;
	bool for_sender;
	struct dpuscope_job *measured;

	struct dpuscope_split split;
	u64 grain;
	u32 ring;
	u64 engine_bytes;
	bool always_signals;
	bool steers_interrupts;
	u64 register_ns;
	u32 path_flags;
	u32 path_mtu_bytes;
	struct dpuscope_disk disk;

	struct dpuscope_lane *lanes;
	u32 nr_lanes;

	struct dpuscope_run_figures run;
	bool timing;
	bool checking;
	u8 poison;
	struct dpuscope_load_progress overlap;

	int error;
	struct dpuscope_error why;

	struct dpuscope_flow flow[DPUSCOPE_NR_DIRECTIONS];

	/* private: */
	struct dpuscope_workers *workers;
	spinlock_t report_lock;		/* error, why and reported, with interrupts off */
	bool engaged;			/* the engine has seen it */
	bool picked;			/* the engine has given it an agent */
	bool error_told;		/* a call has returned the error */
	bool guard_saved;
	u64 nr_runs;
	u64 origin_ns;			/* with a rate: when the run's first lane began */
	bool untimed_runs;
	bool counting;			/* its owner has begun a run that is no warm-up */
	bool retransmissions_known;	/* the engine gave the total below at that time */
	u64 retransmissions;
	struct dpuscope_flow_figures reported[DPUSCOPE_NR_DIRECTIONS];
	u8 saved_guard[DPUSCOPE_GUARD_BYTES];
	struct dpuscope_job *load;	/* set once, under report_lock, and freed with this job */

	/* private: for a load */
	bool running;			/* it has begun, and has not been ended */
	bool stopping;			/* its workers are to shorten their lanes */
	struct dpuscope_load_quota quota;
	struct dpuscope_load_progress marks[DPUSCOPE_LOAD_NR_MARKS];
};

static inline bool dpuscope_job_has(const struct dpuscope_job *job, u32 direction)
{
	return job->flow[direction].info.initiator;
}

static inline enum dpuscope_role dpuscope_job_role(const struct dpuscope_job *job, u32 direction)
{
	if (job->flow[direction].info.initiator == DPUSCOPE_INITIATOR_HOST)
		return DPUSCOPE_ROLE_INITIATOR;
	return job->params.op == DPUSCOPE_OP_RMA ? DPUSCOPE_ROLE_TARGET : DPUSCOPE_ROLE_RECEIVER;
}

/* Returns how many requests each lane of @direction has in flight. */
static inline u32 dpuscope_job_depth(const struct dpuscope_job *job, u32 direction)
{
	return dpuscope_job_role(job, direction) == DPUSCOPE_ROLE_RECEIVER ? job->ring :
									     job->params.depth;
}

#define dpuscope_for_each_flow(direction, job) \
	for ((direction) = dpuscope_job_has(job, 0) ? 0 : 1; \
	     (direction) < DPUSCOPE_NR_DIRECTIONS && dpuscope_job_has(job, direction); \
	     (direction)++)

#define dpuscope_for_each_lane(lane, job) \
	for ((lane) = (job)->lanes; (lane) < (job)->lanes + (job)->nr_lanes; (lane)++)

/* Returns the job's first failure, or 0. */
static inline int dpuscope_job_error(const struct dpuscope_job *job)
{
	/* Pairs with the release in dpuscope_job_fail(), so that why is whole. */
	return smp_load_acquire(&job->error);
}

/* Fails the job, unless it has failed before, and wakes it. Any context. Returns its error. */
__printf(3, 4)
int dpuscope_job_fail(struct dpuscope_job *job, int code, const char *fmt, ...);

/**
 * dpuscope_job_wait() - sleep until @done, but not past a failure or a signal
 * @job: the job
 * @done: must not sleep. Whoever makes it true calls wake_up_all(&job->dev->wait)
 * @arg: the argument of @done
 * @timeout_ms: the longest wait, or 0 for no limit
 *
 * Return: 0; the job's error, after failing it for a signal; or -ETIME, which
 * leaves it to the caller to fail the job and say what did not come.
 */
int dpuscope_job_wait(struct dpuscope_job *job, bool (*done)(void *arg), void *arg,
		      unsigned int timeout_ms);

/* The same during a run, which it fails once that stops making progress. Returns its error. */
int dpuscope_job_follow(struct dpuscope_job *job, bool (*done)(void *arg), void *arg);

/**
 * dpuscope_job_progress() - count what the DPU has initiated. Any context
 * @job: between run_start and the end of run_finish, or of job_teardown if the run fails
 * @direction: one that the DPU initiates
 * @bytes: so far in this run
 * @ops: so far in this run
 * @errors: so far in this run
 *
 * Return: false, counting nothing, for figures that shrink or exceed the run.
 */
bool dpuscope_job_progress(struct dpuscope_job *job, u32 direction, u64 bytes, u64 ops,
			   u64 errors);

/* Lets other tasks run during long work. Returns the job's error; a signal fails the job. */
int dpuscope_job_yield(struct dpuscope_job *job);

/* Ends the sleep that follows the engine's arm. Any context, until job_teardown returns. */
void dpuscope_lane_wake(struct dpuscope_lane *lane);

/* Returns the CPUs of the lane's thread. Valid from lanes_setup until job_teardown returns. */
const struct cpumask *dpuscope_lane_cpus(const struct dpuscope_lane *lane);

#endif
