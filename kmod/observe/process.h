/* SPDX-License-Identifier: GPL-2.0 */
/* Tracks what each process moves and maps on one device. Calls may sleep, except where noted. */
#ifndef DPUSCOPE_PROCESS_H
#define DPUSCOPE_PROCESS_H

#include <linux/sched.h>
#include <linux/uidgid.h>
#include <linux/workqueue.h>

#include "observer.h"

struct dpuscope_process_table;

/* The totals of one process's jobs. @any is true once it has started a job. */
struct dpuscope_job_share {
	bool any;
	struct dpuscope_totals totals;
	u64 p99_ns;
	u64 p99_samples;
};

/* The processes of one device. */
struct dpuscope_processes {
	struct dpuscope_device *dev;
	struct mutex table_lock;	/* protects all below, and the removal of rows */
	struct dpuscope_process_table *table;	/* NULL until needed, and again after unbind */
	bool unbound;			/* no table may be allocated any more */
	struct pid *owner;		/* a reference to the buffer's allocator, or NULL */
	/* The current job's share, or NULL. Its row is never freed during the job. */
	struct dpuscope_job_share *running;
	struct dpuscope_totals totals_before;	/* the device's totals when that job started */
	struct dpuscope_job_share unowned;	/* the share of jobs whose process has no row */
	struct delayed_work reclaim_work;	/* frees the rows of exited processes */
};

/* A copy of a row. @pid is valid during the visit, and NULL for traffic with no process. */
struct dpuscope_process_row {
	struct pid *pid;
	u64 start_ns;
	kuid_t uid;
	char comm[TASK_COMM_LEN];
	bool exited;
	bool running;			/* its job is in progress */
	u64 time_ns;			/* when it was read */
	struct dpuscope_job_share jobs;
	u64 mapped_bytes[DPUSCOPE_NR_MAP_DIRECTIONS];
	u64 maps;
};

void dpuscope_processes_init(struct dpuscope_processes *processes, struct dpuscope_device *dev);
/* Call this once no job is running and the observer is off. */
void dpuscope_processes_unbind(struct dpuscope_processes *processes);

/* Allocates the table. This must succeed before any mapping is counted. */
int dpuscope_processes_reserve(struct dpuscope_processes *processes);
/* Call under rcu_read_lock(), in any context but NMI. Returns false if no process was charged. */
bool dpuscope_processes_count_mapping(struct dpuscope_processes *processes, u32 direction,
				      u64 bytes);

/* A job is charged to the current process, or with @for_owner to set_owner's last caller. */
void dpuscope_processes_set_owner(struct dpuscope_processes *processes);
void dpuscope_processes_job_start(struct dpuscope_processes *processes, bool for_owner);
void dpuscope_processes_set_p99(struct dpuscope_processes *processes, u64 p99_ns, u64 samples);
void dpuscope_processes_job_end(struct dpuscope_processes *processes);

/* Calls @visit for each row that is not empty from *@position on, until a call fails. */
int dpuscope_processes_walk(struct dpuscope_device *dev, long *position,
			    int (*visit)(const struct dpuscope_process_row *row, void *arg),
			    void *arg);

#endif
