/* SPDX-License-Identifier: GPL-2.0 */
/* What the core's files share. Engines and interfaces have no use for it. */
#ifndef DPUSCOPE_INTERNAL_H
#define DPUSCOPE_INTERNAL_H

#include <linux/sizes.h>

#include "common/pace.h"
#include "common/percentiles.h"
#include "engine.h"
#include "memory.h"
#include "tested.h"
#include "watcher.h"

#define DPUSCOPE_WHY_UNLOADING	"the engine's module is being unloaded"

/* buffer_dma.c */
bool dpuscope_dma_is_translated(struct device *dev);
int dpuscope_buffer_map(struct dpuscope_buffer *buf, struct dpuscope_error *err);
void dpuscope_buffer_unmap(struct dpuscope_buffer *buf);

/* device.c */
struct dpuscope_device *dpuscope_device_alloc(struct pci_dev *pdev, u32 index);
/* Fails the job and lets nothing start, until called with NULL. Any context. */
void dpuscope_device_set_halted(struct dpuscope_device *dev, const char *why);
/* NULL for none. Only the bind lock keeps what it points to. */
const struct dpuscope_engine *dpuscope_device_engine(struct dpuscope_device *dev);
void dpuscope_device_set_busy(struct dpuscope_device *dev, bool busy);
/* The one place where moved bytes are counted. Any context. */
void dpuscope_job_account(struct dpuscope_job *job, u32 direction, u64 bytes, u64 ops, u64 errors);

/* registry.c. These take the registry lock. */
extern struct workqueue_struct *dpuscope_workqueue;
/* Binds @pdev with no engine if it is not bound, and makes it outlast its engine. */
int dpuscope_registry_keep(struct pci_dev *pdev, const struct dpuscope_bind_params *params,
			   struct dpuscope_error *err);
void dpuscope_registry_remove(struct dpuscope_device *dev, const char *why);
/* Waits for removals that have begun, whose devices no lookup finds any more. */
void dpuscope_registry_wait(void);

/* A driver is about to probe @pdev. If it is ours, the driver data is the task until then. */
void dpuscope_driver_note_binder(struct pci_dev *pdev);

/* owner.c: frees the buffer of a halted device. Takes work_lock. */
void dpuscope_owner_evict(struct dpuscope_device *dev, const char *why);

/* receive.c */
void dpuscope_receive_work(struct work_struct *work);

/* params.c: checks job->params, and lays the job out. */
int dpuscope_job_plan(struct dpuscope_job *job);

/* job.c, run.c and latency.c. All need work_lock. */
int dpuscope_job_start(struct dpuscope_device *dev, struct dpuscope_setup *start,
		       bool for_sender, struct dpuscope_error *err);
/* Gives @job a load. If that cannot be set up, the job has failed. */
int dpuscope_job_add_load(struct dpuscope_job *job, struct dpuscope_setup *start,
			  struct dpuscope_error *err);
/* Returns the failure of the job, unless an earlier call has. */
int dpuscope_job_end(struct dpuscope_device *dev, struct dpuscope_error *err);
int dpuscope_run_check(const struct dpuscope_run_figures *run, const struct dpuscope_params *params,
		       struct dpuscope_error *err);
int dpuscope_job_run(struct dpuscope_job *job, struct dpuscope_run_figures *run,
		     struct dpuscope_error *err);
/* The steps of a run. The last takes the result of those before it, and checks the data. */
int dpuscope_run_prepare(struct dpuscope_job *job, const struct dpuscope_run_figures *run);
int dpuscope_run_move(struct dpuscope_job *job);
int dpuscope_run_conclude(struct dpuscope_job *job, int ret);
/* Sets run->count for run->duration_ns, from runs that are discarded. */
int dpuscope_job_calibrate(struct dpuscope_job *job, struct dpuscope_run_figures *run,
			   struct dpuscope_error *err);
