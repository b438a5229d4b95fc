// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a row of totals for each process. A row references its struct pid, so a reused number
 * cannot match it. Rows come from a fixed pool, since a probe may not allocate. Lookups use RCU.
 *
 * A device runs one job at a time, so a job's share is the increase in the device's totals while it
 * runs. The timed path therefore needs no counters for each process.
 */
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "watch.h"

#define HASH_ORDER	10
/* Below FREE_LOW free rows, the rows of exited processes are freed until there are FREE_HIGH. */
#define FREE_LOW	(DPUSCOPE_MAX_PROCESSES / 8)
#define FREE_HIGH	(DPUSCOPE_MAX_PROCESSES / 4)
#define RECLAIM_DELAY	(HZ / 100)

/* @pid is set last, and is NULL in a free row. @entry is in the table's free or used list. */
struct process {
	struct hlist_node node;
	struct pid *pid;
	atomic64_t mapped_bytes[DPUSCOPE_NR_MAP_DIRECTIONS];
	atomic64_t maps;

	struct list_head entry;
	u64 start_ns;
	u64 exec_id;
	kuid_t uid;
	char comm[TASK_COMM_LEN];
	bool exited;
	unsigned long exited_at;
	struct dpuscope_job_share jobs;
};

struct dpuscope_process_table {
	DECLARE_HASHTABLE(by_pid, HASH_ORDER);
	raw_spinlock_t list_lock;	/* protects the lists, nr_free and changes to by_pid */
	struct list_head used;		/* the oldest first */
	struct list_head free;
	unsigned int nr_free;
	struct process rows[DPUSCOPE_MAX_PROCESSES];
};

static struct process *find(struct dpuscope_process_table *table, const struct pid *pid)
{
	struct process *row;

	hash_for_each_possible_rcu(table->by_pid, row, node, (unsigned long)pid)
		if (row->pid == pid)
			return row;
	return NULL;
}

/* Call under RCU. The name may change as it is copied, but its last byte stays NUL. */
static void identify(struct process *row, struct task_struct *leader)
{
	WRITE_ONCE(row->exec_id, READ_ONCE(leader->self_exec_id));
	row->uid = task_uid(leader);
	memcpy(row->comm, leader->comm, sizeof(row->comm) - 1);
}

static struct process *add_current(struct dpuscope_process_table *table, struct pid *pid)
{
	struct process *row = list_first_entry_or_null(&table->free, struct process, entry);

	if (!row)
		return NULL;
	table->nr_free--;
	list_move_tail(&row->entry, &table->used);
	row->start_ns = current->group_leader->start_boottime;
	identify(row, current->group_leader);
	/* Pairs with the acquire in pid_of(). */
	smp_store_release(&row->pid, get_pid(pid));
	hash_add_rcu(table->by_pid, &row->node, (unsigned long)pid);
	return row;
}

static struct pid *pid_of(const struct process *row)
{
	/* Pairs with the release in add_current(). */
	return smp_load_acquire(&row->pid);
}

/* Finds or adds the current process's row, or returns NULL if none is free. Call under RCU. */
static struct process *find_current(struct dpuscope_processes *processes)
{
	struct dpuscope_process_table *table = processes->table;
	struct pid *pid = task_tgid(current);
	struct process *row;
	unsigned long flags;

	if (!pid || !pid_alive(current))
		return NULL;
	row = find(table, pid);
	if (likely(row))
		return row;

	if (READ_ONCE(table->nr_free)) {
		raw_spin_lock_irqsave(&table->list_lock, flags);
		row = find(table, pid) ?: add_current(table, pid);
		raw_spin_unlock_irqrestore(&table->list_lock, flags);
	}
	if (READ_ONCE(table->nr_free) < FREE_LOW && !delayed_work_pending(&processes->reclaim_work))
		schedule_delayed_work(&processes->reclaim_work, RECLAIM_DELAY);
	return row;
}

bool dpuscope_processes_count_mapping(struct dpuscope_processes *processes, u32 direction,
				      u64 bytes)
{
	struct process *row = in_task() ? find_current(processes) : NULL;

	if (row) {
		/* Record the name after an exec now, since the process may exit before a dump. */
		if (unlikely(READ_ONCE(row->exec_id) != current->self_exec_id))
			identify(row, current->group_leader);
		atomic64_add(bytes, &row->mapped_bytes[direction]);
		atomic64_inc(&row->maps);
	}
	return row;
}

