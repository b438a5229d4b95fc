/* SPDX-License-Identifier: GPL-2.0 */
/* How the core tells observe/ what a device is doing, without depending on it. */
#ifndef DPUSCOPE_WATCHER_H
#define DPUSCOPE_WATCHER_H

#include "job.h"

/**
 * struct dpuscope_watcher - dev->watcher, which is NULL if the device was never bound
 * @buffer_made: the current process has made a buffer. What senders move into the
 *	buffer is counted for that process
 * @job_started: the job exists, but has not been set up yet
 * @run_ended: job->run has its results, good or bad. @latency is all 0 if it is unknown
 * @job_ended: the engine has torn the job down
 * @op_completed: called on the timed path, and only while dev->trace_ops is set
 * @free: the device's last reference has gone. It may be called in any context
 *
 * The first four are called with the device's work_lock held, and may sleep.
 */
struct dpuscope_watcher {
	void (*buffer_made)(struct dpuscope_device *dev);
	void (*job_started)(struct dpuscope_job *job);
	void (*run_ended)(struct dpuscope_job *job, struct dpuscope_percentiles latency);
	void (*job_ended)(struct dpuscope_job *job);
	void (*op_completed)(const struct dpuscope_lane *lane, u32 tag, u64 bytes);
	void (*free)(struct dpuscope_device *dev);
};

#endif
