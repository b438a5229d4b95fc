/* SPDX-License-Identifier: GPL-2.0 */
/* What each process has moved and mapped on one device. All of it may sleep, unless it says so. */
#ifndef DPUSCOPE_PROCESS_H
#define DPUSCOPE_PROCESS_H

#include <linux/sched.h>
#include <linux/uidgid.h>
#include <linux/workqueue.h>

#include "observer.h"

struct dpuscope_process_table;

/* What jobs have done for a process. */
struct dpuscope_job_share {
	bool any;
	struct dpuscope_totals totals;
	u64 p99_ns;
};

/**
 * struct dpuscope_processes - a device's processes
 * @dev: the device
 * @table_lock: all below, and which rows leave @table
 * @table: NULL until it is needed, and again after unbind
 * @unbound: no table may be made
 * @owner: made the buffer; referenced, or NULL
 * @running: the share of the current job, whose row stays; or NULL
 * @totals_before: the device's, when that job started
 * @unowned: jobs whose process has no row
 * @reap_work: makes room
 */
struct dpuscope_processes {
	struct dpuscope_device *dev;
	struct mutex table_lock;	/* see above */
	struct dpuscope_process_table *table;
	bool unbound;
	struct pid *owner;
	struct dpuscope_job_share *running;
	struct dpuscope_totals totals_before;
	struct dpuscope_job_share unowned;
	struct delayed_work reap_work;
};

/* A copy of a row. @pid is NULL for what no process answers for, and valid during the visit. */
struct dpuscope_process_row {
	struct pid *pid;
	u64 start_ns;
	kuid_t uid;
	char comm[TASK_COMM_LEN];
	bool exited;
	struct dpuscope_job_share jobs;
	u64 mapped_bytes[DPUSCOPE_NR_MAP_DIRECTIONS];
	u64 maps;
};

void dpuscope_processes_init(struct dpuscope_processes *processes, struct dpuscope_device *dev);
/* No job is left, and the observer is off. */
void dpuscope_processes_unbind(struct dpuscope_processes *processes);

/* Makes the table, without which mappings may not be counted. */
int dpuscope_processes_reserve(struct dpuscope_processes *processes);
/* Under rcu_read_lock(), in any context but NMI. False if no process has taken it. */
bool dpuscope_processes_count_mapping(struct dpuscope_processes *processes, u32 direction,
				      u64 bytes);

/* A job is the current process's, or with @for_owner that of the last to call set_owner. */
void dpuscope_processes_set_owner(struct dpuscope_processes *processes);
void dpuscope_processes_job_start(struct dpuscope_processes *processes, bool for_owner);
void dpuscope_processes_set_p99(struct dpuscope_processes *processes, u64 p99_ns);
void dpuscope_processes_job_end(struct dpuscope_processes *processes);

/* Calls @visit for each row that is not empty from *@position on, until a call fails. */
int dpuscope_processes_walk(struct dpuscope_device *dev, long *position,
			    int (*visit)(const struct dpuscope_process_row *row, void *arg),
			    void *arg);

#endif