/* Updates the row's name and uid, and notes whether its process has exited. */
static void refresh(struct process *row)
{
	struct task_struct *leader;

	if (row->exited || !pid_of(row))
		return;
	rcu_read_lock();
	leader = pid_task(row->pid, PIDTYPE_TGID);
	if (leader)
		identify(row, leader);
	row->exited = !leader || (READ_ONCE(leader->exit_state) && thread_group_empty(leader));
	rcu_read_unlock();
	row->exited_at = jiffies;
}

/* Moves the rows that can be freed to @gone, and returns their number. */
static unsigned int unlink_exited(struct dpuscope_processes *processes, struct list_head *gone)
{
	struct dpuscope_process_table *table = processes->table;
	unsigned int nr = 0, wanted;
	struct process *row, *next;

	raw_spin_lock_irq(&table->list_lock);
	wanted = table->nr_free < FREE_LOW ? FREE_HIGH - table->nr_free : 0;
	list_for_each_entry_safe(row, next, &table->used, entry) {
		if (!row->exited || &row->jobs == processes->running)
			continue;
		if (nr >= wanted &&
		    time_is_after_jiffies(row->exited_at + DPUSCOPE_PROCESS_LINGER_S * HZ))
			continue;
		hash_del_rcu(&row->node);
		list_move(&row->entry, gone);
		nr++;
	}
	raw_spin_unlock_irq(&table->list_lock);
	return nr;
}

static void reclaim(struct dpuscope_processes *processes)
{
	struct dpuscope_process_table *table = processes->table;
	struct process *row, *next;
	LIST_HEAD(cleared);
	LIST_HEAD(gone);
	unsigned int nr;

	lockdep_assert_held(&processes->table_lock);
	for (row = table->rows; row < table->rows + DPUSCOPE_MAX_PROCESSES; row++)
		refresh(row);
	nr = unlink_exited(processes, &gone);
	if (!nr)
		return;

	synchronize_rcu();
	list_for_each_entry_safe(row, next, &gone, entry) {
		list_del(&row->entry);
		put_pid(row->pid);
		memset(row, 0, sizeof(*row));
		list_add(&row->entry, &cleared);
	}
	raw_spin_lock_irq(&table->list_lock);
	list_splice(&cleared, &table->free);
	table->nr_free += nr;
	raw_spin_unlock_irq(&table->list_lock);
}

static void reclaim_later(struct work_struct *work)
{
	struct dpuscope_processes *processes =
		container_of(to_delayed_work(work), struct dpuscope_processes, reclaim_work);

	mutex_lock(&processes->table_lock);
	if (processes->table)
		reclaim(processes);
	mutex_unlock(&processes->table_lock);
}

void dpuscope_processes_init(struct dpuscope_processes *processes, struct dpuscope_device *dev)
{
	processes->dev = dev;
	mutex_init(&processes->table_lock);
	INIT_DELAYED_WORK(&processes->reclaim_work, reclaim_later);
}

void dpuscope_processes_unbind(struct dpuscope_processes *processes)
{
	struct dpuscope_process_table *table;
	struct process *row;

	mutex_lock(&processes->table_lock);
	table = processes->table;
	processes->table = NULL;
	processes->unbound = true;
	put_pid(processes->owner);
	processes->owner = NULL;
	mutex_unlock(&processes->table_lock);

	cancel_delayed_work_sync(&processes->reclaim_work);
	if (!table)
		return;
	list_for_each_entry(row, &table->used, entry)
		put_pid(row->pid);
	kvfree(table);
}

static bool make_table(struct dpuscope_processes *processes)
{
	struct dpuscope_process_table *table;

	if (processes->table || processes->unbound)
		return processes->table;
	table = kvzalloc(sizeof(*table), GFP_KERNEL | __GFP_NOWARN);
	if (!table)
		return false;
	raw_spin_lock_init(&table->list_lock);
	INIT_LIST_HEAD(&table->used);
	INIT_LIST_HEAD(&table->free);
	while (table->nr_free < DPUSCOPE_MAX_PROCESSES)
		list_add_tail(&table->rows[table->nr_free++].entry, &table->free);
	processes->table = table;
	return true;
}

int dpuscope_processes_reserve(struct dpuscope_processes *processes)
{
	bool made;

	mutex_lock(&processes->table_lock);
	made = make_table(processes);
	mutex_unlock(&processes->table_lock);
	return made ? 0 : -ENOMEM;
}

/* Returns @pid's row (NULL: the current process's) or NULL. It is valid under table_lock. */
static struct process *get_row(struct dpuscope_processes *processes, const struct pid *pid)
{
	struct process *row;