int dpuscope_job_latency(struct dpuscope_job *job, struct dpuscope_latency_figures *latency,
			 struct dpuscope_error *err);
/* Copies the latencies that dpuscope_job_latency() sums up for @direction into the zeroed @to. */
int dpuscope_job_histogram(const struct dpuscope_job *job, u32 direction,
			   struct dpuscope_histogram *to, struct dpuscope_error *err);
/*
 * A whole job of one run, which leaves the device's outcome. For a sender it does not
 * if none is waiting (-ENOENT), or if memory ran out before one was taken (-EAGAIN).
 */
int dpuscope_job_once(struct dpuscope_device *dev, const struct dpuscope_params *params,
		      const struct dpuscope_run_figures *run, bool for_sender,
		      struct dpuscope_error *err);
/* Unless @ret is 0, fails the job, and returns its first error with the words in @err. */
int dpuscope_job_explain(struct dpuscope_job *job, int ret, struct dpuscope_error *err);

/* load.c. The load is under way once begin has succeeded, and end must follow either way. */
int dpuscope_load_begin(struct dpuscope_job *load);
int dpuscope_load_end(struct dpuscope_job *load);
/* Notes what the load has completed by now. Any thread may call it, and it takes NULL. */
void dpuscope_load_mark(struct dpuscope_job *load, enum dpuscope_load_mark mark);

/* check.c. The buffer belongs to the CPU during all of these. */
int dpuscope_check_setup(struct dpuscope_job *job);
void dpuscope_check_teardown(struct dpuscope_job *job);
int dpuscope_check_poison(struct dpuscope_job *job);
int dpuscope_check_verify(struct dpuscope_job *job);
/* Fails unless the first @len bytes of @buf, which an earlier job checked, still have @hash. */
int dpuscope_check_again(const struct dpuscope_buffer *buf, u64 len, u64 hash,
			 struct dpuscope_error *err);

/* loop.c */
/* Returns the memory that dpuscope_loop_create() takes for a lane of @depth. */
u64 dpuscope_loop_memory_bytes(u32 depth);
int dpuscope_loop_create(struct dpuscope_lane *lane);
void dpuscope_loop_destroy(struct dpuscope_lane *lane);
/* Rewinds the lane for job->run, and posts a receiver's first requests. */
int dpuscope_loop_begin(struct dpuscope_lane *lane);
/* Posts and reaps what it can without waiting. A failure fails the job. */
enum dpuscope_step_state dpuscope_loop_step(struct dpuscope_lane *lane);
/* The same for a job with a rate. If the lane waits, it adds to @wait what it waits for. */
enum dpuscope_step_state dpuscope_loop_step_paced(struct dpuscope_lane *lane,
						  struct dpuscope_wait *wait);
/* Any thread may call these two while the lane runs. */
void dpuscope_loop_add_progress(const struct dpuscope_lane *lane,
				struct dpuscope_flow_figures *sum);
bool dpuscope_loop_done(const struct dpuscope_lane *lane);
/* Adds up the lanes of a direction that the host initiates, once they have stopped. */
void dpuscope_loop_collect(struct dpuscope_job *job, u32 direction);

/* worker.c */
/* Returns the memory that one worker takes, with its thread. */
u64 dpuscope_worker_memory_bytes(void);
int dpuscope_workers_create(struct dpuscope_job *job);
/* The threads end, but dpuscope_lane_wake() stays safe until dpuscope_workers_free(). */
void dpuscope_workers_stop(struct dpuscope_job *job);
void dpuscope_workers_free(struct dpuscope_job *job);
u32 dpuscope_workers_count(const struct dpuscope_job *job);
/* The threads step every lane until it is done or the job fails. */
void dpuscope_workers_start(struct dpuscope_job *job);
/* Takes a load that has been started, and says whether each of its lanes has had a step. */
bool dpuscope_workers_have_posted(void *load);
/* No lane is in use on return. */
int dpuscope_workers_wait(struct dpuscope_job *job);

#endif
