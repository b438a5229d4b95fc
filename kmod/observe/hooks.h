/* SPDX-License-Identifier: GPL-2.0 */
/* What the core tells those who watch it. None of it is on the timed path. */
#ifndef DPUSCOPE_HOOKS_H
#define DPUSCOPE_HOOKS_H

#include "core/job.h"

/* The device's last reference has gone. Any context. @watch may be NULL. */
void dpuscope_watch_free(struct dpuscope_watch *watch);

/* These may sleep, and need the device's work_lock. A device that was never bound has no watch. */

/* The current process has made a buffer, and so answers for what senders move into it. */
void dpuscope_watch_owner(struct dpuscope_device *dev);
void dpuscope_watch_job_start(struct dpuscope_job *job);
void dpuscope_watch_job_end(struct dpuscope_job *job);
/* job->run has its results, good or bad. @p99_ns is 0 if unknown. */
void dpuscope_watch_run(struct dpuscope_job *job, u64 p99_ns);

#endif