	if (!make_table(processes))
		return NULL;
	rcu_read_lock();
	row = pid ? find(processes->table, pid) : find_current(processes);
	rcu_read_unlock();
	return row;
}

void dpuscope_processes_set_owner(struct dpuscope_processes *processes)
{
	struct process *row;

	mutex_lock(&processes->table_lock);
	row = get_row(processes, NULL);
	put_pid(processes->owner);
	processes->owner = row ? get_pid(row->pid) : NULL;
	mutex_unlock(&processes->table_lock);
}

void dpuscope_processes_job_start(struct dpuscope_processes *processes, bool for_owner)
{
	struct process *row = NULL;

	mutex_lock(&processes->table_lock);
	if (!for_owner || processes->owner)
		row = get_row(processes, for_owner ? processes->owner : NULL);
	if (row)
		refresh(row);
	processes->running = row ? &row->jobs : &processes->unowned;
	processes->running->any = true;
	dpuscope_device_totals(processes->dev, &processes->totals_before);
	mutex_unlock(&processes->table_lock);
}

void dpuscope_processes_set_p99(struct dpuscope_processes *processes, u64 p99_ns, u64 samples)
{
	mutex_lock(&processes->table_lock);
	processes->running->p99_ns = p99_ns;
	processes->running->p99_samples = samples;
	mutex_unlock(&processes->table_lock);
}

/* Returns the time of the reading. */
static u64 add_current_job(struct dpuscope_processes *processes, struct dpuscope_totals *to)
{
	struct dpuscope_totals now;

	dpuscope_device_totals(processes->dev, &now);
	dpuscope_totals_add(to, &now, 1);
	dpuscope_totals_add(to, &processes->totals_before, -1);
	return now.time_ns;
}

void dpuscope_processes_job_end(struct dpuscope_processes *processes)
{
	mutex_lock(&processes->table_lock);
	add_current_job(processes, &processes->running->totals);
	processes->running = NULL;
	mutex_unlock(&processes->table_lock);
}

static void copy_share(struct dpuscope_processes *processes, const struct dpuscope_job_share *share,
		       struct dpuscope_process_row *out)
{
	out->jobs = *share;
	out->running = share == processes->running;
	out->time_ns = out->running ? add_current_job(processes, &out->jobs.totals) :
				      ktime_get_ns();
}

static void copy_unowned(struct dpuscope_processes *processes, struct dpuscope_process_row *out)
{
	struct dpuscope_tally sums[DPUSCOPE_NR_MAP_DIRECTIONS];
	u32 direction;

	dpuscope_observer_sum(processes->dev->watch->observer.counts->unowned, ARRAY_SIZE(sums),
			      sums);
	for (direction = 0; direction < DPUSCOPE_NR_MAP_DIRECTIONS; direction++) {
		out->mapped_bytes[direction] = sums[direction].bytes;
		out->maps += sums[direction].count;
	}
	out->uid = GLOBAL_ROOT_UID;
	strscpy(out->comm, "[kernel]", sizeof(out->comm));
	copy_share(processes, &processes->unowned, out);
}

static void copy_row(struct dpuscope_processes *processes, const struct process *row,
		     struct dpuscope_process_row *out)
{
	u32 direction;

	out->pid = pid_of(row);
	if (!out->pid)
		return;
	out->start_ns = row->start_ns;
	out->uid = row->uid;
	memcpy(out->comm, row->comm, sizeof(out->comm));
	out->exited = row->exited;
	for (direction = 0; direction < DPUSCOPE_NR_MAP_DIRECTIONS; direction++)
		out->mapped_bytes[direction] = atomic64_read(&row->mapped_bytes[direction]);
	out->maps = atomic64_read(&row->maps);
	copy_share(processes, &row->jobs, out);
}

int dpuscope_processes_walk(struct dpuscope_device *dev, long *position,
			    int (*visit)(const struct dpuscope_process_row *row, void *arg),
			    void *arg)
{
	struct dpuscope_processes *processes = &dev->watch->processes;
	struct dpuscope_process_row row;
	int ret = 0;

	mutex_lock(&processes->table_lock);
	if (processes->table && !*position)
		reclaim(processes);
	while (!ret && processes->table && *position <= DPUSCOPE_MAX_PROCESSES) {
		memset(&row, 0, sizeof(row));
		if (*position < DPUSCOPE_MAX_PROCESSES)
			copy_row(processes, &processes->table->rows[*position], &row);
		else
			copy_unowned(processes, &row);
		if (row.jobs.any || row.maps)
			ret = visit(&row, arg);
		*position += !ret;
	}
	mutex_unlock(&processes->table_lock);
	return ret;
}
